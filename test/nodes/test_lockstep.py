"""The graph on the simulator's clock, as Isaac Lab runs it."""

import os
import signal
import time

import pytest
from geometry_msgs.msg import Twist
from rig import Command, Probe, until
from rosgraph_msgs.msg import Clock

from modesuite_ros.nodes import topics
from sim_bridge.lockstep import ANSWER_S, Pace


def seconds(clock):
    return clock.clock.sec + clock.clock.nanosec / 1e9


def settled(clocks):
    """Return the time at which the clock has come to stand."""
    while True:
        count = len(clocks)
        time.sleep(0.5)
        if len(clocks) == count:
            return seconds(clocks[-1])


def test_an_episode_survives_a_pause_a_step_and_a_slow_policy(tmp_path):
    arguments = '--lockstep', '--episodes', 0, '--seed', 1, '--record', tmp_path, '--json'
    with Command('run', 'place', *arguments) as run, Probe(run.ready()['namespace']) as probe:
        clocks, sent = probe.listen(topics.Topic('/clock', Clock)), probe.listen(topics.SENT)
        probe.start('stand', 'idle')
        until(lambda: probe.cause == 'standing ready')
        assert probe.call('sim/reset').success
        probe.start()
        until(lambda: sum(each.header.frame_id == 'policy' for each in sent) > 3)
        assert 'under way' in probe.call('sim/reset').message

        assert probe.call('sim/pause').success
        paused_s, count = settled(clocks), len(sent)
        assert probe.call('sim/step').success
        assert settled(clocks) - paused_s == pytest.approx(0.1, abs=1e-4)
        assert (len(sent), probe.mode) == (count + 1, 'policy')

        policy = run.ready()['pids']['policy']
        os.kill(policy, signal.SIGSTOP)
        assert probe.call('sim/play').success
        time.sleep(0.5)  # in real time, twice what it takes to be held
        os.kill(policy, signal.SIGCONT)
        (episode,) = until(lambda: run.episodes, 90)
        assert (episode['success'], episode['missed_ticks']) == (True, 0)

        assert probe.call('sim/pause').success
        run.ctrl_c()
        assert run.wait() == 0
    with Command('replay', episode['bag'], '--json') as replay:
        assert replay.wait() == 0
    assert replay.events[0]['ticks'] == episode['steps']
    assert replay.events[0]['max_command_error'] == 0


def test_teleop_may_send_several_commands_within_one_step(tmp_path):
    arguments = '--lockstep', '--episodes', 0, '--record', tmp_path, '--json'
    with Command('run', 'place', *arguments) as run, Probe(run.ready()['namespace']) as probe:
        sent, publisher = probe.listen(topics.SENT), probe.publisher(Twist, 'cmd_vel')
        probe.start('stand', 'idle')
        until(lambda: probe.cause == 'standing ready')
        assert probe.call('sim/pause').success

        def commands():
            publisher.publish(Twist())
            return sum(each.header.frame_id == 'teleop' for each in sent)

        until(lambda: commands() >= 3 or probe.mode == 'hold')
        assert probe.mode == 'teleop'


def test_a_dead_simulator_ends_the_graph_although_its_clock_stands(tmp_path):
    with Command('run', 'place', '--lockstep', '--record', tmp_path, '--json') as run:
        with Probe(run.ready()['namespace']) as probe:
            until(lambda: probe.mode == 'policy', 60)
        os.kill(run.ready()['pids']['sim_bridge'], signal.SIGKILL)
        assert run.wait(40) == 1
        assert 'The sim_bridge node was killed by SIGKILL' in run.text
        assert [episode['success'] for episode in run.episodes] == [False]
        assert not run.survivors()


def test_a_real_robot_is_refused_simulated_time(tmp_path):
    with Command('run', 'place', '--lockstep', '--site', tmp_path / 'site.yaml') as run:
        assert run.wait() == 1
    assert 'lockstep is for a simulated one' in run.text


def test_the_pace_waits_for_a_missing_command_once_in_each_tick():
    pace, wall_s, now_s, waits = Pace(0.1), 0.0, 0.0, {}
    pace.expect(now_s)
    for step in range(17):
        wait_s = pace.wait_s(wall_s, now_s, 0.02)
        if wait_s > 0.021:
            waits[step] = wait_s
        wall_s += wait_s
        pace.step(wall_s, now_s, 0.02)
        now_s += 0.02
    assert waits == pytest.approx({6: ANSWER_S, 11: ANSWER_S, 16: ANSWER_S})
