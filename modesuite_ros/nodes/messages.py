"""Puts the core's values into standard ROS messages. `modesuite_ros.wire` reads them back."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Pose
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, JointState, PointCloud2, PointField

from modesuite_ros.control.mode import Mode
from modesuite_ros.mocap.tracker import Track
from modesuite_ros.poses import TASK_FRAME, split_stamp
from modesuite_ros.spot.body import ARM_JOINTS, GRIPPER_JOINT, GRIPPER_OPEN_RAD, JOINTS
from modesuite_ros.state import Array, Command, RobotState, View
from modesuite_ros.stop_codes import StopCause
from modesuite_ros.tasks import Verdict
from modesuite_ros.wire import BASE_AXES, CODE_KEY, FAILED, SUCCEEDED, UNDECIDED

POINT_FIELDS = ('x', 'y', 'z', 'measured', 'age_s')


def stamped(kind: Any, stamp_s: float, frame: str = '') -> Any:
    message = kind()
    header = message.header
    header.stamp.sec, header.stamp.nanosec = split_stamp(stamp_s)
    header.frame_id = frame
    return message


def points_message(track: Track, stamp_s: float) -> PointCloud2:
    message = stamped(PointCloud2, stamp_s, TASK_FRAME)
    message.fields = _CLOUD_FIELDS
    rows = np.column_stack((track.points, track.measured, track.age_s)).astype('<f4')
    rows = rows if track.valid else rows[:0]
    message.height, message.width, message.is_dense = 1, len(rows), True
    message.point_step, message.row_step = 4 * len(POINT_FIELDS), rows.nbytes
    message.data = array('B', rows.tobytes())
    return message


def view_message(view: View) -> CompressedImage:
    message = stamped(CompressedImage, view.stamp_s, 'camera')
    message.format, message.data = 'rgb8; jpeg compressed bgr8', array('B', view.jpeg)
    return message


def witness_message(witness: str, verdict: Verdict) -> DiagnosticStatus:
    level = SUCCEEDED if verdict.success else FAILED if verdict.failed else UNDECIDED
    return make_status(bytes([level]), witness, verdict)


def command_message(command: Command, keep_arm: bool = False) -> JointState:
    """Base axes carry velocities, and joints positions. A part that is left out stays as it is."""
    names, positions = [*BASE_AXES], [0.0, 0.0, 0.0]
    if not keep_arm:
        names += ARM_JOINTS
        positions += command.arm_position.tolist()
    if command.gripper_open is not None:
        names.append(GRIPPER_JOINT)
        positions.append(command.gripper_open * GRIPPER_OPEN_RAD)
    message = values_message(names, positions, command.stamp_s)
    message.velocity = array('d', command.base_velocity.tolist() + [0.0] * (len(names) - 3))
    return message


def values_message(names: Sequence[str], values: list[float], stamp_s: float) -> JointState:
    message = stamped(JointState, stamp_s)
    message.name, message.position = names, array('d', values)
    return message


def robot_messages(state: RobotState) -> tuple[JointState, Odometry]:
    joints = values_message(JOINTS, state.joint_position.tolist(), state.stamp_s)
    joints.velocity = array('d', state.joint_velocity.tolist())
    odometry = stamped(Odometry, state.stamp_s, 'odom')
    odometry.child_frame_id = 'body'
    set_pose(odometry.pose.pose, state.odom_position, state.odom_quat_wxyz)
    twist = odometry.twist.twist
    twist.linear.x, twist.linear.y, twist.angular.z = state.base_velocity.tolist()
    return joints, odometry


def mode_message(mode: Mode, cause: StopCause) -> DiagnosticStatus:
    levels = {Mode.HOLD: DiagnosticStatus.WARN, Mode.FAULT: DiagnosticStatus.ERROR}
    return make_status(levels.get(mode, DiagnosticStatus.OK), mode.value, cause)


def make_status(level: bytes, name: str, cause: StopCause) -> DiagnosticStatus:
    code = KeyValue(key=CODE_KEY, value=cause.code.value)
    return DiagnosticStatus(level=level, name=name, message=cause.message, values=[code])


def set_pose(pose: Pose, position: Array, quat_wxyz: Array) -> None:
    point, quat = pose.position, pose.orientation
    point.x, point.y, point.z = position.tolist()
    quat.w, quat.x, quat.y, quat.z = quat_wxyz.tolist()


_CLOUD_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(POINT_FIELDS)
]
