"""Episodes in lockstep with the simulator: the live graph's core, without ROS or sockets."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

import numpy as np

from modesuite_ros.control.arbiter import Arbiter
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import HEARTBEAT_LIMIT_S, MAX_PAUSE_S, Watchdog
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.episode import Episode as Judged
from modesuite_ros.policy import Policy, make_runner
from modesuite_ros.spot.body import ARM, ARM_HORIZON_S
from modesuite_ros.state import Array, Command, RobotState, RobotStatus, Scene
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Task
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.mujoco import Physics
from sim_bridge.sensors import Camera, Mocap, Reading
from sim_bridge.world import FilmedWorld, World, open_world

# From exposure until the robot acts, and the age of the joint readings: the live graph's middle.
DELAY_S = 0.035
READING_AGE_S = 0.05
BRAKING_S = 1.0
# Time is a sum of steps, so what is due at the end of one may be a rounding error away.
EPSILON_S = 1e-9


class Driver(Protocol):
    """A policy's runner, or a scripted stand-in. It sees a View on an image task, else a Scene."""

    def reset(self) -> None: ...
    def check(self, seen: Any, robot: RobotState, /) -> None: ...
    def step(self, seen: Any, robot: RobotState, /) -> Command: ...


@dataclass(frozen=True)
class Episode:
    seed: int
    success: bool  # by both the judge and the ground truth, with no collision
    truth: bool  # as the simulator knows it
    steps: int
    stop_cause: str | None  # why the robot was stopped; None if the episode ran its course
    stop_code: StopCode | None
    rule: str
    reason: str  # the stop's cause, or else the verdict's
    reason_code: StopCode
    collided: bool
    snapshots: list[Array] = field(repr=False, compare=False)  # one for each step


def run_fast(
    task: Task,
    policy: Policy | Driver,
    seeds: Iterable[int],
    *,
    simulator: str = 'mujoco',
    rule: str | None = None,
    delay_s: float = DELAY_S,
    physics: Physics | None = None,
    faults: MotiveFaults | None = None,
    camera: CameraFaults | None = None,
) -> Iterator[Episode]:
    """Run one episode for each seed. An episode depends on nothing but its own seed."""
    driver = make_runner(policy, task) if isinstance(policy, Policy) else policy
    with closing(open_world(task, simulator, physics, rule)) as world:
        for seed in seeds:
            yield FastRun(world, driver, seed, rule, delay_s, faults, camera).play()


class FastRun:
    """One episode, in which this plays the nodes' and the operator's part round the arbiter."""

    def __init__(
        self,
        world: World,
        driver: Driver,
        seed: int,
        rule: str | None = None,
        delay_s: float = DELAY_S,
        faults: MotiveFaults | None = None,
        camera: CameraFaults | None = None,
    ) -> None:
        self._world, self._driver, self._seed, task = world, driver, seed, world.task
        self._sensor: Mocap | Camera = (
            Camera(cast(FilmedWorld, world), camera or CameraFaults())
            if task.camera
            else Mocap(world, faults or MotiveFaults(), seed)
        )
        world.reset(seed)
        driver.reset()
        self._spot, self._judged = _Spot(world, delay_s), Judged(task, rule, 0.0)
        self._watchdog = Watchdog(self._spot.poll(), 0, self._sensor.name)
        self._arbiter = Arbiter(task, self._spot, self._watchdog, self._announce)
        self._snapshots: list[Array] = []
        self._health: tuple[StopCause | None, str] = None, ''  # the sensor's error and warning
        self.truths: list[Scene] = []  # at the exposure of each step

    def play(self) -> Episode:
        world, sensor, watchdog = self._world, self._sensor, self._watchdog
        period_s, tick_s = 1 / world.task.rate_hz, 0.0
        on_the_way: deque[Reading] = deque()
        while not self._judged.decided:
            self._spot.obey()
            world.step(sensor.step_s)
            now_s = world.time_s
            if reading := sensor.read(watchdog.status.state):
                on_the_way.append(reading)
            if tick_s <= now_s - (period_s - READING_AGE_S):
                tick_s += period_s
                watchdog.hear_robot(self._spot.poll(), now_s)
                self._attend(now_s)
            while on_the_way and on_the_way[0].arrival_s <= now_s + EPSILON_S:
                tick_s = now_s
                self._hear(on_the_way.popleft(), now_s)
        if self._judged.stop_code is StopCode.OBSTACLE:
            self._come_to_rest()
        truth, collided = bool(world.succeeded()), bool(world.collided())
        result = self._judged.result(truth, collided)
        return Episode(
            self._seed,
            result.success,
            truth,
            len(self._snapshots),
            result.stop_cause,
            result.stop_code,
            result.rule,
            result.reason,
            result.reason_code,
            collided,
            self._snapshots,
        )

    def _come_to_rest(self) -> None:
        """A robot that was stopped short of an obstacle may still reach it while it brakes."""
        for _ in range(round(BRAKING_S / self._sensor.step_s)):
            self._spot.obey()
            self._world.step(self._sensor.step_s)

    def _announce(self, mode: Mode, cause: StopCause) -> None:
        self._judged.hear_mode(mode, cause, self._world.time_s)

    def _attend(self, now_s: float) -> None:
        """Send the heartbeats, and start the policy as soon as the arbiter allows."""
        sensor, arbiter = self._sensor, self._arbiter
        for name in HEARTBEAT_LIMIT_S:
            error, warning = self._health if name == sensor.name else (None, '')
            self._watchdog.hear_node(name, error, warning, now_s)
        if arbiter.mode is not Mode.IDLE:
            return arbiter.tick(now_s)
        try:
            arbiter.start(now_s, ready_pose=False)
        except ModesuiteError as refusal:
            if now_s > MAX_PAUSE_S:
                self._judged.stop(refusal.cause, now_s)

    def _hear(self, reading: Reading, now_s: float) -> None:
        arbiter, robot = self._arbiter, self._watchdog.status.state
        self._health = reading.error, reading.warning
        self._sensor.tell(arbiter, reading)
        self._attend(now_s)
        if arbiter.mode is not Mode.POLICY or reading.seen is None:
            return
        try:
            if not self._snapshots:
                self._driver.check(reading.seen, robot)
            command = self._driver.step(reading.seen, robot)
        except ModesuiteError as error:
            return arbiter.hold(error.cause)
        self._snapshots.append(self._world.snapshot())
        self.truths.append(reading.truth)
        self._sensor.judge(self._judged, reading)
        arbiter.hear_policy(command, now_s)


class _Spot:
    """The arbiter's robot. It is already standing, and obeys `delay_s` late."""

    def __init__(self, world: World, delay_s: float) -> None:
        self._world, self._delay_s = world, delay_s
        self._orders: deque[tuple[float, Command | None]] = deque()  # None is a halt
        self._grip: float | None = None

    def stand_up(self) -> Iterator[str]:
        return iter(())

    sit_down = stand_up

    def move(self, command: Command | None) -> None:
        self._orders.append((self._world.time_s + self._delay_s, command))

    def halt(self) -> None:
        self.move(None)

    def poll(self) -> RobotStatus:
        return RobotStatus(self._world.robot(), True, True, 100.0, self._world.holding, None)

    def obey(self) -> None:
        world = self._world
        while self._orders and self._orders[0][0] <= world.time_s + EPSILON_S:
            _, order = self._orders.popleft()
            order = order or Command(world.time_s, np.zeros(3), world.robot().joint_position[ARM])
            world.drive(order.base_velocity, order.arm_position, ARM_HORIZON_S)
            if order.gripper_open is not None and order.gripper_open != self._grip:
                self._grip = order.gripper_open
                world.grip(order.gripper_open)
