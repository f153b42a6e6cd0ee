"""The worker as the bridge sees it: a process that answers, or fails with a cause."""

import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, sentence
from sim_bridge.isaac.install import clean_environment
from sim_bridge.isaac.modesuite_isaac.protocol import Message, ProtocolError, receive, send

PROGRESS_S = 10.0

# The folder goes last, so that its modules hide none of Isaac Lab's or the user's.
_BOOT = (
    f'import sys; sys.path.append({str(Path(__file__).parent)!r}); '
    'from modesuite_isaac.worker import main; main()'
)
# The read ends when this process does, however it is killed, and a hung worker cannot ignore that.
_GUARD = 'read _; kill -s KILL -- "-$0"'


class Worker:
    """`source` is what to blame for a mapping that does not fit."""

    def __init__(self, python: list[str], folder: Path, source: str) -> None:
        self._source, self._failure, self._stage = source, '', 'starting Python'
        self._link, theirs = socket.socketpair()
        descriptor, name = tempfile.mkstemp('.log', 'modesuite_isaac_')
        self._log = Path(name)
        quiet = {'PYTHONUNBUFFERED': '1', 'OMP_NUM_THREADS': '1', 'OPENBLAS_NUM_THREADS': '1'}
        with theirs, os.fdopen(descriptor, 'w') as log:
            try:
                self._process = subprocess.Popen(
                    [*python, '-c', _BOOT, str(theirs.fileno())],
                    cwd=folder,
                    env=quiet | clean_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                )
            except OSError as error:
                self._link.close()
                self._log.unlink()
                raise ModesuiteError(
                    f'{source}: python: cannot run {python[0]} ({error.strerror}); correct it.'
                ) from error
        self.pid = self._process.pid
        self._guard = subprocess.Popen(
            ['/bin/sh', '-c', _GUARD, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def ask(
        self,
        request: Message,
        timeout_s: float,
        stage: str = '',
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Message:
        """With a `stage`, a long wait is reported. `meanwhile` runs while the worker works."""
        if self._failure:
            raise ModesuiteError(self._failure)
        began_s, self._stage = time.monotonic(), stage
        try:
            if self._link.gettimeout() != timeout_s:
                self._link.settimeout(timeout_s)
            send(self._link, request)
            meanwhile()
            while 'progress' in (reply := self._wait(began_s, timeout_s)):
                self._stage = reply['progress']
        except TimeoutError:
            self._fail(f'Isaac Lab gave no answer for {timeout_s:g} s, and was stopped')
        except (EOFError, ConnectionError):
            self._fail(f'Isaac Lab {self._ending()}')
        except ProtocolError as error:
            self._fail(f'Isaac Lab sent {error}')
        if 'misfit' in reply:
            self.close()
            raise ModesuiteError(sentence(f'{self._source}: {reply["misfit"]}'))
        if 'error' in reply:
            self._fail(
                f'Isaac Lab failed with {" ".join(reply["error"].split()).rstrip(".")[:400]}'
            )
        return reply

    def _wait(self, began_s: float, timeout_s: float) -> Message:
        while (
            self._stage and not select.select([self._link], [], [], min(PROGRESS_S, timeout_s))[0]
        ):
            if (waited_s := time.monotonic() - began_s) >= timeout_s:
                raise TimeoutError
            say(f'Isaac Lab: {self._stage}, {waited_s:.0f} s so far.')
        return receive(self._link)

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        if (status := self._process.returncode) is None:
            return 'closed its socket'
        if status < 0:
            return f'was ended by signal {-status} ({signal.strsignal(-status)})'
        last = self._log.read_text(errors='replace').strip().rpartition('\n')[2][:300]
        return f'ended with status {status}' + f' ({last})' * bool(last)

    def _fail(self, cause: str) -> NoReturn:
        self._failure = f'{cause}: its output is in {self._log}.'
        self.close()
        raise ModesuiteError(self._failure)

    def close(self) -> None:
        """The worker has nothing to save, and Isaac Lab takes seconds to exit in good order."""
        if self._guard.returncode is not None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._guard.kill()
        self._guard.communicate()
        self._process.wait()
        self._link.close()
        if not self._failure:
            self._failure = 'Isaac Lab has been closed: open the world again.'
            self._log.unlink(missing_ok=True)
