"""One tick of an image policy: encode, infer, and act unless the view is strange."""

from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.controller import unheeded
from modesuite_ros.policy.file import Floats, Policy
from modesuite_ros.policy.runner import require_same_sensor
from modesuite_ros.state import Array, Command, Pixels, RobotState, View
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.vision.actions import CHANNELS, HAND_LABELS, ActionMap, grip_open_of
from modesuite_ros.vision.encoder import Encoder, pixels_of

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

# The robot stands still on a far view. One that lasts this long is no passing shadow, and holds it.
FAR_S = 0.3
# bfloat16 costs up to 0.001 of this, and another preprocessing or model far more.
SAME_FEATURES = 0.997


def reference_picture(size: tuple[int, int]) -> Pixels:
    """Return the picture whose features a policy file holds as its test vector."""
    y, x = np.mgrid[: size[1], : size[0]] * 320 // size[0]
    rings = ((x - 100) ** 2 + (y - 60) ** 2) // 40
    return (np.stack([rings, x * 4 // 5, (x // 40 + y // 30) % 2 * 200], -1) % 256).astype(np.uint8)


class ImageRunner:
    """An image policy bound to a task. `observation` and `action` are those of the last step.

    The features are left out of `observation`: they are large, and the view gives them again.
    """

    def __init__(self, policy: Policy, task: 'Task', shadow: bool = False) -> None:
        require_same_sensor(policy, task)
        if not (interface := policy.manifest.image) or not task.camera:
            raise ModesuiteError(f'{policy.path} is not an image policy: use a PolicyRunner.')
        if task.camera.size != interface.camera_size:
            raise ModesuiteError(
                f'{policy.path} was trained on views of {interface.camera_size} pixels, and the '
                f"task's camera.size is {task.camera.size}: change it back, or train again."
            )
        self.policy, self.interface, self.encoder = policy, interface, Encoder(interface.encoder)
        self._require_same_features()
        self.labels, self.action_labels = ['view_distance', *HAND_LABELS], list(CHANNELS)
        self._task, self._actions, self._shadow = task, ActionMap(task), shadow
        self._encoded: tuple[bytes, Floats] | None = None
        self.reset()

    def reset(self) -> None:
        """The next step starts from the pose that it measures."""
        self.observation: Array = np.zeros(len(self.labels))
        self.action: Floats = np.zeros(len(CHANNELS), np.float32)
        self._started, self._far_ticks = False, 0

    def step(self, view: View, robot: RobotState) -> Command:
        """Return the command for this view, stamped with the view's time."""
        if not self._started:
            self._actions.reset(robot)
            self._started = True
        elif self._shadow:
            self._actions.previous = unheeded(self._actions.previous, robot)
        self.observation, action = self._infer(view, robot, self._actions)
        doubt = self._doubt(self.observation)
        self._far_ticks = self._far_ticks + 1 if doubt else 0
        self.action = np.zeros_like(action) if doubt else action
        if self._far_ticks >= ceil(FAR_S * self._task.rate_hz):
            raise ModesuiteError(doubt, StopCode.POLICY_INPUT)
        return self._actions.command(self.action, view.stamp_s)

    def check(self, view: View, robot: RobotState) -> None:
        """Refuse to start from a view that is far from every demonstration. Changes nothing."""
        actions = ActionMap(self._task)
        actions.reset(robot)
        if doubt := self._doubt(self._infer(view, robot, actions)[0]):
            raise ModesuiteError(doubt, StopCode.POLICY_INPUT)

    @property
    def warnings(self) -> list[str]:
        """One sentence for each way in which this run is unlike training."""
        found = [doubt] if (doubt := self._doubt(self.observation)) else []
        if (trained := self.interface.task) != self._task.name:
            found.append(f"{self.policy.path.name} was trained on the task '{trained}'.")
        return found

    def _infer(self, view: View, robot: RobotState, actions: ActionMap) -> tuple[Array, Floats]:
        # `check` and the first step see one view, and a tick has no time to encode it twice.
        if self._encoded is None or self._encoded[0] != view.jpeg:
            rgb = pixels_of(view)
            if rgb.shape[1::-1] != self.interface.camera_size:
                raise ModesuiteError(
                    f'The view is {rgb.shape[1::-1]} pixels, and the policy takes '
                    f'{self.interface.camera_size}: check its source.',
                    StopCode.POLICY_INPUT,
                )
            self._encoded = view.jpeg, self.encoder(rgb)
        hand = np.append(actions.hand, grip_open_of(robot))
        if not np.isfinite(hand).all():
            raise ModesuiteError(
                "The arm's joint angles are not finite: check their source.", StopCode.POLICY_INPUT
            )
        try:
            output = self.policy.infer(np.append(self._encoded[1], hand))
        except ModesuiteError as error:
            error.code = StopCode.POLICY_OUTPUT
            raise
        return np.append(output[-1], hand), output[:-1]

    def _doubt(self, observation: Array) -> str:
        if not self.interface.holds or observation[0] <= 1:
            return ''
        return (
            f'The view is far from every demonstration ({observation[0]:.2f} times the limit): '
            'clear the lens and face the task, or train with demonstrations from this scene.'
        )

    def _require_same_features(self) -> None:
        now = self.encoder(reference_picture(self.interface.camera_size))
        then = np.array(self.policy.manifest.test_observations[0][: -len(HAND_LABELS)])
        alike = (
            now @ then / np.linalg.norm(now) / np.linalg.norm(then) if len(now) == len(then) else 0
        )
        if not alike >= SAME_FEATURES:
            raise ModesuiteError(
                f'The encoder does not give the features that {self.policy.path} was trained on '
                f'(cosine {alike:.3f} on its test picture): delete {self.encoder.path}, and if '
                'that does not help, train the policy again.'
            )
