"""Validation of launch argument names. It does not import `launch`."""

from collections.abc import Iterable
from difflib import get_close_matches

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.options import HELP

# `ros2 launch` passes its own --launch-prefix options as launch arguments.
BUILTIN_ARGUMENTS = ('launch-prefix', 'launch-prefix-filter')
MIN_SIMILARITY = 0.7


def check_argument_names(
    names: Iterable[str], declared_names: Iterable[str], launch_file: str
) -> None:
    """Reject each of `names` that is neither one of our arguments nor in `declared_names`.

    `launch` ignores an unknown argument, so shadow_mode:=true would start a live graph.
    """
    valid_names = sorted({*HELP, *declared_names})
    if unknown_names := [name for name in names if name not in (*valid_names, *BUILTIN_ARGUMENTS)]:
        descriptions = ', '.join(_describe_name(name, valid_names) for name in unknown_names)
        raise ModesuiteError(
            f'{launch_file} does not declare {descriptions}. '
            f'Its launch arguments are {", ".join(valid_names)}.'
        )


def _describe_name(name: str, valid_names: list[str]) -> str:
    if similar_names := get_close_matches(name.lower(), valid_names, 1, MIN_SIMILARITY):
        return f"'{name}' (did you mean '{similar_names[0]}'?)"
    return f"'{name}'"
