import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rclpy.serialization import deserialize_message, serialize_message

from modesuite_ros.poses import Poses

VALUES = st.floats(-100, 100)
POINTS = arrays(float, st.tuples(st.integers(0, 12), st.just(3)), elements=VALUES)


def ros_message(position, quat_wxyz, points, frame='task'):
    message = PoseArray()
    message.header.frame_id = frame
    message.header.stamp.sec, message.header.stamp.nanosec = 1_800_000_000, 250_000_000
    places = [position, *points]
    message.poses = [Pose(position=Point(x=x, y=y, z=z)) for x, y, z in np.array(places).tolist()]
    message.poses[0].orientation = Quaternion(**dict(zip('wxyz', quat_wxyz.tolist(), strict=True)))
    return message


@given(arrays(float, 3, elements=VALUES), arrays(float, 4, elements=VALUES), POINTS)
def test_rclpy_reads_what_we_write(position, quat_wxyz, points):
    cdr = Poses.of(1_800_000_000.25, (position, quat_wxyz), points).encode()
    assert deserialize_message(cdr, PoseArray) == ros_message(position, quat_wxyz, points)


@given(arrays(float, 4, elements=VALUES), POINTS, st.text('ab', max_size=9))
def test_we_read_what_rclpy_writes_in_any_frame(quat_wxyz, points, frame):
    poses = Poses.decode(serialize_message(ros_message([1.0, 2.0, 3.0], quat_wxyz, points, frame)))
    assert poses.stamp_s == 1_800_000_000.25
    assert [part.tolist() for part in poses.base] == [[1, 2, 3], quat_wxyz.tolist()]
    assert poses.scene.points.tolist() == points.tolist() if len(points) else poses.scene is None


def test_with_no_base_there_are_no_poses():
    assert not deserialize_message(Poses.of(1.0, None, np.ones((4, 3))).encode(), PoseArray).poses
    poses = Poses.decode(serialize_message(PoseArray()))
    assert (poses.base, poses.scene) == (None, None)


@pytest.mark.parametrize('cut', [1, 4, 8, 56])
def test_a_message_that_was_cut_short_is_refused(cut):
    cdr = Poses.of(1.0, (np.ones(3), np.ones(4)), np.ones((4, 3))).encode()
    with pytest.raises(ValueError, match='PoseArray'):
        Poses.decode(cdr[:-cut])
