"""A cloth task through the whole graph, with a camera and no mocap."""

import json
import time
from pathlib import Path

from rig import Command, Probe, until
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from modesuite_ros.nodes import topics
from modesuite_ros.nodes.messages import stamped

V1 = Path(__file__).parents[1] / 'formats' / 'v1'


def driven(sent):
    return sum(each.header.frame_id == 'policy' for each in sent)


def test_curtain_succeeds_and_its_bag_replays(tmp_path):
    arguments = '--lockstep', '--seed', 1, '--record', tmp_path, '--json'
    with Command('run', 'curtain', *arguments) as run:
        assert run.wait(170) == 0
    assert 'camera' in run.ready()['pids'] and 'mocap' not in run.ready()['pids']
    (episode,) = run.episodes
    assert episode['success'] and episode['truth'] and not episode['missed_ticks']
    with Command('replay', episode['bag'], '--json') as replay:
        assert replay.wait() == 0
    assert replay.events[0]['ticks'] == episode['steps']
    assert replay.events[0]['max_command_error'] == 0


def test_each_fault_of_the_camera_holds_the_robot_with_its_cause(tmp_path):
    arguments = '--lockstep', '--episodes', 0, '--seed', 1, '--record', tmp_path, '--json'
    with Command('run', 'curtain', *arguments) as run, Probe(run.ready()['namespace']) as probe:
        faults, sent = probe.publisher(String, 'sim/fault'), probe.listen(topics.SENT)
        for on, off, cause, ticks in (
            ('lens_covered', 'lens_covered=false', 'lens|unlike', 5),
            ('camera_silent', 'camera_silent=false', 'image', 5),
            ('camera_frozen', 'camera_frozen=false', 'frozen', 20),
        ):
            assert probe.call('sim/reset').success
            probe.start()
            until(lambda count=driven(sent): driven(sent) > count + 2)  # noqa: B008
            faults.publish(String(data=on))
            before = driven(sent)
            until(lambda: probe.mode == 'hold')
            assert any(word in probe.cause for word in cause.split('|'))
            assert driven(sent) - before <= ticks
            faults.publish(String(data=off))


def test_on_a_site_the_operator_judges(tmp_path):
    """In real time, so with a policy whose small encoder leaves CPU time for the renderer."""
    task, policy = V1 / 'image_task.yaml', V1 / 'image_policy.onnx'
    with Command('sim', task, '--seed', 1020000, '--fault', 'look=plain', '--json') as lab:
        ready = lab.ready()
        login = {
            'BOSDYN_CLIENT_USERNAME': ready['spot']['username'],
            'BOSDYN_CLIENT_PASSWORD': ready['spot']['password'],
        }
        arguments = '--site', ready['site'], '--episodes', 1, '--record', tmp_path, '--json'
        with (
            Command('run', task, '--policy', policy, *arguments, environment=login) as run,
            Probe(run.ready()['namespace']) as probe,
        ):
            sent, results = probe.listen(topics.SENT), probe.listen(topics.RESULT)
            gamepad = probe.publisher(Joy, 'joy')
            probe.start()
            until(lambda: driven(sent) > 5)
            for pad in [-1.0] * 3 + [0.0] * 3 + [1.0] * 3:  # what is held at first is no press
                joy = stamped(Joy, time.time())
                joy.axes, joy.buttons = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, pad], [0] * 11
                gamepad.publish(joy)
                time.sleep(0.05)
            assert run.wait() == 0
            result = json.loads(until(lambda: results)[0].data)
    assert (result['success'], result['truth']) == (True, None)
    assert result['reason'] == 'the operator called it a success'


def test_a_site_with_no_camera_is_named(tmp_path):
    site = tmp_path / 'site.yaml'
    site.write_text('spot: {host: 127.0.0.1, port: 1}')
    with Command('run', 'curtain', '--site', site, '--record', tmp_path) as run:
        assert run.wait() == 1
    assert 'site.yaml: camera: the task curtain needs this section' in run.text
