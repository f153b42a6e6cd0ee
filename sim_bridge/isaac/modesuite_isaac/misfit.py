"""The error that names a field of the mapping file."""

import difflib
from collections.abc import Iterable


class MappingError(Exception):
    """A field of the mapping file does not fit the environment."""

    @classmethod
    def unknown(cls, field: str, name: str, known: Iterable[str]) -> 'MappingError':
        known = list(known)
        near = difflib.get_close_matches(name, known, 3) or known[:30]
        return cls(f"{field}: there is no '{name}'; use {' or '.join(near) or 'another'}")
