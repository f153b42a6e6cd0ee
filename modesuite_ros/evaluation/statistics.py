"""Intervals and exact tests. Every interval is at 95%, and every test is two-sided.

scipy.stats takes longer to import than a small evaluation takes to run, so it is imported late.
"""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, mean, stdev

import numpy as np

from modesuite_ros.state import Array

Interval = tuple[float, float]

RESAMPLES = 10_000
Z = NormalDist().inv_cdf(0.975)


def is_binary(values: Sequence[float]) -> bool:
    return set(values) <= {0, 1}


def wilson(successes: int, count: int) -> Interval:
    def lower(wins: int) -> float:
        reach = Z * sqrt(wins * (count - wins) / count + Z * Z / 4)
        return (wins + Z * Z / 2 - reach) / (count + Z * Z) if wins else 0.0

    return lower(successes), 1 - lower(count - successes)


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Wilson's interval for outcomes of 0 and 1, and otherwise Student's."""
    if is_binary(values):
        return wilson(round(sum(values)), len(values))
    return student(values)


def student(values: Sequence[float]) -> Interval | None:
    """The interval of a mean. A percentile bootstrap is far too narrow on a few episodes."""
    from scipy.special import stdtrit

    if (count := len(values)) < 2:
        return None
    reach = float(stdtrit(count - 1, 0.975)) * stdev(values) / sqrt(count)
    return mean(values) - reach, mean(values) + reach


def sign_test(wins: int, losses: int) -> float:
    """The p-value of paired outcomes. On successes and failures, it is McNemar's exact test."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)


def fisher_test(one: Sequence[float], other: Sequence[float]) -> float:
    """The p-value of two independent sets of outcomes."""
    from scipy import stats

    table = [[round(sum(each)), round(len(each) - sum(each))] for each in (one, other)]
    return float(stats.fisher_exact(table).pvalue)


def rate_difference(one: Sequence[float], other: Sequence[float], paired: bool) -> Interval:
    """Newcombe's square-and-add interval for the rate of `one` less that of `other`."""
    (a, below_a, above_a), (b, below_b, above_b) = _rate(one), _rate(other)
    phi, spread = 0.0, sqrt(a * (1 - a) * b * (1 - b))
    if paired and spread:
        covariance = float(np.dot(one, other)) / len(one) - a * b
        # The correction for continuity only ever widens the interval.
        phi = min(covariance, max(covariance - 0.5 / len(one), 0)) / spread

    def reach(x: float, y: float) -> float:
        return sqrt(max(x * x + y * y - 2 * phi * x * y, 0))

    return a - b - reach(below_a, above_b), a - b + reach(above_a, below_b)


def interquartile_mean(scores: Array) -> tuple[float, Interval | None]:
    """Return it for (training seeds, scenarios) scores, with a bootstrap stratified by scenario.

    Where resampling changes nothing there is no interval, rather than one of no width.
    """
    from scipy import stats

    runs, strata = scores.shape
    picks = np.random.default_rng(0).integers(runs, size=(RESAMPLES, runs, strata))
    resampled = scores[picks, np.arange(strata)].reshape(RESAMPLES, -1)
    low, high = np.percentile(stats.trim_mean(resampled, 0.25, axis=1), (2.5, 97.5)).tolist()
    return float(stats.trim_mean(scores.ravel(), 0.25)), (low, high) if low < high else None


def _rate(outcomes: Sequence[float]) -> tuple[float, float, float]:
    """Return the rate, and how far its Wilson interval reaches below and above."""
    rate = sum(outcomes) / len(outcomes)
    low, high = wilson(round(sum(outcomes)), len(outcomes))
    return rate, rate - low, high - rate
