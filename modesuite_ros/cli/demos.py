"""`modesuite demos`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from modesuite_ros.cli.run import Faults, JsonLines
from modesuite_ros.console import emit, say
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import expanded
from modesuite_ros.options import HELP

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

demos = Typer(help='Record, generate, import and list the demonstrations of image tasks.')

DEMOS = Path('demos')
ImageTask = Annotated[str, Argument(help='curtain, cover, uncover, or a task file.')]
Output = Annotated[
    Path | None, Option('--output', '-o', help='The folder to add to; by default demos/TASK.')
]
Look = Annotated[
    str | None, Option(help="A name for the scene; by default lab, or the simulator's look.")
]


@demos.command()
def record(
    task: ImageTask,
    site: Annotated[Path | None, Option(help=HELP['site'])] = None,
    output: Output = None,
    episodes: Annotated[int, Option(min=1, help='End after this many, or at Ctrl-C.')] = 30,
    look: Look = None,
    seed: Annotated[int | None, Option(help=HELP['seed'])] = None,
    namespace: Annotated[str | None, Option(help=HELP['namespace'])] = None,
    lockstep: Annotated[bool, Option('--lockstep', help=HELP['lockstep'])] = False,
    take_lease: Annotated[bool, Option('--take-lease', help=HELP['take_lease'])] = False,
    hold_estop: Annotated[bool, Option('--hold-estop', help=HELP['hold_estop'])] = False,
    faults: Faults = None,
    json_lines: JsonLines = False,
) -> None:
    """Record by teleop, in simulation or on the robot."""
    given = {name: value for name, value in locals().items() if name not in ('output', 'look')}
    from contextlib import ExitStack, closing

    from modesuite_ros.demos.folder import find_bags
    from modesuite_ros.graph import Graph, Options
    from modesuite_ros.settings import parse_settings
    from modesuite_ros.site import discovery_environment
    from modesuite_ros.supervisor import Supervisor

    _, folder = _open(task, output)
    bags = folder / 'bags'
    given |= {'record': bags, 'demonstrate': True, 'faults': faults or ()}
    options, earlier = parse_settings(Options, given, 'The options'), find_bags(bags)
    with ExitStack() as stack:
        graph = stack.enter_context(closing(Graph(options)))
        # Even a run that ends in an error keeps what it recorded.
        stack.callback(
            lambda: _convert([bag for bag in find_bags(bags) if bag not in earlier], folder, look)
        )
        if not site and sys.stderr.isatty():
            os.environ.update(discovery_environment(None))
            from modesuite_ros.demos.preview import preview

            stack.enter_context(preview(graph.run.namespace))
        say(f'Drive from another terminal: modesuite teleop --namespace {graph.run.namespace}')
        Supervisor(graph).run()


@demos.command()
def convert(
    bags: Annotated[list[Path], Argument(help='Bags, or folders of them.')],
    output: Annotated[Path, Option('--output', '-o', help='The folder to add to.')],
    look: Look = None,
) -> None:
    """Make demonstrations of the teleop in bags, takeovers included."""
    from modesuite_ros.demos.folder import find_bags
    from modesuite_ros.vision.demo import gather

    _fail_for(_convert(gather(bags, find_bags, 'bag'), expanded(output), look))


@demos.command()
def generate(
    task: ImageTask,
    output: Output = None,
    count: Annotated[int, Option(min=1, max=100_000, help='How many, one for each seed.')] = 30,
    seed: Annotated[int, Option(min=0, max=2**31, help='The first seed.')] = 0,
    look: Annotated[str, Option(help='Such as varied, empty, plain or held_out.')] = 'varied',
) -> None:
    """Let the scripted expert demonstrate in simulation. Run it again to resume."""
    from rich.console import Console
    from rich.progress import track

    from modesuite_ros.demos.folder import names_in
    from modesuite_ros.settings import parse_settings
    from modesuite_ros.vision.demo import SUFFIX
    from sim_bridge.cloth import demonstrate
    from sim_bridge.cloth.faults import CameraFaults

    chosen = parse_settings(CameraFaults, {'look': look}, 'The options').look
    loaded, folder = _open(task, output)
    names = {each: f'{loaded.name}_{chosen}_{each:06}' for each in range(seed, seed + count)}
    present = names_in(folder)
    seeds = [each for each, name in names.items() if name not in present]
    made = zip(seeds, demonstrate(loaded, seeds, chosen), strict=True)
    for each, demo in track(made, 'Demonstrating', len(seeds), console=Console(stderr=True)):
        demo.save(folder / f'{names[each]}{SUFFIX}')
    say(f'{folder}: {len(seeds)} new, and {count - len(seeds)} were there already.')


@demos.command('import')
def import_files(
    task: ImageTask,
    files: Annotated[list[Path], Argument(help="MoDeSuite's .npy files, or folders of them.")],
    output: Output = None,
    look: Annotated[str, Option(help='A name for the scene.')] = 'modesuite',
) -> None:
    """Import MoDeSuite's demonstrations, without running any code from them."""
    from modesuite_ros.demos.folder import add_all
    from modesuite_ros.demos.importing import import_demo
    from modesuite_ros.vision.demo import find_files, gather

    loaded, folder = _open(task, output)
    sources = gather(files, lambda path: find_files(path, '.npy'), '.npy file')
    _fail_for(add_all(folder, sources, lambda file: (import_demo(file, loaded, look), '')))


@demos.command('list')
def list_demos(
    paths: Annotated[list[Path] | None, Argument(help='Files or folders, or demos/.')] = None,
    json_lines: JsonLines = False,
) -> None:
    """Count demonstrations by task, source and look."""
    from modesuite_ros.demos.folder import COUNTS, FAILED, KINDS, summarise
    from modesuite_ros.vision.demo import SUFFIX, find_files, gather

    rows = summarise(
        gather(paths or [DEMOS], lambda path: find_files(path, SUFFIX, FAILED), 'demonstration')
    )
    if json_lines:
        for row in rows:
            emit('demos', **row)
        return
    table = [{name: name.replace('_', ' ') for name in rows[0]}, *rows]
    widths = {name: max(len(str(row[name])) for row in table) for name in rows[0]}
    for row in table:
        kinds = (f'{row[name]:<{widths[name]}}' for name in KINDS)
        print(*kinds, *(f'{row[name]:>{widths[name]}}' for name in COUNTS), sep='  ')


def _open(name: str, output: Path | None) -> tuple['Task', Path]:
    from modesuite_ros.demos.folder import camera_of
    from modesuite_ros.tasks import load_task

    camera_of(task := load_task(name))
    return task, expanded(output or DEMOS / task.name)


def _fail_for(unread: int) -> None:
    if unread:
        raise ModesuiteError(f'{unread} of them could not be read, for the reasons above.')


def _convert(bags: list[Path], folder: Path, look: str | None) -> int:
    from modesuite_ros.demos.folder import add_all
    from modesuite_ros.demos.recorded import read_demo

    return add_all(folder, bags, lambda bag: read_demo(bag, look))
