"""`modesuite evaluate`."""

from contextlib import nullcontext
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from modesuite_ros.console import emit, say
from modesuite_ros.errors import ModesuiteError, extra

if TYPE_CHECKING:
    from modesuite_ros.evaluation.manifest import Manifest
    from modesuite_ros.evaluation.subject import Subject

NOT_ACCEPTED = 3
Promote = Annotated[
    bool, Option('--promote', help='Add the manifest to those beside the policy that launch reads.')
]


class Until(StrEnum):
    SMOKE = 'smoke'
    SCREEN = 'screen'
    MATRIX = 'matrix'


def evaluate(
    contract: Annotated[str, Argument(help='A contract file, or a shipped name: place_ppo.')],
    output: Annotated[
        Path | None, Option('--output', '-o', help='By default, evaluations/NAME.')
    ] = None,
    metrics: Annotated[
        Path | None, Option(help='Gate this CSV file of episodes, and simulate nothing.')
    ] = None,
    workers: Annotated[int | None, Option(min=1, max=1024, help='By default, all cores.')] = None,
    scheduler: Annotated[
        str | None, Option(help='Run on the Dask cluster at this tcp://HOST:PORT.')
    ] = None,
    until: Annotated[Until | None, Option(help='Stop after this stage.')] = None,
    keep_going: Annotated[
        bool, Option('--keep-going', help='Run the later stages after one has failed.')
    ] = False,
    fresh: Annotated[
        bool, Option('--fresh', help='Set an earlier evaluation aside, and do not resume it.')
    ] = False,
    check: Annotated[
        bool, Option('--check', help='Run nothing: check that the manifest still fits its files.')
    ] = False,
    promote: Promote = False,
    strict: Annotated[
        bool, Option('--strict', help=f'Exit with status {NOT_ACCEPTED} unless it is accepted.')
    ] = False,
    json_lines: Annotated[bool, Option('--json', help='Print the decision as JSON.')] = False,
) -> None:
    """Judge a policy by a contract, and write its evaluation manifest."""
    from modesuite_ros.evaluation.manifest import FOLDER_NAME, write_manifest
    from modesuite_ros.evaluation.promoted import preserve_promoted
    from modesuite_ros.evaluation.subject import load_subject
    from modesuite_ros.evaluation.verdict import verify

    subject = load_subject(contract)
    folder = output or Path(FOLDER_NAME, subject.contract.name)
    if check:
        path, manifest = verify(subject, folder, also_promoted=output is None)
    else:
        _check_evidence(subject, metrics)
        if metrics:
            manifest = _gate_table(subject, metrics)
            if fresh:
                _set_aside(folder)
        else:
            manifest = _simulate(subject, folder, workers, scheduler, until, keep_going, fresh)
        preserve_promoted(folder)
        path = write_manifest(manifest, folder)
    announce(manifest, path, subject, promote, json_lines)
    if strict and not manifest.decision.endswith('_accepted'):
        raise Exit(NOT_ACCEPTED)


def announce(
    manifest: 'Manifest', path: Path, subject: 'Subject', promoted: bool, json_lines: bool
) -> None:
    from modesuite_ros.evaluation.subject import promote
    from modesuite_ros.evaluation.summary import summarise

    if json_lines:
        shown = {'decision', 'reasons', 'exclusions', 'stages', 'comparisons', 'aggregates'}
        values = manifest.model_dump(mode='json', include=shown)
        emit('decision', contract=manifest.contract.name, **values, manifest=path)
    else:
        print(f'\n{summarise(manifest)}\n', flush=True)
    say(f'Manifest: {path}')
    # Omitting --promote must not hide a failure on the robot from launch.
    if promoted or (manifest.conditions.source, manifest.decision) == ('lab', 'rejected'):
        for copy in promote(manifest, subject):
            say(f'Launch will read: {copy}')


def _check_evidence(subject: 'Subject', metrics: Path | None) -> None:
    evidence = subject.contract.evidence
    if evidence == 'lab':
        raise ModesuiteError(f'{subject.contract_file} is for a lab: run it with modesuite trials.')
    if (evidence == 'table') != (metrics is not None):
        raise ModesuiteError(
            f"{subject.contract_file}: --metrics FILE goes with 'evidence: table'; "
            'give both or neither.'
        )


def _set_aside(folder: Path) -> None:
    from modesuite_ros.evaluation.journal import open_locked
    from modesuite_ros.evaluation.ladder import JOURNAL_NAME
    from modesuite_ros.evaluation.manifest import FILE_NAME
    from modesuite_ros.evaluation.promoted import preserve_promoted

    journal_path = folder / JOURNAL_NAME
    # The journal moves last: its lock guards the directory only while it is at `journal_path`.
    earlier = [path for path in (folder / FILE_NAME, journal_path) if path.exists()]
    if not earlier:
        return
    with open_locked(journal_path) if journal_path in earlier else nullcontext():
        preserve_promoted(folder)
        aside = next(path for n in count(1) if not (path := folder / f'earlier.{n}').exists())
        try:
            aside.mkdir()
            for path in earlier:
                path.rename(aside / path.name)
        except OSError as error:
            raise ModesuiteError(f'Cannot write {aside}: {error.strerror}.') from error
        say(f'The earlier evaluation is now in {aside}.')


def _gate_table(subject: 'Subject', metrics: Path) -> 'Manifest':
    from modesuite_ros.evaluation.manifest import Conditions
    from modesuite_ros.evaluation.metrics_csv import read_metrics
    from modesuite_ros.evaluation.verdict import conclude

    rows, sha256 = read_metrics(metrics, subject.contract)
    return conclude(subject, rows, Conditions(source='table', table_sha256=sha256))


def _simulate(
    subject: 'Subject',
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    until: str | None,
    keep_going: bool,
    fresh: bool,
) -> 'Manifest':
    from modesuite_ros.evaluation.ladder import climb
    from modesuite_ros.evaluation.workers import RESUME, cluster_workers, local_workers

    with extra('sim'):
        from sim_bridge.scenarios import check_scenarios, play

    if workers and scheduler:
        raise ModesuiteError('A cluster has its own workers: drop --workers or --scheduler.')
    software = check_scenarios(subject)
    with cluster_workers(scheduler) if scheduler else local_workers(workers) as executor:
        if fresh:  # only now, so that a mistaken command moves nothing
            _set_aside(folder)
        try:
            return climb(subject, folder, executor, play, software, until, keep_going)
        except KeyboardInterrupt:
            say(f'Interrupted: {RESUME}.')
            raise
