"""`modesuite track`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import MATPLOTLIB_SIGNATURE, replacing, require_replaceable


class Up(StrEnum):
    y = 'y'
    z = 'z'


def track(
    take: Annotated[Path, typer.Argument(help='A CSV export from Motive.')],
    spacing: Annotated[
        str,
        typer.Option(help='Metres along the object between markers, from point 0: 0.2,0.3,0.4.'),
    ],
    output: Annotated[
        Path, typer.Option('--output', '-o', help='The CSV file to write: metres, Z up.')
    ],
    up: Annotated[Up, typer.Option(help="The export's up axis.", case_sensitive=False)] = Up.y,
    stretch: Annotated[
        float | None,
        typer.Option(help='Longest length / rest length. If left out, rope and belt are tried.'),
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(help='x,y,z that point 0 stays near, in metres with Z up.')
    ] = None,
    anchor_distance: Annotated[
        float, typer.Option(help='The furthest that point 0 gets from the anchor, in metres.')
    ] = 0.25,
    markers: Annotated[
        str | None, typer.Option(help="Motive's names of the points, in order, if it labels them.")
    ] = None,
    plot: Annotated[bool, typer.Option(help='Also draw the result, as OUTPUT with .png.')] = True,
) -> None:
    """Find a rope, rod or belt among a take's markers, and write its points for every frame."""
    from modesuite_ros.mocap import offline
    from modesuite_ros.mocap.motive_csv import read_take
    from modesuite_ros.mocap.shape import ObjectShape
    from modesuite_ros.settings import parse_settings

    labels = [name.strip() for name in markers.split(',')] if markers else []
    settings = {
        'spacing_m': _numbers('--spacing', spacing),
        'stretch': 1 if stretch is None else stretch,
        # Labels give the order, so any anchor will do to let the spacing be even.
        'anchor': _numbers('--anchor', anchor, 3) if anchor else 'gripper' if labels else None,
        'anchor_distance_m': anchor_distance,
    }
    shape = parse_settings(ObjectShape, settings, 'The object')
    if labels and not len(labels) == len({name.lower() for name in labels}) == shape.count:
        raise ModesuiteError(f'--markers must name {shape.count} different markers, one a point.')
    if not output.resolve().parent.is_dir() or (output.exists() and not output.is_file()):
        raise ModesuiteError(f'Cannot write {output}: give -o a file in a folder that exists.')
    if output.suffix.lower() == '.png' or output.resolve() == take.resolve():
        raise ModesuiteError(f'{output} is the take or the plot: give -o another name.')
    require_replaceable(output, b'frame,time_s,valid,x0,')
    if plot:
        require_replaceable(output.with_suffix('.png'), MATPLOTLIB_SIGNATURE)

    run = offline.track_rope_or_belt if stretch is None else offline.track_take
    result = run(read_take(take), shape, up.value, labels)
    print(offline.summarise(result))
    writers = {output: offline.write_points}
    if plot:
        writers[output.with_suffix('.png')] = offline.plot
    for path, write in writers.items():
        with replacing(path) as partial:
            write(result, partial)
        print(f'Wrote {path}')


def _numbers(option: str, text: str, count: int | None = None) -> list[float]:
    try:
        numbers = [float(part) for part in text.strip('[]() ').replace(',', ' ').split()]
    except ValueError:
        numbers = []
    if not numbers or count not in (None, len(numbers)):
        raise ModesuiteError(f"{option} takes metres in the form 0.2,0.3,0.4, not '{text}'.")
    return numbers
