"""An image policy through contracts, trials, replay and report. Its episodes are cut short."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from evidence import modesuite, write_contract
from rig import Command

from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest
from modesuite_ros.evaluation.metrics import METRICS
from modesuite_ros.evaluation.trials.outcome import Note, Outcome
from modesuite_ros.evaluation.trials.recorded import read_recorded
from modesuite_ros.tasks import load_task

CURTAIN = load_task('curtain')


def contract(folder, **values):
    task = CURTAIN.model_dump(mode='json') | {'episode_s': 1.5}
    (folder / 'short.yaml').write_text(yaml.safe_dump(task))
    return write_contract(folder, task='short.yaml', candidate=CURTAIN.policy, episodes=1, **values)


def test_each_look_is_a_scenario_and_a_covered_lens_fails_its_own(tmp_path):
    scenarios = {
        'plain': {'camera': {'look': 'plain'}},
        'covered': {'camera': {'lens_covered': True}},
    }
    gates = [{'metric': 'steps', 'min': 10}]
    path = contract(tmp_path, scenarios=scenarios, gates=gates)
    modesuite('evaluate', path, '-o', tmp_path, '--workers', 1)
    manifest = read_manifest(tmp_path / FILE_NAME)
    assert [check.scenario for check in manifest.checks if not check.passed] == ['covered']
    covered, plain = (row for row in manifest.episodes if row.stage == 'matrix')
    assert 'black' in covered.reason and covered.metrics['stopped']
    absent = {name for name, metric in METRICS.items() if metric.only_in != 'lab'} - {
        *plain.metrics
    }
    assert absent == {'max_point_error_m', 'false_success', 'policy_p99_ms'}
    assert "A real camera's view of a real room." in manifest.exclusions


@pytest.fixture(scope='module')
def rehearsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp('day')
    path = contract(folder, evidence='lab', trials={})
    with Command('trials', path, '--lockstep', '-o', folder, '--json') as day:
        assert day.wait(170) == 0, day.text
    [row] = read_manifest(folder / 'deal' / FILE_NAME).episodes
    return folder / row.bag, row


def test_a_rehearsal_is_judged_by_the_simulator_and_drawn_by_odometry(rehearsed, tmp_path):
    bag, row = rehearsed
    assert (row.metrics['success'], row.metrics['by_operator'], row.void) == (0, 0, '')
    assert 'time ran out' in row.reason
    body = np.array(row.trace.points)[:, :2]
    assert body[0] == pytest.approx(CURTAIN.start.centre[:2]) and np.ptp(body, axis=0).max() > 0.05
    modesuite('report', bag, '-o', tmp_path)
    assert 'Paths of the body' in (tmp_path / 'report.html').read_text()


def test_replay_rebuilds_every_command_from_the_views(rehearsed):
    bag, row = rehearsed
    found = json.loads(modesuite('replay', bag, '--json').stdout)
    assert found['first_difference'] is None and found['commands'] == row.metrics['steps'] > 10
    assert found['episodes'][0]['reason'] == row.reason


@pytest.mark.parametrize(
    ('called', 'answer', 'asked', 'success'),
    [(False, True, True, 1), (False, False, True, 0), (True, None, False, 1)],
)
def test_on_a_site_the_operator_is_asked_unless_they_have_called_it(
    rehearsed, called, answer, asked, success
):
    recorded = read_recorded(rehearsed[0])
    on_site = replace(
        recorded,
        run=recorded.run.model_copy(update={'simulator': None}),
        result=recorded.result | {'success': called},
        witnessed=called,
    )
    outcome = Outcome(recorded.ticket, on_site, Note(success=answer))
    metrics = outcome.row('bag').metrics
    assert (outcome.needs_operator, metrics['success'], metrics['by_operator']) == (
        asked,
        success,
        1,
    )
