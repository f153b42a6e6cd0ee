"""The last check of a command before it is sent."""

from math import acos, degrees, hypot, pi

import numpy as np

from modesuite_ros.control import obstacles
from modesuite_ros.control.limits import limit
from modesuite_ros.control.localization import Localization, Pose, rotate_2d
from modesuite_ros.errors import UnsafeError
from modesuite_ros.spot.body import ARM, ARM_JOINTS, BODY_SIZE, SIT_DROP_M, hand_position
from modesuite_ros.state import Array, Command, RobotState
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task

# The longest that a command can stay in force, with the delay of the base's response.
REACTION_S = 0.35
# Values beyond these are not a fast request to be clipped, but a sign of a broken sender.
ABSURD = {
    **dict.fromkeys(('forward speed', 'sideways speed', 'turn rate'), 3.0),
    **dict.fromkeys(ARM_JOINTS, 2 * pi),
    'gripper opening': 1.0,
}
# A joint's target may lead its measured angle by its sag under load, plus its travel at
# `limits.arm_rad_s` during the lag of command, servo and reading.
ARM_SAG_RAD, ARM_LAG_S = 0.1, 0.4
CORNERS = [(x * BODY_SIZE[0], y * BODY_SIZE[1]) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
EPSILON_M = 1e-9


class Guard:
    """Limits each command against the one before, and rejects one that is unsafe.

    In `shadow` the arm follows no target, so its following error is not checked.
    """

    def __init__(self, task: Task, shadow: bool = False) -> None:
        self._task, self._shadow = task, shadow
        self._period_s = 1 / task.rate_hz
        self.localization = Localization(task.start)
        self.ramp_from(np.array(task.start.arm))

    def reset(self, robot: RobotState) -> None:
        """Make the next command ramp from rest at the measured pose."""
        self.ramp_from(robot.joint_position[ARM].copy())

    def ramp_from(self, arm: Array) -> None:
        self.previous = Command(-np.inf, np.zeros(3), arm)

    def check(self, requested: Command, robot: RobotState) -> Command:
        """Return the command to send in place of `requested`, or raise UnsafeError."""
        _check_values(requested)
        self._check_tilt(robot)
        command = self.limited(requested)
        if not self._shadow:
            self._check_following_error(command, robot)
        pose = self.localization.estimate_pose(robot)
        stop_pose = self._predict_stop_pose(pose, command)
        self._check_fence(pose, stop_pose, command)
        if collision := self._find_collision(pose, stop_pose, command.arm_position, robot):
            raise UnsafeError(f'{collision}; move it away by teleop', StopCode.OBSTACLE)
        self.previous = command
        return command

    def check_sitting_down(self, robot: RobotState) -> None:
        """Raise UnsafeError if sitting down would lower the arm into an obstacle."""
        self.reset(robot)
        pose = self.localization.estimate_pose(robot)
        seated_pose = pose._replace(z=pose.z - SIT_DROP_M)
        if collision := self._find_collision(pose, seated_pose, self.previous.arm_position, robot):
            raise UnsafeError(
                f'{collision} as Spot sits; move it away by teleop', StopCode.OBSTACLE
            )

    def limited(self, requested: Command) -> Command:
        dt_s = min(max(requested.stamp_s - self.previous.stamp_s, 0.0), self._period_s)
        return limit(requested, self.previous, self._task.limits, dt_s)

    def _check_tilt(self, robot: RobotState) -> None:
        _, x, y, _ = robot.odom_quat_wxyz.tolist()
        tilt_rad = acos(max(-1.0, 1 - 2 * (x * x + y * y)))
        if tilt_rad > self._task.limits.tilt_rad:
            raise UnsafeError(
                f'the body is tilted by {degrees(tilt_rad):.0f} degrees; level the robot',
                StopCode.TILT,
            )

    def _check_following_error(self, command: Command, robot: RobotState) -> None:
        limit_rad = ARM_SAG_RAD + ARM_LAG_S * self._task.limits.arm_rad_s
        errors_rad = (command.arm_position - robot.joint_position[ARM]).tolist()
        for name, error_rad in zip(ARM_JOINTS, errors_rad, strict=True):
            if not abs(error_rad) <= limit_rad:
                raise UnsafeError(
                    f'the arm does not follow its target: {name} is {abs(error_rad):.2f} rad away, '
                    f'and the limit is {limit_rad:.2f}; check what blocks or loads the arm',
                    StopCode.ARM_BLOCKED,
                )

    def _predict_stop_pose(self, pose: Pose, command: Command) -> Pose:
        limits = self._task.limits
        forward, left, turn = command.base_velocity.tolist()
        travel_s = REACTION_S + hypot(forward, left) / (2 * limits.acceleration_m_s2)
        turn_s = REACTION_S + abs(turn) / (2 * limits.turn_acceleration_rad_s2)
        dx, dy = rotate_2d(forward * travel_s, left * travel_s, pose.yaw)
        return Pose(pose.x + dx, pose.y + dy, pose.z, pose.yaw + turn * turn_s)

    def _check_fence(self, pose: Pose, stop_pose: Pose, command: Command) -> None:
        """Reject a command that ends outside the fence, unless it only leads back in."""
        after = self._compute_fence_excess(stop_pose, command.arm_position)
        if not any(after.values()):
            return
        before = self._compute_fence_excess(pose, self.previous.arm_position)
        for (part, axis, index), distance_m in after.items():
            if distance_m > before[part, axis, index] + EPSILON_M:
                raise UnsafeError(
                    f'the {part} would leave the fence along {axis}; move it back by teleop',
                    StopCode.FENCE,
                )

    def _compute_fence_excess(self, pose: Pose, arm: Array) -> dict[tuple[str, str, int], float]:
        """Return how far the hand, and each corner of the body, is beyond the fence."""
        x, y, z, yaw = pose
        hand_x, hand_y, hand_z = hand_position(arm).tolist()
        lower, upper = self._task.fence.lower, self._task.fence.upper
        excess = {('hand', 'z', 0): max(lower[2] - z - hand_z, z + hand_z - upper[2], 0.0)}
        for index, offset in enumerate([(hand_x, hand_y), *CORNERS]):
            part = 'body' if index else 'hand'
            dx, dy = rotate_2d(*offset, yaw)
            excess[part, 'x', index] = max(lower[0] - x - dx, x + dx - upper[0], 0.0)
            excess[part, 'y', index] = max(lower[1] - y - dy, y + dy - upper[1], 0.0)
        return excess

    def _find_collision(
        self, pose: Pose, stop_pose: Pose, arm: Array, robot: RobotState
    ) -> str | None:
        """Describe a motion that ends inside an obstacle, unless it leads no deeper."""
        nearby = {
            name: obstacle
            for name, obstacle in self._task.obstacles.items()
            if obstacles.is_within_reach(obstacle, stop_pose)
        }
        if not nearby:
            return None
        # A load can force the arm away from its target, and a stop freezes it where it is.
        quat, measured = robot.odom_quat_wxyz, robot.joint_position[ARM]
        for arm_before, arm_after in ((self.previous.arm_position, arm), (measured, measured)):
            spheres = obstacles.compute_arm_spheres(stop_pose, arm_after, quat)
            for name, obstacle in nearby.items():
                uncertainty_m = self.localization.compute_uncertainty_m(*obstacle.centre)
                after = obstacles.compute_depths(obstacle, stop_pose, spheres, uncertainty_m)
                if max(after.values()) <= 0:
                    continue
                present = obstacles.compute_arm_spheres(pose, arm_before, quat)
                before = obstacles.compute_depths(obstacle, pose, present, uncertainty_m)
                for part, depth_m in after.items():
                    if depth_m > max(before[part], 0.0) + EPSILON_M:
                        return f"the {part} would hit the obstacle '{name}'"
        return None


def _check_values(command: Command) -> None:
    values = (*command.base_velocity.tolist(), *command.arm_position.tolist())
    for name, value in zip(ABSURD, (*values, command.gripper_open or 0.0), strict=True):
        if not abs(value) <= ABSURD[name]:
            raise UnsafeError(
                f'a command asked for {name} = {value:.3g}; check its sender',
                StopCode.COMMAND_INVALID,
            )
