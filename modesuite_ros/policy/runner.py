"""One tick of a policy: observe, infer, act."""

import math
from typing import TYPE_CHECKING

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.controller import ACTION_WIDTH, Controller, at_rest, unheeded
from modesuite_ros.policy.file import Floats, Policy
from modesuite_ros.policy.mismatch import Comparison
from modesuite_ros.policy.terms import Tick
from modesuite_ros.state import Array, Command, RobotState, Scene
from modesuite_ros.stop_codes import StopCode

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task
    from modesuite_ros.vision import ImageRunner


def make_runner(policy: Policy, task: 'Task', shadow: bool = False) -> 'PolicyRunner | ImageRunner':
    """Return the runner that takes what the task's sensor gives: a Scene, or a View.

    In `shadow` the arm obeys nothing, so each target starts from where the arm is.
    """
    if task.camera is None:
        return PolicyRunner(policy, task, shadow)
    from modesuite_ros.vision import ImageRunner

    return ImageRunner(policy, task, shadow)


def require_same_sensor(policy: Policy, task: 'Task') -> None:
    """Refuse a state policy on an image task, and the reverse."""
    reads, has = ('camera images' if x else 'markers' for x in (policy.manifest.image, task.camera))
    if reads != has:
        raise ModesuiteError(
            f"{policy.path} reads {reads}, and the task '{task.name}' gives {has}: use a policy "
            'that was trained for this task.'
        )


class PolicyRunner:
    """A policy bound to a task. `observation` and `action` are those of the last step.

    The memory of a recurrent network is the policy's, so runners side by side each need their own.
    """

    def __init__(self, policy: Policy, task: 'Task', shadow: bool = False) -> None:
        require_same_sensor(policy, task)
        if policy.interface is None:
            raise ModesuiteError(
                f'{policy.path} has no interface, so it cannot drive the robot: '
                'import it again with --interface.'
            )
        trained = policy.manifest.task
        if trained and trained.goals.keys() == task.goals.keys():
            # The order in which a task file lists its goals must not move them between inputs.
            task = task.model_copy(update={'goals': {n: task.goals[n] for n in trained.goals}})
        self.policy, self._shadow = policy, shadow
        self.controller = Controller(policy.interface, task)
        self.labels, self.action_labels = self.controller.labels, self.controller.action_labels
        if (policy.input_width, policy.output_width) != (self.controller.width, ACTION_WIDTH):
            raise ModesuiteError(
                f'{policy.path} has {policy.input_width} inputs, and its interface gives '
                f'{self.controller.width} on this task ({task.object.count} points; goals '
                f'{", ".join(task.goals)}): use a policy that was trained for this task.'
            )
        self._comparison = Comparison(self.controller.layout, policy.manifest, task)
        self.reset()

    def reset(self) -> None:
        """Clear all memory. The next step starts from the pose that it measures."""
        self.policy.reset()
        self.observation: Array = np.zeros(self.controller.width)
        self.action: Floats = np.zeros(ACTION_WIDTH, np.float32)
        self._tick: Tick | None = None

    def step(self, scene: Scene, robot: RobotState) -> Command:
        """Return the command for this frame, stamped with the frame's time."""
        controller = self.controller
        if self._tick is None:
            controller.reset(robot)
        elif self._shadow:
            controller.previous = unheeded(controller.previous, robot)
        tick = Tick(scene, robot, controller.previous, controller.last_action)
        observation = controller.layout.read(tick)
        try:
            self.action = self.policy.infer(observation)
            self._tick, self.observation = tick, observation
            return controller.act(self.action, scene.stamp_s)
        except ModesuiteError as error:
            self._require_finite(observation)
            error.code = StopCode.POLICY_OUTPUT
            raise

    def check(self, scene: Scene, robot: RobotState) -> None:
        """Refuse to start from an observation that is grossly unlike training. Changes nothing."""
        tick = Tick(scene, robot, *at_rest(robot))
        observation = self.controller.layout.read(tick)
        self._require_finite(observation)
        findings = self._comparison.findings(tick, observation)
        if gross := [finding.sentence for finding in findings if finding.gross]:
            raise ModesuiteError(
                f'{self.policy.path.name} was trained on other inputs. {" ".join(gross)}',
                StopCode.POLICY_INPUT,
            )

    @property
    def warnings(self) -> list[str]:
        """One sentence for each way in which the last observation is unlike training."""
        if self._tick is None:
            return []
        return [item.sentence for item in self._comparison.findings(self._tick, self.observation)]

    def _require_finite(self, observation: Array) -> None:
        for label, value in zip(self.labels, observation.tolist(), strict=True):
            if not math.isfinite(value):
                raise ModesuiteError(
                    f"The policy's input '{label}' is {value}: check its source.",
                    StopCode.POLICY_INPUT,
                )
