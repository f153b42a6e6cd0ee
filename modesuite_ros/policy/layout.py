"""An interface's terms, laid end to end for one task."""

import difflib
import inspect
from dataclasses import dataclass
from typing import get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.interface import TermUse
from modesuite_ros.policy.terms import TERMS, Setup, Term, Tick
from modesuite_ros.state import Array


@dataclass(frozen=True)
class Block:
    """One term and the elements of the observation that it fills."""

    use: TermUse
    term: Term
    span: slice


class Layout:
    """Builds the observation vector, and names each of its elements."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.blocks: list[Block] = []
        self.labels: list[str] = []
        self.units: list[str] = []
        scales: list[float] = []
        for use in setup.interface.observation:
            term = _make_term(use, setup)
            start, size = len(self.labels), len(term.labels)
            self.blocks.append(Block(use, term, slice(start, start + size)))
            self.labels += [f'{use.term}.{label}' for label in term.labels]
            self.units += [term.units] * size if isinstance(term.units, str) else term.units
            scales += [use.scale] * size
        self.width = len(self.labels)
        self.scales = np.array(scales)
        self._readers = [block.term.read for block in self.blocks]
        self._scaled = any(scale != 1 for scale in scales)

    def read(self, tick: Tick) -> Array:
        """Return the (..., width) observation."""
        if tick.batch:
            parts = [read(tick).reshape(*tick.batch, -1) for read in self._readers]
            observation = np.concatenate(parts, -1)
        else:
            observation = np.concatenate([read(tick) for read in self._readers], None)
        if observation.shape[-1] != self.width:
            self._name_wrong_size(tick)
        return observation * self.scales if self._scaled else observation

    def _name_wrong_size(self, tick: Tick) -> None:
        for block in self.blocks:
            size = np.reshape(block.term.read(tick), (*tick.batch, -1)).shape[-1]
            if size != len(block.term.labels):
                raise ModesuiteError(
                    f"The observation term '{block.use.term}' gave {size} values for its "
                    f'{len(block.term.labels)} labels: check the term and the object in the task.'
                )


def _make_term(use: TermUse, setup: Setup) -> Term:
    where = f"The term '{use.term}' of the interface '{setup.interface.name}'"
    if use.term not in TERMS:
        near = difflib.get_close_matches(use.term, TERMS, 1) or TERMS
        raise ModesuiteError(
            f'{where} is unknown: use {" or ".join(near)}, or a task whose plugins register it.'
        )
    make = TERMS[use.term]
    _, *parameters = inspect.signature(make).parameters.values()
    known = [parameter.name for parameter in parameters]
    hints, options = get_type_hints(make, include_extras=True), {}
    for name, value in use.options.items():
        if name not in known:
            raise ModesuiteError(
                f"{where} has no option '{name}': use {' or '.join(['scale', *known])}."
            )
        try:
            adapter = TypeAdapter(hints.get(name, object), config=ConfigDict(allow_inf_nan=False))
            options[name] = adapter.validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]['msg'].lower()
            raise ModesuiteError(f'{where}, option {name}: {problem}, not {value!r}.') from error
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise ModesuiteError(f"{where} needs the option '{parameter.name}': add it.")
    try:
        term = make(setup, **options)
    except ValueError as error:
        raise ModesuiteError(f'{where} does not fit: {error}.') from error
    if not isinstance(term.units, str) and len(term.units) != len(term.labels):
        raise ModesuiteError(f'{where} must give one unit, or one for each label.')
    return term
