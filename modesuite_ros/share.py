"""Where the shipped tasks, policies and launch files are."""

from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import expanded

# The checkout itself, or share/ under the prefix that pip or colcon installed into.
SHARE = next(
    folder
    for parent in Path(__file__).resolve().parents
    for folder in (parent, parent / 'share' / 'modesuite_ros')
    if (folder / 'package.xml').is_file()
)


def find(kind: str, name: str | Path, folder: str, suffix: str) -> Path:
    """Return the file that `name` means: a path, or the name of a shipped file in `folder`."""
    shipped = {path.stem: path for path in sorted((SHARE / folder).glob(f'*{suffix}'))}
    path = shipped.get(str(name).lower(), expanded(name))
    if not path.is_file():
        raise ModesuiteError(
            f"There is no {kind} '{name}': give a {suffix} file or one of {', '.join(shipped)}."
        )
    return path.resolve()
