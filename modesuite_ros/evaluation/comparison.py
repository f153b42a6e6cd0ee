"""Compares each candidate with its baseline, and sums up across training seeds."""

from collections.abc import Sequence
from itertools import product
from statistics import mean
from typing import Any

import numpy as np

from modesuite_ros.evaluation import statistics
from modesuite_ros.evaluation.contract import RANDOMISED, Contract
from modesuite_ros.evaluation.gates import Cell, by_cell, evidence
from modesuite_ros.evaluation.manifest import Aggregate, Comparison, Row, Stage


def compared_cells(contract: Contract, policy: str) -> tuple[list[Cell], int]:
    """Return where a policy is compared, and how many episodes each cell needs."""
    if contract.evidence != 'simulation':
        return list(product([policy], contract.scenarios, contract.seeds)), contract.episodes
    cells = product([policy], [RANDOMISED], contract.seeds)
    return list(cells), contract.versus.episodes or contract.episodes


def compare(contract: Contract, rows: Sequence[Row]) -> list[Comparison]:
    """Each candidate must pass alone: those that share a baseline are not independent."""
    found = by_cell(rows, _stage(contract))
    return [_compare(contract, pair, found) for pair in contract.pairs]


def _stage(contract: Contract) -> Stage:
    return 'paired' if contract.evidence == 'simulation' else 'matrix'


def _compare(contract: Contract, pair: tuple[str, str], found: dict[Cell, list[Row]]) -> Comparison:
    versus, paired = contract.versus, contract.evidence != 'lab'
    names: dict[str, Any] = {'candidate': pair[0], 'baseline': pair[1]}
    (ours, our_keys, problem), (theirs, their_keys, their_problem) = (
        _outcomes(contract, policy, found) for policy in pair
    )
    binary = statistics.is_binary(ours + theirs)
    problem = problem or their_problem
    if not problem and paired and our_keys != their_keys:
        problem = 'the two did not run the same episodes'
    if not (problem or paired or binary):
        problem = f'lab trials are compared by an outcome of 0 or 1, which {versus.metric} is not'
    if problem:
        summary = f'{pair[0]} cannot be compared with {pair[1]}: {problem}'
        return Comparison(**names, test='none', count=len(ours), passed=False, summary=summary)

    high, low = (ours, theirs) if versus.better == 'higher' else (theirs, ours)
    if paired:
        gains = np.subtract(high, low)
        wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
        test = 'exact McNemar' if binary else 'exact sign'
        p_value, ahead = statistics.sign_test(wins, losses), wins > losses
    else:
        test, p_value, ahead = 'Fisher exact', statistics.fisher_test(high, low), True
    interval = (
        statistics.rate_difference(high, low, paired)
        if binary
        else statistics.student(gains.tolist())
    )
    better = ahead and mean(high) > mean(low) and p_value <= versus.alpha
    no_worse = interval is not None and interval[0] >= -versus.margin
    passed, finding = {
        'better': (better, 'better than'),
        'no_worse': (no_worse, f'within {versus.margin:g} of, or better than,'),
        'nothing': (True, 'better than'),
    }[versus.needs]
    shown = no_worse if versus.needs == 'no_worse' else better
    gain = f', gain {interval[0]:+.3g} to {interval[1]:+.3g}' if interval else ''
    return Comparison(
        **names,
        test=test,
        count=len(ours),
        candidate_mean=mean(ours),
        baseline_mean=mean(theirs),
        gain_interval=interval,
        p_value=p_value,
        passed=passed,
        summary=f'{pair[0]} is {"" if shown else "not shown to be "}{finding} {pair[1]}: '
        f'{versus.metric} {mean(ours):.3g} against {mean(theirs):.3g} in {len(ours)} '
        f'{"pairs" if paired else "trials each"}{gain}, {test} p = {p_value:.2g}',
    )


def _outcomes(
    contract: Contract, policy: str, found: dict[Cell, list[Row]]
) -> tuple[list[float], list[tuple[str, int, int]], str]:
    """Return a policy's values, which episodes they are, and any gap in them."""
    cells, needed = compared_cells(contract, policy)
    outcomes, keys = [], []
    for cell in cells:
        rows = sorted(found[cell], key=lambda row: row.episode)
        values, problem = evidence(rows, contract.versus.metric, needed)
        if problem:
            return [], [], f'for {policy} in {cell[1]}, seed {cell[2]}, {problem}'
        outcomes += values
        keys += [(row.scenario, row.seed, row.episode) for row in rows]
    return outcomes, keys, ''


def aggregate(contract: Contract, rows: Sequence[Row]) -> list[Aggregate]:
    """Return the success of each role that has several training seeds.

    Both roles are taken from the episodes on which they were compared, if there are any.
    """
    found = by_cell(rows, _stage(contract)) or by_cell(rows, 'matrix')
    scenarios = sorted({scenario for _, scenario, _ in found})
    aggregates = []
    for role in ('candidate', 'baseline'):
        policies = getattr(contract, role)
        scores = np.array(
            [
                [_rate(found, policy, each, contract.seeds) for each in scenarios]
                for policy in policies
            ]
        )
        if len(policies) > 1 and scenarios and np.isfinite(scores).all():
            middle, interval = statistics.interquartile_mean(scores)
            rates = dict(zip(policies, scores.mean(1).tolist(), strict=True))
            aggregates.append(
                Aggregate(role=role, rates=rates, interquartile_mean=middle, interval=interval)
            )
    return aggregates


def _rate(found: dict[Cell, list[Row]], policy: str, scenario: str, seeds: Sequence[int]) -> float:
    rows = [row for seed in seeds for row in found.get((policy, scenario, seed), ())]
    values, problem = evidence(rows, 'success', 1)
    return np.nan if problem else mean(values)
