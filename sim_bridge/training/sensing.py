"""The imperfections of motion capture and of the robot's readings, as training meets them."""

from dataclasses import fields

import numpy as np

from modesuite_ros.state import RobotState, Scene
from modesuite_ros.tasks.judge import Mask

NOISE_M = 0.002
QUAT_NOISE = 0.002
BIAS_M = 0.004  # lasts a whole episode, as an error of calibration does
SPEED_NOISE = 0.02
# The chance on each tick that a marker becomes hidden, and that a hidden one stays so.
GAP_STARTS, GAP_LASTS = 0.02, 0.5


class Sensing:
    """Spoils the readings of a batch of robots."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._rng = rng
        self._points = scene.points.copy()
        self._bias = np.zeros_like(scene.points)
        self._hidden = np.zeros(scene.points.shape[:-1], dtype=bool)

    def scene(self, truth: Scene, fresh: Mask) -> Scene:
        """`fresh` marks the episodes that have just begun. A hidden marker stays where it was."""
        rng = self._rng
        self._bias[fresh] = rng.normal(0, BIAS_M, self._bias[fresh].shape)
        chance = np.where(self._hidden, GAP_LASTS, GAP_STARTS)
        self._hidden = (rng.random(chance.shape) < chance) & ~fresh[:, None]
        seen = rng.normal(truth.points + self._bias, NOISE_M)
        self._points = np.where(self._hidden[..., None], self._points, seen)
        quat = rng.normal(truth.base_quat_wxyz, QUAT_NOISE)
        quat /= np.linalg.norm(quat, axis=-1, keepdims=True)
        return Scene(truth.stamp_s, rng.normal(truth.base_position, NOISE_M), quat, self._points)

    def robot(self, readings: list[RobotState], fresh: Mask) -> RobotState:
        """Give each robot any one of the last tick's readings, of which the last is the newest."""
        rng, rows = self._rng, np.arange(len(fresh))
        which = np.where(fresh, -1, rng.integers(len(readings), size=len(fresh)))
        names = [field.name for field in fields(RobotState) if field.name != 'stamp_s']
        values = {n: np.stack([getattr(r, n) for r in readings])[which, rows] for n in names}
        for name in ('joint_velocity', 'base_velocity'):
            values[name] = rng.normal(values[name], SPEED_NOISE)
        return RobotState(readings[-1].stamp_s, **values)
