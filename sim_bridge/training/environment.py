"""A batch of episodes, seen and driven through the same Controller as the real robot."""

from collections import deque
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from rl_games.common.ivecenv import IVecEnv

from modesuite_ros.control.guard import CORNERS
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.policy.controller import ACTION_WIDTH, Controller
from modesuite_ros.policy.file import Floats
from modesuite_ros.policy.interface import Interface
from modesuite_ros.spot.body import ARM_HORIZON_S
from modesuite_ros.state import Array, RobotState, Scene
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.judge import Mask
from sim_bridge.mujoco import MujocoWorld, Physics
from sim_bridge.training.routes import RouteLength
from sim_bridge.training.sensing import Sensing

DELAYS_S = (0.0, 0.02, 0.04, 0.06, 0.08)
DELAY_CHANGES = 0.1  # the chance on each tick

# Training is stricter than judging, which leaves a margin for what it did not foresee.
CLEARANCE_M = 0.03
FENCE_MARGIN_M = (0.3, 0.3, 0.1)  # more than the guard looks ahead
EXTRA_HOLD_TICKS = 4

# The reward: per metre of progress, per tick, and at the end.
PROGRESS = 2.0
NEAR, NEAR_M, HOLDING = 0.04, 0.1, 0.08
TIME, EFFORT, JERK = 0.02, 0.02, 0.04
# It grows with the success rate. In full from the start, it teaches ending episodes by a crash.
BREACH = 0.5
SUCCESS, FAILURE = 10.0, 4.0

RECENT_EPISODES = 200


class Environment(IVecEnv):
    """Episodes restart by themselves."""

    def __init__(self, task: Task, interface: Interface, count: int, seed: int) -> None:
        self._task = task
        self._controller = Controller(interface, task)
        self.world = MujocoWorld(task, count, Physics(clearance_m=CLEARANCE_M))
        self._rng = np.random.default_rng(seed)
        self._routes = [RouteLength(route) for route in task.training.routes]
        self._delays_s = [delay_s for delay_s in DELAYS_S if delay_s < 1 / task.rate_hz]
        self._late = (np.arange(count) < task.training.late_share * count)[:, None]
        self._outcomes: deque[bool] = deque(maxlen=RECENT_EPISODES)

    @property
    def success(self) -> float:
        """The share of the latest episodes that succeeded."""
        return sum(self._outcomes) / RECENT_EPISODES

    def get_env_info(self) -> dict[str, Any]:
        return {
            'observation_space': Box(-np.inf, np.inf, (self._controller.width,)),
            'action_space': Box(-1.0, 1.0, (ACTION_WIDTH,)),
        }

    def reset(self) -> Floats:
        # Evaluation counts its seeds up from zero, so it never meets these.
        self.world.reset(int(self._rng.integers(2**32, 2**62)))
        self._sensing = Sensing(self.world.scene(), self._rng)
        self._ticks, self._to_go = np.zeros((2, self.world.count))
        self._delay_s = 0.0
        return self._observe([], np.ones(self.world.count, dtype=bool))

    def step(self, actions: Floats) -> tuple[Floats, Floats, Mask, dict[str, Mask]]:
        world, truth = self.world, self.world.truth
        jerk = np.square(actions - self._controller.last_action).mean(-1)
        before, readings = world.scene(), self._advance(actions)
        scene = world.scene()
        to_go = self._distance(scene)
        margins = self._task.training.margins
        breaches = sum(check.shortfall(self._task, scene, before) > 0 for check in margins)
        failed = truth.failed | self._near_fence(scene)
        won = ~failed & (truth.firm_ticks >= truth.progress.hold_ticks + EXTRA_HOLD_TICKS)
        reward = (
            PROGRESS * np.nan_to_num(self._to_go - to_go)
            + NEAR * np.exp(-self._shortfall() / NEAR_M)
            + HOLDING * (truth.firm_ticks > 0)
            - (
                TIME
                + EFFORT * np.square(actions).mean(-1)
                + JERK * jerk
                + BREACH * self.success * breaches
            )
            + SUCCESS * won
            - FAILURE * failed
        )
        self._to_go = to_go
        self._ticks += 1
        late = (self._ticks >= self._task.episode_s * self._task.rate_hz) & ~won & ~failed
        if (done := won | failed | late).any():
            self._outcomes.extend(won[done].tolist())
            world.restart(done)
        return self._observe(readings, done), reward.astype(np.float32), done, {'time_outs': late}

    def _advance(self, actions: Floats) -> list[RobotState]:
        """Run one tick, whose command arrives late. Return the readings taken on the way."""
        world = self.world
        if self._rng.random() < DELAY_CHANGES:
            self._delay_s = self._rng.choice(self._delays_s)
        earlier = self._controller.previous
        command = self._controller.act(actions, world.time_s)
        readings = [self._newest]
        if self._delay_s:
            world.step(self._delay_s)
            readings.append(world.robot())
        world.drive(
            np.where(self._late, earlier.base_velocity, command.base_velocity),
            np.where(self._late, earlier.arm_position, command.arm_position),
            ARM_HORIZON_S,
        )
        world.step(1 / self._task.rate_hz - self._delay_s)
        return readings

    def _observe(self, readings: list[RobotState], fresh: Mask) -> Floats:
        scene, self._newest = self.world.scene(), self.world.robot()
        if fresh.any():
            self._controller.reset(self._newest, np.flatnonzero(fresh))
            self._ticks[fresh], self._to_go[fresh] = 0, np.nan
        robot = self._sensing.robot([*readings, self._newest], fresh)
        return self._controller.observe(self._sensing.scene(scene, fresh), robot).astype(np.float32)

    def _shortfall(self) -> Array:
        progress = self.world.truth.progress
        return np.where(progress.met, 0.0, np.maximum(progress.shortfall, 0.0)).sum(-1)

    def _distance(self, scene: Scene) -> Array:
        """Follow the task's routes. A task with none is guided by its rule of success alone."""
        if not self._routes:
            return self._shortfall()
        return np.sum([route(scene) for route in self._routes], axis=0)

    def _near_fence(self, scene: Scene) -> Mask:
        lower = np.add(self._task.fence.lower, FENCE_MARGIN_M)
        upper = np.subtract(self._task.fence.upper, FENCE_MARGIN_M)
        hands = self.world.hands()
        corners = np.broadcast_to(CORNERS, (len(hands), *np.shape(CORNERS)))
        corners = turn(corners, yaw_of(scene.base_quat_wxyz)[:, None])
        corners += scene.base_position[:, None, :2]
        body_out = ((corners < lower[:2]) | (corners > upper[:2])).any((1, 2))
        return np.logical_or(body_out, ((hands < lower) | (hands > upper)).any(1))
