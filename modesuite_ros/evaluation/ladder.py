"""Climbs the stages of a simulated evaluation, and keeps each batch of episodes as it ends."""

from collections.abc import Callable, Container, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.comparison import compared_cells
from modesuite_ros.evaluation.contract import MUJOCO
from modesuite_ros.evaluation.gates import stage_cells, stage_gates
from modesuite_ros.evaluation.jobs import Job
from modesuite_ros.evaluation.journal import Entry, Journal
from modesuite_ros.evaluation.manifest import Binding, Conditions, Manifest, Row, Stage
from modesuite_ros.evaluation.subject import Subject, changes
from modesuite_ros.evaluation.verdict import conclude, judge_stage, outcome_of, stages_of
from modesuite_ros.evaluation.workers import as_finished
from modesuite_ros.launching import slowed
from modesuite_ros.tasks import Task

JOURNAL_NAME = 'episodes.jsonl'
# The episodes of one job. More of them share Isaac Lab, or a renderer and an image encoder.
BATCH, SLOW_START_BATCH = 4, 10
SMOKE_S = 1.0


def climb(
    subject: Subject,
    folder: Path,
    executor: Executor,
    play: Callable[[Job], list[Row]],
    software: dict[str, str],
    until: str | None = None,
    keep_going: bool = False,
) -> Manifest:
    """Run what the folder does not yet hold. A stage that fails ends it, unless `keep_going`."""
    contract, task = subject.contract, subject.task
    if task is None:
        raise ModesuiteError(f"The contract '{contract.name}' gates a table: give --metrics FILE.")
    ran: list[Stage] = []
    with closing(Journal(folder / JOURNAL_NAME)) as journal:
        setting = {'software': software, 'fence': task.fence.model_dump(mode='json')}
        done = {row.key: row for row in _resume(journal, subject.binding, setting)}
        # A version-1 journal has no plugin hashes, so its manifest must claim none.
        subject = replace(subject, binding=Binding.model_validate(journal.entries[0]['binding']))
        jobs_of = partial(_stage_jobs, subject, task, software, done)
        for stage in stages_of(contract):
            jobs = list(jobs_of(stage))
            for rows in _with_progress(stage, jobs, as_finished(executor, play, jobs)):
                journal.append(*(row.model_dump(mode='json') for row in rows))
                done.update({row.key: row for row in rows})
            ran.append(stage)
            checks, comparisons = judge_stage(contract, stage, list(done.values()))
            outcome = outcome_of(stage, [*checks, *comparisons])
            total, new = sum(key[0] == stage for key in done), sum(len(j.episodes) for j in jobs)
            resumed = f', {total - new} of them from before' * (total > new)
            say(f'{stage}: {outcome} ({total} episode{"s" * (total != 1)}{resumed})')
            if stage == until or (outcome == 'failed' and not keep_going):
                break
    # Evidence that the folder already holds is never left out: it may be what fails.
    ran += [
        stage
        for stage in stages_of(contract)[len(ran) :]
        if any(key[0] == stage for key in done) and not any(jobs_of(stage))
    ]
    rule = contract.rule or task.success.default
    conditions = Conditions(source='simulation', rule=rule, software=software)
    return conclude(subject, [row for row in done.values() if row.stage in ran], conditions, ran)


def _stage_jobs(
    subject: Subject, task: Task, software: dict[str, str], done: Container[Any], stage: Stage
) -> Iterator[Job]:
    """Yield the stage's episodes, but for those whose `Row.key` is in `done`."""
    contract = subject.contract
    full_s = contract.horizons.full_s or task.episode_s
    horizon_s = {'smoke': SMOKE_S, 'screen': contract.horizons.screen_s}.get(stage, full_s)
    values = {**task.model_dump(mode='json'), 'episode_s': min(horizon_s, full_s)}
    if stage == 'site_speed' and contract.site_speed:  # the limits and time limit that launch sets
        values = slowed(task, contract.site_speed).model_dump(mode='json')
    if stage == 'paired':
        groups = [compared_cells(contract, policy) for policy in contract.policies]
    else:
        groups = [stage_cells(contract, stage)] if stage_gates(contract, stage) else []
    for cells, count in groups:
        for policy, scenario, seed in cells:
            left = [n for n in range(count) if (stage, policy, scenario, seed, n) not in done]
            slow = task.camera or contract.staged[scenario].simulator != MUJOCO
            batch = SLOW_START_BATCH if slow else BATCH
            for start in range(0, len(left), batch):
                yield Job(
                    task=values,
                    rule=contract.rule,
                    stage=stage,
                    policy=policy,
                    model=subject.models.get(policy),
                    scenario_name=scenario,
                    scenario=contract.staged[scenario],
                    folder=subject.folder,
                    seed=seed,
                    episodes=tuple(left[start : start + batch]),
                    timed='policy_p99_ms' in contract.metrics,
                    traced=stage == 'matrix' and seed == contract.seeds[0],
                    software=software,
                )


def _resume(journal: Journal, binding: Binding, setting: Entry) -> list[Row]:
    if not journal.entries:
        journal.append({'version': 1, 'binding': binding.model_dump(mode='json'), **setting})
    header, *rows = journal.entries
    changed = changes(Binding.model_validate(header['binding']), binding) or next(
        (f'the {key} changed' for key, value in setting.items() if header[key] != value), ''
    )
    if changed:
        raise ModesuiteError(
            f'{journal.path.parent} holds an evaluation from before {changed}: '
            'add --fresh to set it aside, or give another folder with -o.'
        )
    return [Row.model_validate(row) for row in rows]


def _with_progress(
    stage: str, jobs: list[Job], results: Iterator[list[Row]]
) -> Iterator[list[Row]]:
    """Draw a bar on a terminal, and otherwise print a line for each tenth of a long stage."""
    console, total, count = Console(stderr=True), sum(len(job.episodes) for job in jobs), 0
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task(stage, total=total)
        for rows in results:
            yield rows
            bar.advance(line, len(rows))
            before, count = count, count + len(rows)
            if (
                not console.is_terminal
                and total >= 100
                and before * 10 // total < count * 10 // total
            ):
                say(f'{stage}: {count} of {total} episodes')
