"""modesuite isaac"""

from pathlib import Path
from typing import Annotated

import typer

from modesuite_ros.cli.doctor import show_findings
from modesuite_ros.cli.run import JsonLines

isaac = typer.Typer(help='Install Isaac Lab, or check an install and a mapping file.')


@isaac.command()
def install() -> None:
    """Install Isaac Lab for the CPU, where --sim isaac finds it."""
    from sim_bridge.isaac.install import install

    typer.echo(f'Isaac Lab is installed in {install()}.')


@isaac.command()
def describe(task: Annotated[str, typer.Argument(help="A task's name or file.")]) -> None:
    """Print a task's scene as JSON, to register its environment in a script of your own."""
    import json

    from modesuite_ros.tasks import load_task
    from sim_bridge.isaac.description import describe

    typer.echo(json.dumps(describe(load_task(task))))


@isaac.command()
def check(
    mapping: Annotated[
        Path | None, typer.Argument(help='The mapping file of your own environment.')
    ] = None,
    task: Annotated[str, typer.Option(help="A task's name or file.")] = 'place',
    json_lines: JsonLines = False,
) -> None:
    """Move the robot in Isaac Lab, and check joints, frames, scales, markers and resets."""
    from contextlib import closing

    from modesuite_ros.tasks import load_task
    from sim_bridge.isaac import IsaacWorld
    from sim_bridge.isaac.check import examine

    with closing(IsaacWorld(load_task(task), mapping)) as world:
        show_findings('isaac', examine(world), json_lines)
