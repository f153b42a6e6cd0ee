"""`modesuite train`."""

import secrets
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.files import expanded

if TYPE_CHECKING:
    from modesuite_ros.policy import Policy
    from modesuite_ros.tasks import Task
    from modesuite_ros.vision.training.lesson import Lesson

# A policy that succeeded less often than this in training is worth a warning.
GOOD = 0.9


class Algorithm(StrEnum):
    ppo = 'ppo'
    sac = 'sac'
    bc = 'bc'
    retrieval = 'retrieval'


def train(
    task: Annotated[str, typer.Argument(help='A shipped task by name, or a task file.')],
    # An option takes one word, so this gathers the rest of `--demos A B C`.
    more_demos: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar='')] = None,
    algo: Annotated[
        Algorithm | None,
        typer.Option(case_sensitive=False, help='By default ppo, or bc for an image task.'),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, help="Control steps (by default the task's), or an image policy's updates."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    interface: Annotated[
        str | None,
        typer.Option(help='For ppo and sac: an interface file or preset; by default native.'),
    ] = None,
    demos: Annotated[
        list[Path] | None,
        typer.Option(help='Demonstration files and folders; by default, scripted ones are made.'),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(help='The look of the scene to run in, whose demonstrations weigh more.'),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(help="For bc and retrieval: a recipe file, or 'paper'.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option('--output', '-o', help='The policy to write; by default TASK_ALGO.onnx.'),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(help='A new folder for the checkpoint and curves, or the scripted demos.'),
    ] = None,
) -> None:
    """Train a policy: by trial in the simulator, or from demonstrations for an image task."""
    from modesuite_ros.tasks import load_task

    loaded = load_task(task)
    fitting = ('bc', 'retrieval') if loaded.camera else ('ppo', 'sac')
    method = algo.value if algo else fitting[0]
    if method not in fitting:
        raise ModesuiteError(
            f"The task '{loaded.name}' has {'a' if loaded.camera else 'no'} camera: "
            f'use --algo {" or ".join(fitting)}.'
        )
    if more_demos and not demos:
        raise ModesuiteError(f"'{more_demos[0]}' follows no option: put --demos before it.")
    for_images = {'--demos': demos, '--target': target, '--recipe': recipe}
    for option, value in ({'--interface': interface} if loaded.camera else for_images).items():
        if value:
            raise ModesuiteError(f'{option} has no meaning for --algo {method}: leave it out.')

    output = expanded(output or Path(f'{loaded.name}_{method}.onnx'))
    keep = keep and expanded(keep)
    words = ['modesuite', 'train', task, '--algo', method, '--seed', str(seed)]
    if loaded.camera:
        from modesuite_ros.vision.training.lesson import Lesson
        from modesuite_ros.vision.training.recipe import Recipe, load_recipe

        paths = [*(demos or ()), *(more_demos or ())]
        chosen = load_recipe(recipe) if recipe else Recipe()
        chosen = chosen.model_copy(update={'steps': steps or chosen.steps})
        given = [('--steps', steps), ('--recipe', recipe), ('--target', target)]
        given += [('--demos', str(path)) for path in paths]
        words += [str(word) for pair in given if pair[1] for word in pair]
        lesson = Lesson(
            loaded, 'bc' if method == 'bc' else 'retrieval', chosen, target, seed, shlex.join(words)
        )
        policy = _imitate(lesson, paths, output, keep)
    else:
        steps = steps or getattr(loaded.training, f'{method}_steps')
        policy = _reinforce(
            loaded, task, method, steps, seed, interface or 'native', words, output, keep
        )
    if policy.path != output:
        say(f'{output} was created during training, and was not replaced.')
    print('Try it:', shlex.join(['modesuite', 'run', task, '--fast', '--policy', str(policy.path)]))


def _reinforce(
    task: 'Task',
    task_argument: str,
    algo: str,
    steps: int,
    seed: int,
    interface: str,
    words: list[str],
    output: Path,
    keep: Path | None,
) -> 'Policy':
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    from modesuite_ros.policy.interface import load_interface

    layout = load_interface(interface)
    _prepare(output, keep)
    with extra('sim,train'):
        from sim_bridge.training import trainer

    command = shlex.join([*words, '--steps', str(steps), '--interface', interface])
    columns = *Progress.get_default_columns(), TextColumn('{task.fields[success]:.0%} succeed')
    directory = keep or _name_checkpoint_directory(output, secrets.token_hex())
    arguments = [directory / trainer.CHECKPOINT_FILE, '--config', directory / trainer.AGENT_FILE]
    arguments += ['--interface', interface, '--task', task_argument, '-o', output]
    recovery = f'To make a policy of it, run: modesuite import {shlex.join(map(str, arguments))}'
    with (
        _keep_on_failure(directory, recovery, temporary=not keep),
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        bar = progress.add_task(f'Training {task.name}', total=steps, success=0.0)
        policy = trainer.train(
            trainer.Recipe(task, layout, algo, steps, seed, command),
            directory,
            output,
            lambda done, success: progress.update(bar, completed=done, success=success),
        )
    success = policy.provenance['training_success']
    print(f'Wrote {policy.path}: {success:.0%} of its latest training episodes succeeded.')
    if success < GOOD:
        print(
            'That is low, though they include exploration noise. If it also fails without, '
            'give more --steps, or add training.routes to the task file.'
        )
    return policy


def _imitate(lesson: 'Lesson', paths: list[Path], output: Path, keep: Path | None) -> 'Policy':
    from functools import cache

    from rich.console import Console
    from rich.progress import Progress

    from modesuite_ros.vision.demo import SUFFIX, Demo, load_demo, load_demos
    from modesuite_ros.vision.encoder import Encoder

    task, recipe = lesson.task, lesson.recipe
    lesson.check(demos := load_demos(paths))
    if others := sorted({demo.task for demo in demos} - {task.name}):
        print(f"Warning: some demonstrations are of {', '.join(others)}, not of '{task.name}'.")
    _prepare(output, keep)
    with extra('vision,train'):
        from modesuite_ros.vision.training.trainer import train_policy
    encoder = Encoder(recipe.encoder, threads=0)

    directory = _name_checkpoint_directory(output, lesson.compute_digest(demos))
    if directory.exists():
        say(f'Continuing from the checkpoint in {directory}.')
    scripted: dict[str, Demo] = {}
    with (
        _keep_on_failure(directory, 'To continue from it, run the same command again.'),
        Progress(console=Console(stderr=True)) as progress,
    ):
        for look, seeds in lesson.to_script(demos).items():
            from sim_bridge.cloth import demonstrate

            files = {seed: directory / f'{task.name}_{look}_{seed}{SUFFIX}' for seed in seeds}
            missing_seeds = [seed for seed, file in files.items() if not file.exists()]
            generated = demonstrate(task, missing_seeds, look, recipe.noise, recipe.every)  # type: ignore[arg-type]
            for seed, demo in zip(
                progress.track(missing_seeds, description=f'Showing {look}'), generated, strict=True
            ):
                demo.save(files[seed])
            scripted |= {file.name: load_demo(file) for file in files.values()}
        demos += scripted.values()
        bar = cache(progress.add_task)
        policy = train_policy(
            lesson,
            demos,
            encoder,
            output,
            lambda stage, done, total: progress.update(bar(stage), completed=done, total=total),
            directory,
        )
        if keep:
            for name, demo in scripted.items():
                demo.save(keep / name)
    view_count = policy.provenance['views']
    print(f'Wrote {policy.path}, from {view_count} views of {len(demos)} demonstrations.')
    if found := policy.provenance['validation']:
        print(
            f'Its mean action error on {found["demonstrations"]} that were kept aside is '
            f'{found["error"]:.3f}; one fixed action has {found["error_of_a_fixed_action"]:.3f}.'
        )
    return policy


def _name_checkpoint_directory(output: Path, digest: str) -> Path:
    return output.with_name(f'{output.stem}_checkpoint_{digest[:12]}')


@contextmanager
def _keep_on_failure(directory: Path, recovery: str, temporary: bool = True) -> Iterator[None]:
    """Remove a `temporary` directory on exit, unless training fails after saving progress to it."""
    try:
        yield
    except BaseException:
        if any(directory.glob('*.pth')) or any(directory.glob('*.npz')):
            temporary = False
            say(f'Training did not complete, and its checkpoint is in {directory}. {recovery}')
        raise
    finally:
        if temporary:
            shutil.rmtree(directory, ignore_errors=True)


def _prepare(output: Path, keep: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy something, after minutes of training."""
    if output.suffix.lower() != '.onnx':
        raise ModesuiteError(f'Cannot write the policy to {output}: give a .onnx file.')
    try:
        if output.exists():
            raise ModesuiteError(f'{output} already exists: remove it, or give another --output.')
        # An empty one is what a run leaves that failed early.
        if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
            raise ModesuiteError(f'{keep} already exists: remove it, or give another --keep.')
        for folder in filter(None, (output.parent, keep)):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ModesuiteError(f'Cannot write to {error.filename}: {error.strerror}.') from error
