"""A trot that is drawn, not simulated: it sways the body and gives the legs their readings."""

import numpy as np

from modesuite_ros.spot.body import STAND_HEIGHT_M
from modesuite_ros.state import Array

STRIDE_RAD_S = 2 * np.pi * 1.6
FULL_TROT_SPEED = 0.15  # the steps fade out below this, in m/s or rad/s
LEG_LINK_M = 0.34

# Height, yaw, pitch and roll. Height and pitch move at each footfall, which is twice a stride.
_SWAY = np.array([0.005, 0.004, 0.005, 0.012])
_SWAY_RATE = np.array([2, 1, 2, 1])
_SWAY_PHASE = np.array([0.0, 1.0, 1.5, 0.0])
# For each leg: hip out, hip forward, knee. Diagonal legs move together.
_SPLAY = np.array([0.05, 0, 0, -0.05, 0, 0] * 2)
_FOLD = np.tile([0.0, 1.0, -2.0], 4)
_SWING = np.tile([0.03, 0.18, 0.2], 4)
_SWING_PHASE = np.repeat([0, np.pi, np.pi, 0], 3) + np.tile([0, 0, np.pi / 2], 4)


def vigour(base_velocity: Array) -> Array:
    """Return how fully the robot trots, from 0 to 1, as (..., 1)."""
    return np.minimum(np.abs(base_velocity).sum(-1, keepdims=True) / FULL_TROT_SPEED, 1.0)


def sway(phase: Array, vigour: Array) -> Array:
    return vigour * _SWAY * np.sin(phase * _SWAY_RATE + _SWAY_PHASE)


def legs(phase: Array, vigour: Array, height_offset_m: Array) -> tuple[Array, Array]:
    """Return the twelve leg angles and their speeds."""
    crouch = np.arccos(np.minimum((STAND_HEIGHT_M + height_offset_m) / (2 * LEG_LINK_M), 1.0))
    angle, swing = phase + _SWING_PHASE, vigour * _SWING
    return _SPLAY + crouch * _FOLD + swing * np.sin(angle), STRIDE_RAD_S * swing * np.cos(angle)
