"""The robot's pose in the task frame: odometry since the last mocap pose that agreed with it."""

from math import cos, degrees, hypot, pi, remainder, sin
from typing import NamedTuple, Self

from modesuite_ros.errors import UnsafeError
from modesuite_ros.geometry import yaw_of
from modesuite_ros.spot.body import STAND_HEIGHT_M
from modesuite_ros.state import Array, RobotState
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks.task import Start

JUMP_M = 0.2
JUMP_RAD = 0.35


class Pose(NamedTuple):
    x: float
    y: float
    z: float
    yaw: float

    @classmethod
    def from_quaternion(cls, position: Array, quat_wxyz: Array) -> Self:
        x, y, z = position.tolist()
        return cls(x, y, z, float(yaw_of(quat_wxyz)))

    @classmethod
    def from_odometry(cls, robot: RobotState) -> Self:
        return cls.from_quaternion(robot.odom_position, robot.odom_quat_wxyz)

    def compute_offset(self, other: 'Pose') -> tuple[float, float]:
        """Return the distance to `other` in metres, and the difference of heading in radians."""
        distance_m = hypot(self.x - other.x, self.y - other.y, self.z - other.z)
        return distance_m, abs(remainder(self.yaw - other.yaw, 2 * pi))


class Localization:
    """Until mocap has seen the robot, it is assumed to be at the centre of the start region.

    `jump` is set while mocap disagrees with odometry. Such poses are ignored, so that a rigid body
    that Motive has flipped or mistaken cannot move the fence.
    """

    def __init__(self, start: Start) -> None:
        self._start = start
        self._anchor: tuple[Pose, Pose] | None = None  # one pose, in the task frame and in odometry
        self._measurement: tuple[Pose, Pose] | None = None  # the newest such pair from mocap
        self._first_start: Pose | None = None  # in odometry
        self.is_measured = False
        self.jump: StopCause | None = None

    def update(self, position: Array, quat_wxyz: Array, robot: RobotState) -> None:
        """Take a base pose from mocap, and the robot's state at about the same time."""
        measured = Pose.from_quaternion(position, quat_wxyz)
        expected = self.estimate_pose(robot) if self.is_measured else measured
        distance_m, angle_rad = measured.compute_offset(expected)
        self._measurement = measured, Pose.from_odometry(robot)
        if distance_m <= JUMP_M and angle_rad <= JUMP_RAD:
            self._anchor, self.is_measured, self.jump = self._measurement, True, None
        else:
            self.jump = StopCause(
                StopCode.MOCAP_JUMP,
                f'the mocap pose jumped {distance_m:.2f} m and {degrees(angle_rad):.0f} degrees '
                "from odometry; correct the robot's rigid body in Motive, or launch again if "
                'Motive is right',
            )

    def accept_jump_into_start_region(self, robot: RobotState) -> None:
        """Adopt a mocap pose that is in the start region, if the estimate is not."""
        if not (self.jump and self._measurement) or self._is_at_start(self.estimate_pose(robot)):
            return
        if self._is_at_start(self._measurement[0]):
            self._anchor, self.jump = self._measurement, None

    def check_start_region(self, robot: RobotState) -> StopCause | None:
        pose = self.estimate_pose(robot)
        if self.is_measured and self._is_at_start(pose):
            return None
        return StopCause(
            StopCode.OUTSIDE_START_REGION, self._start.describe_miss(pose.x, pose.y, pose.yaw)
        )

    def anchor_to_start(self, robot: RobotState) -> None:
        """With no mocap, assume that the robot stands at the centre of the start region.

        Starting again must not carry the fence across the room, so every start is near the first.
        """
        pose = Pose.from_odometry(robot)
        self._first_start = self._first_start or pose
        distance_m, angle_rad = pose.compute_offset(self._first_start._replace(z=pose.z))
        *spread_m, spread_rad = self._start.spread
        if distance_m > 2 * hypot(*spread_m) + JUMP_M or angle_rad > 2 * spread_rad + JUMP_RAD:
            raise UnsafeError(
                f'odometry puts the robot {distance_m:.1f} m and {degrees(angle_rad):.0f} degrees '
                'from its first start; walk it back by teleop, or launch again',
                StopCode.OUTSIDE_START_REGION,
            )
        self._assume_start(robot)

    def estimate_pose(self, robot: RobotState) -> Pose:
        odom = Pose.from_odometry(robot)
        (x, y, z, yaw), origin = self._anchor or self._assume_start(robot)
        dx, dy = rotate_2d(odom.x - origin.x, odom.y - origin.y, yaw - origin.yaw)
        return Pose(x + dx, y + dy, z + odom.z - origin.z, yaw + odom.yaw - origin.yaw)

    def compute_uncertainty_m(self, x: float, y: float) -> float:
        """Return how far the estimate can misplace a part of the robot that is at (x, y)."""
        if self.is_measured:
            return 0.0
        (start_x, start_y, _), (*spread_m, spread_rad) = self._start.centre, self._start.spread
        return hypot(*spread_m) + spread_rad * hypot(x - start_x, y - start_y)

    def _is_at_start(self, pose: Pose) -> bool:
        return self._start.contains_pose(pose.x, pose.y, pose.yaw)

    def _assume_start(self, robot: RobotState) -> tuple[Pose, Pose]:
        x, y, yaw = self._start.centre
        self._anchor = Pose(x, y, STAND_HEIGHT_M, yaw), Pose.from_odometry(robot)
        return self._anchor


def rotate_2d(x: float, y: float, yaw: float) -> tuple[float, float]:
    return cos(yaw) * x - sin(yaw) * y, sin(yaw) * x + cos(yaw) * y
