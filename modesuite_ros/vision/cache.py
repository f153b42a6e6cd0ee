"""Files that take time to make and can always be made again."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.files import replacing


def cached(kind: str, name: str, make: Callable[[Path], object]) -> Path:
    """Return the file, which `make` writes unless it exists. Processes take turns at making it."""
    root = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache')
    path = root / 'modesuite_ros' / kind / name
    with extra('vision'):
        from filelock import FileLock
    try:
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f'.{name}.lock')):
                if not path.is_file():
                    with replacing(path) as partial:
                        make(partial)
    except OSError as error:
        raise ModesuiteError(
            f'Cannot keep a cache in {path.parent}: {error.strerror}; set XDG_CACHE_HOME.'
        ) from error
    return path


def key_of(*values: object) -> str:
    """Return a name for whatever these values decide."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
