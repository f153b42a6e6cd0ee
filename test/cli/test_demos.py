import json
import os
import pty
import subprocess
import termios
import threading
import time
from contextlib import suppress

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from rig import MODESUITE, Probe, until
from software_camera import picture
from typer.testing import CliRunner

from modesuite_ros.cli.main import app
from modesuite_ros.demos.preview import draw
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.messages import witness_message
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Verdict
from modesuite_ros.vision.demo import load_demo, load_demos


def demos(*arguments):
    return CliRunner().invoke(app, ['demos', *map(str, arguments)])


def listed(folder):
    return [json.loads(line) for line in demos('list', folder, '--json').stdout.splitlines()]


def save_npy(path, steps=2):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{'obs': picture(n, (64, 48)), 'action': np.eye(9)[0]} for n in range(steps)]
    np.save(path, np.array(rows, dtype=object))


def test_generating_resumes_and_replaces_nothing(tmp_path):
    options = 'generate', 'curtain', '-o', tmp_path, '--look', 'plain', '--seed', 5
    assert demos(*options, '--count', 1).exit_code == 0
    [first] = tmp_path.iterdir()
    written = first.stat()
    assert '1 new, and 1 were there already' in demos(*options, '--count', 2).output
    assert first.stat() == written
    one, other = load_demos([tmp_path])
    assert (one.source, one.look) == ('scripted', 'plain')
    assert one.views[0].jpeg != other.views[0].jpeg


def test_one_bad_file_does_not_stop_an_import_and_a_second_adds_nothing(tmp_path):
    source, output = tmp_path / 'theirs', tmp_path / 'ours'
    save_npy(source / 'b.1.npy')
    save_npy(source / 'b.2.npy', 3)
    (source / 'a.npy').write_bytes((source / 'b.1.npy').read_bytes()[:900])
    result = demos('import', 'curtain', source, source / 'b.1.npy', '-o', output)
    assert 'a.npy is damaged' in result.output
    assert '1 of them could not be read' in str(result.exception)
    assert 'already' in demos('import', 'curtain', source / 'b.1.npy', '-o', output).output
    kind = {'event': 'demos', 'task': 'curtain', 'source': 'imported', 'look': 'modesuite'}
    assert listed(output) == [{**kind, 'demonstrations': 2, 'ticks': 5, 'set_aside': 0}]
    assert demos('list', output).stdout.split()[-6:] == [*list(kind.values())[1:], '2', '5', '0']


def test_files_of_one_name_are_all_imported_and_a_moved_one_is_not_again(tmp_path):
    for source, steps in (('monday/x/0.npy', 2), ('tuesday/x/0.npy', 3), ('copy/first.npy', 2)):
        save_npy(tmp_path / source, steps)
        demos('import', 'curtain', tmp_path / source, '-o', tmp_path / 'ours')
    assert sorted(map(len, load_demos([tmp_path / 'ours']))) == [2, 3]


@pytest.mark.parametrize(
    ('arguments', 'words'),
    [
        ('generate place', "'place' has no camera"),
        ('record place', "'place' has no camera"),
        ('generate curtain --look shiny', "'held_out'"),
        ('import curtain absent', 'no .npy file at absent'),
        ('convert a -o out', 'no bag at a'),
        ('list', 'no demonstration at demos'),
    ],
)
def test_bad_arguments_are_named(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_npy(tmp_path / 'a' / 'demo.npy')
    assert words in str(demos(*arguments.split()).exception)


def test_the_preview_draws_two_pixels_to_a_character():
    rgb = np.arange(18, dtype=np.uint8).reshape(3, 2, 3)
    cells = '\x1b[38;2;0;1;2;48;2;6;7;8m▀\x1b[38;2;3;4;5;48;2;9;10;11m▀'
    assert draw(rgb, 80, 20) == f'\x1b7\x1b[1H{cells}\x1b8'
    assert draw(picture(0), 80, 15).count('▀') == 40 * 15


def test_teleop_in_simulation_is_recorded_and_a_failure_is_set_aside(tmp_path):
    """It runs in lockstep, so that a busy computer cannot cause a hold."""
    terminal, screen = pty.openpty()
    termios.tcsetwinsize(screen, (14, 100))
    shown = bytearray()

    def watch():
        with suppress(OSError):
            while True:
                shown.extend(os.read(terminal, 1 << 16))

    options = '--episodes 2 --seed 1 --lockstep --namespace demos --fault look=plain'
    command = [*MODESUITE, 'demos', 'record', 'curtain', '-o', tmp_path, *options.split()]
    with subprocess.Popen(command, stderr=screen) as process, Probe('/demos') as probe:
        os.close(screen)
        threading.Thread(target=watch, daemon=True).start()
        try:
            views, twist = probe.listen(topics.VIEW), Twist()
            walk = probe.publisher(Twist, 'cmd_vel')
            call = probe.publisher(topics.WITNESS.type, topics.WITNESS.name)
            for number, (speed, success) in enumerate(((-0.2, True), (0.1, False)), 1):
                until(lambda n=number: f'Demonstration {n} is set up'.encode() in shown, 90)
                twist.linear.x, last = speed, len(views) + 12
                while len(views) < last and process.poll() is None:
                    walk.publish(twist)
                    time.sleep(0.03)
                code = StopCode.WITNESS_SUCCESS if success else StopCode.WITNESS_FAILURE
                call.publish(witness_message('operator', Verdict(code, 'called')))
            assert process.wait(90) == 0
        finally:
            process.terminate()
            print(*(line for line in shown.decode().splitlines() if '▀' not in line), sep='\n')
    [good], [failed] = load_demos([tmp_path]), map(load_demo, tmp_path.glob('*.failed'))
    for demo, action in ((good, -0.4), (failed, 0.2)):
        assert np.median(demo.actions, axis=0) == pytest.approx(action * np.eye(7)[0], abs=1e-3)
        assert (demo.source, demo.look) == ('teleop', 'plain')
        assert len({view.jpeg for view in demo.views}) >= 8
    assert '▀'.encode() in shown
    assert [(row['demonstrations'], row['set_aside']) for row in listed(tmp_path)] == [(1, 1)]

    again = tmp_path / 'again'
    assert demos('convert', tmp_path / 'bags', '-o', again, '--look', 'mine').exit_code == 0
    [copy] = load_demos([again])
    assert (copy.look, copy.views) == ('mine', good.views)
