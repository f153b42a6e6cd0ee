"""Randomly marked, sized, paced and filmed ropes, on which the tracker's networks are fitted."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from modesuite_ros.state import Array
from sim_bridge.ropes.motion import FAMILIES, HELD_OUT, mark, move
from sim_bridge.ropes.takes import CLEAN, HARD, SPACINGS, Motion, Profile

SECONDS = 5
BATCH = 50


def varied_motions(rng: Generator, ropes: int) -> Iterator[Motion]:
    """Yield about `ropes` motions, evenly from every family that is not held out."""
    families = [*(name for name in FAMILIES if name not in HELD_OUT), 'snake']
    for family in families * max(ropes // (BATCH * len(families)), 1):
        nodes, lengths = move(family, rng, BATCH, SECONDS)
        may_stretch = family == 'snake' or not FAMILIES[family].elastic
        for rope, length in enumerate(lengths):
            yield _vary(rng, nodes[:, rope], length, may_stretch)


def _vary(rng: Generator, nodes: Array, length: float, may_stretch: bool) -> Motion:
    count = rng.choice([2, 3, 4, 5, 7], p=[0.02, 0.06, 0.79, 0.07, 0.06])
    places = np.cumsum(rng.uniform(1, 3, count))
    if count == 4 and rng.random() < 0.5:
        places = np.cumsum([0, *SPACINGS[rng.integers(len(SPACINGS))]])
    first, last = np.maximum(rng.uniform(-0.2, 0.25, 2), 0)
    places = first + (1 - first - last) * (places - places[0]) / np.ptp(places)
    places = places if rng.random() < 0.65 else places[::-1]
    size, pace = np.exp(rng.normal(0, [0.3, 0.25]))
    rate_hz = rng.choice([50, 100, 120, 240], p=[0.1, 0.4, 0.4, 0.1])
    times_s = np.arange(0, SECONDS / pace - 0.01, 1 / rate_hz)
    spacing_m = np.abs(np.diff(places)) * length * size
    motion = Motion(times_s, mark(nodes, places, times_s * pace) * size, spacing_m)
    if may_stretch and rng.random() < 0.15:
        motion = motion.stretched(rng)
    error = rng.normal(0, rng.choice([0.003, 0.015, 0.03]), count - 1) + rng.normal(0, 0.015)
    return Motion(times_s, motion.points, spacing_m * (1 + error))


def varied_profile(rng: Generator) -> Profile:
    draw = rng.random()
    if draw < 0.5:
        return CLEAN if draw < 0.2 else HARD
    return Profile(
        noise_m=rng.choice([1e-4, 5e-4, 1e-3, 2e-3]).item(),
        hidden=rng.choice([0, 0.1, 0.1, 0.2]).item(),
        ghosts=rng.choice([0, 0, 1, 3, 3, 8]).item(),
        ghost_frames=rng.choice([10, 10, 25]).item(),
        ghost_speed=rng.choice([0, 0.1, 0.7]).item(),
        reflections=rng.choice([0, 1, 2, 2, 2, 4, 10, 25]).item(),
        range_m=rng.choice([0.3, 0.3, 0.5, 1, 2]).item(),
        riders=rng.choice([0, 0, 0, 0, 1, 4]).item(),
        flicker=rng.choice([0, 0.1]).item(),
    )
