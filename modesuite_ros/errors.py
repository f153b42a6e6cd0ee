"""The exceptions that a user should ever see."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Self

from modesuite_ros.stop_codes import StopCause, StopCode


class ModesuiteError(Exception):
    """A fault told in one sentence: what was expected, what arrived and what to do."""

    def __init__(self, message: str, code: StopCode = StopCode.UNSPECIFIED) -> None:
        super().__init__(message)
        self.code = code

    @classmethod
    def from_cause(cls, cause: StopCause) -> Self:
        return cls(cause.message, cause.code)

    @property
    def cause(self) -> StopCause:
        return StopCause(self.code, str(self))


class UnsafeError(ModesuiteError):
    """A command or a reading that the robot must stop for."""


class LinkError(ModesuiteError):
    """A call to the robot was lost or late. It may still have run, and the next may succeed."""


def sentence(cause: object) -> str:
    """Return a cause, which may have been written as a clause, ending in a full stop."""
    return f'{str(cause).rstrip(".")}.'


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap the imports that need an optional extra, so that a missing one gives its command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModesuiteError(
            f"{error.name} is not installed: run pip install '.[{name}]' in the project's folder."
        ) from error


def require(name: str, *modules: str) -> None:
    """Check for an extra's modules without the time that importing them takes."""
    with extra(name):
        for module in modules:
            if find_spec(module) is None:
                raise ModuleNotFoundError(name=module)
