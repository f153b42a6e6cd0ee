"""How deep each part of the robot is inside an obstacle. Outside it the depth is negative."""

from math import cos, hypot, sin

import numpy as np
from transforms3d.quaternions import quat2mat

from modesuite_ros.control.localization import Pose, rotate_2d
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import ARM_RADIUS_M, BODY_SIZE, compute_arm_outline
from modesuite_ros.state import Array
from modesuite_ros.tasks.furniture import Obstacle

# The arm is a chain of spheres, no further apart than their diameter. Each row weighs the points of
# `compute_arm_outline`.
_SHOULDER, _ELBOW, _FOREARM, _WRIST, _GRIPPER = np.eye(5)
_SPHERES = {
    'hand': np.linspace(_WRIST, _GRIPPER, 3),
    'elbow': np.vstack((np.linspace(_SHOULDER, _ELBOW, 5), np.linspace(_FOREARM, _WRIST, 5))),
}
# No part of the robot is further than this from the centre of its body.
REACH_M = 1.35


def is_within_reach(obstacle: Obstacle, pose: Pose) -> bool:
    (x, y), (length, width, _) = obstacle.centre, obstacle.size
    return abs(pose.x - x) < length / 2 + REACH_M and abs(pose.y - y) < width / 2 + REACH_M


def compute_arm_spheres(pose: Pose, arm: Array, odom_quat_wxyz: Array) -> dict[str, Array]:
    """Return each part's (n, 3) centres in the task frame. Odometry gives roll and pitch."""
    outline = compute_arm_outline(arm) @ quat2mat(odom_quat_wxyz).T
    outline = turn(outline, pose.yaw - yaw_of(odom_quat_wxyz)) + pose[:3]
    return {part: weights @ outline for part, weights in _SPHERES.items()}


def compute_depths(
    obstacle: Obstacle, pose: Pose, spheres: dict[str, Array], uncertainty_m: float
) -> dict[str, float]:
    """`uncertainty_m` shrinks the obstacle's outline, and leaves its height."""
    depths = {'body': _compute_body_depth(obstacle, pose) - uncertainty_m}
    for part, centres in spheres.items():
        inside = np.minimum(obstacle.inset(centres) - uncertainty_m, obstacle.top_m - centres[:, 2])
        depths[part] = float(inside.max()) + ARM_RADIUS_M
    return depths


def _compute_body_depth(obstacle: Obstacle, pose: Pose) -> float:
    """The legs reach the floor, so the obstacle's height does not matter."""
    dx, dy = obstacle.centre[0] - pose.x, obstacle.centre[1] - pose.y
    forward, left = rotate_2d(dx, dy, -pose.yaw)
    length, width = BODY_SIZE[0] / 2, BODY_SIZE[1] / 2
    size_x, size_y = obstacle.size[0] / 2, obstacle.size[1] / 2
    if obstacle.shape == 'cylinder':
        gaps = abs(forward) - length, abs(left) - width
        return size_x - (hypot(*gaps) if min(gaps) > 0 else max(gaps))
    # Two rectangles overlap by the least overlap along any of their four axes.
    c, s = abs(cos(pose.yaw)), abs(sin(pose.yaw))
    return min(
        size_x + length * c + width * s - abs(dx),
        size_y + length * s + width * c - abs(dy),
        length + size_x * c + size_y * s - abs(forward),
        width + size_x * s + size_y * c - abs(left),
    )
