"""Replays of bags from the live graph, on the simulator's clock so that load changes nothing."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from evidence import modesuite
from geometry_msgs.msg import Twist
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rig import Command, Probe, scripted_policy, until
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.mocap.calibration import Calibration, Transform, save_calibration
from modesuite_ros.nodes import topics
from modesuite_ros.tasks import load_task
from modesuite_ros.wire import stamp_of

pytestmark = pytest.mark.timeout(400)

FAULTS = 'occlusion=0.1', 'ghosts=3', 'id_changes', 'delay_s=0.02', 'packet_loss=0.05'
# Without ROS's libraries, as on a colleague's laptop.
WITHOUT_ROS = (
    "import sys; sys.modules['rclpy'] = None; from modesuite_ros.cli.main import main; main()"
)


def replay(*arguments):
    done = subprocess.run(
        [sys.executable, '-c', WITHOUT_ROS, 'replay', *map(str, arguments), '--json'],
        capture_output=True,
        text=True,
    )
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


@pytest.fixture(scope='module')
def recorded(tmp_path_factory):
    """One plain episode, one with a takeover, and one whose recorder is killed."""
    folder = tmp_path_factory.mktemp('bags')
    faults = [part for fault in FAULTS for part in ('--fault', fault)]
    options = '--lockstep', '--episodes', 3, '--seed', 5, '--record', folder, '--json'
    with Command('run', 'place', *options, *faults) as run:
        with Probe(run.ready()['namespace']) as probe:
            velocities, twist = probe.publisher(Twist, 'cmd_vel'), Twist()
            twist.linear.y, sent = 0.25, probe.listen(topics.SENT)

            def drive(steps):
                sent.clear()
                until(lambda: sum(each.header.frame_id == 'policy' for each in sent) > steps)

            until(lambda: run.episodes, 90)
            drive(5)
            velocities.publish(twist)
            until(lambda: probe.mode == 'teleop')
            probe.start('resume')
            until(lambda: len(run.episodes) == 2, 90)
            drive(15)
            killed_ns = stamp_of(sent[-1]) * 1e9
            os.kill(run.events[0]['pids']['recorder'], signal.SIGKILL)
        run.wait()
    return run.episodes, sorted(folder.iterdir()), killed_ns


@pytest.fixture
def bag(recorded):
    return recorded[1][0]


@pytest.mark.parametrize('index', [0, 1])
def test_every_sent_command_is_rebuilt_from_the_raw_packets(recorded, index):
    episode = recorded[0][index]
    found = replay(episode['bag'])
    assert found['first_difference'] is None and found['max_command_error'] <= 1e-6
    assert found['skipped_ticks'] == 0 and found['ticks'] >= episode['steps'] > 5
    assert found['commands'] > episode['steps'] if index else found['commands'] == episode['steps']
    (judged,) = found['episodes']
    assert judged == {key: episode[key] for key in judged}
    assert judged['takeover'] == bool(index)


def test_each_change_is_blamed_on_its_stage(bag, tmp_path):
    moved = tmp_path / 'calibration.yaml'
    save_calibration(Calibration(task_from_mocap=Transform(position=(0.002, 0, 0))), moved)
    assert replay(bag, '--calibration', moved)['first_difference'] == 'calibration'

    def blamed(section, **changes):
        values = load_task('place').model_dump(mode='json')
        values[section].update(changes)
        (task := tmp_path / 'task.yaml').write_text(yaml.safe_dump(values))
        return replay(bag, '--task', task)['first_difference']

    assert blamed('object', spacing_m=[0.3, 0.24, 0.1]) == 'tracker'
    assert blamed('goals', table=[1.5, 1.49, 0.83]) == 'observation'
    assert blamed('limits', forward_m_s=0.2) == 'mapping'

    table = tmp_path / 'commands.csv'
    other = replay(
        bag, '--policy', scripted_policy(tmp_path / 'p.onnx', [1] + [0] * 8), '-o', table
    )
    assert other['first_difference'] == 'policy' and other['saturation'] == {'forward': 1.0}
    assert 'episodes' not in other and 'success' not in json.dumps(other)
    assert float(list(csv.DictReader(table.open()))[-1]['rebuilt_base_y']) == 0


def test_a_recorded_command_that_is_no_number_is_a_difference(bag, tmp_path):
    *_, (_, _, last) = Bag(bag).messages('spot/command')
    file = next(Path(shutil.copytree(bag, tmp_path / 'bag')).glob('*.mcap'))
    values = last.velocity.tobytes()
    file.write_bytes(file.read_bytes().replace(values, (last.velocity * np.nan).tobytes()))
    found = replay(file)
    assert found['max_command_error'] is None and found['first_difference']


def test_an_independent_reader_decodes_every_topic(recorded):
    (file,) = Path(recorded[0][1]['bag']).glob('*.mcap')
    with file.open('rb') as stream:
        reader = make_reader(stream, decoder_factories=[DecoderFactory()])
        decoded = {channel.topic for _, channel, _, _ in reader.iter_decoded_messages()}
    assert decoded == {f'/sim/{topic.name}' for topic in topics.recorded(Bag(file).run.nodes)}


def test_a_killed_recorder_loses_less_than_its_last_second(recorded):
    _, (*_, bag), killed_ns = recorded
    *_, (_, last_ns, _) = Bag(bag).messages('mocap/state')
    assert last_ns > killed_ns - 1e9
    found = replay(bag)
    assert found['cut_off'] and found['ticks'] > 3 and found['first_difference'] is None


def test_the_metadata_says_which_topics_are_latched(bag):
    with AnyReader([bag]) as reader:
        offers = {each.topic: each.ext.offered_qos_profiles for each in reader.connections}
        assert sum(1 for _ in reader.messages()) == reader.message_count
        assert all(each.digest.startswith('RIHS01_') for each in reader.connections)
    for topic in topics.recorded(Bag(bag).run.nodes):
        offered = [(qos.durability.name, qos.depth) for qos in offers[f'/sim/{topic.name}']]
        assert offered == [(topic.qos.durability.name, topic.qos.depth)] * topic.latched


@pytest.mark.parametrize(
    ('storage', 'compression'),
    [('SQLITE3', 'NONE'), ('SQLITE3', 'MESSAGE'), ('MCAP', 'STORAGE'), ('MCAP', 'FILE')],
)
def test_bags_from_another_writer_give_the_same(bag, tmp_path, storage, compression):
    writer = Writer(tmp_path / 'copy', version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with AnyReader([bag]) as reader, writer:
        copies = {
            each.id: writer.add_connection(each.topic, each.msgtype, typestore=reader.typestore)
            for each in reader.connections
        }
        for connection, time_ns, cdr in reader.messages():
            writer.write(copies[connection.id], time_ns, cdr)
    found = replay(tmp_path / 'copy')
    assert (found['ticks'], found['first_difference']) == (replay(bag)['ticks'], None)


def test_the_fault_profile_finds_what_was_injected(bag):
    profile = replay(bag, '--faults')
    assert (profile['delay_s'], profile['jitter_s']) == (0.02, 0)
    assert profile['packet_loss'] == pytest.approx(0.05, abs=0.035)
    assert 0.01 < profile['occlusion'] < 0.25


def test_the_command_table_replaces_only_an_earlier_one(bag, tmp_path):
    path = tmp_path / 'take.csv'
    for _ in range(2):
        assert replay(bag, '-o', path)['ticks']
    path.write_text('Format Version,1.23')
    assert 'already exists' in replay(bag, '-o', path)
    assert path.read_text() == 'Format Version,1.23'


def test_what_is_no_bag_is_named(bag, tmp_path):
    assert 'is no bag' in replay(tmp_path)
    for name in ('text.mcap', 'text.db3'):
        (tmp_path / name).write_text('not a bag, only some text')
        assert replay(tmp_path / name).count('\n') == 1
    (whole,) = bag.glob('*.mcap')
    (tmp_path / 'head.mcap').write_bytes(whole.read_bytes()[:60_000])
    assert replay(tmp_path / 'head.mcap').count('\n') == 1


def test_loose_files_are_bags_of_their_own(recorded, tmp_path):
    for bag in recorded[1][:2]:
        shutil.copy(next(bag.glob('*.mcap')), tmp_path)
    (tmp_path / '._finder.mcap').write_text('what macOS leaves on a memory stick')
    assert 'several bags' in replay(tmp_path)
    assert '/2 ' in modesuite('report', tmp_path, '-o', tmp_path / 'report').output


def test_a_changed_policy_is_never_taken_for_the_one_that_ran(bag, tmp_path):
    (whole,), sha256 = bag.glob('*.mcap'), Bag(bag).run.policy_sha256.encode()
    (tmp_path / 'run.mcap').write_bytes(whole.read_bytes().replace(sha256, b'0' * 64))
    (table := tmp_path / 'commands.csv').write_text('kept')
    assert 'is missing or has changed' in replay(tmp_path, '-o', table)
    assert table.read_text() == 'kept'
