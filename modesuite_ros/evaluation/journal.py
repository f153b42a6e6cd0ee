"""An append-only file of JSON lines that survives a crash."""

import fcntl
import hashlib
import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from modesuite_ros.errors import ModesuiteError

Entry = dict[str, Any]

VERSION = 1
# Follows a line that a crash cut short, so that the file is mended without removing a byte.
TORN = b' <- cut short'


def _parse(content: bytes, path: Path) -> tuple[list[Entry], str]:
    """Return the entries and the last one's hash, which covers all that went before."""
    entries, last = [], ''
    for number, line in enumerate(content.split(b'\n')[:-1], 1):
        if line.rstrip().endswith(TORN):
            continue
        try:
            entry = json.loads(line)
            intact = entry.pop('sha256') == (last := _chained(last, entry))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            intact = False
        if not intact:
            raise ModesuiteError(
                f'{path}, line {number}: it was edited or damaged, or a line before it was '
                'removed; restore the file, or use another folder.'
            )
        entries.append(entry)
    return entries, last


def _chained(last: str, entry: Entry) -> str:
    return hashlib.sha256(f'{VERSION}{last}{json.dumps(entry)}'.encode()).hexdigest()


def open_locked(path: Path) -> BinaryIO:
    """Open a journal for appending, with an exclusive lock that lasts until it is closed."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            file = stack.enter_context(path.open('a+b'))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise BlockingIOError  # the lock's previous holder moved the file meanwhile
            stack.pop_all()
    except BlockingIOError:
        raise ModesuiteError(f'Another command is writing {path}: let it end.') from None
    except OSError as error:
        raise ModesuiteError(f'Cannot write {path}: {error.strerror}.') from error
    return file


class Journal:
    """Only one process at a time may hold it. `close` it afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = open_locked(path)
        content = path.read_bytes()
        self._mend = TORN + b'\n' if content[-1:] not in (b'', b'\n') else b''
        try:
            self.entries, self._last = _parse(content, path)
        except ModesuiteError:
            self.close()
            raise

    def append(self, *entries: Entry) -> None:
        """Return once they are on the disk."""
        lines, self._mend = self._mend, b''
        for entry in entries:
            self._last = _chained(self._last, entry)
            lines += json.dumps({**entry, 'sha256': self._last}).encode() + b'\n'
        try:
            self._file.write(lines)
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            raise ModesuiteError(f'Cannot write {self.path}: {error.strerror}.') from error
        self.entries += entries

    def fileno(self) -> int:
        """A child that inherits this holds the journal for as long as it lives."""
        return self._file.fileno()

    def close(self) -> None:
        with suppress(OSError):  # all that is left to flush is what `append` failed to write
            self._file.close()
