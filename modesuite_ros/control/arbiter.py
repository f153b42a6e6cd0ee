"""The one place that decides what is sent to the robot. Time is passed in, as Unix seconds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from typing import Protocol

import numpy as np

from modesuite_ros.control.guard import Guard
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import MAX_AGE_S, Watchdog, is_fresh
from modesuite_ros.errors import LinkError, ModesuiteError, UnsafeError
from modesuite_ros.spot.body import ARM
from modesuite_ros.state import Array, Command, RobotState, RobotStatus
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Task

MAX_COMMAND_AGE_S = 0.2
FIRST_COMMAND_S = 0.5
READY_TOLERANCE_RAD = 0.05
# The move to the ready pose runs at this fraction of `limits.arm_rad_s`, one step for each tick.
READY_SPEED_FRACTION, TICK_S = 0.8, 0.05
# It may take twice its nominal time, and this long besides.
READY_TIMEOUT_MARGIN_S = 5.0

POLICY_TIMEOUT = StopCause(
    StopCode.POLICY_TIMEOUT,
    f'no command from the policy node for {MAX_AGE_S} s; it is too slow, or has died',
)
TELEOP_TIMEOUT = StopCause(
    StopCode.TELEOP_TIMEOUT, 'teleop fell silent while the robot was walking'
)
NOT_STANDING = StopCause(
    StopCode.MOTORS_OFF, 'Spot has sat down or lost motor power; stand it up again when it is safe'
)


class Robot(Protocol):
    """The real driver, or the shadow. Every method may raise ModesuiteError."""

    def stand_up(self) -> Iterator[str]: ...
    def sit_down(self) -> Iterator[str]: ...
    def move(self, command: Command) -> None: ...
    def halt(self) -> None: ...


class Shadow:
    """A robot that is sent nothing."""

    def stand_up(self) -> Iterator[str]:
        return iter(())

    sit_down = stand_up

    def move(self, command: Command) -> None: ...
    def halt(self) -> None: ...


class Arbiter:
    """Feed it every input, and call `tick` 20 times a second.

    Only `start` enters the policy mode, and only the operator calls `start`.
    """

    def __init__(
        self,
        task: Task,
        robot: Robot,
        watchdog: Watchdog,
        announce: Callable[[Mode, StopCause], None],
        on_sent: Callable[[Command, Array | None], None] = lambda *_: None,
    ) -> None:
        """`on_sent` gets each command, and the measured arm pose if it ramps from rest there."""
        self._on_sent = on_sent
        self._task, self._robot, self._watchdog, self._announce = task, robot, watchdog, announce
        self._shadow = isinstance(robot, Shadow)
        self._guard = Guard(task, self._shadow)
        self._localization = self._guard.localization
        self._steps: Iterator[str] | None = None  # what the operator asked for, still under way
        self._now_s = -inf
        self._upright = False  # we stood the robot up, and no fault has come since
        self._moving = False  # a command may be in force, and no halt has been acknowledged since
        self._stop_latched = False
        self._policy_has_run = False
        self._command_s = self._teleop_s = self._awaited_s = -inf
        self.mode, self.cause = Mode.IDLE, StopCause(StopCode.LAUNCHED, 'waiting for the operator')

    def start(self, now_s: float, ready_pose: bool = True, policy: bool = True) -> None:
        """Stand, take the ready pose, and run the policy; or raise the reason why not."""
        if self.mode in (Mode.POLICY, Mode.STARTING):
            raise ModesuiteError('the robot is already under way; stop it first')
        if self.mode is Mode.TELEOP and is_fresh(self._teleop_s, now_s):
            raise ModesuiteError('teleop is in use; let go of it first')
        watchdog = self._watchdog
        cause = watchdog.check_link(now_s) or watchdog.status.fault
        if self._shadow and not (cause or watchdog.status.standing):
            raise ModesuiteError(
                'shadow mode moves nothing; stand Spot up with the tablet, and raise its arm'
            )
        if policy and not cause:
            cause = self._check_policy_start(now_s, resuming=not ready_pose)
        if cause:
            raise ModesuiteError.from_cause(watchdog.diagnose(cause, now_s))
        self._stop_latched = False
        self._enter(Mode.STARTING, StopCause(StopCode.STARTING, 'asked by the operator'))
        self._steps = self._bring_up(ready_pose, policy)
        self.tick(now_s)
        if self.mode in (Mode.HOLD, Mode.FAULT):
            raise ModesuiteError.from_cause(self.cause)

    def stop(self, cause: StopCause) -> None:
        """Hold for the operator. Teleop is ignored until `start` or `enable_teleop`."""
        self._stop_latched = True
        if self.mode.moves or self._upright:
            self._enter(Mode.HOLD, cause)
        elif self.busy:
            raise ModesuiteError('Spot is sitting down, which only an E-stop can interrupt')

    def enable_teleop(self) -> None:
        """End the operator's stop, and move nothing."""
        if not self._upright:
            raise ModesuiteError('Spot is not standing under our lease; call stand first')
        if self._stop_latched:
            self._stop_latched = False
            self._enter(Mode.IDLE, StopCause(StopCode.TELEOP_ENABLED, 'waiting for teleop'))

    def request_sit(self, cause: StopCause) -> None:
        """Sit for the operator; or stop and raise, if that would lower the arm onto an obstacle."""
        if self._upright and not self._shadow:
            try:
                self._guard.check_sitting_down(self._state)
            except UnsafeError as error:
                self.hold(error.cause)
                raise
        self.sit(cause)

    def sit(self, cause: StopCause) -> None:
        """Stop, then sit and give the robot up. `busy` is true until that is done."""
        self._enter(Mode.IDLE, cause)
        self._upright, self._steps = False, self._robot.sit_down()

    @property
    def busy(self) -> bool:
        return self._steps is not None

    def hold(self, cause: StopCause) -> None:
        if self.mode.moves:
            self._enter(Mode.HOLD, cause)

    def finish(self, cause: StopCause) -> None:
        """End the policy's episode in the ordinary way."""
        if self.mode is Mode.POLICY:
            self._enter(Mode.IDLE, cause)

    def fail(self, cause: StopCause) -> None:
        if self.mode is not Mode.FAULT:
            self._upright = False
            self._enter(Mode.FAULT, cause)

    def hear_mocap(self, stamp_s: float, base: tuple[Array, Array] | None, valid: bool) -> None:
        """Take one tick's word from mocap: the base's position and w-x-y-z quaternion, if seen."""
        self._watchdog.hear_frame(stamp_s, valid)
        if base and abs(stamp_s - self._state.stamp_s) <= MAX_AGE_S:
            self._localization.update(*base, self._state)
        if self.mode is Mode.POLICY and self._localization.jump:
            self.hold(self._localization.jump)
        elif self.mode is Mode.POLICY and not valid:
            self._awaited_s = stamp_s
            self._halt()

    def hear_view(self, stamp_s: float) -> None:
        """Take one tick's word from the camera."""
        self._watchdog.hear_frame(stamp_s, True)

    def hear_policy(self, command: Command, now_s: float) -> None:
        self._watch(now_s)
        if self.mode is not Mode.POLICY or self._watchdog.paused:
            return
        self._awaited_s = command.stamp_s
        self._send(command, now_s, 'policy')

    def hear_teleop(self, command: Command, now_s: float, keep_arm: bool = False) -> None:
        """Take over at once. After a hold, the operator has to let go before being heard again."""
        self._watch(now_s)
        held_on = self.mode is Mode.HOLD and is_fresh(self._teleop_s, now_s)
        self._teleop_s = now_s
        if not self._upright:
            self.hold(StopCause(StopCode.TAKEOVER, 'the operator took over before the robot stood'))
        if not self._upright or self._stop_latched or held_on or self._watchdog.get_error('teleop'):
            return
        if self.mode is not Mode.TELEOP:
            # The teleop command itself replaces the policy's, so no halt need go ahead of it.
            self._steps, self._command_s = None, -inf
            self._guard.reset(self._state)
            self._set(Mode.TELEOP, StopCause(StopCode.TAKEOVER, 'the operator took over'))
        self._send(command, now_s, 'teleop', keep_arm)

    def tick(self, now_s: float) -> None:
        self._watch(now_s)
        if not self.mode.moves:
            self._halt()
        if self._steps is not None:
            try:
                step = next(self._steps, None)
            except UnsafeError as error:
                return self.hold(error.cause)
            except ModesuiteError as error:
                return self.fail(error.cause)
            if step is None:
                self._steps = None
            elif self.mode is Mode.STARTING and step != self.cause.message:
                self._set(Mode.STARTING, StopCause(StopCode.STARTING, step))

    @property
    def _state(self) -> RobotState:
        return self._watchdog.status.state

    def _check_policy_start(self, now_s: float, resuming: bool) -> StopCause | None:
        """Only a policy that has begun in the start region may resume outside it."""
        watchdog, localization = self._watchdog, self._localization
        if cause := watchdog.check_policy_inputs(now_s) or watchdog.check_tracking():
            return cause
        if not (resuming or self._policy_has_run):
            # The first pose may have been the wrong one, and the operator has corrected Motive.
            localization.accept_jump_into_start_region(self._state)
        if self._task.camera or self._shadow or (resuming and self._policy_has_run):
            return localization.jump
        return localization.jump or localization.check_start_region(self._state)

    def _watch(self, now_s: float) -> None:
        """Stop if any input that the present mode needs is missing, old or bad."""
        self._now_s, watchdog = now_s, self._watchdog
        if self._upright or self.mode is Mode.STARTING:
            cause = watchdog.check_link(now_s) or self._check_status(watchdog.status)
            if cause:
                return self.fail(cause)
        if self.mode is Mode.POLICY:
            if cause := watchdog.check_policy_inputs(now_s):
                self.hold(cause)
            elif now_s - self._awaited_s > MAX_AGE_S:
                self.hold(POLICY_TIMEOUT)
        elif self.mode.moves and (cause := watchdog.get_error('teleop')):
            self.hold(cause)
        elif self.mode is Mode.TELEOP and self._moving and not is_fresh(self._teleop_s, now_s):
            if self._guard.previous.base_velocity.any():
                self.hold(TELEOP_TIMEOUT)
            self._halt()

    def _check_status(self, status: RobotStatus) -> StopCause | None:
        if not self._upright or self._shadow:
            return None
        if status.fault or (status.powered and status.standing):
            return status.fault
        return NOT_STANDING

    def _bring_up(self, ready_pose: bool, policy: bool) -> Iterator[str]:
        yield from self._robot.stand_up()
        self._upright = True
        self._guard.reset(self._state)
        if ready_pose and not self._shadow:
            yield from self._reach_ready_pose()
        if not policy:
            return self._enter(Mode.IDLE, StopCause(StopCode.STANDING_READY, 'standing ready'))
        if ready_pose and self._task.camera:
            self._localization.anchor_to_start(self._state)
        # The policy has yet to hear of this, and nothing is in force meanwhile.
        self._awaited_s, self._policy_has_run = self._now_s + FIRST_COMMAND_S, True
        code = StopCode.STARTED if ready_pose else StopCode.RESUMED
        self._enter(Mode.POLICY, StopCause(code, f'{code} by the operator'))

    def _reach_ready_pose(self) -> Iterator[str]:
        """Lead the arm there along a straight line in joint space, through the guard."""
        ready = np.array(self._task.start.arm)
        speed_rad_s = READY_SPEED_FRACTION * self._task.limits.arm_rad_s
        nominal_s = abs(ready - self._state.joint_position[ARM]).max() / speed_rad_s
        deadline_s = self._now_s + 2 * nominal_s + READY_TIMEOUT_MARGIN_S
        stride = TICK_S * speed_rad_s
        while abs(ready - self._state.joint_position[ARM]).max() > READY_TOLERANCE_RAD:
            if self._now_s > deadline_s:
                raise UnsafeError(
                    'the arm did not reach the ready pose; check what is in its way',
                    StopCode.ARM_BLOCKED,
                )
            here = self._guard.previous.arm_position
            arm = here + (ready - here) * stride / max(abs(ready - here).max(), stride)
            self._move(Command(self._now_s, np.zeros(3), arm))
            yield 'moving to the ready pose'

    def _send(self, wanted: Command, now_s: float, source: str, keep_arm: bool = False) -> None:
        try:
            is_new = wanted.stamp_s > self._command_s
            if not (is_new and is_fresh(wanted.stamp_s, now_s, MAX_COMMAND_AGE_S)):
                raise UnsafeError(
                    f'a {source} command was stale or replayed ({now_s - wanted.stamp_s:.2f} s '
                    'old); look for a delay, or a bag that is playing',
                    StopCode.COMMAND_STALE,
                )
            self._command_s = wanted.stamp_s
            if not self._moving:
                self._guard.reset(self._state)
            if keep_arm:
                wanted = replace(wanted, arm_position=self._guard.previous.arm_position)
            self._move(wanted)
        except UnsafeError as error:
            self.hold(error.cause)
        except LinkError:
            # One lost call is forgiven if the robot then acknowledges a halt.
            self._halt()
        except ModesuiteError as error:
            self.fail(error.cause)

    def _move(self, wanted: Command) -> None:
        before = self._guard.previous
        command = self._guard.check(wanted, self._state)
        self._moving = True
        self._robot.move(command)
        self._on_sent(command, before.arm_position if before.stamp_s == -inf else None)

    def _halt(self) -> None:
        """Stop base and arm. A halt that is lost is sent again at every tick."""
        if not self._moving:
            return
        try:
            self._robot.halt()
            self._moving = False
        except ModesuiteError as error:
            self._moving = isinstance(error, LinkError)
            if self.mode is not Mode.FAULT:
                self._upright, self._steps = False, None
                self._set(Mode.FAULT, error.cause)

    def _enter(self, mode: Mode, cause: StopCause) -> None:
        """Change mode from rest."""
        self._steps = None
        self._set(mode, cause)
        self._halt()

    def _set(self, mode: Mode, cause: StopCause) -> None:
        self.mode, self.cause = mode, self._watchdog.diagnose(cause, self._now_s)
        self._announce(mode, self.cause)
