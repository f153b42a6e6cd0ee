"""Spot's life cycle and motion: E-stop, lease, Keepalive, power, stand, commands, sit."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from bosdyn.api.estop_pb2 import ESTOP_LEVEL_NONE, ESTOP_LEVEL_SETTLE_THEN_CUT
from bosdyn.api.power_pb2 import (
    STATUS_IN_PROGRESS,
    STATUS_SUCCESS,
    PowerCommandRequest,
    PowerCommandStatus,
)
from bosdyn.api.robot_command_pb2 import RobotCommand
from bosdyn.client.estop import EstopEndpoint
from bosdyn.client.keepalive import Policy
from bosdyn.client.robot_command import RobotCommandBuilder

from modesuite_ros import clock
from modesuite_ros.control.mode import COMMAND_LIFETIME_S
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.spot.body import ARM_HORIZON_S, GRIPPER_OPEN_RAD
from modesuite_ros.spot.errors import LEASE_LOST, explained
from modesuite_ros.spot.link import CALL_TIMEOUT_S, Link
from modesuite_ros.state import Command, RobotStatus
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Task

MOTION_TIMEOUT_S = 0.1
STEP_TIMEOUT_S = 20.0
# With no check-in for this long, Spot sits and turns its motors off by itself.
KEEPALIVE_S = 5.0
# Spot may not notice a thin belt in its gripper, so one that is this far closed goes on squeezing.
NEARLY_CLOSED = 0.3


class Driver:
    """Holds the lease between `stand_up` and `sit_down`.

    Those two are generators that name each step and never wait, so that the caller stays
    responsive and can abandon them. `poll` and `check_in` belong on threads of their own.
    """

    def __init__(self, link: Link, task: Task, take_lease: bool, hold_estop: bool) -> None:
        self._link = link
        self._take_lease, self._hold_estop = take_lease, hold_estop
        self._commands = link.quick_client('robot-command')
        self._power = link.robot.ensure_client('power')
        self._keepalive = link.robot.ensure_client('keepalive')
        self._motion, self._halt = _messages(task)
        self._estop: EstopEndpoint | None = None
        self._estop_level, self._estop_lock = ESTOP_LEVEL_NONE, threading.Lock()
        self._policy_id: int | None = None
        self._grip = 0.0
        self.status: RobotStatus = link.read()

    @property
    def leased(self) -> bool:
        wallet = self._link.robot.lease_wallet
        with suppress(ModesuiteError), explained():
            return wallet.get_lease() is not None
        return False

    def check_lease(self) -> StopCause | None:
        """Tell, once, of a lease that we have lost and did not return."""
        if self._policy_id is None or self.leased:
            return None
        self._policy_id = None  # the robot dropped it with the lease
        return LEASE_LOST

    def poll(self) -> RobotStatus:
        self.status = self._link.read(timeout_s=0.5)
        return self.status

    def check_in(self) -> None:
        """Tell Spot that this computer is alive. Call it about once a second."""
        self._check_in_estop()
        with explained():
            if self.leased and self._policy_id:
                lease = self._link.robot.lease_wallet.get_lease()
                self._link.lease.retain_lease(lease, timeout=CALL_TIMEOUT_S)
                self._keepalive.check_in(self._policy_id, timeout=CALL_TIMEOUT_S)

    def stand_up(self) -> Iterator[str]:
        """Do whatever is still needed to have Spot standing under our lease."""
        with explained():
            self._require_estop()
            self._acquire()
            yield from self._until('waiting for the E-stop', lambda: not self.status.fault)
            if not self.status.powered:
                request = PowerCommandRequest.REQUEST_ON_MOTORS
                asked = self._power.power_command(request, timeout=CALL_TIMEOUT_S).power_command_id
                yield from self._until('powering on', lambda: self._powered_on(asked))
            opening = self.status.state.joint_position[-1] / GRIPPER_OPEN_RAD
            self._grip = 0.0 if self.status.holding or opening < NEARLY_CLOSED else float(opening)
            self.halt(CALL_TIMEOUT_S)
            yield from self._until('standing up', lambda: self.status.standing)

    def _powered_on(self, command_id: int) -> bool:
        """Spot accepts the request at once, and tells of a failure only when it is asked."""
        status = self._power.power_command_feedback(command_id, timeout=CALL_TIMEOUT_S)
        if status not in (STATUS_IN_PROGRESS, STATUS_SUCCESS):
            cause = PowerCommandStatus.Name(status).removeprefix('STATUS_').replace('_', ' ')
            raise ModesuiteError(
                f'Spot could not power on ({cause.lower()}); see the tablet', StopCode.MOTORS_OFF
            )
        return self.status.powered

    def sit_down(self) -> Iterator[str]:
        """Sit, turn the motors off and return the lease. A robot that is not ours is left alone."""
        if not self.leased:
            return
        with explained():
            if self.status.powered:
                self._send(RobotCommandBuilder.safe_power_off_command(), CALL_TIMEOUT_S)
                yield from self._until('sitting down', lambda: not self.status.powered)
            self._remove_policy()
            lease = self._link.robot.lease_wallet.get_lease()
            self._link.lease.return_lease(lease, timeout=CALL_TIMEOUT_S)

    def close(self) -> None:
        """Give up our E-stop, which would otherwise time out and keep the motors off."""
        estop, self._estop = self._estop, None
        if estop:
            with explained():
                estop.deregister()

    def move(self, command: Command) -> None:
        """Send base, arm and gripper as one command, which expires by the age of its input."""
        if command.gripper_open is not None:
            self._grip = min(max(command.gripper_open, 0.0), 1.0)
        parts = self._motion.synchronized_command
        base = parts.mobility_command.se2_velocity_request.velocity
        base.linear.x, base.linear.y, base.angular = command.base_velocity.tolist()
        arm = parts.arm_command.arm_joint_move_command.trajectory.points[0].position
        joints = arm.sh0, arm.sh1, arm.el0, arm.el1, arm.wr0, arm.wr1
        for joint, angle in zip(joints, command.arm_position.tolist(), strict=True):
            joint.value = angle
        claw = parts.gripper_command.claw_gripper_command.trajectory.points[0]
        claw.point = self._grip * GRIPPER_OPEN_RAD
        self._send(self._motion, MOTION_TIMEOUT_S, command.stamp_s + COMMAND_LIFETIME_S)

    def halt(self, timeout_s: float = MOTION_TIMEOUT_S) -> None:
        """Stand still and hold the arm where it is. The gripper keeps its last request.

        This has no end time, so it works when the clocks disagree.
        """
        self._send(self._halt, timeout_s)

    def _send(self, message: RobotCommand, timeout_s: float, end_s: float | None = None) -> None:
        with explained():
            self._commands.robot_command(
                message, end_s, timeout=clock.patience(timeout_s), metadata=self._link.token
            )

    def emergency_stop(self) -> None:
        """Trip our own E-stop: Spot sits, then cuts its motors. It stays so until `close`."""
        if self._estop is None:
            raise ModesuiteError(
                "this program holds no E-stop; use the tablet's", StopCode.NO_ESTOP
            )
        self._estop_level = ESTOP_LEVEL_SETTLE_THEN_CUT
        self._check_in_estop()

    def _check_in_estop(self) -> None:
        # Each check-in answers the challenge of the one before, so they must not overlap.
        with self._estop_lock, explained():
            if self._estop:
                self._estop.check_in_at_level(self._estop_level, timeout=CALL_TIMEOUT_S)

    def _require_estop(self) -> None:
        if self._link.estop_holders():
            return
        if not self._hold_estop:
            raise ModesuiteError(
                'nobody holds an E-stop; take it on the tablet, or launch with --hold-estop',
                StopCode.NO_ESTOP,
            )
        estop = EstopEndpoint(self._link.estop, 'modesuite_ros', KEEPALIVE_S)
        estop.force_simple_setup()
        self._estop = estop
        self._check_in_estop()

    def _acquire(self) -> None:
        """Get the lease, with a fresh Keepalive policy tied to it."""
        if self.leased:
            self._remove_policy()
            lease = self._link.robot.lease_wallet.get_lease()
        else:
            get = self._link.lease.take if self._take_lease else self._link.lease.acquire
            lease = get(timeout=CALL_TIMEOUT_S)
            # Whoever takes it back from us after this has the last word.
            self._take_lease = False
        policy = Policy()
        policy.name = 'modesuite_ros'
        policy.add_associated_lease(lease)
        policy.add_controlled_motors_off_action(after=KEEPALIVE_S)
        added = self._keepalive.modify_policy(to_add=policy, timeout=CALL_TIMEOUT_S).added_policy
        self._policy_id = added.policy_id

    def _remove_policy(self) -> None:
        policy_id, self._policy_id = self._policy_id, None
        if policy_id:
            self._keepalive.modify_policy(policy_ids_to_remove=[policy_id], timeout=CALL_TIMEOUT_S)

    def _until(self, step: str, done: Callable[[], bool]) -> Iterator[str]:
        deadline = time.monotonic() + STEP_TIMEOUT_S
        while not done():
            if time.monotonic() > deadline:
                raise ModesuiteError(
                    f'Spot did not finish {step}; look for a fault on the tablet',
                    StopCode.ROBOT_REFUSED,
                )
            yield step


def _messages(task: Task) -> tuple[RobotCommand, RobotCommand]:
    """Build, once, the command that each tick fills in, and the one that halts the robot."""
    build, limits = RobotCommandBuilder, task.limits
    mobility = build.mobility_params()
    mobility.obstacle_params.obstacle_avoidance_padding = task.obstacle_padding_m
    motion = build.build_synchro_command(
        build.synchro_velocity_command(0, 0, 0, params=mobility),
        build.arm_joint_move_helper(
            [task.start.arm],
            [ARM_HORIZON_S],
            max_vel=limits.arm_rad_s,
            max_acc=limits.arm_acceleration_rad_s2,
        ),
        build.claw_gripper_open_fraction_command(0),
    )
    return motion, build.arm_joint_freeze_command(build.synchro_stand_command(params=mobility))
