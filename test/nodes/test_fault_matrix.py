"""Each fault strikes the real graph as the robot walks. The virtual Spot's record is the judge."""

import os
import resource
import signal
import threading
import time
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rig import scripted_policy, until
from sensor_msgs.msg import Joy

from modesuite_ros.nodes import topics
from modesuite_ros.nodes.messages import command_message, stamped
from modesuite_ros.spot.body import ARM_LOWER, ARM_READY, ARM_UPPER
from modesuite_ros.state import Command
from modesuite_ros.tasks import load_task
from modesuite_ros.wire import stamp_of

STOP_S = 0.4
WATCH_S = 1.2
LIMITS = load_task('place').limits


def start_walking(graph, service='start'):
    graph.probe.start(service)
    until(graph.walking)
    time.sleep(0.4)
    assert graph.walking(), graph.run.text


def restart_walking(graph):
    graph.probe.call('stop')
    graph.lab.reset(seed=1)
    time.sleep(0.3)
    graph.lab.spot.motion.record.clear()
    start_walking(graph)


def publish_velocity(publisher, period_s):
    message = stamped(TwistStamped, time.time())
    message.twist.linear.x = 0.1
    publisher.publish(message)
    time.sleep(period_s)


def assert_stopped(graph, fault_s, cause, mend=lambda: None):
    """Once the fault is mended, the robot must still wait for the operator."""
    until(lambda: cause in graph.run.text, 10)
    time.sleep(max(fault_s + STOP_S - time.time(), 0))
    mend()
    time.sleep(WATCH_S)
    motion = graph.lab.spot.motion
    for time_s in np.arange(fault_s + STOP_S, time.time(), 0.005):
        assert not motion.velocity_at(time_s).any(), f'walking {time_s - fault_s:.2f} s after'
    orders = list(motion.record)
    arm = [order for order in orders if order.arm_target is not None]
    assert arm[-1].time_s < fault_s + STOP_S
    for before, after in pairwise(arm):
        assert (after.arm_target >= ARM_LOWER).all() and (after.arm_target <= ARM_UPPER).all()
        assert abs(after.arm_target - before.arm_target).max() <= 0.1 * LIMITS.arm_rad_s + 1e-6
    for order in orders:
        assert order.base_velocity is None or (abs(order.base_velocity) <= LIMITS.base_speed).all()


NODE_CAUSES = {
    'mocap': 'mocap',
    'policy': 'no command from the policy node',
    'judge': 'the judge node is silent',
    'teleop': 'the teleop node is silent',
    'spot': 'the spot node is silent',
}


@pytest.mark.parametrize('node', NODE_CAUSES)
def test_a_frozen_node_then_a_killed_one(site, node):
    with site() as graph:
        pid = graph.pids[node]
        start_walking(graph)
        fault_s = time.time()
        os.kill(pid, signal.SIGSTOP)
        thaw = lambda: os.kill(pid, signal.SIGCONT)  # noqa: E731
        assert_stopped(graph, fault_s, NODE_CAUSES[node], thaw)
        assert graph.probe.mode in ('hold', 'fault')

        start_walking(graph, 'resume')
        fault_s = time.time()
        os.kill(pid, signal.SIGKILL)
        assert_stopped(graph, fault_s, f'The {node} node was killed by SIGKILL')
        if node == 'spot':
            assert graph.run.wait() == 1
            assert not graph.run.survivors()
            until(lambda: not graph.lab.spot.powered)  # by the Keepalive policy
        else:
            assert graph.probe.mode == 'hold'
            assert graph.run.process.poll() is None
            if node != 'judge':
                until(lambda: len(graph.run.episodes) == 2)
                assert graph.run.episodes[-1]['stop_code'] == 'node_silent'


# The fault, its cure, words of the message, and the codes that describe it correctly.
LAB_FAULTS = [
    ('silent', 'silent=false', 'Motive', {'mocap_silent'}),
    ('body_lost', 'body_lost=false', "Motive has lost the robot's rigid body", {'tracking_lost'}),
    ('jump_m=0.5', 'jump_m=0', 'the mocap pose jumped', {'mocap_jump'}),
    ('playback', 'playback=false', 'playing back a recording', {'tracking_lost'}),
    ('delay_s=0.5', 'delay_s=0', 'Motive', {'mocap_silent', 'mocap_late'}),
    ('lease_taken', 'lease_taken=false', 'the lease was taken', {'lease'}),
    ('estop', 'estop=false', 'Fault: Spot', {'estop', 'motors_off'}),
    ('behavior_fault', 'behavior_fault=false', 'behaviour fault', {'behavior_fault'}),
    ('call_loss=1', 'call_loss=0', 'link', {'robot_link'}),
    ('call_delay_s=0.3', 'call_delay_s=0', 'link', {'robot_link'}),
    ('battery_percent=8', 'battery_percent=90', "Spot's battery is at 8%", {'battery'}),
    # Forward, then back. A clock stays where it has jumped to, and the time sync is the cure.
    ('clock_jump_s=5', 'clock_jump_s=5', 'clock', {'robot_clock', 'robot_link'}),
    ('clock_jump_s=0', 'clock_jump_s=0', 'clock', {'robot_clock', 'robot_link'}),
]


class TestFaultsInTheLab:
    """One graph meets them all in turn, so each case also shows that it recovers from the last."""

    @pytest.fixture(scope='class')
    @staticmethod
    def graph(site):
        with site() as graph:
            yield graph

    @pytest.mark.parametrize(('fault', 'cure', 'cause', 'codes'), LAB_FAULTS)
    def test_the_robot_stops_until_the_operator_resumes(self, graph, fault, cure, cause, codes):
        restart_walking(graph)
        graph.run.lines.clear()
        fault_s = time.time()
        graph.lab.inject(fault)
        try:
            assert_stopped(graph, fault_s, cause, lambda: graph.lab.inject(cure))
        finally:
            graph.lab.inject(cure)
        assert graph.probe.mode in ('hold', 'fault') and graph.probe.code in codes
        graph.probe.start('resume')
        until(graph.walking)

    @pytest.mark.parametrize('starved', ['nodes', 'lab'])
    def test_a_starved_computer_is_blamed_on_no_device(self, graph, starved):
        restart_walking(graph)
        graph.run.lines.clear()
        if starved == 'nodes':
            os.killpg(graph.run.process.pid, signal.SIGSTOP)
            time.sleep(0.6)
            os.killpg(graph.run.process.pid, signal.SIGCONT)
        else:
            with graph.lab.lock:
                time.sleep(0.6)
        until(lambda: graph.probe.mode != 'policy' and graph.run.lines)
        assert graph.probe.code == 'computer_stalled' and 'Motive' not in graph.run.text

    def test_an_operators_stop_outlasts_a_slow_publisher(self, graph):
        restart_walking(graph)
        publisher = graph.probe.publisher(TwistStamped, 'cmd_vel_stamped')

        publish_velocity(publisher, 0.5)
        assert graph.probe.mode == 'teleop' and graph.probe.call('stop').success
        stop_s = time.time()
        for _ in range(4):
            publish_velocity(publisher, 0.5)
        assert graph.probe.code == 'operator_stop'
        assert_stopped(graph, stop_s, 'stopped by the operator')
        assert graph.probe.call('teleop').success
        publish_velocity(publisher, 0.5)
        assert graph.probe.mode == 'teleop'


def test_a_lost_object_pauses_and_then_latches(site):
    with site() as graph:
        start_walking(graph)
        graph.lab.inject('object_lost')
        until(lambda: not graph.walking())
        graph.lab.inject('object_lost=false')
        until(graph.walking)
        assert graph.probe.mode == 'policy'

        fault_s = time.time()
        graph.lab.inject('object_lost')
        mend = lambda: graph.lab.inject('object_lost=false')  # noqa: E731
        assert_stopped(graph, fault_s, 'mocap has lost track', mend)


@pytest.mark.parametrize('value', [np.nan, 1e6])
def test_a_broken_action(site, tmp_path, value):
    stroll = [0.5, 0, 0, 0.1, 0, 0, 0, 0, 0]
    policy = scripted_policy(tmp_path / 'broken.onnx', stroll, [0.5, value, 0, 1, 1, 1, 1, 1, 1])
    with site(policy=policy) as graph:
        proposed = graph.probe.listen(topics.PROPOSED)
        graph.probe.start()
        until(lambda: graph.probe.code == 'policy_output')
        # The broken action came from the frame after that of the last proposed command.
        assert_stopped(graph, stamp_of(proposed[-1]) + 0.1, "The policy's output")
        sideways = [
            o.base_velocity[1] for o in graph.lab.spot.motion.record if o.arm_target is None
        ]
        assert not any(sideways)


def test_bad_commands_from_another_publisher(site):
    def forged(age_s, forward):
        return command_message(Command(time.time() - age_s, np.array([forward, 0, 0]), ARM_READY))

    with site() as graph:
        proposed = graph.probe.listen(topics.PROPOSED)
        publisher = graph.probe.publisher(topics.PROPOSED.type, topics.PROPOSED.name)
        until(lambda: graph.probe.node.count_publishers(topics.PROPOSED.name) == 2)
        for make, cause in (
            (lambda: proposed[-1], 'stale or replayed (0.'),
            (lambda: forged(5, 0.4), 'stale or replayed (5.'),
            (lambda: forged(0, np.nan), 'forward speed = nan'),
            (lambda: forged(0, 1e9), 'forward speed = 1e+09'),
        ):
            start_walking(graph, 'resume')
            fault_s = time.time()
            while graph.probe.mode == 'policy' and time.time() < fault_s + STOP_S:
                publisher.publish(make())  # the queue holds one, so a single message can be lost
                time.sleep(0.03)
            assert_stopped(graph, fault_s, cause)


@pytest.mark.parametrize('driving', [False, True])
def test_an_unplugged_gamepad(site, driving):
    with site() as graph:
        publisher, unplugged = graph.probe.publisher(Joy, 'joy'), threading.Event()
        joy = Joy(axes=[0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0], buttons=[0] * 11)

        def gamepad():
            while not unplugged.wait(0.05):
                joy.header = stamped(Joy, time.time()).header
                publisher.publish(joy)

        threading.Thread(target=gamepad, daemon=True).start()
        start_walking(graph)
        joy.buttons[4] = driving
        until(lambda: graph.probe.mode == ('teleop' if driving else 'policy') and graph.walking())
        time.sleep(0.2)
        fault_s = time.time()
        unplugged.set()
        assert_stopped(graph, fault_s, 'the gamepad fell silent')


def test_a_full_disk(site):
    with site() as graph:
        start_walking(graph)
        fault_s = time.time()
        # The kernel now refuses the recorder's writes, as it does on a full disk.
        resource.prlimit(graph.pids['recorder'], resource.RLIMIT_FSIZE, (1000, 1000))
        assert_stopped(graph, fault_s, 'the bag cannot be written')


def test_a_full_disk_holds_teleop_once(site):
    with site() as graph:
        start_walking(graph)
        publisher = graph.probe.publisher(TwistStamped, 'cmd_vel_stamped')

        def drive_until(mode):
            until(lambda: publish_velocity(publisher, 0.05) or graph.probe.mode == mode, 5)

        drive_until('teleop')
        resource.prlimit(graph.pids['recorder'], resource.RLIMIT_FSIZE, (1000, 1000))
        drive_until('hold')
        assert graph.probe.code == 'recording_failed'
        time.sleep(0.8)  # the operator lets go
        drive_until('teleop')


@pytest.mark.parametrize('presses', [1, 2])
def test_ctrl_c(site, presses):
    with site() as graph:
        start_walking(graph)
        fault_s = time.time()
        for _ in range(presses):
            graph.run.ctrl_c()
            time.sleep(0.1)
        assert graph.run.wait() == presses - 1
        assert_stopped(graph, fault_s, 'Sitting Spot down' if presses == 1 else 'were killed')
        assert not graph.run.survivors()
        until(lambda: not graph.lab.spot.powered)
        if presses == 1:
            assert graph.lab.spot.leases.owner == ''
            assert graph.run.episodes[0]['stop_cause'] == 'shutting down'


def test_a_killed_launcher_leaves_no_node(site):
    with site() as graph:
        start_walking(graph)
        fault_s = time.time()
        graph.run.process.kill()
        assert_stopped(graph, fault_s, 'Sitting Spot down')
        until(lambda: not graph.run.survivors())
        assert not graph.lab.spot.powered
