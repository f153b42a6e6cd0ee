"""Tells a live picture from a black or frozen one. The camera node and `--fast` both use it."""

from math import acos, inf, radians, tan

import numpy as np

from modesuite_ros.geometry import turn
from modesuite_ros.spot.body import ARM, hand_position
from modesuite_ros.state import Array, Pixels, RobotState
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks.camera import Camera

BLACK = StopCause(
    StopCode.CAMERA_BLACK,
    "the camera's picture is black; uncover the lens, or check the lights and the exposure",
)
FROZEN = StopCause(
    StopCode.CAMERA_FROZEN,
    "the camera's picture is frozen while the robot moves; restart the camera or its driver",
)

# A picture is black when all but its hot pixels are darker than this, out of 255.
DARK_LEVEL, DARK_SHARE = 24, 0.99
# Motion that shifts any picture with detail in it.
BASE_M, BASE_RAD, HAND_M = 0.03, radians(2), 0.1
# The hand counts as in view only within this share of the picture, as the mounting is inexact.
IN_VIEW = 0.8
# A picture with less contrast, such as plain cloth close up, may outlast this much more motion.
BLANK_LEVELS, BLANK_FACTOR = 2.0, 20
# A picture may be older than the robot's state, so it has this long to show the motion.
LAG_S = 0.15


class Lens:
    """Identical pictures alone are no fault: a simulated or denoised camera at rest gives them."""

    def __init__(self, camera: Camera | None = None) -> None:
        """Without the camera's mounting the arm may be out of view, so its motion is ignored."""
        self._camera = camera
        self._picture: Pixels = np.empty(0, np.uint8)
        self._robot: RobotState | None = None
        self._start: RobotState | None = None  # the robot when the picture last changed
        self._moved_s = inf

    def hear_robot(self, robot: RobotState) -> None:
        self._robot = robot

    def check_image(self, rgb: Pixels, stamp_s: float) -> StopCause | None:
        """Return what is wrong with this image, if anything."""
        sample = rgb[::4, ::4]
        if self._start is None or not np.array_equal(rgb, self._picture):
            self._picture, self._start, self._moved_s = rgb.copy(), self._robot, inf
        elif self._robot and self._moved_s == inf:
            blank = sample.std(axis=(0, 1)).max() < BLANK_LEVELS
            if self._motion(self._start, self._robot) > (BLANK_FACTOR if blank else 1):
                self._moved_s = stamp_s
        if (sample.max(axis=2) < DARK_LEVEL).mean() >= DARK_SHARE:
            return BLACK
        return FROZEN if stamp_s > self._moved_s + LAG_S else None

    def _motion(self, before: RobotState, after: RobotState) -> float:
        """Return how far the robot has moved, as a multiple of what a picture must show."""
        walked_m = np.linalg.norm(after.odom_position - before.odom_position)
        turned_rad = 2 * acos(min(abs(float(after.odom_quat_wxyz @ before.odom_quat_wxyz)), 1))
        hands = [hand_position(robot.joint_position[ARM]) for robot in (before, after)]
        in_view = self._camera is not None and any(_shows(self._camera, hand) for hand in hands)
        reached_m = in_view * np.linalg.norm(hands[1] - hands[0])
        return float(max(walked_m / BASE_M, turned_rad / BASE_RAD, reached_m / HAND_M))


def _shows(camera: Camera, point: Array) -> bool:
    level, left, height = turn(point - camera.position, -camera.yaw_rad)
    ahead, up = turn(np.array((level, height)), camera.pitch_rad)
    half_height = IN_VIEW * ahead * tan(camera.field_of_view_rad / 2)
    return abs(up) < half_height and abs(left) < half_height * camera.size[0] / camera.size[1]
