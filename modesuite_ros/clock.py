"""The time of every stamp and age: the wall clock's, or in lockstep the simulator's.

The simulator's time is one number in a file that all nodes map. Threads that never spin can read
it, it is never behind a message that it stamped, and each graph on a computer has its own.
"""

import mmap
import struct
import threading
import time
from pathlib import Path

# Simulated time never runs faster than the wall clock, so this is how often to look at it.
GLANCE_S = 0.005
PATIENCE_S = 10.0

_simulated: 'memoryview[float] | None' = None


def create(path: Path) -> Path:
    """Make a simulated clock, which stands at the present time until it is advanced."""
    path.write_bytes(struct.pack('d', round(time.time())))
    return path


def follow(path: Path | None, advancing: bool = False) -> None:
    """Put this process on a simulated clock, or with None on the wall's."""
    global _simulated
    if path is None:
        _simulated = None
        return
    access = mmap.ACCESS_WRITE if advancing else mmap.ACCESS_READ
    with path.open('r+b' if advancing else 'rb') as file:
        _simulated = memoryview(mmap.mmap(file.fileno(), 8, access=access)).cast('d')


def is_simulated() -> bool:
    return _simulated is not None


def now() -> float:
    """Return Unix seconds."""
    return time.time() if _simulated is None else _simulated[0]


def steady() -> float:
    """Return seconds on a clock that nobody can set."""
    return time.monotonic() if _simulated is None else _simulated[0]


def advance(dt_s: float) -> None:
    """Let simulated time pass. The wall clock passes by itself."""
    if _simulated is not None:
        _simulated[0] += dt_s


def until(due_s: float) -> float:
    """Return how long to sleep before `steady` may have reached `due_s`, or 0 if it has."""
    left_s = max(due_s - steady(), 0.0)
    return max(left_s, GLANCE_S) if left_s and is_simulated() else left_s


def wait(event: threading.Event, duration_s: float) -> bool:
    """Wait on this clock, as `Event.wait` does on the wall's."""
    due_s = steady() + duration_s
    while (left_s := until(due_s)) and not event.wait(left_s):
        pass
    return event.is_set()


def patience(timeout_s: float) -> float:
    """Return a call's timeout. A busy simulator answers late, but no time passes meanwhile."""
    return max(timeout_s, PATIENCE_S) if is_simulated() else timeout_s
