"""Where a hidden point is, and how far to trust that, from its past and its neighbours' motion.

A small network weighs the velocities of the point and its neighbours. It reads them only through
dot products, so its answer turns and shifts with the scene. `sim_bridge.ropes.fit` fits it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.state import Array

TOLERANCE_M = 0.1  # a point further than this from the truth is wrong
LONGEST_GAP_S = 0.4
GROUP = 4  # the hidden point and the neighbours that are consulted

# The group is sampled at these times before the gap, and then at these fractions of it.
_BEFORE_S = np.array([0.6, 0.45, 0.33, 0.24, 0.17, 0.12, 0.08, 0.05, 0.03, 0.015, 0])
_DURING = np.array([0.3, 0.55, 0.75, 0.9, 1])
_OFFSETS_S = np.concatenate([-_BEFORE_S, 0 * _DURING])[:, None]
_FRACTIONS = np.concatenate([0 * _BEFORE_S, _DURING])[:, None]
_START = len(_BEFORE_S) - 1
MEMORY_S = _BEFORE_S[0]


def neighbourhoods(spacing_m: Array) -> tuple[NDArray[np.intp], Array]:
    """Return each point's group, itself first, and where the others lie along the object."""
    count, along = len(spacing_m) + 1, np.concatenate([[0], np.cumsum(spacing_m)])
    groups, layouts = [], []
    for point in range(count):
        inward = 1 if 2 * point < count else -1
        near = [point + inward * step for step in (0, 1, -1, 2, 3)]
        group = [other for other in near if 0 <= other < count]
        groups.append((group + group[-1:] * GROUP)[:GROUP])
        offsets = inward * (along[groups[-1][1:]] - along[point])
        layouts.append([*offsets, point in (0, count - 1), point in (1, count - 2), count < GROUP])
    return np.array(groups), np.array(layouts)


def describe(
    times_s: Array,
    past: Array,
    groups: NDArray[np.intp],
    known_s: Array,
    layout: Array,
    age_s: Array,
) -> tuple[Array, Array, Array, Array]:
    """Return the network's inputs for a batch of gaps.

    `past` is (times, points, 4): positions, with closed gaps filled by straight lines, and the
    time from each to a measurement. `known_s` is (gaps, 2, GROUP): when each member of a group
    was first and last seen.
    """
    wanted = known_s[:, 1:, :1] + _OFFSETS_S + _FRACTIONS * age_s[:, None, None]
    known = np.minimum(np.maximum(wanted, known_s[:, :1]), known_s[:, 1:])
    rows = np.interp(known, times_s, np.arange(len(times_s), dtype=float))
    low = rows.astype(np.intp)
    cells, flat = low * past.shape[1] + groups[:, None], past.reshape(-1, 4)
    samples = flat.take(cells, 0)
    later = flat.take(cells + past.shape[1], 0, mode='clip')
    samples += (later - samples) * (rows - low)[..., None]
    places = samples[..., :3] - samples[:, _START, None, :1, :3]
    speeds = (places[:, 1:] - places[:, :-1]) / (known[:, 1:] - known[:, :-1] + 1e-3)[..., None]
    doubts = np.tanh(20 * (samples[..., 3] + np.abs(wanted - known)))
    gaps, chords = len(groups), places[:, _START, 1:]
    vectors = np.concatenate([speeds.reshape(gaps, -1, 3), chords], 1)
    scalars = np.concatenate([doubts.reshape(gaps, -1), layout, 10 * age_s[:, None]], 1)
    return vectors, scalars, chords, places[:, -1, 1:]


def infer(
    xp: Any, weights: Mapping[str, Any], vectors: Any, scalars: Any, chords: Any, others: Any
) -> tuple[Any, Any, Any]:
    """Return each point's shift since it was seen, its log spread and the log-odds of a miss.

    `xp` is numpy, or torch while fitting. The second pass sees how the first would stretch the
    object, and corrects that.
    """

    def layer(name: str, values: Any) -> Any:
        return values @ weights[name] + weights[name + '_bias']

    def squares(values: Any) -> Any:
        return (values * values).sum(-1) + 1e-6

    mixed = weights['mix'] @ vectors
    products = (mixed[:, :12] @ mixed[:, 12:24].swapaxes(1, 2)).reshape(len(mixed), -1)
    seen = xp.concatenate([xp.arcsinh(products), 0.3 * xp.log(squares(mixed)), scalars], 1)
    hidden = layer('read', seen)
    hidden = layer('think', hidden * (hidden > 0))
    hidden = hidden * (hidden > 0)
    age = scalars[:, -1:]
    shift = (layer('weigh', hidden)[:, None] @ vectors)[:, 0] * age * 0.1
    links = others - shift[:, None]
    lengths = xp.sqrt(squares(links))
    strain = xp.arcsinh(50 * (lengths - xp.sqrt(squares(chords))))
    hidden = layer('check', xp.concatenate([hidden, strain, lengths], 1))
    answer = layer('answer', hidden * (hidden > 0))
    shift = shift + ((answer[:, 2:] * 0.05 / (lengths + 0.01))[:, None] @ links)[:, 0]
    return shift, answer[:, 0] + xp.log(age[:, 0] * 0.01 + 0.001), answer[:, 1]
