"""Retrieval: do what was done in the nearest states of the demonstrations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.state import Array
from modesuite_ros.vision.graph import Graph
from modesuite_ros.vision.training.frames import Frames, joined

# Bounds the file and the search.
MAX_STATES = 20_000


def write_retrieval(
    g: Graph, state: str, states: Array, frames: Sequence[Frames], neighbours: int
) -> str:
    """Add the weighted mean of the labels of the `states` nearest to `state`, by cosine."""
    labels, weights = joined(frames, 'labels'), joined(frames, 'weights')
    kept = draw(weights, MAX_STATES)
    cosines = g('MatMul', state, unit(states[kept]).T.astype(np.float16))
    _, nearest = g.several(2, 'TopK', cosines, [min(neighbours, len(kept))])
    shares = g('LpNormalization', g('Gather', weights[kept], nearest), p=1)
    chosen = g('Gather', labels[kept].astype(np.float16), g('Squeeze', nearest, [0]))
    return g('MatMul', shares, chosen)


def draw(weights: Array, most: int) -> NDArray[np.int64]:
    """Return up to `most` different rows, the weightier ones sooner."""
    count, rng = len(weights), np.random.default_rng(0)
    return rng.choice(count, min(count, most), replace=False, p=weights / weights.sum())


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-12)
