"""Spot in MuJoCo: how it is driven and what it reports, whatever object it handles."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.geometry import turn
from modesuite_ros.spot.body import ARM_LOWER, ARM_UPPER
from modesuite_ros.state import Array, RobotState
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.judge import Mask
from sim_bridge.mujoco import gait
from sim_bridge.mujoco.model import ARM, BASE, POSTURE

RELEASE_FRACTION = 0.3
# Long implicit steps take the swing out of the object quickly.
SETTLE_STEP_S, SETTLE_STEPS = 0.04, 20
START_ATTEMPTS = 100

_NONE = mujoco.mjtStage.mjSTAGE_NONE.value
_POSITIONS = mujoco.mjtStage.mjSTAGE_POS.value


@dataclass(frozen=True)
class Physics:
    """What may be varied without changing the task."""

    max_step_s: float = 0.02
    stiffness: tuple[float, float] | None = None  # None takes the task's range
    friction: tuple[float, float] | None = None
    clearance_m: float = 0.0


class SpotWorld:
    """The robot's half of a `World`. A subclass adds the object and the judging.

    With a `count` above 1, every value in and out has a leading batch axis.
    """

    step_s: float | None = None

    def __init__(self, task: Task, model: mujoco.MjModel, count: int, physics: Physics) -> None:
        self.task, self.count, self.physics = task, count, physics
        self._batch = batch = Batch(model, count, nthread=1, persistent=count == 1)
        self._qpos, self._qvel, self._ctrl = batch.qpos, batch.qvel, batch.ctrl
        self._sites, self._step_s = batch.site_xpos, batch.expand('opt.timestep')
        names = [model.sensor(index).name for index in range(model.nsensor)]
        self._sensors = {name: batch.sensor(name).data for name in names}
        self._rows = 0 if count == 1 else slice(None)
        self._posture = np.zeros(4)
        self._arm_target, self._arm_left_s = np.zeros((count, 6)), 0.0
        self._phase, self._finger = np.zeros((count, 1)), np.zeros((count, 1))
        self._collided = np.zeros(count, dtype=bool)

    def _set_material(self, chosen: Mask, stiffness: Array, friction: Array) -> None:
        raise NotImplementedError

    def _lay(self, chosen: Mask) -> None:
        """Place the object, once the robot is placed."""
        raise NotImplementedError

    def _judge(self) -> None:
        """Take one tick."""
        raise NotImplementedError

    def _feel(self) -> None:
        """Take the contacts that a step ends with."""
        # An object that hangs from the hand has its contacts counted among the robot's.
        sensors = self._sensors
        bumps = sensors['bump'] - sensors['object_bump'] + sensors['self_bump']
        self._collided |= bumps[:, 0] > 0

    def reset(self, seed: int) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self.time_s, self._judged_s = 0.0, 0.0
        self._finger[:] = 0.0
        self.restart(np.ones(self.count, dtype=bool))

    def restart(self, chosen: Mask) -> None:
        """Begin new episodes in some of the batch, and leave the rest as they are."""
        rng, count, material = self._rng, int(chosen.sum()), self.task.material
        low, high = np.log(self.physics.stiffness or material.stiffness)
        stiffness = np.exp(rng.uniform(low, high, count))
        friction = rng.uniform(*(self.physics.friction or material.friction), count)
        self._set_material(chosen, stiffness, friction)
        self._phase[chosen] = rng.uniform(0, 2 * np.pi, (count, 1))
        blocked = chosen
        for _ in range(START_ATTEMPTS):
            if not (blocked := self._draw_start(blocked)).any():
                break
        else:
            raise ModesuiteError(
                f"In the task '{self.task.name}' the robot or the object starts inside an "
                'obstacle: move start.centre or the obstacle.'
            )
        self._step_s[chosen] = SETTLE_STEP_S
        self._batch.step(chosen, SETTLE_STEPS, _POSITIONS)
        self._qvel[chosen], self._collided[chosen] = 0.0, False

    def _draw_start(self, chosen: Mask) -> Mask:
        """Return which of the chosen have begun in contact with the furniture."""
        start, batch = self.task.start, self._batch
        draw = self._rng.uniform(-1, 1, (chosen.sum(), 9))
        arm = (start.arm + start.arm_spread_rad * draw[:, 3:]).clip(ARM_LOWER, ARM_UPPER)
        batch.reset(chosen, stage=_NONE)
        self._qpos[chosen, BASE] = start.centre + start.spread * draw[:, :3]
        self._qpos[chosen, POSTURE] = self._ctrl[chosen, POSTURE] = self._posture
        self._qpos[chosen, ARM] = self._ctrl[chosen, ARM] = self._arm_target[chosen] = arm
        batch.forward(chosen, _POSITIONS)
        self._lay(chosen)
        batch.forward(chosen, _POSITIONS)
        return chosen & (self._sensors['bump'][:, 0] > 0)

    def drive(self, base_velocity: Array, arm_position: Array, arm_time_s: float) -> None:
        self._ctrl[:, BASE] = base_velocity
        self._arm_target[:], self._arm_left_s = arm_position, arm_time_s

    def pose(self, height_offset_m: float, roll: float, pitch: float, yaw: float) -> None:
        self._posture[:] = height_offset_m, yaw, pitch, roll
        if not self.time_s:  # begin in this posture, rather than drop into it
            self.reset(self._seed)

    def step(self, dt_s: float) -> None:
        steps = ceil(dt_s / self.physics.max_step_s - 1e-6)
        self._step_s[:] = step_s = dt_s / steps
        arm, vigour = self._ctrl[:, ARM], gait.vigour(self._qvel[:, BASE])
        for left in reversed(range(steps)):
            arm += (self._arm_target - arm) * (step_s / max(self._arm_left_s, step_s))
            self._arm_left_s -= step_s
            self._phase += gait.STRIDE_RAD_S * step_s
            self._ctrl[:, POSTURE] = self._posture + gait.sway(self._phase, vigour)
            self._batch.step(stage=_NONE if left else _POSITIONS)
        self._feel()
        self.time_s += dt_s
        if self.time_s - self._judged_s > 1 / self.task.rate_hz - 1e-6:
            self._judged_s = self.time_s
            self._judge()

    def hands(self) -> Array:
        """Return the (count, 3) positions of the hand."""
        return self._batch.site('hand').xpos

    def robot(self) -> RobotState:
        rows = self._rows
        qpos, qvel, finger = self._qpos[rows], self._qvel[rows], self._finger[rows]
        vigour = gait.vigour(qvel[..., BASE])
        legs, leg_speeds = gait.legs(self._phase[rows], vigour, qpos[..., POSTURE][..., :1])
        return RobotState(
            self.time_s,
            np.concatenate((legs, qpos[..., ARM], finger), -1),
            np.concatenate((leg_speeds, qvel[..., ARM], 0 * finger), -1),
            turn(qvel[..., BASE], -qpos[..., 2]),
            self._sensors['odom'][rows].copy(),
            self._sensors['odom_quat'][rows].copy(),
        )

    def collided(self) -> Any:
        return self._flags(self._collided)

    def _flags(self, flags: Mask) -> bool | Mask:
        return bool(flags[0]) if self.count == 1 else flags.copy()

    def nodes(self) -> Array:
        """Return the (count, nodes, 3) points that trace the whole object."""
        raise NotImplementedError

    def snapshot(self) -> Array:
        """Return the first robot's position, quaternion and joint angles, then the nodes."""
        joints = np.atleast_2d(self.robot().joint_position)
        parts = self._sensors['position'], self._sensors['quat'], joints, self.nodes()
        return np.concatenate([part[0].ravel() for part in parts])
