"""Headings and planar turns, over any leading batch axes."""

import numpy as np

from modesuite_ros.state import Array


def yaw_of(quat_wxyz: Array) -> Array:
    """Return the heading of the x axis about Z, in radians."""
    w, x, y, z = quat_wxyz.T
    return np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)).T


def turn(vectors: Array, yaw: Array | float) -> Array:
    """Turn (..., 2 or 3) vectors about Z. `yaw` broadcasts against `vectors[..., 0]`."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y = vectors[..., 0], vectors[..., 1]
    turned = np.array(vectors, dtype=float)
    turned[..., 0] = cos * x - sin * y
    turned[..., 1] = sin * x + cos * y
    return turned
