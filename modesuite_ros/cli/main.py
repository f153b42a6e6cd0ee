"""Gathers the commands, and turns a ModesuiteError into one sentence and a failing exit."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from modesuite_ros.errors import ModesuiteError

app = typer.Typer(
    help='Run MoDeSuite policies on a Spot with an arm, in simulation or in the lab.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing rich would double the time that --help takes
    context_settings={'help_option_names': ['-h', '--help'], 'max_content_width': 100},
)

# Each is a function, or a Typer of subcommands, in the module of the same name. It imports what it
# needs only when called.
COMMANDS = (
    *('run', 'sim', 'teleop', 'doctor', 'calibrate', 'track'),
    *('import_policy', 'inspect', 'train', 'demos', 'gap'),
    *('replay', 'evaluate', 'trials', 'report', 'isaac'),
)
for name in COMMANDS:
    command = getattr(import_module(f'modesuite_ros.cli.{name}'), name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, no_args_is_help=True)
    else:
        summary = command.__doc__.partition('\n')[0]  # typer would cut it short
        app.command(name.removesuffix('_policy'), short_help=summary)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version('modesuite_ros'))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option('--version', callback=_show_version, help='Show the version and exit.')
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except ModesuiteError as error:
        sys.exit(str(error))
