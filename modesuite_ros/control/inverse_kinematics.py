"""Moves the hand in a straight line while keeping the way that it points."""

import numpy as np

from modesuite_ros.spot.body import ARM_LOWER, ARM_UPPER, HAND_OFFSET, hand_position
from modesuite_ros.state import Array

# Two points fixed to the hand stand for its orientation. Their short reach gives it little weight.
AXES = (np.add(HAND_OFFSET, (0.2, 0, 0)), np.add(HAND_OFFSET, (0, 0.2, 0)))
DAMPING = 1e-4
TOLERANCE_M = 0.01


def move_hand(arm: Array, shift: Array) -> Array | None:
    """Return angles that move the hand `shift` metres in the body frame; None if out of reach."""
    goal = _pose(arm)
    goal[:3] += shift
    for _ in range(12):
        pose = _pose(arm)
        jacobian = np.transpose([(_pose(arm + step) - pose) / 1e-6 for step in 1e-6 * np.eye(6)])
        normal = jacobian.T @ jacobian + DAMPING * np.eye(6)
        change = np.linalg.solve(normal, jacobian.T @ (goal - pose))
        arm = np.clip(arm + np.clip(change, -0.1, 0.1), ARM_LOWER, ARM_UPPER)
        if abs(change).max() < 1e-3:
            break
    return arm if np.linalg.norm(hand_position(arm) - goal[:3]) < TOLERANCE_M else None


def _pose(arm: Array) -> Array:
    hand = hand_position(arm)
    return np.concatenate([hand, *(hand_position(arm, tuple(axis)) - hand for axis in AXES)])
