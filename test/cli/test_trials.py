"""Lab days through the live graph, and their report. Load may fail a trial, so none must pass."""

import csv
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from evidence import ANYWHERE, modesuite, write_contract
from rig import MODESUITE, Command, Probe, scripted_policy, until

from modesuite_ros import state
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest
from modesuite_ros.evaluation.report.table import manifest_lines, markdown
from modesuite_ros.evaluation.trials.outcome import Note, Outcome
from modesuite_ros.evaluation.trials.recorded import read_recorded
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.messages import command_message
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

pytestmark = pytest.mark.timeout(400)


def ledger(folder, event):
    lines = (folder / 'ledger.jsonl').read_text().splitlines()
    return [entry for entry in map(json.loads, lines) if entry['event'] == event]


def rehearse(contracts, folder, trial_s=60):
    """Kill the command while the policy drives, run it again, and take over once."""
    arguments = 'trials', *contracts, '-o', folder, '--namespace', 'day', '--json'
    with Probe('/day') as probe:
        sent = probe.listen(topics.SENT)

        def steps():
            return sum(command.header.frame_id == 'policy' for command in sent)

        def driving(day):
            """Wait until a new trial's policy has sent some commands."""
            sent.clear()
            until(lambda: steps() > 3 or day.process.poll() is not None, 3 * trial_s)
            assert day.process.poll() is None, day.text

        with Command(*arguments) as crashed:
            driving(crashed)
            os.kill(crashed.process.pid, signal.SIGKILL)
            crashed.wait()  # until the graph, which shares its output, has sat Spot down
            assert 'Sitting Spot down' in crashed.text
            assert 'were killed' not in crashed.text
        teleop = probe.node.create_publisher(topics.TELEOP.type, topics.TELEOP.name, 10)
        with Command(*arguments) as day:
            while probe.mode != 'teleop':
                driving(day)
                while probe.mode == 'policy':
                    wish = state.Command(time.time(), np.zeros(3), np.zeros(6))
                    teleop.publish(command_message(wish, keep_arm=True))
                    time.sleep(0.05)
            probe.call('stop')
            assert day.wait(50 * trial_s) == 0, day.text
    return [read_manifest(folder / event['contract'] / FILE_NAME) for event in day.events]


def table_from_bags_alone(folder, scratch):
    alone = shutil.ignore_patterns('ledger.jsonl', FILE_NAME)
    modesuite('report', shutil.copytree(folder, scratch / 'bags', ignore=alone), '-o', scratch)
    return (scratch / 'report.md').read_text()


@pytest.fixture(scope='module')
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp('day')
    voids = ['bad_start', 'crash', 'lost_track', 'mocap_stream', 'robot_link']
    contract = write_contract(
        folder,
        evidence='lab',
        baseline='place_sac',
        scope={'earns': 'parent', 'covers': 'Place'},
        gates=[{'metric': 'takeover', 'max': 0}],
        versus={'needs': 'nothing'},
        trials={'object_start': ANYWHERE, 'voids': voids},
    )
    [manifest] = rehearse([contract], folder / 'out')
    return contract, folder / 'out', manifest


def test_a_crash_is_void_and_is_tried_again_and_a_takeover_fails(day):
    _, folder, manifest = day
    ended = ledger(folder, 'ended')
    rows = [entry['row'] for entry in ended]
    counted = [entry for entry in ended if not entry['row']['void']]
    assert [entry['trial'] for entry in counted] == [1, 2, 3, 4]
    assert {entry['row']['policy'] for entry in counted[:2]} == {'place_ppo', 'place_sac'}
    assert 'crash' in [row['void'] for row in rows]
    assert any(entry['attempt'] > 1 for entry in counted)
    [taken] = [row for row in rows if row['metrics']['takeover']]
    assert (taken['metrics']['success'], taken['void']) == (0, '')
    assert manifest.conditions.source == 'simulation'
    assert manifest.decision == ('rejected' if taken['policy'] == 'place_ppo' else 'candidate')


def test_the_report_gives_the_same_table_from_the_bags_alone(day, tmp_path):
    _, folder, manifest = day
    assert table_from_bags_alone(folder, tmp_path) == markdown(manifest_lines(manifest))
    page = (tmp_path / 'report.html').read_text()
    assert all(part in page for part in ('Latency', 'void: crash', 'place_sac on place'))

    shutil.copy(folder / 'deal' / FILE_NAME, tmp_path / 'bags')
    assert 'Warning' not in modesuite('report', tmp_path / 'bags', '-o', tmp_path).output
    shutil.rmtree(tmp_path / 'bags' / manifest.episodes[-1].bag)
    assert (
        'a bag or a note is missing'
        in modesuite('report', tmp_path / 'bags', '-o', tmp_path).output
    )


def test_a_finished_day_runs_nothing_more_and_an_edited_contract_is_refused(day, tmp_path):
    contract, folder, _ = day
    before = (folder / 'ledger.jsonl').read_bytes()
    assert 'Takeovers' in modesuite('trials', contract, '-o', folder).output
    (tmp_path / 'deal.yaml').write_text(contract.read_text().replace('max: 0', 'max: 1'))
    with pytest.raises(ModesuiteError, match='began before the contract changed'):
        modesuite('trials', tmp_path / 'deal.yaml', '-o', folder)
    assert (folder / 'ledger.jsonl').read_bytes() == before


@pytest.fixture(scope='module')
def recorded(day):
    _, folder, manifest = day
    return read_recorded(folder / max(manifest.episodes, key=lambda row: row.metrics['steps']).bag)


@pytest.mark.parametrize(
    ('cause', 'takeover', 'may_void', 'note', 'void', 'success'),
    [
        ('tracking_lost', False, True, {}, 'lost_track', 0),
        ('tracking_lost', False, False, {}, '', 0),
        ('tracking_lost', False, False, {'success': True}, '', 1),
        ('tracking_lost', True, True, {'success': True}, '', 0),
        ('battery', False, True, {}, '', 0),
        ('fence', False, True, {'success': True}, '', 0),
        ('fence', False, True, {'crashed': True}, '', 0),
        ('shutdown', False, True, {}, '', 0),
        ('shutdown', False, True, {'crashed': True}, 'crash', 0),
        ('operator_stop', False, True, {'void': 'I sneezed'}, '', 0),
        (None, False, True, {'crashed': True}, '', 1),
        (None, True, True, {}, '', 0),
    ],
)
def test_only_the_contract_voids_and_the_operator_judges_only_where_mocap_cannot(
    recorded, cause, takeover, may_void, note, void, success
):
    message = cause and 'no state from Spot, no frames from Motive'  # only the code may count
    result = {'success': not cause, 'stop_cause': message, 'stop_code': cause, 'reason': 'any'}
    ticket = recorded.ticket.model_copy(update={'may_void': may_void})
    trial = replace(recorded, result=result, takeover=takeover)
    row = Outcome(ticket, trial, Note(**note)).row('bag')
    assert (row.void, row.metrics['success']) == (void, success)


@pytest.mark.parametrize(('interrupted', 'expected_void'), [(False, 'crash'), (True, '')])
def test_nodes_that_the_operator_killed_void_no_trial(recorded, interrupted, expected_void):
    ticket = recorded.ticket.model_copy(update={'may_void': True})
    trial = replace(recorded, result=None, takeover=False)
    row = Outcome(ticket, trial, Note(interrupted=interrupted)).row('bag')
    assert (row.void, row.metrics['success']) == (expected_void, 0)


def test_bags_of_ordinary_runs_are_counted_for_each_policy_file(day, tmp_path):
    _, folder, manifest = day
    [row] = [row for row in manifest.episodes if row.metrics['takeover']]
    [source] = (folder / row.bag).glob('*.mcap')
    content, sha256 = source.read_bytes(), manifest.binding.policy_sha256[row.policy].encode()
    for name, other in (('a', sha256), ('b', sha256), ('c', b'0' * 64)):
        (tmp_path / name).mkdir()
        unlabelled = content.replace(b'binding', b'comment').replace(sha256, other)
        (tmp_path / name / 'run.mcap').write_bytes(unlabelled)
    modesuite('report', tmp_path, '-o', tmp_path)
    lines = list(csv.DictReader((tmp_path / 'report.csv').read_text().splitlines()))
    assert [(line['count'], line['takeovers']) for line in lines] == [('1', '1'), ('2', '2')]
    assert lines[0]['policy'] == f'{row.policy} 00000000'


def test_a_start_from_outside_the_region_never_counts_as_a_success(recorded):
    scene, result = recorded.first_scene, {'success': True, 'stop_cause': None, 'reason': 'done'}
    near = replace(scene, base_position=scene.base_position + np.array((1, 1, 0)))
    trial = replace(recorded, first_scene=near, result=result, takeover=False)
    row = Outcome(recorded.ticket, trial, Note()).row('bag')
    assert (row.void, row.metrics['success']) == ('bad_start', 0)


def test_on_a_site_the_start_waits_for_the_operator_and_the_start_region(tmp_path):
    scripted_policy(tmp_path / 'stroll.onnx', [0.2] + [0] * 8)
    rules = {'object_start': ANYWHERE, 'judge': 'operator', 'operator_voids': ['the rod slipped']}
    contract = write_contract(
        tmp_path,
        evidence='lab',
        candidate='stroll.onnx',
        episodes=1,
        scope={'earns': 'parent', 'covers': 'Place'},
        gates=[{'metric': 'success', 'min': 1}],
        trials=rules,
    )
    with VirtualLab(load_task('place'), tmp_path, seed=1) as lab, Probe('/robot') as probe:
        lab.inject('mocap_offset=[1, 0, 0, 0, 0, 0]')
        options = '--site', lab.site_file, '-o', tmp_path, '--full-speed', 'a test', '--promote'
        process = subprocess.Popen(
            [*MODESUITE, 'trials', contract, *options],
            env=os.environ | lab.login.environment,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            bufsize=1,
        )
        lines = []
        threading.Thread(target=lines.extend, args=[process.stderr], daemon=True).start()

        def press_enter_until(done):
            while not done():
                assert process.poll() is None, lines
                if 'press Enter to' in ''.join(lines[-3:]):
                    lines.extend([''] * 3)
                    process.stdin.write('\n')
                time.sleep(0.05)

        try:
            press_enter_until(lambda: 'the robot is outside the start region' in ''.join(lines))
            assert 'policy' not in [mode.name for mode in probe.modes]
            lab.inject('mocap_offset=[0, 0, 0, 0, 0, 0]')
            press_enter_until(lambda: 'policy' in [mode.name for mode in probe.modes])
            probe.call('stop')
            until(lambda: 'to sit it down' in ''.join(lines))
            until(lambda: probe.call('resume').success)
            until(lambda: 'this trial is over' in ''.join(lines) and probe.mode == 'hold')
            assert lab.spot.motion.standing
            process.stdin.write('\nperhaps\nNo\n1\n')
            assert process.wait(90) == 0, lines
        finally:
            process.kill()
            print(''.join(lines))
    manifest = read_manifest(tmp_path / 'deal' / FILE_NAME)
    [row] = manifest.episodes
    assert (row.metrics['success'], row.metrics['by_operator'], row.void) == (1, 1, '')
    assert 'a test' in manifest.conditions.speed_reasons[0]
    # The virtual lab played the site, so the pass earns nothing.
    assert (manifest.conditions.source, manifest.decision) == ('simulation', 'candidate')
    assert not (tmp_path / 'evaluations').exists()


@pytest.mark.timeout(3600)
@pytest.mark.skipif('MODESUITE_WHOLE_DAY' not in os.environ, reason='set MODESUITE_WHOLE_DAY=1')
def test_the_whole_day_of_the_paper(tmp_path):
    manifests = rehearse(['drag_lab', 'place_lab'], tmp_path / 'day')
    lines = [line for manifest in manifests for line in manifest_lines(manifest)]
    print(markdown(lines))
    assert [line.count for line in lines] == [10] * 4
    assert sum(line.takeovers for line in lines) == 1 <= sum(line.voids for line in lines)
    assert table_from_bags_alone(tmp_path / 'day', tmp_path) == markdown(lines)
