"""Applies the gates to each candidate, scenario and seed apart, so that no average hides one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import mean

from modesuite_ros.evaluation.contract import Contract, Gate
from modesuite_ros.evaluation.manifest import Check, Row, Stage
from modesuite_ros.evaluation.metrics import METRICS
from modesuite_ros.evaluation.statistics import mean_interval

SCREEN_EPISODES = 4
STARTS = Gate(metric='steps', min=1)

Cell = tuple[str, str, int]  # policy, scenario, seed


def stage_gates(contract: Contract, stage: Stage) -> list[Gate]:
    """The screen takes only gates that, once broken, no later moment or episode could mend."""
    if stage == 'smoke':
        return [STARTS]
    if stage == 'site_speed':  # bounds on duration and smoothness were chosen for full speed
        return [g for g in contract.gates if g.metric == 'success' or g.kind == 'safety']
    return [gate for gate in contract.gates if stage == 'matrix' or _is_final(gate)]


def _is_final(gate: Gate) -> bool:
    drift = METRICS[gate.metric].drift
    return gate.of == 'every' and drift != 0 and (gate.min if drift > 0 else gate.max) is None


def stage_cells(contract: Contract, stage: Stage) -> tuple[list[Cell], int]:
    """Return the cells that a stage judges, and how many episodes each needs."""
    scenarios, seeds = list(contract.scenarios), contract.seeds
    if stage == 'smoke':
        return list(product(contract.policies, scenarios[:1], seeds[:1])), 1
    if stage == 'screen':
        cells = product(contract.candidate, scenarios, seeds[:1])
        return list(cells), min(SCREEN_EPISODES, contract.episodes)
    return list(product(contract.candidate, scenarios, seeds)), contract.episodes


def by_cell(rows: Iterable[Row], stage: Stage) -> dict[Cell, list[Row]]:
    """Group the episodes that count."""
    cells = defaultdict(list)
    for row in rows:
        if row.stage == stage and not row.void:
            cells[row.policy, row.scenario, row.seed].append(row)
    return cells


def check_stage(contract: Contract, stage: Stage, rows: Iterable[Row]) -> list[Check]:
    found, (cells, needed) = by_cell(rows, stage), stage_cells(contract, stage)
    return [
        _check(gate, stage, cell, found[cell], needed)
        for gate in stage_gates(contract, stage)
        for cell in cells
        if cell[1] in (gate.scenarios or contract.scenarios)
    ]


def evidence(rows: Sequence[Row], metric: str, needed: int) -> tuple[list[float], str]:
    """Return the metric's values, and what keeps them from being complete, if anything."""
    values = [value for row in rows if (value := row.metrics.get(metric)) is not None]
    if len(rows) < needed:
        return values, f'only {len(rows)} of {needed} episodes are there'
    if missing := len(rows) - len(values):
        return values, f'{metric} is missing or not finite in {missing} of {len(rows)} episodes'
    return values, ''


def _check(gate: Gate, stage: Stage, cell: Cell, rows: Sequence[Row], needed: int) -> Check:
    values, problem = evidence(rows, gate.metric, needed)
    span = _span(gate, values) if values else None
    if not (span or problem):
        problem = 'one episode gives no interval'
    room, value = 0.0, None
    if span:
        sides = [] if gate.min is None else [(span[0] - gate.min, span[0])]
        sides += [] if gate.max is None else [(gate.max - span[1], span[1])]
        room, value = min(sides)
    own = [row for row in rows if gate.of == 'every' and row.metrics.get(gate.metric) == value]
    return Check(
        stage=stage,
        gate=str(gate),
        family=gate.kind,
        policy=cell[0],
        scenario=cell[1],
        seed=cell[2],
        value=value,
        episode=min((row.episode for row in own), default=None),
        passed=room >= 0 and not problem,
        problem=problem,
    )


def _span(gate: Gate, values: list[float]) -> tuple[float, float] | None:
    if gate.of == 'interval':
        return mean_interval(values)
    # `mean` is exact, so that nine in ten meets a gate of 0.9.
    return (min(values), max(values)) if gate.of == 'every' else (mean(values),) * 2
