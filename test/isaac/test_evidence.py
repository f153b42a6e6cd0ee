"""Evaluation, replay and report on the real Isaac Lab."""

import json

import psutil
import pytest
from evidence import modesuite, write_contract
from rig import Command, until

from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest


def test_a_contract_takes_isaac_lab_as_a_scenario(tmp_path):
    scenarios = {'embedded': {}, 'transfer': {'simulator': 'isaac'}}
    gates = [
        {'metric': 'success', 'min': 1},
        {'metric': 'max_point_error_m', 'of': 'mean', 'max': 0.02},
    ]
    contract = write_contract(tmp_path, scenarios=scenarios, gates=gates, episodes=1)
    output = modesuite('evaluate', contract, '-o', tmp_path, '--workers', 1).output
    manifest = read_manifest(tmp_path / FILE_NAME)
    assert manifest.decision == 'subsystem_accepted' and '| Isaac Lab ' in output
    assert manifest.conditions.software['isaac'].startswith('isaaclab==')
    embedded, transfer = (row.trace.points for row in manifest.episodes if row.stage == 'matrix')
    assert embedded != transfer and embedded[-1] == pytest.approx(transfer[-1], abs=0.3)


def test_a_bag_replays_and_the_report_draws_it_over_one_from_mujoco(tmp_path):
    for simulator in ('mujoco', 'isaac'):
        options = '--sim', simulator, '--lockstep', '--seed', 3, '--record', tmp_path, '--json'
        with Command('run', 'place', *options) as run:
            until(lambda: run.events or run.process.poll() is not None, 800)
            family = psutil.Process(run.process.pid).children(recursive=True)
            commands = ' '.join(word for child in family for word in child.cmdline())
            assert run.wait(600) == 0, run.text
    assert 'modesuite_isaac' in commands and psutil.wait_procs(family, 30)[1] == []
    [episode] = run.episodes
    assert (episode['success'], episode['truth'], episode['stop_cause']) == (True, True, None)
    found = json.loads(modesuite('replay', episode['bag'], '--json').stdout)
    assert (found['first_difference'], found['commands']) == (None, episode['steps'])
    modesuite('report', tmp_path, '-o', tmp_path)
    page = (tmp_path / 'report.html').read_text()
    assert page.count('alt="Paths') == 1
    assert 'Isaac Lab simulation, no contract' in page and 'MuJoCo simulation, no contract' in page
