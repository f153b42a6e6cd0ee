"""No sequence of events moves the robot outside a limit, or without authority."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from scipy.spatial.transform import Rotation

from modesuite_ros.control.arbiter import Arbiter
from modesuite_ros.control.guard import Guard
from modesuite_ros.control.limits import Fence
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import HEARTBEAT_LIMIT_S, Watchdog
from modesuite_ros.errors import LinkError, ModesuiteError, UnsafeError
from modesuite_ros.launching import slowed
from modesuite_ros.spot.body import ARM, ARM_LOWER, ARM_STOWED, ARM_UPPER
from modesuite_ros.state import Command, RobotState, RobotStatus
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import load_task

PLACE = load_task('place')
X, Y, YAW = PLACE.start.centre
# Tight, so that short sequences reach it.
FENCE = Fence(lower=(X - 1.0, Y - 1.0, 0.1), upper=(X + 1.5, Y + 1.3, 1.8))
TASK = PLACE.model_copy(update={'fence': FENCE})
LIMITS = TASK.limits
CAUSE = StopCause(StopCode.UNSPECIFIED, 'requested by the test')
# The most that a target may lead its joint, as docs/safety.md gives it.
MAX_FOLLOWING_ERROR_RAD = 0.1 + 0.4 * LIMITS.arm_rad_s

sane = st.floats(-1.0, 1.0)
wild = st.one_of(sane, st.sampled_from([np.nan, np.inf, -np.inf, 1e9, -2.9, 2.9]))
vectors = st.one_of(st.tuples(*[sane] * 9), st.tuples(*[wild] * 9))
ages = st.sampled_from([0.005, 0.005, 0.005, 0.15, 0.3, 10.0, -1.0])


class Lab(RuleBasedStateMachine):
    """Plays the robot too, and keeps its own account of who may move it."""

    def __init__(self, task=TASK):
        super().__init__()
        self.now_s = self.robot_s = self.valid_s = 1000.0
        self.pose, self.arm = np.array(TASK.start.centre), np.array(TASK.start.arm)
        self.velocity, self.expiry_s = np.zeros(3), 0.0
        self.fault, self.refusal, self.silent = None, None, set()
        self.target, self.arm_blocked, self.jump_m, self.stopped = self.arm, False, 0.0, False
        self.tilt, self.valid = 0.0, True
        self.stood = self.policy_allowed = False
        self.source = None
        self.moves = 0
        self.watchdog = Watchdog(self.status(), 15)
        self.arbiter = Arbiter(task, self, self.watchdog, self.announced)

    def quat(self, tilt=0.0):
        return np.roll(Rotation.from_euler('xz', [tilt, self.pose[2]]).as_quat(), 1)

    def status(self):
        joints = np.zeros(19)
        joints[ARM] = self.arm
        position = np.array([*self.pose[:2], 0.52])
        state = RobotState(
            self.now_s, joints, 0 * joints, self.velocity, position, self.quat(self.tilt)
        )
        return RobotStatus(state, True, True, 90.0, True, self.fault)

    def announced(self, mode, cause):
        assert cause.message and cause.code in StopCode
        if mode is Mode.POLICY:
            assert self.policy_allowed
        elif mode is not Mode.STARTING:
            self.policy_allowed = False
        self.stood &= mode is not Mode.FAULT

    def stand_up(self):
        yield 'standing up'
        self.stood = True

    def sit_down(self):
        self.stood = False
        return iter(())

    def halt(self):
        if self.refusal:
            raise self.refusal
        self.velocity, self.target = np.zeros(3), self.arm

    def move(self, command):
        assert self.stood and not self.stopped and not self.watchdog.status.fault
        assert self.now_s - self.robot_s <= 0.25
        assert -0.05 <= self.now_s - command.stamp_s <= 0.2
        if self.source == 'policy':
            assert self.policy_allowed and self.now_s - self.valid_s <= 0.25
        elif self.source is None:
            assert self.arbiter.mode is Mode.STARTING and not command.base_velocity.any()
        _, x, y, _ = self.watchdog.status.state.odom_quat_wxyz
        assert 1 - 2 * (x * x + y * y) >= np.cos(LIMITS.tilt_rad)
        assert (abs(command.base_velocity) <= LIMITS.base_speed).all()
        assert (command.arm_position >= ARM_LOWER).all() and (
            command.arm_position <= ARM_UPPER
        ).all()
        if self.refusal:
            raise self.refusal
        # It ramps from the last command, or from the pose that the robot last reported.
        measured = self.watchdog.status.state.joint_position[ARM]
        assert abs(command.arm_position - measured).max() <= MAX_FOLLOWING_ERROR_RAD + 1e-9
        starts = self.target, measured
        step = min(abs(command.arm_position - start).max() for start in starts)
        assert step <= 0.1 * LIMITS.arm_rad_s + 1e-9
        gain = abs(command.base_velocity[:2]) - abs(self.velocity[:2])
        assert (gain <= 0.1 * LIMITS.acceleration_m_s2 + 1e-9).all()
        self.target, self.velocity = command.arm_position, command.base_velocity
        self.expiry_s, self.moves = command.stamp_s + 0.25, self.moves + 1

    def command(self, values, age_s):
        return Command(self.now_s - age_s, np.array(values[:3]), self.target + values[3:])

    @initialize(running=st.booleans())
    def launch(self, running):
        self.advance(1)
        if running:
            self.start(True, True)
            self.advance(2)

    @rule(ticks=st.integers(1, 8))
    def advance(self, ticks):
        for _ in range(ticks):
            if self.now_s < self.expiry_s:
                heading = Rotation.from_euler('z', self.pose[2])
                self.pose = self.pose + 0.05 * heading.apply(self.velocity)
            if not self.arm_blocked:
                self.arm = self.arm + (self.target - self.arm).clip(-0.06, 0.06)
            self.now_s += 0.05
            if 'robot' not in self.silent:
                self.robot_s = self.now_s
                self.watchdog.hear_robot(self.status(), self.now_s)
            for name in HEARTBEAT_LIMIT_S.keys() - self.silent:
                self.watchdog.hear_node(name, None, '', self.now_s)
            if 'mocap' not in self.silent:
                self.valid_s = self.now_s if self.valid else -np.inf
                base = np.array([self.pose[0] - self.jump_m, self.pose[1], 0.52]), self.quat()
                self.arbiter.hear_mocap(self.now_s, base, self.valid)
            self.arbiter.tick(self.now_s)

    @rule(
        source=st.sampled_from(['policy', 'teleop']),
        values=vectors,
        age_s=ages,
        count=st.integers(1, 25),
    )
    def send(self, source, values, age_s, count):
        hear = self.arbiter.hear_policy if source == 'policy' else self.arbiter.hear_teleop
        for _ in range(count):
            self.source = source
            hear(self.command(values, age_s), self.now_s)
            self.source = None
            self.advance(2)

    @rule(ready_pose=st.booleans(), policy=st.booleans())
    def start(self, ready_pose, policy):
        before, was_stopped = self.policy_allowed, self.stopped
        self.policy_allowed, self.stopped = before or policy, False
        try:
            self.arbiter.start(self.now_s, ready_pose, policy)
        except ModesuiteError:
            self.policy_allowed &= before
            self.stopped = was_stopped and self.arbiter.cause.code is StopCode.OPERATOR_STOP

    @rule()
    def stop(self):
        self.stopped = True
        with suppress(ModesuiteError):
            self.arbiter.stop(StopCause(StopCode.OPERATOR_STOP, 'stopped'))

    @rule()
    def enable_teleop(self):
        with suppress(ModesuiteError):
            self.arbiter.enable_teleop()
            self.stopped = False

    @rule(action=st.sampled_from(['hold', 'sit', 'request_sit', 'finish', 'fail']))
    def end(self, action):
        getattr(self.arbiter, action)(CAUSE)

    @rule(name=st.sampled_from(['robot', *HEARTBEAT_LIMIT_S]))
    def fall_silent(self, name):
        self.silent.add(name)

    @rule(
        change=st.sampled_from(
            [
                ('fault', StopCause(StopCode.ESTOP, 'E-stop')),
                ('arm_blocked', True),
                ('jump_m', 1.0),
                ('valid', False),
                ('tilt', 0.5),
                ('refusal', LinkError('lost')),
                ('refusal', ModesuiteError('no lease')),
            ]
        )
    )
    def go_wrong(self, change):
        setattr(self, *change)

    @rule()
    def mend(self):
        self.fault, self.refusal, self.silent, self.tilt, self.valid = None, None, set(), 0.0, True
        self.arm_blocked, self.jump_m = False, 0.0

    @invariant()
    def the_body_is_inside_the_fence(self):
        corners = [(x, y, 0) for x in (-0.55, 0.55) for y in (-0.25, 0.25)]
        placed = Rotation.from_euler('z', self.pose[2]).apply(corners)[:, :2] + self.pose[:2]
        assert (placed >= FENCE.lower[:2]).all() and (placed <= FENCE.upper[:2]).all()


TestLab = Lab.TestCase
TestLab.settings = settings(max_examples=150, stateful_step_count=30)


@pytest.fixture
def lab():
    lab = Lab()
    lab.launch(running=True)
    assert lab.arbiter.mode is Mode.POLICY
    return lab


def drive(lab, source, forward, count):
    lab.send(source, (forward, *[0.0] * 8), 0.005, count)


def test_the_fence_stops_the_robot_and_teleop_leads_it_back(lab):
    drive(lab, 'policy', 0.5, 40)
    assert lab.arbiter.mode is Mode.HOLD and lab.arbiter.cause.code is StopCode.FENCE
    stopped = lab.pose.copy()
    assert np.hypot(*(stopped[:2] - (X, Y))) > 0.1
    drive(lab, 'teleop', -0.3, 10)
    assert lab.arbiter.mode is Mode.TELEOP and np.hypot(*(lab.pose - stopped)[:2]) > 0.2


def test_teleop_held_through_a_hold_must_be_let_go(lab):
    drive(lab, 'teleop', 0.1, 3)
    lab.arbiter.hold(CAUSE)
    moves = lab.moves
    drive(lab, 'teleop', 0.1, 5)
    assert lab.moves == moves
    lab.advance(6)
    drive(lab, 'teleop', 0.1, 1)
    assert lab.moves == moves + 1


def test_teleop_that_falls_silent_holds_only_a_walking_robot(lab):
    drive(lab, 'teleop', 0.0, 2)
    lab.advance(8)
    assert lab.arbiter.mode is Mode.TELEOP
    drive(lab, 'teleop', 0.2, 2)
    lab.advance(8)
    assert lab.arbiter.mode is Mode.HOLD and not lab.velocity.any()


def test_with_no_mocap_a_second_start_cannot_carry_the_fence_away():
    task = load_task('curtain')
    guard, joints = Guard(task), np.zeros(19)
    joints[ARM] = task.start.arm

    def robot(forward_m):
        """Odometry is turned a quarter from the task frame, and far from its origin."""
        quat = np.roll(Rotation.from_euler('z', np.pi / 2).as_quat(), 1)
        return RobotState(0, joints, 0 * joints, np.zeros(3), np.array([7, forward_m, 0]), quat)

    back = Command(1.0, np.array([-0.1, 0, 0]), joints[ARM])
    behind_m = task.start.centre[0] - task.fence.lower[0]
    guard.localization.anchor_to_start(robot(0))
    guard.check(back, robot(0))
    with pytest.raises(UnsafeError, match='from its first start'):
        guard.localization.anchor_to_start(robot(-5))
    guard.reset(robot(0))
    with pytest.raises(UnsafeError, match='would leave the fence along x'):
        guard.check(back, robot(-behind_m))
    guard.localization.anchor_to_start(robot(0.1))


@pytest.mark.parametrize('source', ['policy', 'teleop', None])
@pytest.mark.parametrize('release', ['enable_teleop', 'stand', 'resume'])
def test_an_operators_stop_lasts_until_the_operator_ends_it(lab, source, release):
    if source:
        drive(lab, source, 0.1, 3)
    else:
        lab.arbiter.finish(CAUSE)
    lab.stop()
    move_count = lab.moves
    for _ in range(5):  # a publisher at 2 Hz
        drive(lab, 'teleop', 0.3, 1)
        lab.advance(8)
    assert (lab.moves, lab.arbiter.cause.code) == (move_count, StopCode.OPERATOR_STOP)
    if release == 'enable_teleop':
        lab.enable_teleop()
    else:
        lab.start(ready_pose=release == 'stand', policy=release == 'resume')
    lab.advance(2)
    assert lab.moves == move_count
    drive(lab, 'teleop', 0.1, 1)
    assert lab.moves == move_count + 1


def test_a_refused_resume_does_not_end_a_stop(lab):
    lab.stop()
    lab.valid = False
    lab.advance(2)
    with pytest.raises(ModesuiteError, match='lost track'):
        lab.arbiter.start(lab.now_s, ready_pose=False)
    drive(lab, 'teleop', 0.3, 3)
    assert lab.arbiter.mode is Mode.HOLD


def test_a_stop_that_cannot_interrupt_sitting_down_says_so(lab):
    lab.sit_down = lambda: iter(['sitting down'] * 9)
    lab.arbiter.sit(CAUSE)
    with pytest.raises(ModesuiteError, match='only an E-stop'):
        lab.arbiter.stop(CAUSE)


def test_a_mocap_jump_neither_moves_the_fence_nor_is_accepted_by_resume(lab):
    lab.jump_m = 1.0
    lab.advance(4)
    assert lab.arbiter.cause.code is StopCode.MOCAP_JUMP
    drive(lab, 'teleop', 0.5, 60)
    assert lab.arbiter.cause.code is StopCode.FENCE
    lab.the_body_is_inside_the_fence()
    with pytest.raises(ModesuiteError, match=r'jumped 1\.00 m'):
        lab.arbiter.start(lab.now_s, ready_pose=False)
    lab.mend()
    lab.advance(2)
    lab.start(ready_pose=False, policy=True)
    lab.advance(1)
    assert lab.arbiter.mode is Mode.POLICY


@pytest.mark.parametrize(('first_error_m', 'error_m'), [(1.0, 0.0), (0.0, 0.3), (1.0, 2.0)])
def test_the_first_start_accepts_only_a_jump_into_the_start_region(first_error_m, error_m):
    lab = Lab()
    lab.jump_m = first_error_m
    lab.launch(running=False)
    lab.jump_m = error_m
    lab.advance(2)
    lab.start(ready_pose=True, policy=True)
    lab.advance(1)
    assert (lab.arbiter.mode is Mode.POLICY) == (error_m == 0)


def test_walking_while_the_link_is_down_is_no_mocap_jump(lab):
    lab.arbiter.sit(CAUSE)
    lab.silent.add('robot')
    lab.advance(6)
    for _ in range(5):  # by the tablet
        lab.pose = lab.pose + np.array([0.05, 0, 0])
        lab.advance(1)
    lab.mend()
    lab.advance(2)
    lab.start(ready_pose=False, policy=True)
    lab.advance(1)
    assert lab.arbiter.mode is Mode.POLICY


@pytest.mark.parametrize('source', ['policy', 'teleop'])
def test_a_blocked_arm_holds_the_robot_before_its_target_runs_away(lab, source):
    lab.arm_blocked = True
    lab.send(source, (0, 0, 0, 0.1, 0, 0, 0, 0, 0), 0.005, 20)
    assert (lab.arbiter.mode, lab.arbiter.cause.code) == (Mode.HOLD, StopCode.ARM_BLOCKED)
    assert 'arm0_sh0' in lab.arbiter.cause.message and (lab.target == lab.arm).all()


@pytest.mark.parametrize('ready_pose', [True, False])
@pytest.mark.parametrize('offset', [(0.4, 0, 0), (0, -0.4, 0), (0, 0, 0.6)])
def test_the_policy_never_begins_outside_the_start_region(ready_pose, offset):
    lab = Lab()
    lab.pose += offset
    lab.launch(running=False)
    with pytest.raises(ModesuiteError, match='outside the start region'):
        lab.arbiter.start(lab.now_s, ready_pose)
    assert not lab.stood


def test_the_policy_resumes_outside_the_start_region_and_does_not_start_again_there(lab):
    drive(lab, 'policy', 0.3, 18)
    lab.stop()
    with pytest.raises(ModesuiteError, match='outside the start region'):
        lab.arbiter.start(lab.now_s)
    lab.start(ready_pose=False, policy=True)
    lab.advance(1)
    assert lab.arbiter.mode is Mode.POLICY


def test_a_slow_arm_has_the_time_to_leave_the_stowed_pose():
    lab = Lab(slowed(TASK, 0.05))
    lab.arm = lab.target = ARM_STOWED
    lab.launch(running=False)
    lab.start(ready_pose=True, policy=False)
    lab.advance(1200)
    assert lab.arbiter.cause.code is StopCode.STANDING_READY
