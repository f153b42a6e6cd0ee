"""`modesuite`, which is asked once to end when its standard input closes.

That happens even if the parent is killed. The kernel's own parent-death signal will not do: it
also comes when the parent thread that started the process ends.
"""

import os
import runpy
import signal
import threading


def _end_with_input() -> None:
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == '__main__':
    threading.Thread(target=_end_with_input, daemon=True).start()
    runpy.run_module('modesuite_ros', run_name='__main__')
