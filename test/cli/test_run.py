import os
import signal

import pytest
import yaml
from rig import Command, Probe, scripted_policy, until
from std_msgs.msg import String

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.share import SHARE
from modesuite_ros.site import load_site
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab


def finished(*arguments, environment=None):
    with Command('run', *arguments, environment=environment) as run:
        run.wait()
        assert not run.survivors()
    return run


def test_the_shipped_policy_places_the_rod_through_the_graph(tmp_path):
    gif = tmp_path / 'place.gif'
    run = finished(
        'place', '--episodes', 2, '--seed', 1, '--record', tmp_path, '--animation', gif, '--json'
    )
    assert run.process.returncode == 0
    assert [event['event'] for event in run.events] == ['ready', 'episode', 'episode']
    assert all(e['success'] and e['truth'] and e['stop_cause'] is None for e in run.episodes)
    assert gif.read_bytes().startswith(b'GIF89a')


def test_two_simulated_graphs_do_not_disturb_each_other(tmp_path):
    task = tmp_path / 'short.yaml'
    place = (SHARE / 'config/tasks/place.yaml').read_text()
    task.write_text(place.replace(f'episode_s: {load_task("place").episode_s:g}', 'episode_s: 2'))
    options = (
        '--policy',
        scripted_policy(tmp_path / 'zero.onnx', [0] * 9),
        '--record',
        tmp_path,
        '--json',
    )
    with (
        Command('run', task, '--episodes', 0, *options) as first,
        Probe(first.ready()['namespace']) as probe,
    ):
        until(lambda: probe.mode)
        second = finished(task, *options)
        assert [mode.name for mode in probe.modes] == ['idle']
    (episode,) = second.episodes
    assert (first.events[0]['namespace'], second.events[0]['namespace']) == ('/sim', '/sim2')
    assert (episode['success'], episode['truth'], episode['stop_cause']) == (False, False, None)
    assert 'time ran out' in episode['reason']


@pytest.mark.parametrize(('node', 'cause'), [('policy', 'policy node'), ('sim_bridge', '')])
def test_a_death_ends_a_simulated_run_with_its_cause(tmp_path, node, cause):
    with Command('run', 'place', '--record', tmp_path, '--json') as run:
        with Probe(run.ready()['namespace']) as probe:
            sent = probe.listen(topics.SENT)
            until(lambda: sent and sent[-1].header.frame_id == 'policy')
            os.kill(run.events[0]['pids'][node], signal.SIGKILL)
        assert run.wait() == 1 and not run.survivors()
    assert run.episodes[0]['stop_cause'] and cause in run.episodes[0]['stop_cause']
    assert run.lines[-1] == f'The {node} node was killed by SIGKILL.\n'


def test_fast_episodes_repeat_exactly():
    first, second = (
        finished('place', '--fast', '--episodes', 3, '--seed', 7, '--json') for _ in 'ab'
    )
    assert first.episodes == second.episodes
    assert [(e['seed'], e['success'], e['bag']) for e in first.episodes] == [
        (s, True, None) for s in (7, 8, 9)
    ]


def test_at_the_speed_of_a_new_site_drag_takes_twice_as_long_and_still_succeeds():
    (full,), (half,) = (
        finished('drag', '--fast', '--seed', 7, '--speed', speed, '--json').episodes
        for speed in (1, 0.5)
    )
    assert half['success'] and half['truth']
    assert half['steps'] == pytest.approx(2 * full['steps'], rel=0.2)


@pytest.mark.parametrize(
    ('arguments', 'words'),
    [
        (['plaice'], "no task 'plaice'"),
        (['place', '--policy', 'nothing'], "no policy 'nothing'"),
        (['place', '--policy', SHARE / 'README.md'], 'not an ONNX network'),
        (['place', '--site', 'absent.yaml'], 'Cannot read absent.yaml'),
        (['place', '--sim', 'gazebo'], "no simulator 'gazebo'"),
        (['place', '--rule', 'easy'], "no success rule 'easy'"),
        (['place', '--episodes', -1], 'episodes'),
        (['place', '--speed', 50], 'speed'),
        (['place', '--fault', 'gosts=3'], 'use ghosts'),
        (['place', '--record', '/proc/bags'], 'Cannot record to /proc/bags'),
        (['place', '--namespace', 'a b'], 'no ROS namespace'),
        (['place', '--fast', '--fault', 'estop'], "the virtual Spot's"),
    ],
)
def test_bad_input_ends_in_one_sentence(tmp_path, arguments, words):
    run = finished('--record', tmp_path, *arguments)
    assert run.process.returncode == 1
    assert len(run.lines) == 1 and words in run.text


@pytest.mark.parametrize(
    ('broken', 'words'),
    [('spot', 'Spot does not answer'), ('motive', 'Motive'), ('password', 'refused the login')],
)
def test_an_unreachable_device_ends_in_one_sentence(tmp_path, broken, words):
    with VirtualLab(load_task('place'), tmp_path) as lab:
        login = dict(lab.login.environment)
        if broken == 'spot':
            lab.server.close()
        elif broken == 'motive':
            lab.inject('silent')
        else:
            login['BOSDYN_CLIENT_PASSWORD'] = 'wrong'
        run = finished('place', '--site', lab.site_file, '--record', tmp_path, environment=login)
    assert run.process.returncode == 1
    assert len(run.lines) == 1 and words in run.text


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('spot: {host: 127.0.0.1, password: secret}', 'set BOSDYN_CLIENT_USERNAME and'),
        ('spot: {host: 127.0.0.1, certificate: ~nobody_here/a.pem}', 'a.pem is missing'),
    ],
)
def test_a_slip_in_the_site_file_is_named(tmp_path, text, cause):
    (site := tmp_path / 'site.yaml').write_text(text)
    with pytest.raises(ModesuiteError, match=cause) as refusal:
        load_site(site)
    assert 'secret' not in str(refusal.value)


def write_place_task(directory, **changes):
    values = yaml.safe_load((SHARE / 'config/tasks/place.yaml').read_text())
    (path := directory / 'task.yaml').write_text(yaml.safe_dump(values | changes))
    return path


@pytest.mark.parametrize('mode', ['--fast', '--lockstep'])
def test_a_rule_that_holds_at_reset_is_no_success(tmp_path, mode):
    anywhere = {'check': 'inside_box', 'of': [-1], 'lower': [-9, -9, 0], 'upper': [9, 9, 9]}
    task = write_place_task(
        tmp_path, success={'default': 'any', 'rules': {'any': {'needs': [anywhere]}}}
    )
    (episode,) = finished(task, mode, '--record', tmp_path, '--json').episodes
    assert (episode['success'], episode['reason_code']) == (False, 'already_done')


def test_a_resume_after_a_success_is_no_second_success(tmp_path):
    options = '--lockstep', '--episodes', 0, '--seed', 1, '--record', tmp_path, '--json'
    with Command('run', 'place', *options) as run, Probe(run.ready()['namespace']) as probe:
        probe.start()
        until(lambda: run.episodes, 90)
        probe.publisher(topics.FAULT.type, topics.FAULT.name).publish(String(data='ghosts=1'))
        until(lambda: probe.call('resume').success)
        until(lambda: len(run.episodes) == 2)
    assert [episode['reason_code'] for episode in run.episodes] == ['success', 'already_done']
    assert 'succeeded in 1 of 1 episode' in run.text
    assert [episode.get('injected_faults') for episode in run.episodes] == [None, ['ghosts=1']]


def test_late_mocap_frames_are_not_blamed_on_the_link_to_spot(tmp_path):
    run = finished('place', '--fault', 'delay_s=1', '--record', tmp_path)
    assert run.process.returncode == 1 and "Motive's frames" in run.lines[-1]
    assert 'link' not in run.text and 'grpc' not in run.text.lower()
