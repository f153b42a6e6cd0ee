"""Lines for people go to standard error, which leaves standard output to JSON."""

import json
import shutil
import signal
import sys
from contextlib import suppress
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(line: str) -> None:
    """Print a line in place of the status line, which another process may have drawn."""
    _write(f'\r\x1b[K{line}\n' if sys.stderr.isatty() else f'{line}\n')


def show_status(line: str, log: bool = False) -> None:
    """Redraw the status line. A log, such as `ros2 launch` keeps, gets only some of them."""
    if sys.stderr.isatty():
        _write(f'\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}')
    elif log:
        say(line)


def emit(event: str, **values: Any) -> None:
    print(json.dumps({'event': event, **values}, default=str), flush=True)


def _write(text: str) -> None:
    # A closed terminal must not keep a node from sitting the robot down.
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()
