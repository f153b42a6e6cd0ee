"""One demonstration, and its file: a NumPy archive of plain arrays, so opening it runs no code."""

import json
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.file_kinds import FileKind, require_file_kind
from modesuite_ros.files import expanded, replacing
from modesuite_ros.state import Array, View
from modesuite_ros.vision.actions import CHANNELS

FORMAT = 1
SUFFIX = '.npz'
MAX_BYTES = 1_000_000_000
# Demonstrations of this look show nothing of the task. They teach the hold, and are not imitated.
EMPTY = 'empty'

Source = Literal['scripted', 'teleop', 'imported']


@dataclass(frozen=True, eq=False)
class Demo:
    """Row i holds what was seen and known at tick i, and the action that was then right."""

    task: str
    source: Source
    look: str  # names the scene's appearance: a simulated look, or a lab
    views: tuple[View, ...]
    actions: Array  # (n, 7), as in `actions.CHANNELS`
    hand: Array | None = None  # (n, 3), as `ActionMap.hand` before the action
    grip_open: Array | None = None  # (n,), as `grip_open_of` measures it before the action

    def __post_init__(self) -> None:
        if self.source not in get_args(Source):
            raise ModesuiteError(f"source is '{self.source}'; use {' or '.join(get_args(Source))}.")
        if not (n := len(self.views)):
            raise ModesuiteError('A demonstration needs at least one view.')
        for name, shape in {
            'actions': (n, len(CHANNELS)),
            'hand': (n, 3),
            'grip_open': (n,),
        }.items():
            values = getattr(self, name)
            if values is not None and (np.shape(values) != shape or not np.isfinite(values).all()):
                raise ModesuiteError(
                    f'{name} must be finite, with the shape {shape} for {n} views.'
                )
        if np.abs(self.actions).max() > 1:
            raise ModesuiteError(
                f'actions must be from -1 to 1, not {np.abs(self.actions).max():g}.'
            )

    def __len__(self) -> int:
        return len(self.views)

    def has_look(self, look: str) -> bool:
        return self.look.strip().casefold() == look.strip().casefold()

    def save(self, path: Path) -> Path:
        """Write the file whole or not at all."""
        about = {'format': FORMAT, 'task': self.task, 'source': self.source, 'look': self.look}
        arrays: dict[str, Any] = {
            'about': json.dumps(about),
            'stamps_s': [view.stamp_s for view in self.views],
            'jpeg_sizes': [len(view.jpeg) for view in self.views],
            'jpegs': np.frombuffer(b''.join(view.jpeg for view in self.views), np.uint8),
            'actions': self.actions,
            'hand': self.hand,
            'grip_open': self.grip_open,
        }
        with replacing(path) as partial, partial.open('wb') as file:
            np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
        return path


def load_demo(path: Path) -> Demo:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ModesuiteError(f'it holds over {MAX_BYTES:,} bytes; is it the right file?')
        with np.load(path, allow_pickle=False) as arrays:
            return _unpack(arrays)
    except ModesuiteError as error:
        raise ModesuiteError(f'{path}: {error}') from error
    except OSError as error:
        raise ModesuiteError(f'Cannot read {path}: {error.strerror}.') from error
    except Exception as error:  # the errors of zipfile, zlib, NumPy and json share no other base
        raise ModesuiteError(
            f'{path} is not a demonstration, or is damaged: make one with modesuite demos.'
        ) from error


def load_demos(paths: Iterable[str | Path]) -> list[Demo]:
    """Read demonstration files, and folders of them."""
    files = gather(paths, _find_demonstrations, 'demonstration')
    return [load_demo(file) for file in files]


def _find_demonstrations(path: Path) -> list[Path]:
    if not (files := find_files(path, SUFFIX)):
        require_file_kind(path, FileKind.DEMONSTRATION)
    return files


def find_files(path: Path, *suffixes: str) -> list[Path]:
    """Return the file at `path`, or all under it. What is hidden is partial, deleted or macOS's."""
    return [
        file
        for file in (path, *sorted(path.rglob('*')))
        if file.suffix.lower() in suffixes
        and not any(part.startswith('.') for part in file.relative_to(path).parts)
        and not file.is_dir()
    ]


def gather(
    paths: Iterable[str | Path], find: Callable[[Path], list[Path]], what: str
) -> list[Path]:
    """Return what `find` gives for each path, in order, and once however often it was named."""
    found: dict[Path, Path] = {}
    for path in map(expanded, paths):
        if not (inside := path.exists() and find(path)):
            raise ModesuiteError(f'There is no {what} at {path}: correct the path.')
        found |= {file.resolve(): file for file in inside}
    return list(found.values())


def _unpack(arrays: Any) -> Demo:
    about = json.loads(str(arrays['about']))
    if about['format'] != FORMAT:
        raise ModesuiteError(
            f'it has format {about["format"]}, and this release reads {FORMAT}; '
            'update modesuite_ros.'
        )
    jpegs = np.split(arrays['jpegs'], np.cumsum(arrays['jpeg_sizes']))[:-1]
    stamps_s = arrays['stamps_s'].tolist()
    views = (View(float(s), jpeg.tobytes()) for s, jpeg in zip(stamps_s, jpegs, strict=True))
    hand, grip = (arrays[k].astype(float) if k in arrays else None for k in ('hand', 'grip_open'))
    actions = arrays['actions'].astype(float)
    return Demo(
        str(about['task']), about['source'], str(about['look']), tuple(views), actions, hand, grip
    )
