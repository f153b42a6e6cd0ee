"""Spot's joints, and the kinematics of its arm.

Offsets and ranges are those of the vendor's published robot description, as in MuJoCo Menagerie.
"""

from math import cos, sin

import numpy as np

from modesuite_ros.state import Array

LEG_JOINTS = tuple(
    f'{leg}_{joint}' for leg in ('fl', 'fr', 'hl', 'hr') for joint in ('hx', 'hy', 'kn')
)
ARM_JOINTS = ('arm0_sh0', 'arm0_sh1', 'arm0_el0', 'arm0_el1', 'arm0_wr0', 'arm0_wr1')
GRIPPER_JOINT = 'arm0_f1x'
# The SDK's own order. It spells each name with a dot: `arm0.sh0`.
JOINTS = (*LEG_JOINTS, *ARM_JOINTS, GRIPPER_JOINT)
ARM = slice(12, 18)

ARM_LOWER = np.array([-2.61799, -3.14159, 0.0, -2.79252, -1.83259, -2.87979])
ARM_UPPER = np.array([3.14159, 0.52359, 3.14159, 2.79252, 1.83259, 2.87979])
ARM_READY = np.array([0.0, -0.9, 1.8, 0.0, -0.9, 0.0])
ARM_STOWED = np.array([0.0, -3.11, 3.13, 1.56, 0.0, -1.56])
GRIPPER_OPEN_RAD = -1.5708

# Each joint's place in its parent and the axis that it turns about. No frame is turned at zero.
ARM_OFFSETS = (
    (0.292, 0.0, 0.188),
    (0.0, 0.0, 0.0),
    (0.3385, 0.0, 0.0),
    (0.4033, 0.0, 0.075),
    (0.0, 0.0, 0.0),
    (0.0, 0.0, 0.0),
)
ARM_AXES = (2, 1, 1, 0, 1, 0)
HAND_OFFSET = (0.19557, 0.0, 0.0)
# The arm lies within ARM_RADIUS_M of the line through these (joint count, point in that link).
_ARM_OUTLINE = (
    (0, ARM_OFFSETS[0]),
    (2, ARM_OFFSETS[2]),
    (3, (0.03, 0.0, ARM_OFFSETS[3][2])),
    (3, ARM_OFFSETS[3]),
    (6, (0.17, 0.0, 0.0)),
)
ARM_RADIUS_M = 0.05
BODY_SIZE = (1.1, 0.5)
STAND_HEIGHT_M = 0.52
# How far sitting down lowers the body. It is an estimate, not measured on a robot.
SIT_DROP_M = 0.35

# How far ahead of its arrival the robot is asked to reach each arm target.
ARM_HORIZON_S = 0.15


def hand_position(arm: Array, offset_in_wrist: tuple[float, ...] = HAND_OFFSET) -> Array:
    """Return the hand's position in the body frame, for one set of six joint angles."""
    return np.array(_transform_to_body(arm.tolist(), offset_in_wrist))


def compute_arm_outline(arm: Array) -> Array:
    """Return (5, 3) points in the body frame: shoulder, elbow, forearm's start, wrist, gripper."""
    angles = arm.tolist()
    return np.array([_transform_to_body(angles[:count], point) for count, point in _ARM_OUTLINE])


def _transform_to_body(angles: list[float], point_in_link: tuple[float, ...]) -> list[float]:
    """`point_in_link` is in the frame of the link that the last of `angles` turns."""
    point = list(point_in_link)
    for angle, axis, offset in reversed(list(zip(angles, ARM_AXES, ARM_OFFSETS, strict=False))):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        c, s = cos(angle), sin(angle)
        point[u], point[v] = c * point[u] - s * point[v], s * point[u] + c * point[v]
        point = [point[0] + offset[0], point[1] + offset[1], point[2] + offset[2]]
    return point
