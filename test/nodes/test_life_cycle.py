import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from evidence import modesuite
from geometry_msgs.msg import Twist
from rig import scripted_policy, until
from rosbags.highlevel import AnyReader
from visualization_msgs.msg import MarkerArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.spot.body import ARM, ARM_STOWED
from modesuite_ros.tasks import load_task


def test_launching_on_a_site_takes_no_lease_and_moves_nothing(site):
    with site() as graph:
        diagnostics = graph.probe.listen(topics.Topic('/diagnostics', DiagnosticArray))
        markers = []
        graph.probe.node.create_subscription(MarkerArray, 'markers', markers.append, 1)
        walk = Twist()
        walk.linear.x = 0.3
        graph.probe.publisher(Twist, 'cmd_vel').publish(walk)
        until(lambda: len(diagnostics) > 1 and markers)
        spot = graph.lab.spot
        assert (graph.probe.mode, spot.leases.owner, spot.powered) == ('idle', '', False)

        statuses = {status.name: status for status in diagnostics[-1].status}
        assert {'/robot/mode', '/robot/mocap', '/robot/spot', '/robot/policy'} <= set(statuses)
        assert {p.key: p.value for p in statuses['/robot/spot'].values}['battery'] == '90%'
        assert {marker.text for marker in markers[-1].markers} >= {'0', '3', 'table'}


def test_shadow_mode_computes_and_records_and_nothing_moves(site):
    with site('--shadow') as graph:
        sent = graph.probe.listen(topics.SENT)
        assert 'stand Spot up with the tablet' in graph.probe.call('start').message
        graph.lab.inject('tablet_stands')
        orders = len(graph.lab.spot.motion.record)
        graph.probe.start()
        until(lambda: len(sent) > 5)
        graph.probe.call('stop')
        (episode,) = until(lambda: graph.run.episodes)
        spot = graph.lab.spot
        assert episode['shadow'] and episode['steps'] > 5 and Path(episode['bag']).is_dir()
        assert (spot.leases.owner, len(spot.motion.record)) == ('', orders)
    # The policy swings the shoulder by 5 mrad a tick, each time from where it still is.
    assert abs(sent[-1].position[3] - sent[0].position[3]) < 0.002
    replayed = json.loads(modesuite('replay', episode['bag'], '--json').stdout)
    assert replayed['ticks'] > 5 and replayed['max_command_error'] < 1e-6
    with pytest.raises(ModesuiteError, match='a shadow run has no outcome'):
        modesuite('report', episode['bag'])


def test_the_lease_and_the_estop_are_never_assumed(site):
    with site(faults=['lease_taken', 'no_estop']) as graph:
        assert 'nobody holds an E-stop' in graph.probe.call('stand').message
        graph.lab.inject('no_estop=false')
        assert 'spotapp holds the lease' in graph.probe.call('stand').message
        assert "use the tablet's" in graph.probe.call('estop').message
        assert not graph.lab.spot.powered


def test_when_told_it_takes_the_lease_once_and_holds_an_estop(site):
    with site('--take-lease', '--hold-estop', faults=['lease_taken', 'no_estop']) as graph:
        graph.probe.start()
        until(graph.walking)
        graph.lab.inject('lease_taken=false')
        graph.lab.inject('lease_taken')
        until(lambda: graph.probe.mode == 'fault')
        assert 'spotapp holds the lease' in graph.probe.call('resume').message
        assert graph.probe.call('estop').success
        until(lambda: not graph.lab.spot.powered)


def test_a_bag_holds_every_topic_and_no_password(site):
    with site('--episodes', 1) as graph:
        graph.probe.start()
        until(graph.walking)
        time.sleep(1)
        stopped_ns = time.time_ns()
        graph.probe.call('stop')
        assert graph.run.wait() == 0
    (episode,) = graph.run.episodes
    bag, heard = Path(episode['bag']), {}
    with AnyReader([bag]) as reader:
        for connection, _, cdr in reader.messages():
            message = reader.deserialize(cdr, connection.msgtype)
            heard.setdefault(connection.topic.removeprefix('/robot/'), []).append(message)
        assert reader.end_time > stopped_ns + 2.9e9
    unused = {topics.TELEOP, topics.VERDICT}
    nodes = 'spot', 'judge', 'policy', 'mocap', 'teleop'
    assert set(heard) == {topic.name for topic in set(topics.recorded(nodes)) - unused}
    sent = [command for command in heard['spot/command'] if command.header.frame_id == 'policy']
    assert len(sent) == len(heard['policy/observation']) == episode['steps']
    assert heard['spot/mode'][-1].message == episode['stop_cause'] == 'stopped by the operator'
    assert json.loads(heard['judge/result'][0].data)['steps'] == episode['steps']

    (mcap,) = bag.glob('*.mcap')
    assert json.loads(heard['run'][0].data)['task']['name'] == 'place'
    password = graph.lab.login.password
    assert password.encode() not in mcap.read_bytes()
    assert password not in graph.run.text + json.dumps(graph.run.events, default=str)


def test_an_unproven_policy_is_slowed_on_a_site(site, tmp_path):
    policy = scripted_policy(tmp_path / 'fast.onnx', [1] + [0] * 8)
    with site('--speed', 0.9, policy=policy, full_speed=False) as graph:
        assert 'Speed is held to 30%' in graph.run.text
        graph.probe.start()
        until(graph.walking)
        time.sleep(1)
        assert graph.lab.spot.motion.velocity_at(time.time())[0] == pytest.approx(0.3 * 0.5)


def test_starting_leads_a_stowed_arm_to_the_ready_pose(site):
    with site() as graph:
        motion, ready = graph.lab.spot.motion, load_task('place').start.arm
        with graph.lab.spot.lock:
            motion.reach([(0.0, ARM_STOWED)], top_rad_s=3.0)
        until(lambda: motion.state.joint_position[ARM] == pytest.approx(ARM_STOWED, abs=0.1))
        graph.probe.start('stand', mode='starting')
        until(lambda: graph.probe.cause == 'standing ready')
        assert motion.state.joint_position[ARM] == pytest.approx(ready, abs=0.06)


def test_no_node_shares_memory_with_a_ros_tool_that_offers_it(site, monkeypatch):
    listen = (
        'import rclpy, rclpy.wait_for_message as waiting; from nav_msgs.msg import Odometry;'
        "rclpy.init(); node = rclpy.create_node('tool');"
        "heard, _ = waiting.wait_for_message(Odometry, node, '/robot/odometry', time_to_wait=30);"
        "print(heard, '/dev/shm/fastrtps' in open('/proc/self/maps').read())"
    )
    with site() as graph:
        monkeypatch.delenv('FASTRTPS_DEFAULT_PROFILES_FILE')
        monkeypatch.setenv('ROS_AUTOMATIC_DISCOVERY_RANGE', 'LOCALHOST')
        assert subprocess.check_output([sys.executable, '-c', listen]).split() == [b'True'] * 2
        for pid in graph.pids.values():
            assert '/dev/shm/fastrtps' not in Path(f'/proc/{pid}/maps').read_text()
        assert 'SHM' not in graph.run.text
