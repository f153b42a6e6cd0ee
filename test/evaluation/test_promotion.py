"""The speed that launch derives from promoted manifests. The episodes here are constructed."""

import json
import shutil
import subprocess
import sys
from functools import cache

import pytest
from evidence import ANYWHERE, SURVIVES, gate_table, modesuite, write_contract
from hypothesis import given, settings
from hypothesis import strategies as st

from modesuite_ros.cli.evaluate import announce
from modesuite_ros.control.limits import Fence
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.evaluation.manifest import FILE_NAME, Conditions, Row, write_manifest
from modesuite_ros.evaluation.promoted import add_promoted
from modesuite_ros.evaluation.promotion import permit
from modesuite_ros.evaluation.subject import load_subject, promote
from modesuite_ros.evaluation.verdict import conclude, stages_of
from modesuite_ros.mocap.calibration import Calibration
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task

THIS_SITE, OTHER_SITE = 'a' * 64, 'b' * 64
PLACE = load_task('place')
SUCCESS = {'metric': 'success', 'of': 'mean', 'min': 0.8}
NO_COLLISION, NO_TAKEOVER = {'metric': 'collided', 'max': 0}, {'metric': 'takeover', 'max': 0}
SIMULATION = {'evidence': 'simulation'}


def copy_policy(directory):
    return shutil.copy(SHARE / 'policies' / 'place_ppo.onnx', directory / 'mine.onnx')


@pytest.fixture
def policy(tmp_path):
    return copy_policy(tmp_path)


def build_manifest(
    policy,
    evidence='lab',
    earns='parent',
    failing=(),
    speeds=(1.0,),
    sites=(THIS_SITE,),
    source=None,
    **values,
):
    """Return a manifest and its subject. `failing` names the policies that never succeed."""
    is_lab = evidence == 'lab'
    defaults = {
        'name': 'mine',
        'candidate': policy.name,
        'evidence': evidence,
        'scope': {'earns': 'subsystem' if evidence == 'simulation' else earns, 'covers': 'Place'},
        'trials': {'object_start': ANYWHERE} if is_lab else None,
        'episodes': 10 if is_lab else 20,
        'gates': [SUCCESS, NO_TAKEOVER if is_lab else NO_COLLISION],
    }
    subject = load_subject(write_contract(policy.parent, **defaults | values))
    contract, metrics = subject.contract, {'steps': 9, 'collided': 0, 'takeover': 0, 'survived': 1}
    rows = [
        Row(
            stage=stage,
            policy=name,
            scenario=scenario,
            seed=1,
            episode=index,
            metrics=metrics
            | {'success': name not in failing, 'speed': speeds[index % len(speeds)]},
        )
        for stage in stages_of(contract)
        for name in contract.policies
        for scenario in contract.scenarios
        for index in range(contract.episodes)
    ]
    conditions = Conditions(source=source or evidence, rule='paper', site_sha256=sites)
    return conclude(subject, rows, conditions), subject


def promote_result(policy, **options):
    return promote(*build_manifest(policy, **options))


def write_version_1(policy, calibration_sha256=THIS_SITE, **options):
    """Promote as version 1 did: without the later keys and stage, to `evaluations/NAME`."""
    manifest, subject = build_manifest(policy, **options)
    path = write_manifest(manifest, subject.promoted[0])
    values = json.loads(path.read_text()) | {'version': 1}
    del values['sha256'], values['binding']['plugin_sha256'], values['contract']['site_speed']
    del values['conditions']['site_sha256']
    values['conditions']['calibration_sha256'] = [calibration_sha256]
    values['stages'].pop('site_speed', None)
    for key in ('checks', 'episodes'):
        values[key] = [entry for entry in values[key] if entry['stage'] != 'site_speed']
    path.write_text(json.dumps({'sha256': digest(values), **values}))
    return path


@pytest.mark.parametrize(
    ('options', 'speed', 'message'),
    [
        ({}, 1.0, 'Full speed'),
        ({'gates': [SUCCESS, SURVIVES]}, 1.0, 'Full speed'),
        ({'speeds': [0.5]}, 0.5, 'only at 50% speed'),
        ({'speeds': [0.3]}, 0.3, 'only at 30% speed'),
        ({'speeds': [0.5, 1.0]}, 0.3, 'did not all run at one speed'),
        ({'earns': 'subsystem', 'speeds': [0.5]}, 0.5, 'only at 50% speed'),
        ({'earns': 'subsystem'}, 0.3, 'only a subsystem'),
        ({'earns': 'candidate'}, 0.3, 'only a candidate'),
        ({'sites': [OTHER_SITE]}, 0.3, 'another site'),
        ({'sites': [THIS_SITE, OTHER_SITE]}, 0.3, 'another site'),
        ({'episodes': 9}, 0.3, '9 of the required 10'),
        ({'gates': [SUCCESS]}, 0.3, 'no gate on takeover'),
        ({'source': 'simulation'}, 0.3, 'no promoted manifest'),
        ({'evidence': 'table'}, 0.3, 'another task'),
        (SIMULATION, 0.5, 'only in simulation'),
        (SIMULATION | {'site_speed': '40%'}, 0.4, 'only in simulation'),
        (SIMULATION | {'site_speed': None}, 0.3, "not simulated at a site's speed"),
        (SIMULATION | {'episodes': 19}, 0.3, '19 of the required 20'),
        (SIMULATION | {'gates': [{'metric': 'steps', 'min': 1}]}, 0.3, 'no gate on success'),
        (SIMULATION | {'gates': [SUCCESS | {'min': 0.1}, NO_COLLISION]}, 0.3, 'at least 0.8'),
        (SIMULATION | {'gates': [SUCCESS, NO_COLLISION | {'max': 1}]}, 0.3, 'no gate on collided'),
        (
            SIMULATION
            | {
                'scenarios': {'a': {}, 'b': {}},
                'gates': [SUCCESS | {'scenarios': 'a'}, NO_COLLISION | {'scenarios': 'b'}],
            },
            0.3,
            '0 of the required 20',
        ),
        (SIMULATION | {'failing': ['mine.onnx']}, 0.3, 'was rejected in simulation'),
    ],
)
def test_evidence_earns_only_the_speed_that_it_tested(policy, options, speed, message):
    promote_result(policy, **options)
    result = permit(policy, PLACE, THIS_SITE)
    assert result.speed == speed
    assert message in result.reason
    assert ('to earn more' in result.reason) == (speed < 1)


def test_the_default_limit_is_not_presented_as_tested(policy):
    assert 'not a tested speed' in permit(policy, PLACE, THIS_SITE).reason


def test_an_acceptance_covers_only_its_success_rule(policy):
    promote_result(policy)
    assert permit(policy, PLACE, THIS_SITE, 'paper').speed == 1
    assert permit(policy, PLACE, THIS_SITE, 'released').speed == 0.3


RESULTS = {
    'simulation pass': SIMULATION,
    'simulation rejection': SIMULATION | {'failing': ['mine.onnx']},
    'local pass': {},
    'local rejection': {'failing': ['mine.onnx']},
    'remote pass': {'sites': [OTHER_SITE]},
    'remote rejection': {'sites': [OTHER_SITE], 'failing': ['mine.onnx']},
}


def test_no_order_of_promotions_under_one_contract_name_loses_a_rejection(tmp_path_factory):
    @cache
    def get_manifest(name):
        return build_manifest(copy_policy(tmp_path_factory.mktemp('source')), **RESULTS[name])[0]

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.lists(st.sampled_from(list(RESULTS)), max_size=5))
    def check_order(names):
        policy = copy_policy(tmp_path_factory.mktemp('order'))
        for name in names:
            add_promoted(get_manifest(name), policy.parent / 'evaluations' / 'mine')
        expected = 0.3
        if 'local pass' in names and 'local rejection' not in names:
            expected = 1
        elif 'simulation pass' in names and not any('rejection' in name for name in names):
            expected = 0.5
        assert permit(policy, PLACE, THIS_SITE).speed == expected

    check_order()


def test_a_simulation_contract_of_the_same_name_does_not_replace_a_lab_rejection(policy):
    promote_result(policy, failing=[policy.name])
    promote_result(policy, **SIMULATION)
    result = permit(policy, PLACE, THIS_SITE)
    assert (result.speed, 'rejected in this lab' in result.reason) == (0.3, True)


def test_after_recalibration_only_new_trials_recover_from_a_lab_rejection(policy):
    promote_result(policy, failing=[policy.name])
    promote_result(policy, name='simulated', **SIMULATION)
    assert permit(policy, PLACE, OTHER_SITE).speed == 0.3
    promote_result(policy, sites=[OTHER_SITE])
    assert permit(policy, PLACE, OTHER_SITE).speed == 1


def test_a_lab_rejection_is_stored_without_promote_but_an_acceptance_is_not(policy):
    def announce_result(**options):
        manifest, subject = build_manifest(policy, **options)
        announce(manifest, policy.parent / FILE_NAME, subject, False, True)
        return permit(policy, PLACE, THIS_SITE).reason

    assert 'no promoted manifest' in announce_result()
    assert 'rejected in this lab' in announce_result(failing=[policy.name])


def test_a_failure_of_another_candidate_or_of_a_comparison_overrides_nothing(policy):
    shutil.copy(SHARE / 'policies' / 'place_sac.onnx', policy.with_name('other.onnx'))
    promote_result(
        policy, name='pair', candidate=[policy.name, 'other.onnx'], failing=['other.onnx']
    )
    manifest, subject = build_manifest(policy, name='tie', baseline='other.onnx')
    assert manifest.decision == 'rejected'
    promote(manifest, subject)
    assert permit(policy, PLACE, THIS_SITE).speed == 0.3
    promote_result(policy)
    assert permit(policy, PLACE, THIS_SITE).speed == 1


@pytest.mark.parametrize(
    ('options', 'speed'),
    [
        ({}, 1.0),
        ({'speeds': [0.3]}, 0.3),
        ({'calibration_sha256': Calibration().digest()}, 0.3),
        (SIMULATION, 0.3),
    ],
)
def test_a_version_1_manifest_earns_only_what_it_tested(policy, options, speed):
    write_version_1(policy, **options)
    assert permit(policy, PLACE, THIS_SITE).speed == speed
    assert modesuite('evaluate', policy.with_suffix('.yaml'), '--check', '--strict').exit_code == 0


@pytest.mark.parametrize('options', [[], ['--fresh']])
def test_output_in_its_directory_does_not_erase_a_version_1_rejection(policy, options):
    path = write_version_1(policy, failing=[policy.name])
    gate_table(policy.parent, [{'survived': 1}] * 2)
    contract, table = policy.with_name('deal.yaml'), policy.with_name('metrics.csv')
    modesuite('evaluate', contract, '--metrics', table, '-o', path.parent, *options)
    assert json.loads(path.read_text())['contract']['name'] == 'deal'
    assert 'rejected in this lab' in permit(policy, PLACE, THIS_SITE).reason


@pytest.mark.parametrize(
    ('pattern', 'edit', 'message'),
    [
        ('mine.onnx', lambda old: old + b'\0', 'mine.onnx has changed'),
        ('mine.yaml', lambda old: old.replace(b'min: 0.8', b'min: 0.9'), 'was edited after'),
        ('mine.yaml', lambda old: b'{', 'was edited after'),
        ('**/*.json', lambda old: old.replace(b'Place', b'All'), 'edited or damaged'),
        ('**/*.json', lambda old: old[:300], 'edited or damaged'),
        ('**/*.json', lambda old: b'[' * 100_000, 'edited or damaged'),
    ],
)
def test_an_edit_costs_the_speed_and_raises_nothing(policy, pattern, edit, message):
    promote_result(policy)
    [path] = policy.parent.glob(pattern)
    path.write_bytes(edit(path.read_bytes()))
    result = permit(policy, PLACE, THIS_SITE)
    assert result.speed == 0.3
    assert message in result.reason


def test_a_damaged_rejection_still_overrides_an_acceptance(policy):
    promote_result(policy, name='easy')
    [path] = promote_result(policy, name='hard', failing=[policy.name])
    path.write_bytes(path.read_bytes()[:300])
    assert permit(policy, PLACE, THIS_SITE).speed == 0.3


def test_faster_limits_are_another_task_but_a_smaller_room_is_not(policy):
    promote_result(policy)
    limits = PLACE.limits.model_copy(update={'forward_m_s': 1.5})
    assert permit(policy, PLACE.model_copy(update={'limits': limits}), THIS_SITE).speed == 0.3
    fence = Fence(lower=(-2, -1, 0.1), upper=(2, 2, 1.5))
    assert permit(policy, PLACE.model_copy(update={'fence': fence}), THIS_SITE).speed == 1


def test_a_policy_keeps_its_speed_when_it_moves_with_its_manifests(policy, tmp_path_factory):
    promote_result(policy)
    moved = tmp_path_factory.mktemp('laptop') / 'policies'
    policy.parent.rename(moved)
    assert permit((moved / 'mine.onnx').rename(moved / 'best.onnx'), PLACE, THIS_SITE).speed == 1


def test_launch_pays_for_no_statistics():
    script = 'import sys, modesuite_ros.evaluation.promotion; sys.exit("scipy" in sys.modules)'
    subprocess.run([sys.executable, '-c', script], check=True)
