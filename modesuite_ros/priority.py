"""Real-time scheduling for the nodes between a frame and its command."""

import os
from contextlib import suppress
from pathlib import Path

# Ahead of every ordinary program, and behind the kernel's own threads, such as the network's.
PRIORITY = 10


def hurry() -> None:
    """Put every thread of this process ahead of other programs, if this user may do that."""
    for thread in Path('/proc/self/task').iterdir():
        with suppress(PermissionError, ProcessLookupError):
            os.sched_setscheduler(int(thread.name), os.SCHED_RR, os.sched_param(PRIORITY))
