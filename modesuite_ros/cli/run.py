"""`modesuite run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.options import HELP

if TYPE_CHECKING:
    from modesuite_ros.graph import Options

TaskName = Annotated[
    str,
    Argument(help='place, drag, lift, bend, transport, curtain, cover, uncover, or a task file.'),
]
Faults = Annotated[
    list[str] | None,
    Option(
        '--fault', help='A fault of the virtual lab, such as occlusion=0.1. It may be repeated.'
    ),
]
JsonLines = Annotated[bool, Option('--json', help='Put only JSON Lines on standard output.')]


def run(
    task: TaskName,
    site: Annotated[Path | None, Option(help=HELP['site'])] = None,
    policy: Annotated[str | None, Option(help=HELP['policy'])] = None,
    sim: Annotated[str | None, Option(help=HELP['sim'])] = None,
    lockstep: Annotated[bool, Option('--lockstep', help=HELP['lockstep'])] = False,
    record: Annotated[Path, Option(help=HELP['record'])] = Path('runs'),
    shadow: Annotated[bool, Option('--shadow', help=HELP['shadow'])] = False,
    episodes: Annotated[int | None, Option(help=HELP['episodes'])] = None,
    seed: Annotated[int | None, Option(help=HELP['seed'])] = None,
    rule: Annotated[str | None, Option(help=HELP['rule'])] = None,
    namespace: Annotated[str | None, Option(help=HELP['namespace'])] = None,
    label: Annotated[str, Option(help=HELP['label'])] = '',
    speed: Annotated[float | None, Option(help=HELP['speed'])] = None,
    full_speed: Annotated[str | None, Option(metavar='REASON', help=HELP['full_speed'])] = None,
    take_lease: Annotated[bool, Option('--take-lease', help=HELP['take_lease'])] = False,
    hold_estop: Annotated[bool, Option('--hold-estop', help=HELP['hold_estop'])] = False,
    faults: Faults = None,
    animation: Annotated[Path | None, Option(help='Save the first episode as this GIF.')] = None,
    fast: Annotated[
        bool, Option('--fast', help='Run as fast as the simulator can, with no ROS and no bags.')
    ] = False,
    json_lines: JsonLines = False,
) -> None:
    """Run a task through the whole graph: in simulation, or on the robot with --site."""
    given = {
        name: value for name, value in locals().items() if value is not None and name != 'fast'
    }
    from modesuite_ros.graph import Options
    from modesuite_ros.settings import parse_settings

    options = parse_settings(Options, given, 'The options')
    _run_fast(options) if fast else _run_graph(options)


def _run_graph(options: 'Options') -> None:
    from contextlib import closing

    from modesuite_ros.graph import Graph
    from modesuite_ros.supervisor import Supervisor

    with closing(Graph(options)) as graph:
        Supervisor(graph).run()


def _run_fast(options: 'Options') -> None:
    import secrets

    from modesuite_ros.console import emit, say
    from modesuite_ros.evaluation.episode import describe, tally
    from modesuite_ros.graph import check_options
    from modesuite_ros.launching import choose_simulator, find_policy, slowed
    from modesuite_ros.policy import load_policy
    from modesuite_ros.stop_codes import StopCode
    from modesuite_ros.tasks import load_task

    if options.site or options.shadow:
        raise ModesuiteError('--fast has no robot to reach or to spare: drop --site and --shadow.')
    check_options(options)
    task = slowed(load_task(options.task), options.speed)
    policy = load_policy(find_policy(task, options.policy))
    with extra('sim'):
        from sim_bridge.fast import run_fast
        from sim_bridge.faults import read_sensor_faults

    first = secrets.randbelow(10**6) if options.seed is None else options.seed
    seeds = range(first, first + (options.episodes or 1))
    successes = invalid_start_count = 0
    faults = read_sensor_faults(options.faults, task)
    episodes = run_fast(
        task,
        policy,
        seeds,
        simulator=choose_simulator(task, options.sim),
        rule=options.rule,
        faults=faults.motive,
        camera=faults.camera,
    )
    for number, episode in enumerate(episodes, 1):
        successes += episode.success
        invalid_start_count += episode.reason_code is StopCode.ALREADY_DONE
        say(describe(number, episode.success, episode.steps, episode.reason, episode.rule))
        if options.json_lines:
            values = {key: value for key, value in vars(episode).items() if key != 'snapshots'}
            emit('episode', **values, bag=None)
        if options.animation and number == 1:
            from sim_bridge.mujoco.animation import save_animation

            save_animation(task, episode.snapshots, options.animation, task.rate_hz)
    total = tally(successes, len(seeds) - invalid_start_count, invalid_start_count)
    say(f'{total} The first seed was {first}.')
