"""What an image policy's action means: seven values from -1 to 1, and the command they make."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from modesuite_ros.control.inverse_kinematics import move_hand
from modesuite_ros.control.limits import limit
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.spot.body import ARM, GRIPPER_JOINT, GRIPPER_OPEN_RAD, JOINTS, hand_position
from modesuite_ros.state import Array, Command, RobotState

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

CHANNELS = ('forward', 'left', 'turn', 'hand_x', 'hand_y', 'hand_z', 'grip')
# What a policy may know beside the image: `ActionMap.hand` and `grip_open_of`.
HAND_LABELS = ('hand.x', 'hand.y', 'hand.z', 'grip_open')
BASE, HAND, GRIP = slice(0, 3), slice(3, 6), 6
# What 1 means. It is not the task's limit, so that demonstrations outlive a change of limits.
SCALE = np.array((0.5, 0.3, 0.5, 0.25, 0.25, 0.25, 1.0))
UNITS = ('m/s', 'm/s', 'rad/s', 'm/s', 'm/s', 'm/s', '')
# Above this the gripper closes, below its negative it opens, and between them it stays.
GRIP_THRESHOLD = 0.5
# A tick with no larger action is a pause for thought. A policy that learnt it would never go on.
IDLE = 0.02

_OPPOSITES = (
    ('forward', 'back'),
    ('left', 'right'),
    ('turn_left', 'turn_right'),
    ('hand_forward', 'hand_back'),
    ('hand_left', 'hand_right'),
    ('hand_up', 'hand_down'),
    ('grasp', 'release'),
)
DISCRETE: dict[str, Array] = {
    name: sign * axis + 0.0
    for axis, names in zip(np.eye(len(CHANNELS)), _OPPOSITES, strict=True)
    for sign, name in zip((1, -1), names, strict=True)
}


class ActionMap:
    """Turns actions into commands within the task's limits. Call `reset` first.

    `hand` (metres in the body frame) is as last commanded.
    """

    previous: Command

    def __init__(self, task: 'Task') -> None:
        self._limits, self._dt_s = task.limits, 1 / task.rate_hz
        self._scale = SCALE * task.limits.pace(SCALE[BASE])

    def reset(self, robot: RobotState) -> None:
        """Start from the measured arm, at rest."""
        self.previous = Command(robot.stamp_s, np.zeros(3), robot.joint_position[ARM].copy())

    @property
    def hand(self) -> Array:
        return hand_position(self.previous.arm_position)

    def command(self, action: ArrayLike, stamp_s: float) -> Command:
        """Return the next command. The hand stays where it is if the action leads out of reach."""
        values = np.asarray(action, dtype=float)
        if values.shape != SCALE.shape or not np.isfinite(values).all():
            raise ModesuiteError(
                f'An action is a finite value for each of {", ".join(CHANNELS)}, not {values}.'
            )
        speeds = values.clip(-1, 1) * self._scale
        opening = float(values[GRIP] < 0) if abs(values[GRIP]) > GRIP_THRESHOLD else None
        wanted = Command(stamp_s, speeds[BASE], self._reach(speeds[HAND] * self._dt_s), opening)
        self.previous = limit(wanted, self.previous, self._limits, self._dt_s)
        return self.previous

    def _reach(self, shift: Array) -> Array:
        arm = self.previous.arm_position
        target = move_hand(arm, shift) if shift.any() else None
        if target is None:
            return arm
        # Slowing every joint alike keeps the hand on its line; clipping each would not.
        excess = abs(target - arm).max() / (self._limits.arm_rad_s * self._dt_s)
        return arm + (target - arm) / max(excess, 1.0)


def grip_open_of(robot: RobotState) -> float:
    """Return the measured opening, 0 to 1. What it holds keeps it ajar, which a miss does not."""
    return float(robot.joint_position[JOINTS.index(GRIPPER_JOINT)] / GRIPPER_OPEN_RAD)


def action_of(command: Command, previous: Command, dt_s: float) -> Array:
    """Return the action that makes `command`, `dt_s` after `previous`: the inverse of ActionMap."""
    shift = hand_position(command.arm_position) - hand_position(previous.arm_position)
    grip = 0.0 if command.gripper_open is None else -1.0 if command.gripper_open > 0.5 else 1.0
    return (np.array([*command.base_velocity, *shift / dt_s, grip]) / SCALE).clip(-1, 1)
