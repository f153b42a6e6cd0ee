"""The MuJoCo world of a rod or belt: one robot for the virtual lab, or many for training."""

from typing import Any

import numpy as np

from modesuite_ros.spot.body import GRIPPER_OPEN_RAD
from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.judge import Mask
from sim_bridge.mujoco.elastic import Belt, Rod, marker_weights
from sim_bridge.mujoco.model import build_model
from sim_bridge.mujoco.spot import RELEASE_FRACTION, Physics, SpotWorld
from sim_bridge.mujoco.truth import Truth


class MujocoWorld(SpotWorld):
    """A `World`, whose object starts in the gripper."""

    def __init__(
        self, task: Task, count: int = 1, physics: Physics | None = None, rule: str | None = None
    ) -> None:
        physics, material = physics or Physics(), task.material
        self._elastic = Rod(material) if material.kind == 'rod' else Belt(material)
        model = build_model(task, self._elastic, physics.clearance_m)
        super().__init__(task, model, count, physics)
        nodes = np.arange(self._elastic.segments + 1)
        self._node_ids = np.array([model.site(f'node{node}').id for node in nodes])
        self._marker_weights = marker_weights(task, self._elastic.segments)
        self.truth = Truth(task, rule, count)
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.holding = True
        super().reset(seed)

    def restart(self, chosen: Mask) -> None:
        super().restart(chosen)
        self.truth.reset(chosen, self._scene(slice(None)), self.nodes())

    def _set_material(self, chosen: Mask, stiffness: Array, friction: Array) -> None:
        self._elastic.set_material(self._batch, chosen, stiffness, friction)

    def _lay(self, chosen: Mask) -> None:
        self._elastic.lay(self._batch, chosen)

    def grip(self, open_fraction: float) -> None:
        self._finger[:] = open_fraction * GRIPPER_OPEN_RAD
        if open_fraction > RELEASE_FRACTION:
            self.holding = False
            self._elastic.release(self._batch)

    def _feel(self) -> None:
        super()._feel()
        self.truth.feel(self._sensors['object_bump'][:, 0] > 0)

    def _judge(self) -> None:
        self.truth.update(self._scene(slice(None)), self.nodes(), self._collided)

    def nodes(self) -> Array:
        return self._sites.take(self._node_ids, 1)

    def scene(self) -> Scene:
        return self._scene(self._rows)

    def _scene(self, rows: int | slice) -> Scene:
        position, quat = self._sensors['position'][rows], self._sensors['quat'][rows]
        points = self._marker_weights @ self.nodes()[rows]
        return Scene(self.time_s, position.copy(), quat.copy(), points)

    def succeeded(self) -> Any:
        """The rule has held for its full time, or holds now, and nothing collided before."""
        return self._flags(self.truth.won | (self.truth.held_ticks > 0))

    def close(self) -> None:
        """It holds nothing but memory."""
