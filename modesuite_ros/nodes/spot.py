"""Holds the lease, and so the arbiter: nothing reaches the robot except through this node."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String

from modesuite_ros import clock, wire
from modesuite_ros.console import say
from modesuite_ros.control.arbiter import Arbiter, Shadow
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import Watchdog, is_fresh
from modesuite_ros.errors import LinkError, ModesuiteError, sentence
from modesuite_ros.nodes import messages, topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.poses import Poses
from modesuite_ros.run import RunFolder
from modesuite_ros.spot.body import ARM_JOINTS
from modesuite_ros.spot.driver import Driver
from modesuite_ros.spot.link import Link
from modesuite_ros.state import Array, Command
from modesuite_ros.stop_codes import StopCause, StopCode

POLL_S = 0.05
# Polls keep this far behind the sensor's frames, so that none is in flight when a command is due.
POLL_LAG_S = 0.03
CHECK_IN_S = 1.0

STOP = StopCause(StopCode.OPERATOR_STOP, 'stopped by the operator')
ESTOP = StopCause(StopCode.OPERATOR_ESTOP, 'E-stopped by the operator')
SIT = StopCause(StopCode.OPERATOR_SIT, 'sitting down for the operator')
SHUTDOWN = StopCause(StopCode.SHUTDOWN, 'shutting down')


class SpotNode(GraphNode):
    name = 'spot'
    period_s = 0.05
    urgent = True

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        folder.claim_robot()
        run, site = self.run, self.run.site
        self._modes, self._sent = self.advertise(topics.MODE), self.advertise(topics.SENT)
        self._ramps, self._joints = self.advertise(topics.RAMP), self.advertise(topics.JOINT_STATES)
        self._odometry = self.advertise(topics.ODOMETRY)
        self.await_lab()
        self._link = Link(site.spot, site.connect_timeout_s)
        self._driver = Driver(self._link, run.task, run.take_lease, run.hold_estop)
        self._watchdog = Watchdog(
            self._driver.status, site.spot.min_battery_percent, run.task.sensor
        )
        robot = Shadow() if run.shadow else self._driver
        self._arbiter = arbiter = Arbiter(
            run.task, robot, self._watchdog, self._announce, self._publish
        )
        self._modes.publish(messages.mode_message(arbiter.mode, arbiter.cause))

        # Callbacks run in this order when several are due, so teleop is heard first.
        self.subscribe(topics.TELEOP, partial(self._hear_command, True), topics.NEWEST)
        if run.task.camera:
            self._frames = self.subscribe(topics.VIEW, self._hear_view, topics.NEWEST)
        else:
            self._frames = self.subscribe(topics.SCENE, self._hear_scene, topics.NEWEST)
        if run.policy:
            self.subscribe(topics.PROPOSED, partial(self._hear_command, False), topics.NEWEST)
        self.subscribe(topics.VERDICT, self._hear_verdict)
        self._heartbeats = self.subscribe(topics.HEALTH, self._hear_health, wakes=False)
        self._serve('stand', lambda: arbiter.start(clock.now(), policy=False))
        self._serve('start', lambda: arbiter.start(clock.now(), policy=bool(run.policy)))
        self._serve('resume', lambda: arbiter.start(clock.now(), False, policy=bool(run.policy)))
        self._serve('teleop', arbiter.enable_teleop)
        # Services run in this order too, so a stop overrides a request that arrives with it.
        self._serve('stop', lambda: arbiter.stop(STOP))
        self._serve('sit', lambda: arbiter.request_sit(SIT))
        self._serve('estop', self._emergency_stop)

        self._sends: deque[tuple[float, float]] = deque(maxlen=20)  # when, and the input's age
        self._errors: deque[StopCause] = deque(maxlen=1)  # from the other threads
        self._frame_s = self._ticked_s = clock.now()
        self._closed = threading.Event()
        self._threads = [threading.Thread(target=work) for work in (self._poll, self._check_in)]
        for thread in self._threads:
            thread.start()

    def _serve(self, name: str, act: Callable[[], None]) -> None:
        def answer() -> str:
            self.drain(self._heartbeats, self._frames)
            if self.stopping and name != 'estop':
                raise ModesuiteError('the graph is shutting down')
            act()
            return self._arbiter.mode.value

        self.serve(f'spot/{name}', answer)

    def _emergency_stop(self) -> None:
        with suppress(ModesuiteError):  # it cannot interrupt sitting down, and the E-stop can
            self._arbiter.stop(ESTOP)
        self._driver.emergency_stop()

    def _announce(self, mode: Mode, cause: StopCause) -> None:
        self._modes.publish(messages.mode_message(mode, cause))
        if mode in (Mode.HOLD, Mode.FAULT, Mode.TELEOP):
            say(f'{mode.value.capitalize()}: {sentence(cause)}')
        if cause is STOP:
            say('Teleop is ignored until you press t in `modesuite teleop`, or call spot/teleop.')

    def _hear_health(self, status: DiagnosticStatus) -> None:
        error = wire.read_cause(status) if status.level == status.ERROR else None
        if error and status.name == 'judge' and not self._watchdog.get_error('judge'):
            # Only once: a demonstration is lost, but teleop must still be able to walk clear.
            self._arbiter.hold(error)
        self._watchdog.hear_node(status.name, error, status.message, clock.now())

    def _hear_scene(self, poses: Poses) -> None:
        self._frame_s = poses.stamp_s
        self._arbiter.hear_mocap(poses.stamp_s, poses.base, poses.has_object)

    def _hear_view(self, message: CompressedImage) -> None:
        self._frame_s = wire.stamp_of(message)
        self._arbiter.hear_view(self._frame_s)

    def _hear_verdict(self, verdict: String) -> None:
        """A demonstration ends in a hold, so that the operator lets go before the next begins."""
        end_episode = self._arbiter.hold if self.run.demonstrate else self._arbiter.finish
        end_episode(StopCause(StopCode.EPISODE_OVER, verdict.data))

    def _hear_command(self, teleop: bool, message: JointState) -> None:
        try:
            wanted, keep_arm = wire.read_command(message)
        except ModesuiteError as error:
            return self._arbiter.hold(error.cause)
        if teleop:
            self._arbiter.hear_teleop(wanted, clock.now(), keep_arm)
        elif keep_arm:
            text = 'a policy command names no arm joints; check its sender'
            self._arbiter.hold(StopCause(StopCode.COMMAND_INVALID, text))
        else:
            self._arbiter.hear_policy(wanted, clock.now())

    def _publish(self, sent: Command, ramp_from: Array | None) -> None:
        now_s = clock.now()
        self._sends.append((now_s, now_s - sent.stamp_s))
        if ramp_from is not None:
            self._ramps.publish(
                messages.values_message(ARM_JOINTS, ramp_from.tolist(), sent.stamp_s)
            )
        message = messages.command_message(sent)
        message.header.frame_id = self._arbiter.mode.value
        self._sent.publish(message)

    def tick(self, now_s: float) -> None:
        self._ticked_s = now_s
        # A slow call to the robot may have kept this thread from frames that did arrive.
        self.drain(self._heartbeats, self._frames)
        if self._errors:
            self._arbiter.fail(self._errors.pop())
        self._arbiter.tick(clock.now())
        cause = self._watchdog.check_link(clock.now()) or self._driver.status.fault
        self.report(warning=cause.message if cause else '')

    def figures(self) -> dict[str, str]:
        status = self._driver.status
        figures = {
            'battery': f'{status.battery_percent:.0f}%',
            'motors': 'on' if status.powered else 'off',
            'lease': 'ours' if self._driver.leased else 'not ours',
        }
        recent = [send for send in self._sends if clock.now() - send[0] < 1.05]
        if recent and recent[-1][0] > recent[0][0]:  # simulated time can stand between sends
            figures['rate'] = f'{(len(recent) - 1) / (recent[-1][0] - recent[0][0]):.1f} Hz'
            figures['latency'] = f'{1e3 * median(age_s for _, age_s in recent):.1f} ms'
        return figures

    def _poll(self) -> None:
        while True:
            now_s = clock.now()
            delay_s = POLL_S - (now_s - self._frame_s - POLL_LAG_S) % POLL_S
            self._watchdog.expect_wakeup(now_s + delay_s)
            if clock.wait(self._closed, delay_s):
                return
            self._watchdog.on_wakeup(clock.now())
            try:
                status = self._driver.poll()
            except LinkError:
                continue  # the watchdog sees the state grow old
            except ModesuiteError as error:
                self._errors.append(error.cause)
                continue
            self._watchdog.hear_robot(status, clock.now())
            joints, odometry = messages.robot_messages(status.state)
            self._joints.publish(joints)
            self._odometry.publish(odometry)

    def _check_in(self) -> None:
        """Vouch for this computer only while the control loop itself is running."""
        while not self._closed.wait(CHECK_IN_S):
            if is_fresh(self._ticked_s, clock.now(), CHECK_IN_S):
                with suppress(ModesuiteError):
                    self._driver.check_in()
                if cause := self._driver.check_lease():
                    self._errors.append(cause)

    def close(self) -> None:
        try:
            if self._driver.leased:
                say('Sitting Spot down.')
            self.stopping = True
            self._arbiter.sit(SHUTDOWN)
            while self._arbiter.busy:  # by the wall clock, as a simulator's may have died
                time.sleep(self.period_s)
                self.wait(0)
                self.tick(clock.now())
            self._driver.close()
        finally:
            self._closed.set()
            for thread in self._threads:
                thread.join()
            self._link.close()
