"""`modesuite replay`."""

import csv
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from modesuite_ros.cli.run import JsonLines
from modesuite_ros.console import emit, say
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import expanded, replacing, require_replaceable

if TYPE_CHECKING:
    from modesuite_ros.evaluation.replay import Findings


def replay(
    bag: Annotated[Path, Argument(help="A bag's folder, or one .mcap or .db3 file.")],
    policy: Annotated[
        str | None, Option(help='Show what this policy would have commanded.')
    ] = None,
    task: Annotated[str | None, Option(help='Use this task, with its tracker settings.')] = None,
    site: Annotated[
        Path | None, Option(help="Use this site's mocap settings and calibration.")
    ] = None,
    calibration: Annotated[Path | None, Option(help='Use this calibration.')] = None,
    output: Annotated[
        Path | None, Option('--output', '-o', help='Write recorded and rebuilt commands as CSV.')
    ] = None,
    faults: Annotated[
        bool, Option('--faults', help="Only measure the bag's delay, jitter and dropouts.")
    ] = False,
    json_lines: JsonLines = False,
) -> None:
    """Rebuild every tick of a bag from its raw input, and name the first stage that differs."""
    from modesuite_ros.evaluation.fault_profile import fault_profile
    from modesuite_ros.evaluation.reading import Bag
    from modesuite_ros.evaluation.replay import Replay
    from modesuite_ros.file_kinds import FileKind, expect_file_kind
    from modesuite_ros.launching import slowed
    from modesuite_ros.mocap.calibration import load_calibration
    from modesuite_ros.policy import load_policy
    from modesuite_ros.site import load_site
    from modesuite_ros.tasks import load_task

    other_task = load_task(task) if task else None  # first, as the bag's own may need its plugins
    with expect_file_kind(expanded(bag), FileKind.BAG):
        recording = Bag(bag)
    if faults:
        profile = fault_profile(recording)
        flags = ' '.join(f'--fault {name}={value:g}' for name, value in profile.items())
        return emit('faults', **profile) if json_lines else print(flags)

    run = recording.run
    if other_task:
        run = run.model_copy(update={'task': slowed(other_task, run.speed)})
    if site:
        lab = load_site(site)
        run = run.model_copy(update={'site': lab, 'calibration': load_calibration(lab.calibration)})
    if calibration:
        run = run.model_copy(update={'calibration': load_calibration(calibration)})
    player = Replay(run, load_policy(policy or recording.policy))

    started_s = time.perf_counter()
    with _command_table(output) as player.on_command:
        found = player.play(recording)
        if not (found.ticks or found.first_difference):
            raise ModesuiteError(f'{bag} holds no start of the policy: record from before one.')
    speedup = found.duration_s / (time.perf_counter() - started_s)
    # Open loop: the recorded robot never obeyed another policy or a shadow, so that has no outcome.
    open_loop = bool(policy) or run.shadow
    if json_lines:
        errors = {stage: size if isfinite(size) else None for stage, size in found.errors.items()}
        emit(
            'replay',
            ticks=found.ticks,
            max_command_error=errors['guard'],
            speedup=speedup,
            first_difference=found.first_difference,
            errors=errors,
            commands=found.commands,
            skipped_ticks=found.skipped_ticks,
            cut_off=recording.cut_off,
            saturation={name: count / found.ticks for name, count in found.saturated.items()},
            warnings=[*found.warnings, *filter(None, [found.refusal])],
            **({} if open_loop else {'episodes': [asdict(result) for result in found.results]}),
        )
    else:
        print('\n'.join(_describe(found, speedup, open_loop)))
    if recording.cut_off:
        say(f'{bag} was never closed; all that it holds was read.')


@contextmanager
def _command_table(path: Path | None) -> Iterator[Callable[..., object]]:
    from modesuite_ros.spot.body import ARM_JOINTS
    from modesuite_ros.wire import BASE_AXES

    if path is None:
        yield lambda *_: None
        return
    if path.suffix.lower() != '.csv':
        raise ModesuiteError(
            f'The commands are written as CSV, not to {path}: end its name in .csv.'
        )
    require_replaceable(path, b'time_s,sent_')
    with replacing(path) as partial, partial.open('w', newline='') as file:
        table, names = csv.writer(file), (*BASE_AXES, *ARM_JOINTS, 'gripper_open')
        table.writerow(
            ['time_s', *(f'{side}_{name}' for side in ('sent', 'rebuilt') for name in names)]
        )
        yield lambda time_s, sent, rebuilt: table.writerow(
            [time_s, *sent.tolist(), *rebuilt.tolist()]
        )


def _describe(found: 'Findings', speedup: float, open_loop: bool) -> list[str]:
    from modesuite_ros.evaluation.episode import describe

    lines = [
        f'Rebuilt {found.ticks} ticks and {found.commands} sent commands, {speedup:.0f} times '
        f'faster than real time. The largest command error is {found.errors["guard"]:.2g}.'
    ]
    if stage := found.first_difference:
        lines.append(
            f'The first stage that differs is the {stage}, from {found.first_s[stage]:.1f} s.'
        )
    else:
        lines.append('Every stage gives what the bag holds.')
    if found.skipped_ticks:
        lines.append(f'{found.skipped_ticks} ticks could not be rebuilt, for want of their inputs.')
    if found.saturated:
        shares = (
            f'{name} {count / found.ticks:.0%}' for name, count in found.saturated.most_common()
        )
        lines.append(f'Actions at their limit: {", ".join(shares)}.')
    lines += filter(None, [*found.warnings, found.refusal])
    if open_loop:
        return [*lines, 'This is open loop: it says nothing of whether the policy would succeed.']
    return lines + [
        describe(number, result.success, result.steps, result.reason, result.rule)
        for number, result in enumerate(found.results, 1)
    ]
