"""Speed, acceleration and joint limits: the same in training and on the robot."""

from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from modesuite_ros.settings import Settings, Vector3
from modesuite_ros.spot.body import ARM_LOWER, ARM_UPPER
from modesuite_ros.state import Command


class Limits(Settings):
    """Every limit is positive and has a ceiling, so that none can be switched off."""

    forward_m_s: Annotated[float, Field(gt=0, le=1.6)] = 0.5
    sideways_m_s: Annotated[float, Field(gt=0, le=1.0)] = 0.3
    turn_rad_s: Annotated[float, Field(gt=0, le=1.5)] = 0.5
    acceleration_m_s2: Annotated[float, Field(gt=0, le=4.0)] = 1.5
    turn_acceleration_rad_s2: Annotated[float, Field(gt=0, le=2.0)] = 2.0
    arm_rad_s: Annotated[float, Field(gt=0, le=2.5)] = 1.0
    arm_acceleration_rad_s2: Annotated[float, Field(gt=0, le=15.0)] = 10.0
    tilt_rad: Annotated[float, Field(gt=0, le=0.8)] = 0.35
    least_pace: Annotated[float, Field(gt=0, le=1.0)] = 1.0

    @property
    def base_speed(self) -> Vector3:
        return self.forward_m_s, self.sideways_m_s, self.turn_rad_s

    def pace(self, base_speed: Iterable[float], arm_rad_s: float = 0.0) -> float:
        """Return the factor that fits a policy with these top speeds under the limits.

        Scaling all of its actions alike keeps it on its path, where clipping each would not.
        """
        pairs = zip((*base_speed, arm_rad_s), (*self.base_speed, self.arm_rad_s), strict=True)
        return max(1 / max(1.0, *(abs(top) / limit for top, limit in pairs)), self.least_pace)


class Fence(Settings):
    """The box in the task frame that the body and the hand stay inside. Height binds the hand."""

    lower: Vector3
    upper: Vector3

    @model_validator(mode='after')
    def _has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError('lower must be below upper on every axis')
        return self


def limit(wanted: Command, previous: Command, limits: Limits, dt_s: float) -> Command:
    """Return the nearest command to `wanted` that may follow `previous` after `dt_s`.

    Slowing down is never limited.
    """
    top = np.array(limits.base_speed)
    gain = dt_s * np.array(
        (limits.acceleration_m_s2, limits.acceleration_m_s2, limits.turn_acceleration_rad_s2)
    )
    fastest = np.minimum(np.maximum(previous.base_velocity, 0) + gain, top)
    slowest = np.maximum(np.minimum(previous.base_velocity, 0) - gain, -top)
    base = np.minimum(np.maximum(wanted.base_velocity, slowest), fastest)

    step = limits.arm_rad_s * dt_s
    arm = np.maximum(wanted.arm_position, previous.arm_position - step)
    arm = np.minimum(arm, previous.arm_position + step)
    arm = np.minimum(np.maximum(arm, ARM_LOWER), ARM_UPPER)
    return Command(wanted.stamp_s, base, arm, wanted.gripper_open)
