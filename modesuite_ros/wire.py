"""Reads the core's values from messages, whether rclpy delivered them or a bag did."""

from typing import Any

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.poses import Poses
from modesuite_ros.spot.body import ARM_JOINTS, GRIPPER_JOINT, GRIPPER_OPEN_RAD
from modesuite_ros.state import Command, RobotState, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Verdict

BASE_AXES = ('base_x', 'base_y', 'base_yaw')
# After its own terms, a published observation says what a replay needs to rebuild it.
OBSERVATION_EXTRAS = ('robot_stamp_s', 'step')
_LAYOUTS = {
    (*BASE_AXES, *arm, *gripper) for arm in ((), ARM_JOINTS) for gripper in ((), (GRIPPER_JOINT,))
}

# The levels of a witness's DiagnosticStatus.
SUCCEEDED, UNDECIDED, FAILED = 0, 1, 2
# The key of the StopCode among a DiagnosticStatus's values.
CODE_KEY = 'code'


class Name:
    """The name of every topic, relative to the graph's namespace."""

    RUN = 'run'
    CLOCK = 'clock'
    SCENE = 'mocap/state'
    POINTS = 'mocap/points'
    PACKETS = 'mocap/packets'
    IMAGE = 'camera/image'
    VIEW = 'camera/view'
    OBSERVATION = 'policy/observation'
    ACTION = 'policy/action'
    PROPOSED = 'policy/command'
    TELEOP = 'teleop/command'
    SENT = 'spot/command'
    RAMP = 'spot/ramp'
    MODE = 'spot/mode'
    JOINT_STATES = 'joint_states'
    ODOMETRY = 'odometry'
    HEALTH = 'health'
    WITNESS = 'judge/witness'
    VERDICT = 'judge/verdict'
    RESULT = 'judge/result'
    TRUTH = 'sim/success'
    COLLISION = 'sim/collision'
    FAULT = 'sim/fault'


def stamp_of(message: Any) -> float:
    if isinstance(message, Poses):
        return message.stamp_s
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec / 1e9


def read_view(message: Any) -> View:
    return View(stamp_of(message), message.data.tobytes())


def read_cause(status: Any, default: StopCode = StopCode.UNSPECIFIED) -> StopCause:
    """`default` is for a DiagnosticStatus with no code: a user's own, or a version-1 bag's."""
    codes = (pair.value for pair in status.values if pair.key == CODE_KEY)
    return StopCause(
        next((StopCode(code) for code in codes if code in StopCode), default), status.message
    )


def read_verdict(message: Any) -> Verdict:
    level = message.level  # rclpy gives a byte as bytes, and a bag as a number
    level = ord(level) if isinstance(level, bytes) else level
    by_level = {SUCCEEDED: StopCode.WITNESS_SUCCESS, FAILED: StopCode.WITNESS_FAILURE}
    cause = read_cause(message, by_level.get(level, StopCode.RULE_UNMET))
    return Verdict(cause.code, cause.message)


def read_command(message: Any) -> tuple[Command, bool]:
    """Return the command, and whether it leaves the arm as it is."""
    names, positions = tuple(message.name), message.position
    if names not in _LAYOUTS or not len(names) == len(positions) == len(message.velocity):
        raise ModesuiteError(
            'a command has the wrong joint names or lengths; check its sender',
            StopCode.COMMAND_INVALID,
        )
    keep_arm = len(names) < 9
    arm = np.zeros(6) if keep_arm else np.array(positions[3:9])
    gripper = positions[-1] / GRIPPER_OPEN_RAD if names[-1] == GRIPPER_JOINT else None
    return Command(stamp_of(message), np.array(message.velocity[:3]), arm, gripper), keep_arm


def read_robot(joints: Any, odometry: Any) -> RobotState:
    twist, pose = odometry.twist.twist, odometry.pose.pose
    point, quat = pose.position, pose.orientation
    return RobotState(
        stamp_of(joints),
        np.array(joints.position),
        np.array(joints.velocity),
        np.array((twist.linear.x, twist.linear.y, twist.angular.z)),
        np.array((point.x, point.y, point.z)),
        np.array((quat.w, quat.x, quat.y, quat.z)),
    )
