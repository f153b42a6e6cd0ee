"""modesuite doctor"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from modesuite_ros.cli.run import JsonLines
from modesuite_ros.console import emit

if TYPE_CHECKING:
    from modesuite_ros.preflight import Finding

COLOURS = {'ok': 'green', 'warn': 'yellow', 'fail': 'red', 'skipped': None}


def doctor(
    site: Annotated[Path, typer.Option(help='The site file.', show_default=False)],
    task: Annotated[
        str | None, typer.Argument(help="A task's name or file, to check its sensor and policy.")
    ] = None,
    policy: Annotated[str | None, typer.Option(help="Instead of the task's own.")] = None,
    record: Annotated[Path, typer.Option(help='Where the bags will go.')] = Path(),
    seconds: Annotated[float, typer.Option(min=0.5, max=60, help='How long to watch.')] = 2.0,
    json_lines: JsonLines = False,
) -> None:
    """Check the robot, the cameras and this computer before a run. Never moves the robot."""
    from modesuite_ros.preflight import examine
    from modesuite_ros.preflight.cpu import check_cpu
    from modesuite_ros.preflight.middleware import check_middleware
    from modesuite_ros.site import load_site
    from modesuite_ros.tasks import load_task

    loaded_site, loaded_task = load_site(site), load_task(task) if task else None
    host_findings = check_cpu(), check_middleware(loaded_site)
    findings = examine(loaded_site, loaded_task, policy, record, seconds)
    show_findings('doctor', chain(host_findings, findings), json_lines)


def show_findings(event: str, findings: Iterable['Finding'], json_lines: bool) -> None:
    """Print each as it comes, then the result as `event`. A failure exits with status 1."""
    failures = []
    for finding in findings:
        if finding.status == 'fail':
            failures.append(finding.name)
        if json_lines:
            emit('check', **finding._asdict())
            continue
        status = typer.style(f'{finding.status:<8}', fg=COLOURS[finding.status])
        typer.echo(f'{status}{finding.name:<16}{finding.detail}')
        if finding.fix:
            typer.echo(f'{"":<19}fix: {finding.fix}')
    if json_lines:
        emit(event, ok=not failures, failed=failures)
    else:
        typer.echo(f'Not ready: {", ".join(failures)}.' if failures else 'Ready.')
    if failures:
        raise typer.Exit(1)
