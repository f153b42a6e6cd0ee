"""A bag is written by hand here, so that every action is known beforehand."""

from contextlib import closing

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from software_camera import picture
from std_msgs.msg import String

from modesuite_ros.control.inverse_kinematics import move_hand
from modesuite_ros.control.mode import Mode
from modesuite_ros.demos.pictures import read_images
from modesuite_ros.demos.recorded import read_demo
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.bag import BagWriter
from modesuite_ros.graph import Graph, Options
from modesuite_ros.nodes import messages, topics
from modesuite_ros.spot.body import ARM_JOINTS, ARM_READY, GRIPPER_OPEN_RAD, hand_position
from modesuite_ros.state import Command, RobotState, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Verdict

RAISED = move_hand(ARM_READY, np.array([0, 0, 0.01]))
SAGGED = ARM_READY + 0.03


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    options = Options(task='cover', demonstrate=True, record=tmp_path_factory.mktemp('runs'))
    with closing(Graph(options)) as graph:
        return graph.run


def mode(time_s, name, cause='a cause'):
    return time_s, topics.MODE, messages.mode_message(name, StopCause(StopCode.UNSPECIFIED, cause))


def sent(time_s, forward=0.0, arm=ARM_READY, grip=None, source=Mode.TELEOP):
    message = messages.command_message(Command(time_s, np.array([forward, 0, 0]), arm, grip))
    message.header.frame_id = source.value
    return time_s, topics.SENT, message


def ramp(time_s, arm):
    return time_s, topics.RAMP, messages.values_message(ARM_JOINTS, arm.tolist(), time_s)


def witness(time_s, success):
    code = StopCode.WITNESS_SUCCESS if success else StopCode.WITNESS_FAILURE
    verdict = Verdict(code, 'as it was called')
    return time_s, topics.WITNESS, messages.witness_message('operator', verdict)


def robot(time_s, grip_open):
    joints = np.append(np.zeros(18), grip_open * GRIPPER_OPEN_RAD)
    state = RobotState(time_s, joints, np.zeros(19), np.zeros(3), np.zeros(3), np.eye(4)[0])
    joints, odometry = messages.robot_messages(state)
    return (time_s, topics.JOINT_STATES, joints), (time_s, topics.ODOMETRY, odometry)


def demo_of(folder, run, *events):
    """The bag has views from 10.0 to 13.9 s, each 30 ms late, and an open gripper."""
    views = (View.of(10 + number / 10, picture(number, (32, 18))) for number in range(40))
    everything = [
        (9, topics.RUN, String(data=run.model_dump_json())),
        *robot(9, 1),
        *((view.stamp_s + 0.03, topics.VIEW, messages.view_message(view)) for view in views),
        *events,
    ]
    bag = BagWriter(folder, {f'{run.namespace}/{t.name}': t.type_name for _, t, _ in everything})
    for time_s, topic, message in sorted(everything, key=lambda event: event[0]):
        if hasattr(message, 'effort'):  # rclpy would pad empty arrays more than the wire does
            message.effort, message.velocity = [0.0], message.velocity or [0.0]
        bag.write(f'{run.namespace}/{topic.name}', round(time_s * 1e9), serialize_message(message))
    bag.close()
    return read_demo(folder)


def test_each_view_gets_what_was_done_until_the_next_and_pauses_are_dropped(run, tmp_path):
    demo, failure = demo_of(
        tmp_path,
        run,
        *(mode(10.1, Mode.TELEOP), sent(10.12, -0.5), witness(10.2, False), mode(10.3, Mode.HOLD)),
        *(mode(10.5, Mode.STARTING), sent(10.6, arm=SAGGED, source=Mode.STARTING)),
        *(mode(11.04, Mode.TELEOP), ramp(11.05, ARM_READY), sent(11.05, 0.3)),
        *(sent(11.11, 0.3), sent(11.12, 0.3), sent(11.18, 0.1), sent(11.25)),
        *(sent(12.01, arm=RAISED), sent(12.11, arm=RAISED, grip=0.0), *robot(12.5, 0)),
        *(ramp(13.01, SAGGED), sent(13.01, 0.5, SAGGED), sent(13.09, arm=SAGGED)),
        *(witness(13.2, True), sent(13.31, 0.5), mode(13.4, Mode.HOLD)),
    )
    assert (demo.task, demo.source, demo.look, failure) == ('cover', 'teleop', 'varied', '')
    assert [view.stamp_s for view in demo.views] == pytest.approx([11, 11.1, 11.2, 12, 12.1, 13])
    expected = np.zeros((6, 7))
    expected[:, 0] = 0.3, 0.52, 0.1, 0, 0, 0.8  # of 0.5 m/s
    expected[3, 5], expected[4, 6] = 0.4, 1  # 1 cm in 0.1 s, of 0.25 m/s; and a grasp
    assert demo.actions == pytest.approx(expected, abs=0.02)
    assert demo.grip_open.tolist() == [1, 1, 1, 1, 1, 0]
    arms = [ARM_READY] * 4 + [RAISED, SAGGED]
    assert demo.hand == pytest.approx(np.array([hand_position(arm) for arm in arms]))
    assert len(read_images(tmp_path, 100).pictures) == 40


@pytest.mark.parametrize(
    ('end', 'words'),
    [
        ([witness(12, False)], 'as it was called'),
        ([mode(12, Mode.HOLD, 'stopped'), witness(12.1, True)], 'stopped'),
        ([], 'nobody called it a success'),
    ],
)
def test_an_episode_without_success_has_failed(end, words, run, tmp_path):
    demo, failure = demo_of(tmp_path, run, mode(11, Mode.TELEOP), sent(11.01, 0.5), *end)
    assert words in failure
    assert demo.actions[:, 0] == pytest.approx([0.9, 1, 0.6])  # until the command expires


def test_of_a_policys_episode_only_the_takeover_counts(run, tmp_path):
    run = run.model_copy(update={'policy': tmp_path / 'policy.onnx', 'simulator': None})
    policy = mode(10.5, Mode.POLICY), sent(10.6, 0.5, source=Mode.POLICY)
    takeover = mode(12, Mode.TELEOP), sent(12.01, -0.5), sent(12.09), witness(13, True)
    demo, failure = demo_of(tmp_path, run, *policy, *takeover)
    assert (len(demo), demo.look, failure) == (1, 'lab', '')
    (empty := tmp_path / 'empty').mkdir()
    with pytest.raises(ModesuiteError, match='shows no teleop'):
        demo_of(empty, run, *policy)
