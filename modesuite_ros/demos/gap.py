"""How far one set of images lies from another, in units of the first set's own spread."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array

USUAL = 0.95
SAME = 1e-6

Indices = NDArray[np.int_]


@dataclass(frozen=True)
class Gap:
    within: Array  # from each image of A to the nearest in A's other episodes
    across: Array  # from each image of B to the nearest in A
    nearest: Indices  # which image of A that is

    @property
    def ratio(self) -> float:
        """1 if B is as near to A as a new episode of A would be."""
        return float(np.median(self.across) / np.median(self.within))

    @property
    def limit(self) -> float:
        return float(np.quantile(self.within, USUAL))

    @property
    def outside(self) -> float:
        """The share of B that lies further out than nearly all of A does."""
        return float((self.across > self.limit).mean())


def measure_gap(a: Array, episodes: Indices, b: Array) -> Gap:
    """Compare (n, width) features. `episodes` numbers the episode of each row of `a`.

    Neighbouring frames are near copies, so an image of A is matched without its own episode. Each
    image of B goes without one episode too, or the larger choice would bring it nearer.
    """
    if len(set(episodes.tolist())) < 2:
        raise ModesuiteError('The first set needs at least two images: give it more.')
    left_out = np.random.default_rng(0).choice(episodes, len(b))
    within = _distances(a, a, episodes[:, None] == episodes).min(axis=1)
    across = _distances(b, a, left_out[:, None] == episodes)
    if np.median(within) <= SAME * np.linalg.norm(a[0]):
        raise ModesuiteError(
            'Most images of the first set have a copy in another of its episodes, so it has no '
            'spread to measure by: remove the copies.'
        )
    return Gap(within, across.min(axis=1), across.argmin(axis=1))


def _distances(rows: Array, columns: Array, barred: NDArray[np.bool_]) -> Array:
    """As one matrix product: scipy's cdist takes minutes over a policy's 43,000 features."""
    lengths = [np.einsum('ij,ij->i', each, each) for each in (rows, columns)]
    squares = np.add.outer(*lengths) - 2 * (rows @ columns.T)
    return np.where(barred, np.inf, np.sqrt(squares.clip(0)))
