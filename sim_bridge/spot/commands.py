"""Reads a RobotCommand as the robot does: all of it is checked before any of it is obeyed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bosdyn.api.arm_command_pb2 import NamedArmPositionsCommand
from bosdyn.api.basic_command_pb2 import RobotCommandFeedbackStatus
from bosdyn.api.robot_command_pb2 import RobotCommandResponse as Response
from bosdyn.api.spot.robot_command_pb2 import MobilityParams
from transforms3d.euler import quat2euler

from modesuite_ros.clock import now
from modesuite_ros.spot.body import ARM_JOINTS, ARM_READY, ARM_STOWED, GRIPPER_OPEN_RAD
from modesuite_ros.state import Array
from sim_bridge.spot.motion import Motion
from sim_bridge.spot.session import Clock

# The real robot's values for these two are not published.
TOO_DISTANT_S = 300.0
ARM_RAD_S = 1.5
FRAMES = {'body': False, 'flat_body': False, 'odom': True, 'vision': True}
SHORT_NAMES = [name.removeprefix('arm0_') for name in ARM_JOINTS]

Step = Callable[[], None]


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


def read_command(command: Any, motion: Motion, clock: Clock) -> list[Step]:
    """Return the steps that carry out a command, or raise a Refusal."""
    if command.HasField('full_body_command'):
        kind = command.full_body_command.WhichOneof('command')
        if kind in ('stop_request', 'freeze_request'):
            return [motion.stop]
        if kind in ('safe_power_off_request', 'selfright_request'):
            return [motion.stop, motion.sit]
        raise _unsupported(kind)
    parts, steps = command.synchronized_command, []
    if parts.HasField('mobility_command'):
        steps += _read_mobility(parts.mobility_command, motion, clock)
    if parts.HasField('arm_command'):
        steps.append(_read_arm(parts.arm_command, motion, clock))
    if parts.HasField('gripper_command'):
        points = parts.gripper_command.claw_gripper_command.trajectory.points
        for angle in _finite([point.point for point in points])[-1:].tolist():
            opening = min(max(angle / GRIPPER_OPEN_RAD, 0.0), 1.0)
            steps.append(partial(setattr, motion, 'grip', opening))
    if not steps:
        raise Refusal(Response.STATUS_INVALID_REQUEST, 'the command is empty')
    return steps


def fill_feedback(feedback: Any, motion: Motion, kind: str, powered: bool) -> None:
    """Describe the progress of every part of the robot; a client reads the part that it sent."""
    processing = RobotCommandFeedbackStatus.STATUS_PROCESSING
    if kind in ('safe_power_off_request', 'selfright_request', 'stop_request'):
        body = feedback.full_body_feedback
        body.status = processing
        if kind == 'selfright_request' and motion.sitting:
            body.selfright_feedback.status = body.selfright_feedback.STATUS_COMPLETED
        elif kind == 'safe_power_off_request' and not powered:
            body.safe_power_off_feedback.status = body.safe_power_off_feedback.STATUS_POWERED_OFF
        return
    parts = feedback.synchronized_feedback
    base, arm = parts.mobility_command_feedback, parts.arm_command_feedback
    base.status = arm.status = parts.gripper_command_feedback.status = processing
    if motion.sitting:
        base.sit_feedback.status = base.sit_feedback.STATUS_IS_SITTING
    elif motion.standing:
        base.stand_feedback.status = base.stand_feedback.STATUS_IS_STANDING
    named = kind == 'named_arm_position_command'
    move = arm.named_arm_position_feedback if named else arm.arm_joint_move_feedback
    move.status = move.STATUS_COMPLETE if motion.arm_arrived else move.STATUS_IN_PROGRESS
    claw = parts.gripper_command_feedback.claw_gripper_feedback
    claw.status = claw.STATUS_AT_GOAL


def _read_mobility(command: Any, motion: Motion, clock: Clock) -> list[Step]:
    kind = command.WhichOneof('command')
    if kind == 'sit_request':
        return [motion.sit]
    stand = partial(motion.stand, _posture(command))
    if kind in ('stand_request', 'stop_request'):
        return [stand]
    if kind != 'se2_velocity_request':
        raise _unsupported(kind)
    request = command.se2_velocity_request
    end_s = request.end_time.ToNanoseconds() / 1e9 - clock.offset_s
    left_s = end_s - now()
    if left_s <= 0:
        raise Refusal(Response.STATUS_EXPIRED, f'the command ended {-left_s:.3f} s ago')
    if left_s > TOO_DISTANT_S:
        raise Refusal(Response.STATUS_TOO_DISTANT, f'the command ends in {left_s:.0f} s')
    if request.se2_frame_name not in FRAMES:
        raise Refusal(Response.STATUS_UNKNOWN_FRAME, f'use one of {", ".join(FRAMES)}')
    wanted = request.velocity
    velocity = _finite([wanted.linear.x, wanted.linear.y, wanted.angular])
    walk = partial(motion.walk, velocity, end_s, FRAMES[request.se2_frame_name], clock.received_s)
    return [walk] if motion.standing else [stand, walk]


def _posture(command: Any) -> Array:
    """Return the height, roll, pitch and yaw that the mobility parameters ask of the body."""
    params = MobilityParams()
    command.params.Unpack(params)
    for point in params.body_control.base_offset_rt_footprint.points[-1:]:
        quat = point.pose.rotation
        angles = quat2euler(_finite([quat.w, quat.x, quat.y, quat.z]))
        return _finite([point.pose.position.z, *angles]).clip(-0.2, 0.2)
    return np.zeros(4)


def _read_arm(command: Any, motion: Motion, clock: Clock) -> Step:
    kind = command.WhichOneof('command')
    if kind == 'arm_stop_command':
        return partial(motion.reach, [(0.0, np.full(6, np.nan))], ARM_RAD_S)
    if kind == 'named_arm_position_command':
        stow = (
            command.named_arm_position_command.position == NamedArmPositionsCommand.POSITIONS_STOW
        )
        return partial(motion.reach, [(0.0, ARM_STOWED if stow else ARM_READY)], ARM_RAD_S)
    if kind != 'arm_joint_move_command':
        raise _unsupported(kind)
    trajectory = command.arm_joint_move_command.trajectory
    start_s = 0.0
    if trajectory.HasField('reference_time'):
        start_s = trajectory.reference_time.ToNanoseconds() / 1e9 - clock.offset_s - now()
    path = []
    for point in trajectory.points:
        angles = _finite([getattr(point.position, name).value for name in SHORT_NAMES])
        angles[[not point.position.HasField(name) for name in SHORT_NAMES]] = np.nan
        path.append((start_s + point.time_since_reference.ToNanoseconds() / 1e9, angles))
    top_rad_s = trajectory.maximum_velocity.value or ARM_RAD_S
    if not path or path[-1][0] < 0 or not top_rad_s > 0:
        raise Refusal(Response.STATUS_INVALID_REQUEST, 'the arm trajectory is empty or past')
    return partial(motion.reach, path, top_rad_s)


def _finite(values: list[float]) -> Array:
    array = np.array(values)
    if not np.isfinite(array).all():
        raise Refusal(Response.STATUS_INVALID_REQUEST, 'a value is not finite')
    return array


def _unsupported(kind: str | None) -> Refusal:
    return Refusal(Response.STATUS_UNSUPPORTED, f'the virtual Spot has no {kind}')
