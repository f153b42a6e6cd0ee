"""The values that flow through the stack.

Stamps are local Unix seconds. Arrays may carry leading batch axes, so that training steps many
robots through the same code that steps one.
"""

from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.stop_codes import StopCause

Array = NDArray[np.float64]
Pixels = NDArray[np.uint8]  # (height, width, 3) red, green, blue

JPEG_QUALITY = 90


@dataclass(frozen=True, slots=True)
class Scene:
    """What motion capture sees, in the task frame: metres, Z up."""

    stamp_s: float
    base_position: Array  # (..., 3)
    base_quat_wxyz: Array  # (..., 4)
    points: Array  # (..., points, 3), in order along the object


@dataclass(frozen=True, slots=True)
class View:
    """One camera frame. As JPEG, so that policy, bag and demonstration hold the same pixels."""

    stamp_s: float
    jpeg: bytes

    @classmethod
    def of(cls, stamp_s: float, rgb: Pixels) -> Self:
        from PIL import Image

        Image.fromarray(rgb).save(file := BytesIO(), 'JPEG', quality=JPEG_QUALITY)
        return cls(stamp_s, file.getvalue())

    @property
    def rgb(self) -> Pixels:
        from PIL import Image

        return np.asarray(Image.open(BytesIO(self.jpeg), formats=['JPEG']).convert('RGB'))


@dataclass(frozen=True, slots=True)
class RobotState:
    """What the robot reports of itself. Joints are in the order of `spot.body.JOINTS`."""

    stamp_s: float
    joint_position: Array  # (..., 19) rad
    joint_velocity: Array  # (..., 19) rad/s
    base_velocity: Array  # (..., 3) forward m/s, left m/s, yaw rad/s
    odom_position: Array  # (..., 3) in the robot's odometry frame, which is not the task frame
    odom_quat_wxyz: Array  # (..., 4)


@dataclass(frozen=True, slots=True)
class RobotStatus:
    """One reading of the real robot: its state, and whether it is fit to move."""

    state: RobotState
    powered: bool
    standing: bool
    battery_percent: float
    holding: bool
    fault: StopCause | None  # an E-stop or a fault


@dataclass(frozen=True, slots=True)
class Command:
    """One tick's motion, stamped with the time of the input that it was computed from."""

    stamp_s: float
    base_velocity: Array  # (..., 3) forward m/s, left m/s, yaw rad/s
    arm_position: Array  # (..., 6) rad, in the order of `spot.body.ARM_JOINTS`
    gripper_open: float | None = None  # 0 closed to 1 open; None keeps the grip as it is
