"""The table of results, as Markdown, CSV and LaTeX. Users' names stay text in each."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import mean

from modesuite_ros.evaluation.contract import ISAAC, MUJOCO
from modesuite_ros.evaluation.manifest import Manifest, Row
from modesuite_ros.evaluation.statistics import wilson

NOTE = 'Intervals are Wilson 95%. Steps and seconds are means over the successes.'
TEXT_COLUMNS = 4
HEADER = (
    'Task', 'Policy', 'Evidence', 'Scenario',
    'Successes', 'Interval', 'Steps', 'Seconds', 'Takeovers', 'Voids',
)  # fmt: skip
LATEX = {
    **{sign: f'\\{sign}' for sign in '&%$#_{}'},
    '\\': r'\textbackslash{}',
    '~': r'\textasciitilde{}',
    '^': r'\textasciicircum{}',
    '<': r'\textless{}',
    '>': r'\textgreater{}',
    '|': r'\textbar{}',
    '[': '{[}',
    '*': '{*}',
    '\N{EN DASH}': '--',
}


@dataclass(frozen=True)
class Line:
    task: str
    rule: str
    policy: str
    evidence: str
    scenario: str
    successes: int
    count: int
    low: float | None
    high: float | None
    steps: float | None
    seconds: float | None
    takeovers: int | None  # None outside the lab, as is `voids`
    voids: int | None

    def cells(self) -> list[str]:
        def shown(value: float | None, form: str) -> str:
            return '\N{EN DASH}' if value is None else format(value, form)

        interval = shown(self.high, '.0%')
        if self.low is not None:
            interval = f'{100 * self.low:.0f}\N{EN DASH}{interval}'
        task = f'{self.task} ({self.rule})' if self.rule else self.task
        names = [
            ' '.join(name.split()) for name in (task, self.policy, self.evidence, self.scenario)
        ]
        means = shown(self.steps, '.1f'), shown(self.seconds, '.1f')
        counts = shown(self.takeovers, 'd'), shown(self.voids, 'd')
        return [*names, f'{self.successes}/{self.count}', interval, *means, *counts]


def simulator_name(simulator: str | None) -> str:
    """Return the evidence of a simulated episode. With no simulator, a virtual lab was the site."""
    if simulator is None:
        return 'simulation'
    known = {MUJOCO: 'MuJoCo simulation', ISAAC: 'Isaac Lab simulation'}
    return known.get(simulator, f'{known[ISAAC]}, {Path(simulator).stem}')


def manifest_lines(manifest: Manifest) -> list[Line]:
    contract, conditions = manifest.contract, manifest.conditions
    source = conditions.source if conditions.source == contract.evidence else 'rehearsal'
    evidence = {
        name: simulator_name(scenario.simulator) if source == 'simulation' else source
        for name, scenario in contract.staged.items()
    }
    rows = [
        row.model_copy(update={'metrics': row.metrics | {'speed': contract.site_speed}})
        if row.stage == 'site_speed'
        else row
        for row in manifest.episodes
    ]
    return table_lines(contract.task, conditions.rule, evidence, rows, contract.policies)


def table_lines(
    task: str, rule: str, evidence: Mapping[str, str], rows: Iterable[Row], policies: Sequence[str]
) -> list[Line]:
    """Return a line for each speed, scenario of `evidence` and policy. No outcome is a failure."""
    rows = [row for row in rows if row.stage in ('matrix', 'paired', 'site_speed')]
    # In a table from elsewhere, a column named speed can mean anything.
    has_speed = 'table' not in evidence.values()
    # A trial whose bag is unreadable has no speed, and counts at its policy's lowest.
    lowest_speeds: dict[str, float] = defaultdict(lambda: 1.0)
    for row in rows:
        if row.bag and (speed := row.metrics.get('speed')):
            lowest_speeds[row.policy] = min(lowest_speeds[row.policy], speed)
    groups = defaultdict(list)
    for row in rows:
        speed = (has_speed and row.metrics.get('speed')) or lowest_speeds[row.policy]
        groups[speed, row.scenario, row.policy].append(row)
    speeds = sorted({speed for speed, _, _ in groups}, reverse=True)
    distinct, lines = len(set(map(short_name, policies))) == len(policies), []
    for speed, scenario, policy in product(speeds, evidence, policies):
        group = groups[speed, scenario, policy]
        if not any('success' in row.metrics for row in group):
            continue
        counted = [row.metrics for row in group if not row.void]
        won = [metrics for metrics in counted if metrics.get('success') == 1]
        low, high = wilson(len(won), len(counted)) if counted else (None, None)
        live = bool(group[0].bag)
        lines.append(
            Line(
                task=short_name(task),
                rule=rule,
                policy=short_name(policy) if distinct else policy,
                evidence=evidence[scenario] + (f' at {100 * speed:g}% speed' if speed < 1 else ''),
                scenario=scenario,
                successes=len(won),
                count=len(counted),
                low=low,
                high=high,
                steps=_mean(won, 'steps'),
                seconds=_mean(won, 'seconds'),
                takeovers=sum(each.get('takeover') == 1 for each in counted) if live else None,
                voids=len(group) - len(counted) if live else None,
            )
        )
    return lines


def short_name(name: str) -> str:
    return Path(name).stem if name.endswith(('.onnx', '.yaml')) else name


def _mean(episodes: Sequence[dict[str, float | None]], name: str) -> float | None:
    values = [value for metrics in episodes if (value := metrics.get(name)) is not None]
    return mean(values) if values else None


def grid(lines: Sequence[Line]) -> list[list[str]]:
    """Return the header and the cells, without the lab's columns if no line is from a lab."""
    width = len(HEADER) - 2 * all(line.voids is None for line in lines)
    return [list(HEADER[:width]), *(line.cells()[:width] for line in lines)]


def markdown(lines: Sequence[Line]) -> str:
    special = re.compile(r'[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])')
    header, *body = [[special.sub(r'\\\g<0>', cell) for cell in row] for row in grid(lines)]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    sides = '<' * TEXT_COLUMNS + '>' * len(widths)
    rule = ['-' * (w - 1) + '-:'[side == '>'] for w, side in zip(widths, sides, strict=False)]
    rows = (
        ' | '.join(f'{cell:{s}{w}}' for cell, w, s in zip(row, widths, sides, strict=False))
        for row in (header, rule, *body)
    )
    return ''.join(f'| {row} |\n' for row in rows) + f'\n{NOTE}\n'


def as_csv(lines: Sequence[Line]) -> str:
    def plain(value: object) -> object:
        if isinstance(value, str) and value.lstrip().startswith(('=', '+', '-', '@')):
            return f"'{value}"  # or a spreadsheet would run it as a formula
        return round(value, 4) if isinstance(value, float) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator='\n')
    writer.writerow(Line.__dataclass_fields__)
    writer.writerows(map(plain, vars(line).values()) for line in lines)
    return text.getvalue()


def latex(lines: Sequence[Line]) -> str:
    """Return a `tabular` that needs no package."""
    table = grid(lines)
    header, *body = (
        ' & '.join(cell.translate(str.maketrans(LATEX)) for cell in row) + r' \\' for row in table
    )
    begin = r'\begin{tabular}{' + ('l' * TEXT_COLUMNS).ljust(len(table[0]), 'r') + '}'
    parts = f'% {NOTE}', begin, r'\hline', header, r'\hline', *body, r'\hline', r'\end{tabular}'
    return '\n'.join(parts) + '\n'
