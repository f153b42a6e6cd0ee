"""The files that commit 370dbab stored open whole. Expected values come from other readers."""

import csv
import hashlib
import json
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mujoco
import numpy as np
import onnx
import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from typer.testing import CliRunner

from modesuite_ros.cli.main import app
from modesuite_ros.evaluation.contract import load_contract
from modesuite_ros.evaluation.journal import Journal
from modesuite_ros.evaluation.manifest import read_manifest
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.evaluation.trials.outcome import read_note
from modesuite_ros.evaluation.trials.recorded import read_recorded
from modesuite_ros.mocap.calibration import load_calibration
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.site import load_site
from modesuite_ros.tasks import load_task
from modesuite_ros.vision.demo import load_demo
from modesuite_ros.vision.training.recipe import load_recipe

V1 = Path(__file__).with_name('v1')
[STATE_BAG], [IMAGE_BAG] = V1.glob('state_bag/*'), V1.glob('image_bag/*')
TRIAL_BAGS = sorted(V1.glob('trials/day/*/*/'))
MANIFEST_NAME = 'evaluation_manifest.json'
POLICY_TASKS = {'state': 'state', 'image': 'image', 'retrieval': 'image'}


def get_parent_name(path):
    return path.parent.name


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run_json_command(*arguments):
    return json.loads(run_command(*arguments, '--json').stdout)


def read_yaml(name):
    return yaml.safe_load((V1 / name).read_text())


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_mcap(bag):
    """Return each message as (topic relative to the namespace, log time, decoded message)."""
    [path] = bag.glob('*.mcap')
    with path.open('rb') as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        return [
            (channel.topic.split('/', 2)[2], record.log_time, message)
            for _, channel, record, message in reader.iter_decoded_messages(log_time_order=False)
        ]


def read_json_topic(bag, name):
    return next(json.loads(message.data) for topic, _, message in read_mcap(bag) if topic == name)


def read_policy_metadata(path):
    [entry] = (each for each in onnx.load(path).metadata_props if each.key == 'modesuite')
    return json.loads(entry.value)


def assert_contains(actual, expected, path='the file'):
    """Every stored value must be present. Later releases may add keys."""
    if hasattr(actual, 'model_dump'):
        actual = actual.model_dump(mode='json')
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f'{path}.{key} is missing'
            assert_contains(actual[key], value, f'{path}.{key}')
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, (item, value) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(item, value, f'{path}[{index}]')
    else:
        assert actual == expected, path


def convert_message(message):
    """Return a decoded message of any library as nested lists and dictionaries."""
    if isinstance(message, np.ndarray):
        return message.tobytes() if message.dtype == np.uint8 else message.tolist()
    if isinstance(message, list):
        return [convert_message(item) for item in message]
    if isinstance(message, str | bytes | int | float):
        return message
    names = getattr(message, '__dataclass_fields__', None) or message.__slots__
    return {
        name: convert_message(getattr(message, name))
        for name in names
        if name.islower() and not name.startswith('_')
    }


@pytest.fixture
def working_copy(tmp_path, monkeypatch):
    """A writable copy of the files, as the working directory."""
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / 'v1'))


def test_the_files_hold_no_machine_path():
    for path in filter(Path.is_file, V1.rglob('*')):
        pattern = rb'(?<![\w/])/(home|root|tmp|work|usr|opt|var|mnt|Users)/'
        assert not re.search(pattern, path.read_bytes()), path


@pytest.mark.parametrize(('name', 'bag'), [('state', STATE_BAG), ('image', IMAGE_BAG)])
def test_a_task_keeps_its_values_and_its_defaults(name, bag):
    task = load_task(V1 / f'{name}_task.yaml')
    resolved = {'policy': str((V1 / f'{name}_policy.onnx').resolve())}
    assert_contains(task, read_yaml(f'{name}_task.yaml') | resolved)
    assert_contains(task, read_json_topic(bag, 'run')['task'] | resolved)


def test_the_interface_keeps_its_values_and_its_defaults():
    interface, expected = load_interface(V1 / 'interface.yaml'), read_yaml('interface.yaml')
    expected['observation'] = [
        {'term': term} if isinstance(term, str) else term for term in expected['observation']
    ]
    assert_contains(interface, expected)
    assert_contains(interface, read_policy_metadata(V1 / 'state_policy.onnx')['interface'])


def test_the_recipe_keeps_its_values():
    assert_contains(load_recipe(V1 / 'recipe.yaml'), read_yaml('recipe.yaml'))


def test_the_site_keeps_its_values_and_resolves_its_paths():
    expected = read_yaml('site.yaml')
    expected['calibration'] = str((V1 / expected['calibration']).resolve())
    expected['spot']['certificate'] = str((V1 / expected['spot']['certificate']).resolve())
    assert_contains(load_site(V1 / 'site.yaml'), expected)


def test_the_calibration_keeps_its_values_and_its_hash():
    calibration, expected = load_calibration(V1 / 'calibration.yaml'), read_yaml('calibration.yaml')
    assert_contains(calibration, expected)
    assert calibration.digest() == expected['sha256']


@pytest.mark.parametrize(
    ('name', 'directory'), [('contract.yaml', 'evaluation'), ('lab_contract.yaml', 'trials/day')]
)
def test_a_contract_keeps_its_values_its_defaults_and_its_hash(name, directory):
    contract = load_contract(V1 / name)
    manifest = json.loads((V1 / directory / MANIFEST_NAME).read_text())
    assert_contains(contract, manifest['contract'])
    assert contract.sha256 == manifest['binding']['contract_sha256']


@pytest.mark.parametrize('name', POLICY_TASKS)
def test_a_policy_keeps_its_metadata_and_gives_its_stored_actions(name):
    path, task_path = V1 / f'{name}_policy.onnx', V1 / f'{POLICY_TASKS[name]}_task.yaml'
    policy, expected = load_policy(path), read_policy_metadata(path)
    assert_contains(policy.manifest, expected)
    actions = policy.infer_sequence(expected['test_observations'])
    np.testing.assert_allclose(actions, expected['test_actions'], rtol=1e-4, atol=1e-4)
    assert make_runner(policy, load_task(task_path)).policy is policy
    description = run_json_command('inspect', path, '--task', task_path)
    assert description['sha256'] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert_contains(description['provenance'], expected['provenance'])


def test_the_demonstration_keeps_every_array():
    [path] = V1.glob('demos/*.npz')
    demo = load_demo(path)
    with np.load(path) as arrays:
        expected = dict(arrays)
    about = json.loads(str(expected.pop('about')))
    assert about == {'format': 1, 'task': demo.task, 'source': demo.source, 'look': demo.look}
    actual = {
        'stamps_s': [view.stamp_s for view in demo.views],
        'jpeg_sizes': [len(view.jpeg) for view in demo.views],
        'jpegs': np.frombuffer(b''.join(view.jpeg for view in demo.views), np.uint8),
        'actions': demo.actions,
        'hand': demo.hand,
        'grip_open': demo.grip_open,
    }
    np.testing.assert_equal(actual, expected)
    assert run_json_command('demos', 'list', path)['ticks'] == len(expected['actions'])


@pytest.mark.parametrize('path', [STATE_BAG, IMAGE_BAG, *TRIAL_BAGS], ids=get_parent_name)
def test_a_bag_gives_every_message(path):
    bag, expected = Bag(path), read_mcap(path)
    assert_contains(bag.run, read_json_topic(path, 'run'))
    assert bag.policy == path / 'policy.onnx'
    actual = list(bag.messages(*{topic for topic, _, _ in expected}))
    assert not bag.cut_off
    assert [record[:2] for record in actual] == [record[:2] for record in expected]
    for (topic, _, message), (_, _, stored) in zip(actual, expected, strict=True):
        if hasattr(stored, 'poses'):
            parts = (part for pose in convert_message(stored.poses) for part in pose.values())
            assert list(message.values) == [value for part in parts for value in part.values()]
            assert message.stamp_s == stored.header.stamp.sec + stored.header.stamp.nanosec / 1e9
        else:
            assert convert_message(message) == convert_message(stored), topic


def replay_bag(path):
    """Return the `replay` event, after checking that it covers the whole stored episode."""
    event, counts = run_json_command('replay', path), Counter(row[0] for row in read_mcap(path))
    [episode], result = event['episodes'], read_json_topic(path, 'judge/result')
    assert (event['ticks'], event['skipped_ticks']) == (counts['policy/action'], 0)
    assert event['commands'] == result['steps'] > 0
    for key in ('success', 'rule', 'steps', 'seconds', 'stop_cause', 'takeover'):
        assert episode[key] == result[key], key
    return event


@pytest.mark.parametrize('path', [STATE_BAG, *TRIAL_BAGS], ids=get_parent_name)
def test_a_state_bag_replays_exactly(path):
    event = replay_bag(path)
    assert event['first_difference'] is None
    assert max(event['errors'].values()) <= 1e-6


def test_the_image_bag_replays_within_the_rounding_of_the_encoder():
    """It was recorded in float32. A processor with bfloat16 uses that, and rounds differently."""
    event = replay_bag(IMAGE_BAG)
    assert event['first_difference'] in (None, 'observation')
    assert event['max_command_error'] <= (0.02 if event['first_difference'] else 1e-6)


@pytest.mark.parametrize('directory', ['evaluation', 'interrupted', 'trials/day'])
def test_a_manifest_keeps_every_value(directory):
    path = V1 / directory / MANIFEST_NAME
    expected = json.loads(path.read_text())
    del expected['sha256']  # read_manifest verifies it
    assert_contains(read_manifest(path), expected)


@pytest.mark.parametrize(
    ('contract', 'directory', 'decision'),
    [
        ('contract.yaml', 'evaluation', 'subsystem_accepted'),
        ('contract.yaml', 'interrupted', 'candidate'),
        ('lab_contract.yaml', 'trials/day', 'candidate'),
    ],
)
def test_a_manifest_still_fits_its_files(working_copy, contract, directory, decision):
    event = run_json_command('evaluate', contract, '--check', '-o', directory)
    assert event['decision'] == decision


@pytest.mark.parametrize('name', ['evaluation/episodes.jsonl', 'trials/ledger.jsonl'])
def test_a_journal_gives_every_entry(working_copy, name):
    expected = read_json_lines(V1 / name)
    for entry in expected:
        del entry['sha256']  # Journal verifies the chain
    journal = Journal(Path(name))
    journal.close()
    assert journal.entries == expected


def test_an_interrupted_evaluation_resumes(working_copy, monkeypatch):
    path = Path('interrupted/episodes.jsonl')
    content, (header, *rows) = path.read_bytes(), read_json_lines(path)
    # A journal resumes only under the software versions that began it.
    monkeypatch.setattr(mujoco, '__version__', header['software']['mujoco'])
    monkeypatch.setattr('sim_bridge.scenarios.version', header['software'].get)
    monkeypatch.setattr('modesuite_ros.evaluation.workers.local_workers', ThreadPoolExecutor)
    run_command('evaluate', 'contract.yaml', '-o', path.parent, '--until=matrix', '--workers=1')
    assert path.read_bytes().startswith(content)
    assert [row['stage'] for row in read_json_lines(path)[1 + len(rows) :]] == ['matrix'] * 4
    manifest = read_manifest(path.with_name(MANIFEST_NAME))
    resumed = {row.key: row for row in manifest.episodes}
    for row in rows:
        del row['sha256']
        key = row['stage'], row['policy'], row['scenario'], row['seed'], row['episode']
        assert_contains(resumed[key], row)


def test_a_finished_trial_day_resumes_with_the_same_result(working_copy):
    ledger, manifest = Path('trials/ledger.jsonl'), Path('trials/day', MANIFEST_NAME)
    content, expected = ledger.read_bytes(), json.loads(manifest.read_text())
    manifest.unlink()
    run_command('trials', 'lab_contract.yaml', '--site', 'site.yaml', '-o', 'trials')
    assert ledger.read_bytes() == content
    keys = 'decision', 'binding', 'conditions', 'checks', 'episodes'
    assert_contains(read_manifest(manifest), {key: expected[key] for key in keys})


@pytest.mark.parametrize('path', TRIAL_BAGS, ids=get_parent_name)
def test_a_trial_keeps_its_note_and_its_ticket(path):
    assert_contains(read_note(path), json.loads((path / 'trial_note.json').read_text()))
    assert_contains(read_recorded(path).ticket, json.loads(read_json_topic(path, 'run')['label']))


@pytest.mark.parametrize('keep_manifest', [True, False])
def test_the_report_scores_the_trial_day_as_its_manifest_did(working_copy, keep_manifest):
    manifest = Path('trials/day', MANIFEST_NAME)
    rows = json.loads(manifest.read_text())['episodes']
    assert [row.get('void') for row in rows] == ['mocap_stream', None, None]
    assert [row['metrics']['success'] for row in rows] == [0, 1, 0]
    if not keep_manifest:
        manifest.unlink()
    assert 'Warning' not in run_command('report', 'trials').output
    [line] = csv.DictReader(Path('report/report.csv').read_text().splitlines())
    expected = {'successes': 1, 'count': 2, 'voids': 1, 'takeovers': 0}
    expected |= {key: rows[1]['metrics'][key] for key in ('steps', 'seconds')}
    assert {key: float(line[key]) for key in expected} == expected
    assert 'void: mocap_stream' in Path('report/report.html').read_text()
