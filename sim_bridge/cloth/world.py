"""The MuJoCo world of a cloth task, with its camera and its judge."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from modesuite_ros.spot.body import GRIPPER_OPEN_RAD
from modesuite_ros.state import Array, Pixels
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Judge, Task, Verdict
from modesuite_ros.tasks.cloth import ClothScene
from modesuite_ros.tasks.judge import COLLISION, Mask
from sim_bridge.cloth.fabric import Fabric
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.mujoco.model import build_model
from sim_bridge.mujoco.spot import RELEASE_FRACTION, Physics, SpotWorld

if TYPE_CHECKING:
    from sim_bridge.cloth.studio import Studio

JAW_M = 0.08  # a closing gripper catches a handle that is this near the hand
HANDLE_FRACTION = 0.25  # how far the handle keeps the gripper open
COVERED_LEVEL = 6  # a covered sensor still shows noise, up to this


class ClothWorld(SpotWorld):
    """A `FilmedWorld`. The gripper starts closed and empty."""

    def __init__(self, task: Task, physics: Physics | None = None, rule: str | None = None) -> None:
        physics = physics or Physics()
        self._fabric = Fabric(task.material)
        super().__init__(task, build_model(task, self._fabric, physics.clearance_m), 1, physics)
        self._vertices, self._handle = self._batch.flexvert_xpos, self._batch.site('handle').xpos
        self._grasp = self._batch.eq_active
        self._referee = Judge(task, rule)
        self.faults = CameraFaults()
        self.reset(0)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._picture: Pixels | None = None
        self._referee.reset()
        self._verdict = Verdict(StopCode.NOT_JUDGED, 'the episode has not begun')

    def _set_material(self, chosen: Mask, stiffness: Array, friction: Array) -> None:
        self._fabric.set_material(self._batch, stiffness[0], friction[0])

    def _lay(self, chosen: Mask) -> None:
        self._fabric.lay(self._batch, self._rng)

    @property
    def holding(self) -> bool:
        return bool(self._grasp[0, 0])

    def grip(self, open_fraction: float) -> None:
        if open_fraction > RELEASE_FRACTION:
            self._grasp[:] = False
        elif self._finger[0, 0] / GRIPPER_OPEN_RAD > RELEASE_FRACTION:
            self._grasp[:] = np.linalg.norm(self.hands() - self._handle) < JAW_M
        self._finger[:] = max(open_fraction, self.holding * HANDLE_FRACTION) * GRIPPER_OPEN_RAD

    def _judge(self) -> None:
        if not (self._verdict.success or self._verdict.failed):
            self._verdict = COLLISION if self.collided() else self._referee.update(self.scene())

    def verdict(self) -> Verdict:
        return self._verdict

    def succeeded(self) -> bool:
        return self._verdict.success

    def nodes(self) -> Array:
        return self._vertices

    def scene(self) -> ClothScene:
        parts = self._sensors['position'], self._sensors['quat'], self._vertices, self._handle
        position, quat, points, handle = (part[0].copy() for part in parts)
        return ClothScene(self.time_s, position, quat, points, handle, self.holding)

    @cached_property
    def studio(self) -> 'Studio':
        """The renderer, which physics alone never loads."""
        from sim_bridge.cloth.studio import Studio

        return Studio(self.task)

    def view(self) -> Pixels:
        if self._picture is None or not self.faults.camera_frozen:
            look = self.studio.look(self.faults.look, self._seed)
            self._picture = self.studio.picture(self.snapshot(), look)
            if self.faults.lens_covered:
                noise = np.random.default_rng((self._seed, round(self.time_s * 1e3)))
                self._picture = noise.integers(0, COVERED_LEVEL, self._picture.shape, np.uint8)
        return self._picture

    def close(self) -> None:
        if studio := vars(self).pop('studio', None):
            studio.close()
