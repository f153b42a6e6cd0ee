"""The report as one HTML page that needs no network and runs no script."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from modesuite_ros.errors import sentence
from modesuite_ros.evaluation.manifest import Check, Row
from modesuite_ros.evaluation.report import plots
from modesuite_ros.evaluation.report.studies import Study
from modesuite_ros.evaluation.report.table import NOTE, TEXT_COLUMNS, grid, short_name
from modesuite_ros.evaluation.summary import findings_of
from modesuite_ros.tasks import Task

MAX_LISTED = 200
GATED_STAGES = ('matrix', 'site_speed')


def page(studies: Sequence[Study], warnings: Sequence[str]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(sentence=sentence, short=short_name)
    return templates.get_template('page.html.j2').render(
        table=grid([line for study in studies for line in study.lines]),
        text_columns=TEXT_COLUMNS,
        note=NOTE,
        warnings=warnings,
        sections=[_section(study) for study in studies],
        motions=list(_motions(studies)),
    )


def _section(study: Study) -> dict[str, Any]:
    manifest = study.manifest
    listed = [
        row
        for row in study.rows
        if row.bag or (row.stage in GATED_STAGES and row.reason and not row.metrics.get('success'))
    ]
    latency_ms = [value for row in study.rows if row.trace for value in row.trace.latency_ms]
    return {
        'name': study.name,
        'evidence': ' and '.join(dict.fromkeys(line.evidence for line in study.lines)),
        'manifest': manifest,
        'findings': findings_of(manifest) if manifest else [],
        'matrices': _list_matrices(manifest.checks) if manifest else [],
        'listed': listed[:MAX_LISTED],
        'unlisted': max(len(listed) - MAX_LISTED, 0),
        'latency': latency_ms and plots.latency(latency_ms),
    }


def _list_matrices(checks: Sequence[Check]) -> list[dict[str, Any]]:
    """Return the gates of each of `GATED_STAGES` that ran, or else of the last stage that did."""
    stages = list(dict.fromkeys(check.stage for check in checks))
    shown_stages = [stage for stage in stages if stage in GATED_STAGES] or stages[-1:]
    return [_matrix([check for check in checks if check.stage == stage]) for stage in shown_stages]


def _matrix(checks: Sequence[Check]) -> dict[str, Any]:
    """A row for each candidate, scenario and seed of one stage."""
    gates = list(dict.fromkeys((check.family, check.gate) for check in checks))
    rows: dict[tuple[str, str, int], dict[str, Check]] = defaultdict(dict)
    for check in checks:
        rows[check.policy, check.scenario, check.seed][check.gate] = check
    return {'stage': checks[0].stage, 'gates': gates, 'rows': rows}


def _motions(studies: Sequence[Study]) -> Iterator[dict[str, Any]]:
    """Put the episodes of one policy file on one task together, wherever they were run."""
    groups: dict[Any, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    titles: dict[Any, str] = {}
    tasks: dict[Any, Task | None] = {}
    for study in studies:
        task = study.task.name if study.task else short_name(study.task_name)
        evidence = study.evidence
        for row in study.rows:
            if row.trace and row.trace.time_s and not row.void:
                key = task, study.hashes[row.policy]
                titles[key] = f'{short_name(row.policy)} on {task}'
                tasks[key] = study.task or tasks.get(key)
                groups[key][evidence[row.scenario]].append(row)
    for key, sources in groups.items():
        shown = {
            name: min(rows, key=lambda row: row.metrics.get('success') or 0)
            for name, rows in sources.items()
        }
        yield {
            'title': titles[key],
            'sha256': key[1] or '',
            'filmed': bool((known := tasks[key]) and known.camera),
            'paths': plots.paths(sources, tasks[key]),
            'commands': [
                (name, row, plots.commands(row.trace)) for name, row in shown.items() if row.trace
            ],
        }
