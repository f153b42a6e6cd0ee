"""Verdicts on tables of episodes, through the command that users run."""

import json

import pytest
from evidence import SURVIVES, gate_table, modesuite, write_contract

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.evaluation.manifest import FILE_NAME

CLEAN = [{'survived': 1}] * 2


def test_clean_for_5_s_but_failing_in_five_eighths_of_15_s_episodes_is_rejected(tmp_path):
    rows = [{'horizon_s': 5, 'survived': 1}] * 64
    rows += [{'horizon_s': 15, 'survived': int(number >= 40)} for number in range(64)]
    gates = [{'metric': 'survived', 'of': 'mean', 'min': 0.6}]
    terms = {'episodes': 64, 'horizons': {'full_s': 15}, 'gates': gates}
    verdict = gate_table(tmp_path, rows, **terms)
    assert verdict.decision == 'rejected'
    assert [1 - check.value for check in verdict.failed] == [0.625]
    short_only = gate_table(tmp_path, rows[:64], **terms)
    assert 'only 0 of 64 episodes' in short_only.reasons[0]


def test_64_survivals_of_64_with_one_safety_metric_over_its_limit_is_not_accepted(tmp_path):
    rows = [{'survived': 1, 'max_tilt_rad': 0.1}] * 63 + [{'survived': 1, 'max_tilt_rad': 0.3501}]
    gates = [SURVIVES, {'metric': 'max_tilt_rad', 'max': 0.35}]
    verdict = gate_table(tmp_path, rows, '--strict', episodes=64, gates=gates)
    assert (verdict.decision, verdict.result.exit_code) == ('rejected', 3)
    assert [(check.family, check.value) for check in verdict.failed] == [('safety', 0.3501)]
    assert verdict.reasons[0].endswith('it is 0.3501 in episode 63')
    rows[-1]['max_tilt_rad'] = 0.35
    assert gate_table(tmp_path, rows, '--strict', episodes=64, gates=gates).result.exit_code == 0


def test_improving_on_three_seeds_while_one_saturates_a_little_fails_a_zero_gate(tmp_path):
    rows = [
        {
            'policy': policy,
            'seed': seed,
            'error_m': error_m + 0.001 * number,
            'saturation': '0.003%' if (policy, seed) == ('new', 2) else 0,
        }
        for policy, error_m in (('new', 0.1), ('old', 0.2))
        for seed in (1, 2, 3)
        for number in range(8)
    ]
    verdict = gate_table(
        tmp_path,
        rows,
        baseline='old',
        seeds=[1, 2, 3],
        episodes=8,
        gates=[{'metric': 'saturation', 'of': 'mean', 'max': 0}],
        versus={'metric': 'error_m', 'better': 'lower'},
    )
    assert verdict.stages == {'matrix': 'failed', 'paired': 'passed'}
    assert verdict.comparisons[0].gain_interval == pytest.approx((0.1, 0.1))
    assert verdict.decision == 'rejected'
    assert [(check.seed, check.value) for check in verdict.failed] == [(2, 3e-5)]


@pytest.mark.parametrize(
    ('earns', 'decision'),
    [('candidate',) * 2, ('subsystem', 'subsystem_accepted'), ('parent', 'parent_accepted')],
)
def test_a_pass_is_never_reported_as_more_than_its_scope(tmp_path, earns, decision):
    scope = {'earns': earns, 'covers': 'the arm alone', 'excludes': ['Walking']}
    verdict = gate_table(tmp_path, CLEAN, scope=scope)
    modesuite('report', verdict.folder, '-o', tmp_path)
    page = (tmp_path / 'report.html').read_text().partition('<body>')[2]
    assert verdict.decision == decision
    for text in (verdict.result.output, page, (verdict.folder / FILE_NAME).read_text()):
        assert ('parent_accepted' in text) == (earns == 'parent')
        assert ('The whole system' in text) == (earns != 'parent')
        assert 'Walking' in text


def test_no_average_hides_a_scenario_or_a_training_seed(tmp_path):
    rows = [
        {'policy': policy, 'scenario': scenario, 'success': int(number < wins)}
        for policy in 'abcd'
        for scenario in ('dry', 'wet')
        for wins in [8 if (policy, scenario) == ('c', 'wet') else 9 + (policy < 'c')]
        for number in range(10)
    ]
    verdict = gate_table(
        tmp_path,
        rows,
        candidate=list('abcd'),
        scenarios={'dry': None, 'wet': None},
        episodes=10,
        gates=[{'metric': 'success', 'of': 'mean', 'min': 0.9}],
    )
    assert [(check.policy, check.scenario) for check in verdict.failed] == [('c', 'wet')]
    [across] = verdict.aggregates
    assert across.interquartile_mean == pytest.approx(0.95)
    assert across.rates == pytest.approx({'a': 1, 'b': 1, 'c': 0.85, 'd': 0.9})
    assert 'interquartile mean of success is 95%' in verdict.result.output


@pytest.mark.parametrize('value', ['', 'nan', 'inf', '-inf', 'N/A'])
def test_evidence_that_is_missing_or_not_finite_fails(tmp_path, value):
    rows = [{'survived': 1, 'slip': 0}, {'survived': 1, 'slip': value}]
    verdict = gate_table(tmp_path, rows, gates=[SURVIVES, {'metric': 'slip', 'max': 1}])
    assert verdict.decision == 'rejected'
    assert 'slip is missing or not finite in 1 of 2' in verdict.reasons[0]


def test_a_missing_column_seed_or_episode_fails(tmp_path):
    gates = [SURVIVES, {'metric': 'slip', 'max': 1}]
    assert gate_table(tmp_path, CLEAN, gates=gates).decision == 'rejected'
    assert gate_table(tmp_path, CLEAN[:1]).decision == 'rejected'
    one_seed = [{'seed': 1, 'survived': 1}] * 4
    assert [check.seed for check in gate_table(tmp_path, one_seed, seeds=[1, 2]).failed] == [2]


def test_a_lower_bound_of_90_percent_takes_35_straight_successes(tmp_path):
    gates = [{'metric': 'success', 'of': 'interval', 'min': '90%'}]
    decisions = [
        gate_table(tmp_path, [{'success': 1}] * count, episodes=count, gates=gates).decision
        for count in (34, 35)
    ]
    assert decisions == ['rejected', 'subsystem_accepted']


@pytest.mark.parametrize(
    ('count', 'wins', 'losses', 'needs', 'passed'),
    [
        (10, 6, 0, 'better', True),
        (10, 5, 0, 'better', False),
        (10, 0, 6, 'better', False),
        (10, 0, 6, 'nothing', True),
        (10, 0, 0, 'no_worse', False),  # ten ties cannot rule out a loss of a tenth
        (40, 0, 0, 'no_worse', True),
    ],
)
def test_the_comparison_asks_for_evidence(tmp_path, count, wins, losses, needs, passed):
    rows = [
        {'policy': policy, 'episode': number, 'survived': 1, 'success': int(number >= failures)}
        for policy, failures in (('new', losses), ('old', wins))
        for number in range(count)
    ]
    verdict = gate_table(tmp_path, rows, baseline='old', episodes=count, versus={'needs': needs})
    assert (verdict.decision != 'rejected') == passed
    assert verdict.comparisons[0].p_value == min(1, 2 / 2 ** (wins + losses))


def test_episodes_that_do_not_pair_up_are_not_compared(tmp_path):
    rows = [
        {'policy': policy, 'episode': first + number, 'survived': 1, 'success': first}
        for policy, first in (('new', 1), ('old', 0))
        for number in range(9)
    ]
    verdict = gate_table(tmp_path, rows, baseline='old', episodes=9)
    assert 'did not run the same episodes' in verdict.reasons[0]


def test_a_contract_policy_or_manifest_edited_afterwards_is_detected(tmp_path):
    policy, contract = tmp_path / 'model.pt', tmp_path / 'deal.yaml'
    policy.write_bytes(b'weights')
    folder = gate_table(tmp_path, [{'survived': 1}, {'survived': 0}], candidate='model.pt').folder

    def check():
        return modesuite('evaluate', contract, '--check', '-o', folder)

    contract.write_text(f'# A comment changes nothing.\n{contract.read_text()}')
    assert 'rejected' in check().output

    policy.write_bytes(b'weightz')
    with pytest.raises(ModesuiteError, match=r'the policy model\.pt changed'):
        check()
    policy.write_bytes(b'weights')

    values = json.loads((folder / FILE_NAME).read_text()) | {'decision': 'subsystem_accepted'}
    (folder / FILE_NAME).write_text(json.dumps(values))
    with pytest.raises(ModesuiteError, match='was edited'):
        check()
    del values['sha256']
    (folder / FILE_NAME).write_text(json.dumps({**values, 'sha256': digest(values)}))
    with pytest.raises(ModesuiteError, match='its episodes give rejected'):
        check()

    write_contract(tmp_path, evidence='table', candidate='model.pt', episodes=1)
    with pytest.raises(ModesuiteError, match='the contract changed'):
        check()


def test_fresh_sets_nothing_aside_when_the_command_is_mistaken(tmp_path):
    folder = gate_table(tmp_path, CLEAN).folder
    with pytest.raises(ModesuiteError, match='give a number'):
        gate_table(tmp_path, [{'survived': 'maybe'}], '--fresh')
    with pytest.raises(ModesuiteError, match='drop --workers'):
        modesuite('evaluate', 'place_ppo', '-o', folder, '--fresh', '--workers=1', '--scheduler=x')
    assert [path.name for path in folder.iterdir()] == [FILE_NAME]
    gate_table(tmp_path, CLEAN, '--fresh')
    assert (folder / 'earlier.1' / FILE_NAME).exists()
