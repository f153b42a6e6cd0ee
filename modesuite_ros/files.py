"""Paths as people type them, reading within a limit, and writing so that a crash loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from modesuite_ros.errors import ModesuiteError

# A PDF names its producer at the end, so a signature is searched for in this much of a file.
MAX_SIGNATURE_OFFSET = 20_000_000
MATPLOTLIB_SIGNATURE = b'Matplotlib'  # in the metadata of its PNG, SVG and PDF files


def expanded(path: str | Path) -> Path:
    """Expand a leading ~. `Path.expanduser` would raise for a slip such as ~lab/site.yaml."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_whole(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise ModesuiteError(f'{path} is over {max_bytes:,} bytes: is it the right file?')
        return path.read_bytes()
    except OSError as error:
        raise ModesuiteError(f'Cannot read {path}: {error.strerror}.') from error


def write_whole(path: Path, text: str) -> Path:
    with replacing(path) as partial:
        partial.write_text(text, encoding='utf-8')
    return path


def write_exclusive(path: Path, content: bytes) -> bool:
    """Create `path` with `content`. Return False, with nothing changed, if it already exists."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            file = path.open('xb')
        except FileExistsError:
            return False
        try:
            with file:
                file.write(content)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise ModesuiteError(f'Cannot write {path}: {error.strerror}.') from error
    return True


def require_replaceable(path: Path, signature: bytes) -> None:
    """Refuse an existing file unless it is empty or has the `signature` of an earlier output."""
    try:
        with path.open('rb') as file:
            content = file.read(MAX_SIGNATURE_OFFSET)
    except FileNotFoundError:
        return
    except OSError as error:
        raise ModesuiteError(f'Cannot write {path}: {error.strerror}.') from error
    if content and signature not in content:
        raise ModesuiteError(
            f'{path} already exists and is not an earlier output of this command: move it, or '
            'give another output path.'
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, with the same suffix, which then replaces `path` in one step."""
    partial = path.parent / f'.{path.stem}.partial{path.suffix}'
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ModesuiteError(f'Cannot write {path}: {error.strerror}.') from error
