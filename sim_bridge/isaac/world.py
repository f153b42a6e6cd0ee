"""Isaac Lab as a `World`: one of our own environments, or one that a mapping file attaches."""

from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from transforms3d.quaternions import axangle2quat, qmult

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.geometry import turn
from modesuite_ros.spot.body import ARM, GRIPPER_OPEN_RAD, JOINTS
from modesuite_ros.state import Array, Pixels, RobotState, Scene
from modesuite_ros.tasks import Task
from sim_bridge.isaac.description import SEGMENTS, describe, refuse_cloth
from sim_bridge.isaac.mapping import OURS, Mapping, load_mapping, match_joints
from sim_bridge.isaac.modesuite_isaac.misfit import MappingError
from sim_bridge.isaac.modesuite_isaac.protocol import Message
from sim_bridge.isaac.process import Worker
from sim_bridge.mujoco import gait
from sim_bridge.mujoco.elastic import marker_weights
from sim_bridge.mujoco.spot import RELEASE_FRACTION
from sim_bridge.mujoco.truth import Truth
from sim_bridge.robot import ODOM_POSITION, ODOM_YAW

RESET_PATIENCE = 4  # times a step's
POSITION, QUAT = slice(0, 3), slice(3, 7)

# Matrices that turn a position and a quaternion into the odometry frame.
_ODOM_AXES = turn(np.eye(3), -ODOM_YAW)
_ODOM_QUATS = np.array([qmult(axangle2quat((0, 0, 1), -ODOM_YAW), unit) for unit in np.eye(4)])


def check_ready(task: Task, mapping: Path | None = None) -> Mapping:
    """Raise for what can be known to be wrong without starting anything."""
    refuse_cloth(task)
    found = load_mapping(mapping, task) if mapping else Mapping.model_validate(OURS)
    found.command()  # raises if it needs our install, and there is none
    return found


class IsaacWorld:
    """Joints that the environment lacks, such as the legs of ours, read as they do in MuJoCo."""

    step_s: Any  # always a float; a World may have None

    def __init__(self, task: Task, mapping: Path | None = None, rule: str | None = None) -> None:
        self.task, self._attached = task, mapping is not None
        self.mapping = found = check_ready(task, mapping)
        self.truth = Truth(task, rule, 1)
        self._marker_weights = marker_weights(task, SEGMENTS[task.material.kind])
        self._posture = np.zeros(4)
        self._source = str(mapping or 'Isaac Lab')
        say('Starting Isaac Lab. The first start compiles its kernels, which can take minutes.')
        self.worker = Worker(found.command(), found.folder, self._source)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        mapping = self.mapping
        request = mapping.model_dump(mode='json')
        if not self._attached:
            request['description'] = describe(self.task)
        found = self.worker.ask(request, mapping.start_timeout_s, 'starting Python')
        self.version, self.step_s = found['version'], found['step_s']
        self.joint_names, self._action = found['joints'], np.zeros(found['actions'])
        try:
            self._fit()
        except MappingError as error:
            raise ModesuiteError(sentence(f'{self._source}: {error}')) from error
        # The first step compiles kernels too.
        self._patience: tuple[float, str] = mapping.start_timeout_s, 'compiling kernels'
        self.reset(0)
        self.step(self.step_s)
        self._patience = mapping.step_timeout_s, ''
        self.reset(0)

    def _fit(self) -> None:
        self.joints = joints = match_joints(self.mapping, self.joint_names)
        self._ours, self._theirs = [JOINTS.index(name) for name in joints], list(joints.values())
        # The arm, and the gripper if there is one. The legs are the environment's to move.
        self._driven = [joints[name] for name in JOINTS[ARM.start :] if name in joints]
        if max(self.mapping.base.actions) >= len(self._action):
            raise MappingError(f'base.actions: use 0 to {len(self._action) - 1}')
        if self.step_s > 1 / self.task.rate_hz + 1e-9:
            raise MappingError(
                f"config: its step of {self.step_s:g} s outlasts the task's tick; lower decimation"
            )

    def reset(self, seed: int) -> None:
        """An attached environment draws its own start, and has no posture."""
        request = {'do': 'reset', 'seed': seed, 'options': {'posture': self._posture.tolist()}}
        if self._attached:  # Isaac Lab's own seeding takes only 32 bits, with a sign
            request |= {'seed': seed % 2**31, 'options': None}
        timeout_s, stage = self._patience
        self._take(self.worker.ask(request, RESET_PATIENCE * timeout_s, stage))
        self._seed, self._phase = seed, np.random.default_rng(seed).uniform(0, 2 * np.pi, 1)
        self.time_s = self._judged_s = self._arm_left_s = self._finger = 0.0
        self.holding, self._collided, self._velocity = True, False, np.zeros(3)
        self._unjudged = False
        self._swing_legs()
        self._arm_target = self.robot().joint_position[ARM]
        self._arm = self._arm_target.copy()
        self.truth.reset(np.ones(1, dtype=bool), *self._whole())

    def _take(self, state: Message) -> None:
        # Plain floats, because this runs at every step, and numpy is slow on a few numbers.
        *_, w, x, y, z, east, north, _, _, _, spin = body = state['body'].tolist()
        if not isfinite(sum(body) + state['nodes'].sum()):
            raise ModesuiteError("Isaac Lab's solver has diverged: shorten its step.")
        heading = complex(1 - 2 * (y * y + z * z), 2 * (w * z + x * y))
        velocity = complex(east, north) / heading * abs(heading)
        self._state, self._base_velocity = state, np.array((velocity.real, velocity.imag, spin))
        self._vigour = gait.vigour(self._base_velocity)

    def drive(self, base_velocity: Array, arm_position: Array, arm_time_s: float) -> None:
        self._velocity[:], self._arm_target[:] = base_velocity, arm_position
        self._arm_left_s = arm_time_s

    def grip(self, open_fraction: float) -> None:
        self._finger = open_fraction * GRIPPER_OPEN_RAD
        self.holding &= open_fraction <= RELEASE_FRACTION

    def pose(self, height_offset_m: float, roll: float, pitch: float, yaw: float) -> None:
        before, self._posture = self._posture, np.array((height_offset_m, yaw, pitch, roll))
        if not (self.time_s or self._attached or (before == self._posture).all()):
            self.reset(self._seed)  # begin in this posture, rather than drop into it

    def step(self, dt_s: float) -> None:
        if abs(dt_s - self.step_s) > 1e-9:
            raise ModesuiteError(f'Isaac Lab steps by {self.step_s:g} s: it cannot by {dt_s:g} s.')
        self._arm += (self._arm_target - self._arm) * (dt_s / max(self._arm_left_s, dt_s))
        self._arm_left_s -= dt_s
        self._phase += gait.STRIDE_RAD_S * dt_s
        request = {'do': 'step', **self._orders()}
        self._take(self.worker.ask(request, *self._patience, meanwhile=self._catch_up))
        self.time_s += dt_s
        self._collided |= self._state.get('collided', False)
        self._unjudged = True

    def _catch_up(self) -> None:
        """Do what the graph does not wait for, while Isaac Lab takes its next step."""
        self._swing_legs()
        self._judge()

    def _swing_legs(self) -> None:
        self._joints = np.zeros((2, len(JOINTS)))
        self._joints[:, : ARM.start] = gait.legs(self._phase, self._vigour, self._posture[:1])

    def _judge(self) -> None:
        if not self._unjudged:
            return
        self._unjudged = False
        self.truth.feel(np.array([self._state.get('touching', True)]))
        if self.time_s - self._judged_s > 1 / self.task.rate_hz - 1e-6:
            self._judged_s = self.time_s
            self.truth.update(*self._whole(), np.array([self._collided]))

    def _orders(self) -> Message:
        if self._attached:
            base = self.mapping.base
            self._action[list(base.actions)] = self._velocity / base.scale
            targets = np.append(self._arm, self._finger)[: len(self._driven)]
            return {'action': self._action, 'joints': self._driven, 'targets': targets}
        posture = self._posture + gait.sway(self._phase, self._vigour)
        return {'action': np.concatenate((self._velocity, posture, self._arm, [not self.holding]))}

    @property
    def spent_s(self) -> list[float]:
        """How long Isaac Lab's own last step took, by the clock and in CPU time."""
        return self._state['spent_s']

    def expire(self) -> None:
        """Make the environment's episode run out, to see that nothing comes of it."""
        self.worker.ask({'do': 'expire'}, *self._patience)

    def nodes(self) -> Array:
        """Return the points that trace the object. Of an attached one, only its markers."""
        return self._state['nodes']

    def _whole(self) -> tuple[Scene, Array]:
        scene = self.scene()
        parts = scene.base_position, scene.base_quat_wxyz, scene.points
        return Scene(self.time_s, *(part[None] for part in parts)), self.nodes()[None]

    def scene(self) -> Scene:
        points = self.nodes() if self._attached else self._marker_weights @ self.nodes()
        body = self._state['body']
        return Scene(self.time_s, body[POSITION], body[QUAT], points)

    def robot(self) -> RobotState:
        state, joints = self._state, self._joints.copy()
        joints[0, -1] = self._finger
        joints[:, self._ours] = state['joints'].take(self._theirs, 1)
        odom = (state['body'][POSITION] - ODOM_POSITION) @ _ODOM_AXES
        odom_quat = state['body'][QUAT] @ _ODOM_QUATS
        return RobotState(self.time_s, joints[0], joints[1], self._base_velocity, odom, odom_quat)

    def view(self) -> Pixels:
        """Return what the environment's camera sees, at its own size."""
        return self.worker.ask({'do': 'view'}, self.mapping.start_timeout_s, 'rendering')['rgb']

    def succeeded(self) -> bool:
        self._judge()
        return bool(self.truth.won[0] or self.truth.held_ticks[0])

    def collided(self) -> bool:
        return self._collided

    def snapshot(self) -> Array:
        pose = self._state['body'][: QUAT.stop], self.robot().joint_position
        return np.concatenate((*pose, self.nodes().ravel()))

    def close(self) -> None:
        self.worker.close()
