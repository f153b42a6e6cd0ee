"""`modesuite calibrate`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from modesuite_ros.errors import ModesuiteError

POSTURES = (
    'Stand Spot in view of the cameras and choose Stand on the tablet. Roll the body fully left, '
    'then right; pitch it up, then down; twist it left, then right. Hold each until it is taken, '
    'and go round again until this ends.'
)
STEP_SUBJECTS = {'frame': 'the task frame', 'body': 'the marker mount'}


class Step(StrEnum):
    frame = 'frame'
    body = 'body'


def calibrate(
    site: Annotated[Path, typer.Option(help='The site file.', show_default=False)],
    only: Annotated[
        Step | None, typer.Option(help='Measure only this, and keep the rest of the saved file.')
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=1, help='Seconds to wait for the postures.')
    ] = 300.0,
) -> None:
    """Measure the task frame and the markers' place on the robot. Never moves the robot."""
    from modesuite_ros.calibrating.procedure import measure_mounting, measure_task_frame
    from modesuite_ros.mocap.calibration import load_calibration, save_calibration
    from modesuite_ros.mocap.client import NatNetClient
    from modesuite_ros.site import load_site
    from modesuite_ros.spot.link import Link

    lab = load_site(site)
    path = lab.calibration or site.with_name('calibration.yaml')
    if not path.parent.is_dir():
        raise ModesuiteError(f'{site}: calibration: there is no folder {path.parent}; make it.')
    calibration = load_calibration(path if only and path.exists() else None)
    with ExitStack() as stack:
        client = stack.enter_context(NatNetClient(lab.motive))
        client.connect(lab.connect_timeout_s)
        if only is not Step.body:
            calibration = measure_task_frame(client, calibration)
            typer.echo(f'Found the {len(lab.motive.landmarks)} landmarks.')
        if only is not Step.frame:
            link = stack.enter_context(Link(lab.spot, lab.connect_timeout_s))
            typer.echo(POSTURES)
            calibration = measure_mounting(client, link, calibration, timeout, typer.echo)

    kept = save_calibration(calibration, path)
    for name, value in calibration.residuals.items():
        typer.echo(f'{name:<20}{value:6.2f}')
    typer.echo(f'Saved {path} (sha256 {calibration.digest()[:12]}).')
    for step in calibration.missing_steps:
        typer.echo(f'Not measured yet: {STEP_SUBJECTS[step]}. A policy needs --only {step} first.')
    if kept:
        typer.echo(f'The one before is kept as {kept.name}.')
    if lab.calibration is None:
        typer.echo(f'To use it, add this line to {site}:\ncalibration: {path.name}')
