import os
import pty
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Twist, TwistStamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from rig import MODESUITE, Command, Probe, until
from sensor_msgs.msg import Joy
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.keyboard import find_stop_services
from modesuite_ros.nodes.messages import stamped
from modesuite_ros.site import virtual_site
from modesuite_ros.spot.body import ARM, hand_position
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import load_task


@contextmanager
def keyboard(*options):
    """Yield a function that types into `modesuite teleop`, which runs in a pseudo-terminal."""
    outer, inner = pty.openpty()
    process = subprocess.Popen(
        [*MODESUITE, 'teleop', *options], stdin=inner, stdout=inner, stderr=inner
    )
    os.close(inner)
    screen = bytearray()

    def read():
        with suppress(OSError):
            while chunk := os.read(outer, 4096):
                screen.extend(chunk)

    threading.Thread(target=read, daemon=True).start()
    try:
        until(lambda: b'E-stop' in screen or process.poll() is not None)
        assert process.poll() is None, screen
        yield lambda keys: os.write(outer, keys.encode())
    finally:
        process.kill()
        process.wait()
        os.close(outer)


def next_key(scene, goal):
    """A scripted operator: lift the tip clear of the table, walk it over the goal, and lower it."""
    tip, base, yaw = scene.points[-1], scene.base_position, yaw_of(scene.base_quat_wxyz)
    forward, left, _ = turn(goal - tip, -yaw)
    if np.hypot(forward, left) < 0.2:
        return 'm' if scene.points[-2, 2] > goal[2] + 0.04 and tip[2] > goal[2] + 0.02 else ''
    if tip[2] < goal[2] + 0.12:
        return 'n'
    ahead, aside, _ = turn(goal - base, -yaw)
    if abs(bearing := np.arctan2(aside, ahead)) > 0.2:
        return 'q' if bearing > 0 else 'e'
    return 'w' if forward > abs(left) else 'a' if left > 0 else 'd'


def test_the_keyboard_takes_over_a_running_episode_and_finishes_place(tmp_path, stroll):
    goal = np.array(load_task('place').goals['table'])
    options = '--episodes', 0, '--seed', 3, '--policy', stroll, '--record', tmp_path, '--json'
    with Command('run', 'place', *options) as run, Probe(run.ready()['namespace']) as probe:
        scenes, sent = probe.listen(topics.SCENE), probe.listen(topics.SENT)
        with keyboard() as press:
            press('\n')
            until(lambda: probe.mode == 'policy' and len(sent) > 3)
            press('n')
            until(lambda: probe.mode == 'teleop')
            deadline_s = time.monotonic() + 60
            while not run.episodes and time.monotonic() < deadline_s:
                scene = topics.SCENE.read(serialize_message(scenes[-1])).scene
                key = next_key(scene, goal) if scene else ''
                press(key)
                time.sleep(0.5 if key == 'm' else 0.1)
    (episode,) = run.episodes
    assert episode['success'] and episode['truth'] and episode['takeover']
    assert [mode.name for mode in probe.modes].count('policy') == 1


def publish_stamped(publisher, message):
    message.header = stamped(type(message), time.time()).header
    publisher.publish(message)


def repeat(publisher, message, seconds):
    for _ in range(round(seconds / 0.05)):
        publish_stamped(publisher, message)
        time.sleep(0.05)


def make_twist(forward_m_s):
    twist = Twist()
    twist.linear.x = forward_m_s
    return twist


@contextmanager
def publish_continuously(publisher, message):
    """Publish at 20 Hz, as a driver does. The message can be changed meanwhile."""
    finished = threading.Event()

    def publish():
        while not finished.is_set():
            repeat(publisher, message, 0.05)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield message
    finally:
        finished.set()
        thread.join()


def press_buttons(joy, *indices):
    """Hold these buttons alone, for several messages."""
    joy.buttons = [int(index in indices) for index in range(len(joy.buttons))]
    time.sleep(0.3)


def test_every_teleop_input_works_with_mocap_and_policy_dead(site):
    with site() as graph:
        probe, motion = graph.probe, graph.lab.spot.motion
        for node in ('mocap', 'policy'):
            os.kill(graph.pids[node], 9)
        until(lambda: graph.run.text.count('teleop and Ctrl-C still work') == 2)
        assert 'mocap' in until(lambda: time.sleep(0.3) or probe.call('start')).message
        probe.start('stand', mode='idle')
        until(lambda: probe.cause == 'standing ready')

        def arm():
            return motion.state.joint_position[ARM]

        twist = Twist()
        twist.linear.x, twist.angular.z = 0.2, -0.1
        for name in ('cmd_vel', 'cmd_vel_stamped'):
            repeat(probe.publisher(TwistStamped, name), TwistStamped(twist=twist), 0.5)
            assert motion.velocity_at(time.time()) == pytest.approx([0.2, 0, -0.1])
            until(lambda: not graph.walking())
        assert probe.mode == 'teleop'

        before = arm().copy()
        point = JointTrajectoryPoint(positions=[0.4], time_from_start=Duration(sec=1))
        trajectories = probe.publisher(JointTrajectory, 'arm_trajectory')
        publish_stamped(trajectories, JointTrajectory(joint_names=['arm_sh0'], points=[point]))
        until(lambda: abs(arm()[0] - 0.4) < 0.02)
        assert arm()[1:] == pytest.approx(before[1:], abs=0.03)
        time.sleep(1)

        hand = hand_position(arm())
        with keyboard() as press:
            press('\x1b[A')  # an arrow key, whose last letter would be "left"
            time.sleep(0.2)
            assert not graph.walking()
            press('n')
            until(lambda: hand_position(arm())[2] > hand[2] + 0.04)
            assert hand_position(arm()) == pytest.approx(np.add(hand, (0, 0, 0.05)), abs=0.02)
            press('o')
            until(lambda: not graph.lab.world.holding)

        joys = probe.publisher(Joy, 'joy')
        pushed = Joy(axes=[1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0], buttons=[0] * 11)
        repeat(joys, pushed, 0.3)
        assert not graph.walking()  # nothing moves without the hold-to-run button
        pushed.buttons[4] = 1
        repeat(joys, pushed, 0.4)
        assert motion.velocity_at(time.time()) == pytest.approx([0, 0.2, 0])
        pushed.buttons[4] = 0
        repeat(joys, pushed, 0.15)
        assert not graph.walking()

        publish_stamped(trajectories, JointTrajectory(joint_names=['elbow'], points=[point]))
        until(lambda: probe.mode == 'hold')


def test_after_a_takeover_only_the_operator_resumes(site):
    with site() as graph:
        probe = graph.probe
        velocities, sent = probe.publisher(TwistStamped, 'cmd_vel'), probe.listen(topics.SENT)
        probe.start()
        until(lambda: sent and sent[-1].velocity[0] > 0.14)
        publish_stamped(velocities, TwistStamped())
        until(lambda: probe.mode == 'teleop')
        time.sleep(1.5)
        assert probe.mode == 'teleop' and not graph.walking()

        sent.clear()
        measured = graph.lab.spot.motion.state.joint_position[ARM]
        probe.start('resume')
        assert until(lambda: sent)[0].position[3:9] == pytest.approx(measured, abs=0.02)
        assert probe.call('stop').success
        assert until(lambda: graph.run.episodes)[0]['takeover']


def test_on_a_site_an_input_without_a_stamp_or_of_another_type_only_holds(site):
    point = JointTrajectoryPoint(positions=[0.4], time_from_start=Duration(sec=1))
    inputs = [
        ('cmd_vel', make_twist(0.2), 'no stamp'),
        ('cmd_vel', TwistStamped(twist=make_twist(0.2)), 'no stamp'),
        ('cmd_vel_stamped', TwistStamped(twist=make_twist(0.2)), 'no stamp'),
        ('arm_trajectory', JointTrajectory(joint_names=['arm_sh0'], points=[point]), 'no stamp'),
        ('joy', Joy(axes=[0.0] * 6, buttons=[0] * 21), 'no stamp'),
        ('joy', stamped(Joy, time.time() - 60), 's old'),
        ('cmd_vel_stamped', make_twist(0.2), 'publishes geometry_msgs/msg/Twist on'),
        ('cmd_vel', String(), 'publishes std_msgs/msg/String on'),
    ]
    with site() as graph:
        probe, service = graph.probe, 'start'
        for name, message, expected_text in inputs:
            probe.start(service)
            publisher, service = probe.node.create_publisher(type(message), name, 1), 'resume'
            while probe.mode == 'policy':
                publisher.publish(message)
                time.sleep(0.05)
            assert (probe.mode, probe.code) == ('hold', StopCode.TELEOP_INVALID), probe.cause
            assert name in probe.cause and expected_text in probe.cause
            probe.node.destroy_publisher(publisher)
        assert 'teleop' not in [mode.name for mode in probe.modes]


def test_the_site_file_can_enable_unstamped_input_beside_stamped(site, monkeypatch):
    def make_site(directory):
        return virtual_site(directory).model_copy(update={'unstamped_cmd_vel': True})

    monkeypatch.setattr('sim_bridge.lab.virtual_site', make_site)
    with site() as graph, Probe('/robot') as other_probe:
        motion, unstamped = graph.lab.spot.motion, graph.probe.publisher(Twist, 'cmd_vel')
        velocities = other_probe.publisher(TwistStamped, 'cmd_vel')
        graph.probe.start()
        until(lambda: unstamped.publish(make_twist(-0.1)) or motion.velocity_at(time.time())[0] < 0)
        with publish_continuously(velocities, TwistStamped(twist=make_twist(0.1))):
            until(lambda: motion.velocity_at(time.time())[0] == pytest.approx(0.1))
        assert 'hold' not in [mode.name for mode in graph.probe.modes]


def test_game_controller_node_drives_and_an_unidentified_gamepad_only_stops(site):
    with site() as graph:
        probe, publisher = graph.probe, graph.probe.publisher(Joy, 'joy')
        ps4 = Joy(axes=[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0], buttons=[0] * 13)
        with publish_continuously(publisher, ps4):
            until(lambda: 'game_controller_node' in graph.run.text)
            press_buttons(ps4, 7)  # R2, at the index of an Xbox controller's Start
            assert [mode.name for mode in probe.modes] == ['idle']
            probe.start()
            press_buttons(ps4, 0)
            until(lambda: probe.code == StopCode.OPERATOR_STOP)

        with publish_continuously(publisher, Joy(axes=[0.0] * 6, buttons=[0] * 21)) as joy:
            press_buttons(joy)
            joy.axes[1] = 0.5
            press_buttons(joy, 9, 7, 8)  # LB, and both sticks clicked while driving
            assert probe.code == StopCode.OPERATOR_STOP and not graph.walking()
            press_buttons(joy)
            press_buttons(joy, 7, 8)
            until(lambda: probe.code == StopCode.TELEOP_ENABLED)
            press_buttons(joy, 9)
            motion = graph.lab.spot.motion
            until(lambda: motion.velocity_at(time.time()) == pytest.approx([0.15, 0, 0]))
            press_buttons(joy, 9, 1)
            until(lambda: probe.code == StopCode.OPERATOR_STOP and not graph.walking())


def test_the_keyboard_never_drops_a_stop(site):
    with site() as graph, keyboard() as press:
        probe = graph.probe
        probe.start('stand', mode='idle')
        until(lambda: probe.code == StopCode.STANDING_READY)
        # After Enter, before t, after an arrow key, Escape, Ctrl-S and Ctrl-Z, and before Ctrl-C.
        for keys in ('\n ', ' t', '\x1b[A ', '\x1b ', '\x13 ', '\x1a ', ' \x03'):
            press(keys)
            until(lambda: probe.code == StopCode.OPERATOR_STOP, 10)
            if '\x03' not in keys:
                press('t')
                until(lambda: probe.code == StopCode.TELEOP_ENABLED, 10)
        assert 'policy' not in [mode.name for mode in probe.modes]


KEYS = st.lists(st.sampled_from([*'wrtpz\n\x1b', '\x1b[A', '\x1bOx', '\x1b[15~'])).map(''.join)


@given(KEYS, st.sampled_from([('', []), (' ', ['stop']), ('X', ['estop'])]), KEYS)
def test_a_stop_is_found_among_any_other_keys(before, stop, after):
    key, expected = stop
    assert find_stop_services(before + key + after) == expected


def test_keyboard_teleop_needs_a_terminal():
    done = subprocess.run(
        [*MODESUITE, 'teleop'], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 1 and 'run it in a terminal' in done.stderr
