"""`modesuite trials`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modesuite_ros.cli.evaluate import Promote, announce
from modesuite_ros.cli.run import Faults, JsonLines
from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.options import HELP


def trials(
    contracts: Annotated[
        list[str], Argument(help='Lab contracts, run in turn: files, or names such as place_lab.')
    ],
    site: Annotated[
        Path | None, Option(help='The site file of the lab. Without one, the day is rehearsed.')
    ] = None,
    output: Annotated[
        Path | None,
        Option('--output', '-o', help='For ledger and bags. By default trials, or rehearsal.'),
    ] = None,
    plan: Annotated[
        bool, Option('--plan', help='Print the schedule and what it could show, and run nothing.')
    ] = False,
    full_speed: Annotated[str | None, Option(metavar='REASON', help=HELP['full_speed'])] = None,
    sim: Annotated[str | None, Option(help=HELP['sim'])] = None,
    lockstep: Annotated[bool, Option('--lockstep', help=HELP['lockstep'])] = False,
    namespace: Annotated[str | None, Option(help=HELP['namespace'])] = None,
    take_lease: Annotated[bool, Option('--take-lease', help=HELP['take_lease'])] = False,
    hold_estop: Annotated[bool, Option('--hold-estop', help=HELP['hold_estop'])] = False,
    faults: Faults = None,
    promote: Promote = False,
    json_lines: JsonLines = False,
) -> None:
    """Run a lab day by its contracts. The same command resumes it."""
    from modesuite_ros.evaluation.journal import Journal
    from modesuite_ros.evaluation.manifest import write_manifest
    from modesuite_ros.evaluation.report.table import manifest_lines, markdown
    from modesuite_ros.evaluation.subject import load_subject
    from modesuite_ros.evaluation.trials.day import LEDGER_NAME, Day
    from modesuite_ros.evaluation.trials.schedule import describe_plan
    from modesuite_ros.site import discovery_environment, load_site

    subjects = [load_subject(name) for name in contracts]
    for subject in subjects:
        if not (subject.contract.trials and subject.task):
            raise ModesuiteError(
                f"{subject.contract_file}: trials need 'evidence: lab'; use modesuite evaluate."
            )
        if plan:
            print(describe_plan(subject.contract, subject.task.episode_s))
    if plan:
        return
    if len({subject.contract.name for subject in subjects}) < len(subjects):
        raise ModesuiteError('Two of the contracts have the same name: rename one.')
    os.environ.update(discovery_environment(load_site(site) if site else None))
    with extra('ros'):
        from modesuite_ros.evaluation.trials.live import LiveLab

    valued = [('full-speed', full_speed), ('namespace', namespace), ('sim', sim)]
    valued += [('fault', fault) for fault in faults or ()]
    options = [f'--{name}={value}' for name, value in valued if value]
    options += (
        ['--take-lease'] * take_lease + ['--hold-estop'] * hold_estop + ['--lockstep'] * lockstep
    )
    lab, lines = LiveLab(site, options), []
    folder = output or Path('rehearsal' if lab.rehearsal else 'trials')
    with closing(Journal(folder / LEDGER_NAME)) as ledger:
        day = Day(ledger, lab, subjects)
        for subject in subjects:
            try:
                manifest = day.run(subject)
            except KeyboardInterrupt:
                say('Interrupted: run the same command to resume.')
                raise
            path = write_manifest(manifest, folder / subject.contract.name)
            announce(manifest, path, subject, promote, json_lines)
            lines += manifest_lines(manifest)
    if len(subjects) > 1 and not json_lines:
        print(markdown(lines))
