"""`modesuite import`."""

from pathlib import Path
from typing import Annotated

import typer


def import_policy(
    checkpoint: Annotated[
        Path, typer.Argument(help='An rl_games or rsl_rl checkpoint, or an ONNX network.')
    ],
    output: Annotated[Path, typer.Option('--output', '-o', help='The policy file to write.')],
    config: Annotated[
        Path | None, typer.Option(help="The run's agent.yaml, or Hydra's config.yaml.")
    ] = None,
    interface: Annotated[
        str | None,
        typer.Option(help='What the inputs and outputs mean: a file, or a preset by name.'),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help='The task that it was trained on, if it is one of yours.')
    ] = None,
    statistics: Annotated[
        Path | None, typer.Option(help='Input means and deviations, if the checkpoint has none.')
    ] = None,
) -> None:
    """Turn a checkpoint into a policy file that gives the same actions, or say why not."""
    from modesuite_ros.policy import importing
    from modesuite_ros.tasks import load_task

    trained_on = load_task(task) if task else None
    policy = importing.import_policy(
        checkpoint, config, interface, output, task=trained_on, statistics=statistics
    )
    print(
        f'Wrote {output}: {policy.provenance["trainer"]}, {policy.input_width} inputs, '
        f'{policy.output_width} outputs.'
    )
    if not policy.interface:
        print('It has no interface, so it can be inspected but cannot drive the robot.')
    elif not policy.statistics:
        print('It has no training statistics, so its inputs will not be checked against them.')
