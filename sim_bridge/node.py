"""Plays the lab for a simulated run: Spot, Motive or the camera, the clock, and the operator."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from math import inf

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String

from modesuite_ros import clock
from modesuite_ros.console import say
from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.cockpit import Desk
from modesuite_ros.nodes.messages import witness_message
from modesuite_ros.run import RunFolder
from modesuite_ros.site import LOGIN_VARIABLES
from modesuite_ros.state import Array
from modesuite_ros.wire import stamp_of
from sim_bridge.camera import image_sink
from sim_bridge.lab import VirtualLab
from sim_bridge.lockstep import Pace
from sim_bridge.operator import Operator

MAX_SNAPSHOTS = 600


class SimBridgeNode(GraphNode):
    name = 'sim_bridge'

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        run = self.run
        login = {name: os.environ[name] for name in LOGIN_VARIABLES}
        self._stack = ExitStack()
        self._lab = lab = VirtualLab(
            run.task, folder.path, run.seed, run.site, login, run.simulator or 'mujoco', run.rule
        )
        self._stack.enter_context(lab)
        for fault in ('tablet_stands',) * run.shadow + run.faults:
            lab.inject(fault)
        self._seeds = count(run.seed)
        self._pace = Pace(1 / run.task.rate_hz)
        self._desk = Desk(self, self._hear_mode)
        self._operator = Operator(self, self._desk, self._reset, self._is_leased)
        self._snapshots: list[Array] = []
        self._truth, self._collision = map(self.advertise, (topics.TRUTH, topics.COLLISION))
        self.subscribe(topics.FAULT, self._hear_fault)
        self.serve('sim/reset', self._reset)
        self.serve('sim/pause', self._allow(0))
        self.serve('sim/play', self._allow(inf))
        self.serve('sim/step', self._allow(round(1 / run.task.rate_hz / lab.step_s) or 1))
        if lab.filmed:
            self._witness = self.advertise(topics.WITNESS)
            lab.on_image = image_sink(self.advertise(topics.IMAGE))
        if run.clock:
            self._clocks = self.advertise(topics.CLOCK), self.create_publisher(Clock, '/clock', 1)
            self.subscribe(topics.SENT, self._hear_sent, topics.NEWEST)
        folder.lab_up.touch()

    def _reset(self) -> None:
        if self._desk.mode.moves:
            raise ModesuiteError('the robot is under way; stop it first')
        self._lab.reset(next(self._seeds))

    def _is_leased(self) -> bool:
        spot = self._lab.spot
        return bool(spot.leases.owner) and not spot.faults.lease_taken

    def _allow(self, steps: float) -> Callable[[], None]:
        def allow() -> None:
            if not self.run.clock:
                raise ModesuiteError('this run is in real time; launch it with lockstep')
            self._pace.allow(steps)

        return allow

    def _hear_mode(self, mode: Mode) -> None:
        self._pace.expect(clock.now() if mode is Mode.POLICY else None)

    def _hear_sent(self, command: JointState) -> None:
        if self._desk.mode is Mode.POLICY:
            self._pace.expect(stamp_of(command))

    def _hear_fault(self, fault: String) -> None:
        try:
            self._lab.inject(fault.data)
        except ModesuiteError as error:
            say(str(error))

    def step(self) -> None:
        if not self.run.clock:
            return super().step()
        lab, pace = self._lab, self._pace
        self.wait(min(pace.wait_s(time.monotonic(), clock.now(), lab.step_s), self.period_s))
        if not pace.wait_s(time.monotonic(), clock.now(), lab.step_s):
            pace.step(time.monotonic(), clock.now(), lab.step_s)
            lab.advance()
            seconds, nanoseconds = divmod(round(clock.now() * 1e9), 10**9)
            for publisher in self._clocks:
                publisher.publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))
            lab.sense()
            self.tick_if_due()

    def tick(self, now_s: float) -> None:
        lab, snapshots = self._lab, self._snapshots
        if lab.error:
            raise ModesuiteError(f'the simulator failed: {lab.error}')
        animating = self.run.animation and not self._operator.results
        with lab.lock:
            self._truth.publish(Bool(data=bool(lab.world.succeeded())))
            self._collision.publish(Bool(data=bool(lab.world.collided())))
            if lab.filmed:
                self._witness.publish(witness_message('simulator', lab.filmed.verdict()))
            begun = snapshots or self._desk.mode is Mode.POLICY
            if animating and begun and len(snapshots) < MAX_SNAPSHOTS:
                snapshots.append(lab.world.snapshot())
        self.report()
        if not self.stopping:
            next(self._operator.script, None)

    def close(self) -> None:
        with self._stack:
            if self.stopping:
                self._pace.allow(inf)
                self.outlast_spot()
        if self.run.animation and self._snapshots:
            from sim_bridge.mujoco.animation import save_animation

            say('Drawing the animation.')
            save_animation(self.run.task, self._snapshots, self.run.animation, 1 / self.period_s)
            say(f'Animation: {self.run.animation}')
