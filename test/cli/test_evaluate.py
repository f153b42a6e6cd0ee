"""`modesuite evaluate` on the real simulator."""

import json
import os
import shutil
import signal
from contextlib import closing

import pytest
from distributed import LocalCluster
from evidence import SURVIVES, modesuite, write_contract
from rig import Command, scripted_policy, until

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.journal import Journal
from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest
from modesuite_ros.evaluation.metrics import METRICS
from modesuite_ros.evaluation.promotion import permit
from modesuite_ros.policy import load_policy
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task
from sim_bridge.fast import run_fast


def evaluate(contract, folder, *options):
    result = modesuite('evaluate', contract, '-o', folder, *options)
    assert result.exit_code == 0, result.output
    return read_manifest(folder / FILE_NAME), result.output


@pytest.fixture(scope='module')
def contract(tmp_path_factory):
    folder = tmp_path_factory.mktemp('contract')
    shutil.copy(SHARE / 'policies' / 'place_ppo.onnx', folder / 'mine.onnx')
    return write_contract(
        folder,
        candidate='mine.onnx',
        baseline='still',
        scenarios={
            'nominal': {},
            'rough': {'extra_delay_s': [0, 0.1], 'mocap': {'noise_m': 0.002}},
        },
        episodes=5,
        horizons={'screen_s': 1, 'full_s': 1.5},
        versus={'metric': 'max_base_speed_m_s', 'episodes': 2, 'needs': 'nothing'},
    )


@pytest.fixture(scope='module')
def one_core(contract):
    return evaluate(contract, contract.parent / 'one', '--workers', 1, '--promote')[0]


def test_every_stage_runs_and_a_pass_without_a_success_gate_earns_no_speed(contract, one_core):
    assert list(one_core.stages.values()) == ['continue', 'continue', 'passed', 'passed']
    assert one_core.decision == 'subsystem_accepted'
    assert permit(contract.parent / 'mine.onnx', load_task('place'), 'a site').speed == 0.3
    assert any('no gate on success' in claim for claim in one_core.exclusions)
    assert modesuite('evaluate', contract, '--check', '--strict').exit_code == 0
    [versus] = one_core.comparisons
    assert versus.baseline_mean < 0.02 < versus.candidate_mean


def test_every_metric_is_measured_and_the_scenarios_take_effect(one_core):
    rows = [row for row in one_core.episodes if row.stage == 'matrix']
    expected = {name for name, metric in METRICS.items() if metric.only_in != 'lab'}
    assert all(set(row.metrics) == expected - {'policy_p99_ms'} for row in rows)
    errors = {
        name: [row.metrics['max_point_error_m'] for row in rows if row.scenario == name]
        for name in ('nominal', 'rough')
    }
    assert 0.0005 < max(errors['nominal']) < min(errors['rough']) < 0.02
    assert len(set(errors['nominal'])) == 5


def test_two_cores_killed_and_resumed_give_the_same_episodes(contract, one_core, tmp_path):
    journal = tmp_path / 'episodes.jsonl'
    with Command('evaluate', contract, '-o', tmp_path, '--workers', 2, '--json') as killed:
        until(lambda: journal.exists() and '"screen"' in journal.read_text(), 120)
        os.kill(killed.process.pid, signal.SIGKILL)
        until(lambda: not killed.survivors())
    assert not (tmp_path / FILE_NAME).exists()
    manifest, output = evaluate(contract, tmp_path, '--workers', 2)
    assert 'from before' in output
    assert manifest.episodes == one_core.episodes
    assert len(journal.read_text().splitlines()) <= 2 + len(manifest.episodes)


def test_a_dask_cluster_gives_the_same_episodes(contract, one_core, tmp_path):
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host='127.0.0.1',
        dashboard_address=None,
        scheduler_kwargs={'dashboard': False, 'dashboard_address': '127.0.0.1:0'},
    ) as cluster:
        manifest, _ = evaluate(contract, tmp_path, '--scheduler', cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert manifest.episodes == one_core.episodes


def test_a_screen_only_says_continue_and_a_later_failure_rejects(tmp_path):
    """The policy backs away, which is safe until it meets the fence."""
    scripted_policy(tmp_path / 'back.onnx', [-0.15, 0, 0, 0, 0, 0, 0, 0, 0])
    gates = [SURVIVES, {'metric': 'policy_p99_ms', 'max': 1000}]
    contract = write_contract(
        tmp_path, candidate='back.onnx', horizons={'full_s': 15}, gates=gates, baseline='still'
    )
    screened, _ = evaluate(contract, tmp_path, '--until', 'screen', '--workers', 1)
    assert (screened.decision, screened.stages['screen']) == ('candidate', 'continue')
    full, output = evaluate(contract, tmp_path, '--json', '--workers', 1)
    assert (full.decision, full.stages['paired']) == ('rejected', 'not run')
    assert [check.passed for check in full.checks[-2:]] == [False, True]
    late = [row for row in full.episodes if not row.metrics['survived']]
    assert all('fence' in row.reason and row.metrics['seconds'] > 5 for row in late)
    assert json.loads(next(x for x in output.splitlines() if x[0] == '{'))['decision'] == 'rejected'
    assert evaluate(contract, tmp_path, '--until', 'screen')[0].decision == 'rejected'


def test_an_edited_contract_never_resumes_and_fresh_keeps_the_old_evidence(tmp_path):
    contract = write_contract(tmp_path, episodes=1)
    first, _ = evaluate(contract, tmp_path, '--workers', 1)
    [row] = [row for row in first.episodes if row.stage == 'matrix']
    [alone] = run_fast(load_task('place'), load_policy('place_ppo'), [100_000])
    assert (row.metrics['steps'], row.metrics['success']) == (alone.steps, alone.success)

    write_contract(tmp_path, episodes=1, scenarios={'blind': {'mocap': {'silent': True}}})
    with pytest.raises(ModesuiteError, match='before the contract changed: add --fresh'):
        evaluate(contract, tmp_path)
    second, _ = evaluate(contract, tmp_path, '--fresh', '--workers', 1)
    assert second.stages['smoke'] == 'failed'
    assert 'no fresh frame from mocap' in second.reasons[0]
    assert read_manifest(tmp_path / 'earlier.1' / FILE_NAME) == first


def test_fresh_moves_nothing_while_another_evaluation_holds_the_journal(tmp_path):
    contract, output_directory = write_contract(tmp_path), tmp_path / 'out'
    with closing(Journal(output_directory / 'episodes.jsonl')) as journal:
        journal.append({'version': 1})
        with pytest.raises(ModesuiteError, match='Another command is writing'):
            evaluate(contract, output_directory, '--fresh', '--until', 'smoke', '--workers', 1)
    assert list(output_directory.iterdir()) == [journal.path]
    journal.path.write_text('a damaged journal\n')
    evaluate(contract, output_directory, '--fresh', '--until', 'smoke', '--workers', 1)
    assert (output_directory / 'earlier.1' / 'episodes.jsonl').read_text() == 'a damaged journal\n'


@pytest.mark.parametrize(
    ('values', 'options', 'told'),
    [
        ({'scenarios': {'a': {'mocap': {'oclusion': 1}}}}, [], r'scenarios\.a\.mocap.*occlusion'),
        ({'scenarios': {'a': {'simulator': 'Isaac'}}}, [], r'a\.simulator: Isaac Lab is not inst'),
        ({'scenarios': {'a': {'simulator': 'issac'}}}, [], "no simulator 'issac'"),
        ({'scenarios': {'a': {'simulator': 'my_env.yaml'}}}, [], r'a\.simulator: .*my_env'),
        ({'scenarios': {'a': {'simulator': 'isaac', 'step_s': 0.01}}}, [], 'keeps its own'),
        ({'scenarios': {'a': {'camera': {'look': 'plain'}}}}, [], 'place uses no camera'),
        ({'scenarios': {'a': {'step_s': 0.01}}, 'evidence': 'table'}, [], 'for a simulator'),
        ({'gates': [{'metric': 'saturation', 'max': 20}]}, [], 'from 0 to 1'),
        ({'evidence': 'lab', 'trials': {}}, [], 'needs this box'),
        ({'task': 'curtain'}, [], 'reads markers'),
        ({'task': 'curtain', 'gates': [{'metric': 'false_success', 'max': 0}]}, [], 'no markers'),
        ({'evidence': 'table'}, [], '--metrics FILE'),
        ({}, ['--check'], 'Cannot read'),
        ({}, ['--scheduler', 'nonsense://'], 'No Dask scheduler'),
    ],
)
def test_a_mistake_is_told_before_anything_runs(tmp_path, monkeypatch, values, options, told):
    monkeypatch.setenv('XDG_DATA_HOME', str(tmp_path))  # where Isaac Lab is looked for
    values = {'candidate': scripted_policy(tmp_path / 'a.onnx', [0] * 9).name, **values}
    with pytest.raises(ModesuiteError, match=told):
        evaluate(write_contract(tmp_path, **values), tmp_path / 'out', *options)
    assert not (tmp_path / 'out').exists()
