"""`modesuite report` on copies of real bags that differ in one value of their configuration."""

import csv
import json
from pathlib import Path

import pytest
from evidence import modesuite
from mcap.reader import make_reader
from mcap.writer import Writer

from modesuite_ros.evaluation.bag import message_types

V1 = Path(__file__).parents[1] / 'formats' / 'v1'
[STATE_BAG] = V1.glob('state_bag/*')
STRING = 'std_msgs/msg/String'
ON_SITE = {'simulator': None, 'clock': None, 'site.spot.certificate': None}


def copy_bag(source, directory, changes, topic='run'):
    """`changes` maps dotted keys of the JSON on `topic` to their new values."""
    directory.mkdir()
    [path] = source.glob('*.mcap')
    with path.open('rb') as input_file, (directory / path.name).open('wb') as output_file:
        writer, channel_ids = Writer(output_file), {}
        writer.start()
        for schema, channel, message in make_reader(input_file).iter_messages(log_time_order=False):
            if channel.id not in channel_ids:
                schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                channel_ids[channel.id] = writer.register_channel(channel.topic, 'cdr', schema_id)
            data = message.data
            if channel.topic.endswith(f'/{topic}'):
                data = edit_json_message(data, changes)
            writer.add_message(channel_ids[channel.id], message.log_time, data, message.log_time)
        writer.finish()


def edit_json_message(cdr, changes):
    message = message_types().deserialize_cdr(cdr, STRING)
    values = json.loads(message.data)
    for dotted_key, value in changes.items():
        *parents, key = dotted_key.split('.')
        section = values
        for parent in parents:
            section = section[parent]
        section[key] = value
    return bytes(message_types().serialize_cdr(type(message)(json.dumps(values)), STRING))


def read_report(directory):
    modesuite('report', directory, '-o', directory)
    return list(csv.DictReader((directory / 'report.csv').read_text().splitlines()))


@pytest.mark.parametrize(
    ('common', 'difference'),
    [
        ({}, {'task.goals.table': [1.5, 1.2, 0.83]}),
        ({}, {'task.material.stiffness': [0.25, 0.5]}),
        ({}, {'task.fence.upper': [2.0, 2.0, 1.8]}),
        ({}, {'plugin_sha256': ['a' * 64]}),
        ({}, {'faults': ['occlusion=0.3']}),
        ({'faults': ['occlusion=0.1']}, {'faults': ['occlusion=0.3']}),
        ({}, {'rule': 'released'}),
        ({}, {'speed': 0.5}),
        ({}, {'policy_sha256': 'a' * 64}),
        ({}, {'simulator': 'isaac'}),
        ({'simulator': '/a/env.yaml'}, {'simulator': '/b/env.yaml'}),
        ({'clock': None}, {'clock': '/clock'}),
        (ON_SITE, {'site.spot.host': '127.0.0.2'}),
        (ON_SITE, {'calibration.task_from_mocap.position': [1, 0, 0]}),
        (ON_SITE, {'site_sha256': 'a' * 64}),
    ],
    ids=lambda changes: ','.join(changes),
)
def test_incomparable_runs_get_separate_rows_with_distinct_labels(tmp_path, common, difference):
    copy_bag(STATE_BAG, tmp_path / 'a', common)
    copy_bag(STATE_BAG, tmp_path / 'b', common | difference)
    lines = read_report(tmp_path)
    assert [line['count'] for line in lines] == ['1', '1']
    assert len({(line['rule'], line['policy'], line['evidence']) for line in lines}) == 2


def test_runs_that_differ_in_nothing_that_affects_outcomes_are_pooled(tmp_path):
    copy_bag(STATE_BAG, tmp_path / 'a', {'faults': ['ghosts=2', 'occlusion=0.1']})
    changes = {'seed': 9, 'label': 'x', 'site.spot.port': 61001, 'rule': 'paper'}
    copy_bag(STATE_BAG, tmp_path / 'b', changes | {'faults': ['occlusion=0.1', 'ghosts=2']})
    [line] = read_report(tmp_path)
    assert line['count'] == '2'
    assert line['evidence'] == 'MuJoCo simulation, fault ghosts=2, fault occlusion=0.1'


@pytest.mark.parametrize(
    'result', [{'began_in_start_region': False}, {'reason_code': 'already_done', 'success': False}]
)
def test_an_episode_without_a_valid_start_is_void(tmp_path, result):
    copy_bag(STATE_BAG, tmp_path / 'a', {})
    copy_bag(STATE_BAG, tmp_path / 'b', result, topic='judge/result')
    [line] = read_report(tmp_path)
    assert (line['successes'], line['count'], line['voids']) == ('1', '1', '1')


@pytest.mark.parametrize('difference', [{'speed': 0.4}, {'faults': ['occlusion=0.3']}])
def test_a_trial_day_resumed_with_other_options_gets_separate_rows(tmp_path, difference):
    [first], [second] = V1.glob('trials/day/001.2/*/'), V1.glob('trials/day/002.1/*/')
    copy_bag(first, tmp_path / 'a', {})
    copy_bag(second, tmp_path / 'b', difference)
    lines = read_report(tmp_path)
    assert [line['count'] for line in lines] == ['1', '1']
    assert lines[0]['evidence'] != lines[1]['evidence']


def test_a_fault_that_was_injected_during_a_run_gets_a_row_of_its_own(tmp_path):
    copy_bag(STATE_BAG, tmp_path / 'clean', {})
    copy_bag(STATE_BAG, tmp_path / 'faulty', {'injected_faults': ['ghosts=1']}, 'judge/result')
    assert ['ghosts=1' in row['evidence'] for row in read_report(tmp_path)] == [False, True]
