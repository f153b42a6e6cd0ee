"""Gathers the manifests and bags that a report is made from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import realpath
from pathlib import Path
from typing import Self

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.hashes import task_digest
from modesuite_ros.evaluation.manifest import (
    FILE_NAME,
    Manifest,
    Row,
    Trace,
    read_manifest,
)
from modesuite_ros.evaluation.reading import BAG_FILE, find_bags
from modesuite_ros.evaluation.report.grouping import RunGroup, group_runs
from modesuite_ros.evaluation.report.table import Line, manifest_lines, table_lines
from modesuite_ros.evaluation.subject import Subject
from modesuite_ros.evaluation.trials.outcome import Outcome, conditions_of, read_note, weakest
from modesuite_ros.evaluation.trials.recorded import Recorded, read_recorded
from modesuite_ros.evaluation.trials.schedule import Ticket
from modesuite_ros.evaluation.verdict import conclude
from modesuite_ros.share import SHARE
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task, load_task


@dataclass(frozen=True)
class Study:
    """One contract's evidence, or one task's bags that no contract covers."""

    name: str
    task_name: str
    lines: list[Line]
    rows: list[Row]
    task: Task | None
    hashes: Mapping[str, str | None]  # of each policy
    manifest: Manifest | None = None

    @property
    def evidence(self) -> dict[str, str]:
        """Where each scenario's episodes were run, going by its first line."""
        return {line.scenario: line.evidence for line in reversed(self.lines)}

    @classmethod
    def of(cls, manifest: Manifest, task: Task | None) -> Self:
        lines, hashes = manifest_lines(manifest), manifest.binding.policy_sha256
        return cls(
            manifest.contract.name,
            manifest.contract.task,
            lines,
            manifest.episodes,
            task,
            hashes,
            manifest,
        )


def gather(paths: Sequence[Path]) -> tuple[list[Study], list[str]]:
    """Return the studies, and a sentence for each thing that their reader must be warned of."""
    files, warnings = _files(paths), []
    days: dict[tuple[str, str], list[tuple[Ticket, Recorded]]] = defaultdict(list)
    runs: list[Recorded] = []
    bags = find_bags(files)
    for number, bag in enumerate(bags, 1):
        if len(bags) > 20 and number % 10 == 0:
            say(f'Read {number} of {len(bags)} bags.')
        try:
            recorded = read_recorded(bag)
        except ModesuiteError as error:
            warnings.append(f'A bag is left out: {error}')
            continue
        if recorded.run.shadow:
            warnings.append(f'{bag} is left out, as a shadow run has no outcome: use replay on it.')
            continue
        if recorded.later_episodes:
            warnings.append(f'{bag} holds several episodes, and only the first is counted.')
        if ticket := recorded.ticket:
            days[ticket.contract.name, ticket.day].append((ticket, recorded))
        else:
            runs.append(recorded)
    from_bags = [_day(days[key], warnings) for key in sorted(days)]
    # A manifest that was promoted is in two places.
    manifests = (read_manifest(file) for file in files if not BAG_FILE.fullmatch(file.name))
    stored = map(_stored, {each.model_dump_json(): each for each in manifests}.values())
    studies = [study for study in stored if not _is_recomputed(study, from_bags, warnings)]
    studies += [*from_bags, *_list_run_studies(runs)]
    if not studies:
        raise ModesuiteError(
            warnings[0] if warnings else f'There is no bag and no {FILE_NAME} in {paths[0]}.'
        )
    return studies, warnings


def _files(paths: Iterable[Path]) -> list[Path]:
    """Return each manifest and bag file once, but for those that --fresh set aside."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise ModesuiteError(f'There is no {path}: give a manifest, a bag or their folder.')
        inside = [
            file
            for file in sorted(path.rglob('*'))
            if BAG_FILE.fullmatch(file.name)
            or (
                file.name == FILE_NAME
                and (file.parent == path or not file.parent.match('earlier.*'))
            )
        ]
        found |= {realpath(file): file for file in (inside if path.is_dir() else [path])}
    return list(found.values())


def _stored(manifest: Manifest) -> Study:
    """Furniture is drawn only for a shipped task: a manifest never chooses a file to load."""
    contract, task = manifest.contract, None
    if contract.task in {path.stem for path in (SHARE / 'config' / 'tasks').glob('*.yaml')}:
        task = load_task(contract.task)
        task = task if task_digest(task) == manifest.binding.task_sha256 else None
    return Study.of(manifest, task)


def _day(trials: list[tuple[Ticket, Recorded]], warnings: list[str]) -> Study:
    """Judge a day again from its bags, by the contract that they hold."""
    attempts: dict[tuple[int, int], tuple[Ticket, Recorded]] = {}
    for ticket, recorded in sorted(trials, key=lambda trial: trial[1].path.name):
        first = attempts.setdefault((ticket.slot.number, ticket.attempt), (ticket, recorded))[1]
        if first is not recorded:
            warnings.append(f'{recorded.path} is left out: it repeats the trial in {first.path}.')
    contract, binding, task = ticket.contract, ticket.binding, recorded.run.task
    rows = [
        Outcome(ticket, recorded, read_note(recorded.path)).row(str(recorded.path))
        for _, (ticket, recorded) in sorted(attempts.items())
    ]
    files = {name: Path(name) for name in contract.policies}
    subject = Subject(contract, contract.name, None, task, files, {}, binding)
    manifest = conclude(
        subject, rows, weakest(conditions_of(each) for _, each in attempts.values())
    )
    study, groups = Study.of(manifest, task), group_runs(each for _, each in attempts.values())
    if len({group.key.evidence for group in groups}) > 1 or any(g.qualifiers for g in groups):
        lines = [line for group in groups for line in _list_trial_lines(manifest, group)]
        return replace(study, lines=lines)
    return study


def _list_trial_lines(manifest: Manifest, group: RunGroup) -> list[Line]:
    """A day can be resumed with other options, and its trials are then listed separately."""
    bags = {str(episode.path) for episode in group.episodes}
    rows = [row for row in manifest.episodes if row.bag in bags]
    contract, key = manifest.contract, group.key
    source = key.evidence if key.evidence == 'lab' else f'rehearsal, {key.evidence}'
    evidence = dict.fromkeys(contract.scenarios, ', '.join([source, *group.qualifiers]))
    return table_lines(contract.task, key.rule, evidence, rows, contract.policies)


def _is_recomputed(stored: Study, from_bags: Sequence[Study], warnings: list[str]) -> bool:
    """Whether these are the trials of a day whose bags are here. If they disagree, say so."""
    names = {Path(row.bag).name for row in stored.rows if row.bag}
    for study in from_bags:
        if study.name == stored.name and names & {Path(row.bag).name for row in study.rows}:
            if study.manifest and manifest_lines(study.manifest) != stored.lines:
                warnings.append(
                    f"The bags of {study.name} do not give its manifest's table, so a bag or a "
                    'note is missing or was changed. What is shown is from the bags.'
                )
            return True
    return False


def _list_run_studies(episodes: list[Recorded]) -> list[Study]:
    """Two files of one name are two policies, and are told apart by their hashes."""
    files = {_get_policy_file(episode) for episode in episodes}
    uses = Counter(stem for stem, _ in files)
    names = {
        (stem, sha256): f'{stem} {sha256[:8]}' if uses[stem] > 1 else stem
        for stem, sha256 in sorted(files)
    }
    return [_build_run_study(group, names) for group in group_runs(episodes)]


def _get_policy_file(episode: Recorded) -> tuple[str, str]:
    return Path(episode.run.policy or '').stem, episode.run.policy_sha256


def _has_valid_start(episode: Recorded) -> bool:
    """An episode resumed part of the way through, or with the task already done, is no test."""
    result = episode.result or {}
    resumed_outside = result.get('steps', 0) > 0 and result.get('began_in_start_region') is False
    return not (resumed_outside or result.get('reason_code') == StopCode.ALREADY_DONE)


def _build_run_study(group: RunGroup, names: dict[tuple[str, str], str]) -> Study:
    rows = [
        Row(
            stage='matrix',
            policy=names[_get_policy_file(episode)],
            scenario='no contract',
            seed=episode.run.seed,
            episode=index,
            metrics=episode.metrics(),
            reason=episode.reason,
            void='' if _has_valid_start(episode) else 'bad_start',
            bag=str(episode.path),
            trace=Trace.of(episode.ticks, episode.latency_ms),
        )
        for index, episode in enumerate(group.episodes)
    ]
    key, task = group.key, group.episodes[0].run.task
    evidence = {'no contract': ', '.join([key.evidence, *group.qualifiers])}
    lines = table_lines(task.name, key.rule, evidence, rows, list(names.values()))
    hashes = {name: sha256 for (_, sha256), name in names.items()}
    return Study(f'{task.name}, with no contract', task.name, lines, rows, task, hashes)
