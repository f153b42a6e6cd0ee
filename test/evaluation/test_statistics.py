from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.evaluation import statistics


def outcomes(successes, count):
    return [1] * successes + [0] * (count - successes)


def pairs(both, first, second, neither):
    one = [1] * (both + first) + [0] * (second + neither)
    return one, [1] * both + [0] * first + [1] * second + [0] * neither


@pytest.mark.parametrize(
    ('successes', 'count', 'expected'),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0.0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilson_agrees_with_statsmodels(successes, count, expected):
    """From statsmodels 0.15.0: proportion_confint(method='wilson')."""
    assert statistics.wilson(successes, count) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ('one', 'other', 'expected'),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
        ((10, 10), (0, 20), (0.6791, 1.0)),
    ],
)
def test_a_difference_of_two_groups_agrees_with_statsmodels(one, other, expected):
    """From statsmodels 0.15.0: confint_proportions_2indep(method='newcomb')."""
    found = statistics.rate_difference(outcomes(*one), outcomes(*other), paired=False)
    assert found == pytest.approx(expected, abs=5e-5)


def test_pairs_agree_with_the_r_package_contingencytables():
    """Its data set cavo_2012, and what its tests/testthat/test-ch8.R expects of that."""
    found = statistics.rate_difference(*pairs(59, 6, 16, 80), paired=True)
    assert found == pytest.approx((-0.1186, -0.0046), abs=5e-5)
    assert statistics.sign_test(6, 16) == pytest.approx(0.052479, abs=5e-7)


def test_the_exact_tests_give_the_classic_answers():
    assert statistics.fisher_test(outcomes(3, 4), outcomes(1, 4)) == pytest.approx(34 / 70)
    assert statistics.fisher_test(outcomes(10, 10), outcomes(9, 10)) == 1
    assert statistics.sign_test(7, 1) == pytest.approx(0.0703, abs=5e-5)


def test_the_sign_test_counts_the_tosses_of_a_fair_coin():
    for wins, losses in product(range(9), repeat=2):
        tail = sum(comb(wins + losses, k) for k in range(min(wins, losses) + 1))
        expected = min(1, 2 * tail / 2 ** (wins + losses))
        assert statistics.sign_test(wins, losses) == pytest.approx(expected)


@given(st.tuples(*[st.integers(0, 30)] * 4).filter(any), st.booleans())
def test_a_difference_lies_in_its_interval_and_flips_with_its_sides(table, paired):
    one, other = pairs(*table)
    low, high = statistics.rate_difference(one, other, paired)
    assert -1 - 1e-9 <= low <= np.mean(one) - np.mean(other) <= high <= 1 + 1e-9
    assert high > low
    assert statistics.rate_difference(other, one, paired) == pytest.approx((-high, -low))


def test_a_mean_agrees_with_rs_t_test_on_students_sleep_data():
    gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    assert statistics.mean_interval(gains) == pytest.approx((0.7001142, 2.4598858))


@pytest.mark.parametrize('count', [2, 5, 10])
def test_the_interval_of_a_few_episodes_holds_the_true_mean_95_times_in_100(count):
    samples = np.random.default_rng(1).normal(3, 2, (1000, count)).tolist()
    held = [low < 3 < high for low, high in map(statistics.mean_interval, samples)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.02)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    scores = np.array([[0.0, 0.5], [0.4, 0.6], [0.7, 0.3], [0.9, 1.0]])
    middle, (low, high) = statistics.interquartile_mean(scores)
    assert middle == pytest.approx((0.4 + 0.5 + 0.6 + 0.7) / 4)
    assert 0 < low < middle < high < 1


def test_resampling_stays_inside_each_scenario_and_gives_no_interval_of_no_width():
    assert statistics.interquartile_mean(np.array([[0.0, 1.0]] * 4)) == (0.5, None)
