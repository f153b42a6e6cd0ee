"""Writes a trained policy, which is too costly to discard and must not replace another."""

import tempfile
from itertools import count
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import write_exclusive
from modesuite_ros.policy.file import Policy


def save_trained_policy(content: bytes, output: Path) -> Policy:
    """Write `content` to `output`, or to NAME.1.onnx and so on if that exists, and load it.

    If the directory cannot be written, the error names a copy in the temporary directory.
    """
    policy = Policy(content, output)
    numbered_paths = (output.with_stem(f'{output.stem}.{number}') for number in count(1))
    try:
        while not write_exclusive(policy.path, content):
            policy.path = next(numbered_paths)
    except ModesuiteError as error:
        raise ModesuiteError(f'{error} {_save_temporary_copy(content, output)}') from error
    return policy


def _save_temporary_copy(content: bytes, output: Path) -> str:
    """Return a sentence that gives the path of the copy, or why there is none."""
    try:
        path = Path(tempfile.mkdtemp(prefix='trained_policy_'), output.name)
        write_exclusive(path, content)
    except (OSError, ModesuiteError):
        return 'The temporary directory cannot be written either.'
    return f'The policy was saved as {path}: move it to a permanent location.'
