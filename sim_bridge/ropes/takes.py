"""Marker takes with known truth: rope motion, seen cleanly or through the hard profile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modesuite_ros.state import Array
from sim_bridge.ropes.motion import mark, move

GAP_S = (0.02, 0.3)
CLUTTER_ID = 10**7
TOP_SPEED = 2.5
DEEPEST_FOLD = 1 / 3
SPACINGS = ((2, 3, 4), (4, 3, 2), (3, 4, 5), (2, 4, 5), (3, 5, 4), (1, 2, 3), (5, 2, 3))

Frame = tuple[float, Array, NDArray[np.int64]]  # time, markers, ids


@dataclass(frozen=True)
class Profile:
    """What the cameras do to the truth. The defaults are the hard profile."""

    noise_m: float = 0.0005
    hidden: float = 0.1  # the share of the time, for each point
    ghosts: float = 3  # on average
    ghost_frames: int = 10  # the longest life
    ghost_speed: float = 0.0
    reflections: int = 2
    range_m: float = 0.3  # of clutter from a point, on each axis
    riders: int = 0  # stray markers that move with point 0
    flicker: float = 0.0  # the share of the time that reflections and riders are hidden


HARD = Profile()
CLEAN = Profile(hidden=0, ghosts=0, reflections=0)


@dataclass(frozen=True)
class Motion:
    times_s: Array
    points: Array  # (frames, count, 3)
    spacing_m: Array

    @property
    def top_speed(self) -> float:
        steps = np.linalg.norm(np.diff(self.points, axis=0), axis=2)
        return float(steps.max() / self.times_s[1])

    @property
    def chords(self) -> Array:
        """Distances between neighbours, as fractions of their spacing."""
        return np.linalg.norm(np.diff(self.points, axis=1), axis=2) / self.spacing_m

    def stretched(self, rng: Generator) -> 'Motion':
        """Return the same motion, swelling to twice its size and back, again and again."""
        phase = self.times_s * rng.uniform(0.3, 3) + rng.choice([0, rng.uniform(0, 7)])
        pivot = self.points[:, :1] if rng.random() < 0.6 else self.points.mean(1, keepdims=True)
        points = pivot + (self.points - pivot) * (1.5 - 0.5 * np.cos(phase))[:, None, None]
        return Motion(self.times_s, points, self.spacing_m)


def motions(family: str, rng: Generator, seconds: float, slowest: float = 1.5) -> Iterator[Motion]:
    """Yield four-point motions that peak between `slowest` and the hard profile's top speed."""
    while True:
        nodes, lengths = move(family, rng, 24, seconds)
        for rope, length in enumerate(lengths):
            places = np.cumsum([0, *SPACINGS[rng.integers(len(SPACINGS))]])
            first, last = rng.choice([0, 0.08]), rng.choice([1, 0.92])
            places = first + (last - first) * places / places[-1]
            times_s = np.arange(0, seconds - 0.01, 1 / rng.choice([100, 120]))
            motion = Motion(
                times_s, mark(nodes[:, rope], places, times_s), np.diff(places) * length
            )
            if slowest <= motion.top_speed <= TOP_SPEED and motion.chords.min() >= DEEPEST_FOLD:
                yield motion


def hide(rng: Generator, times_s: Array, count: int, share: float) -> NDArray:
    """Return (frames, count) flags of the markers that are hidden, from the first frame on."""
    if not share or not count:
        return np.zeros((len(times_s), count), bool)
    gaps = int(20 * share * times_s[-1]) + 20
    seen_s = rng.exponential(np.mean(GAP_S) * (1 - share) / share, (count, gaps))
    edges = np.stack([seen_s, rng.uniform(*GAP_S, (count, gaps))], 2).reshape(count, -1).cumsum(1)
    return np.stack([np.searchsorted(row, times_s + 2) % 2 == 1 for row in edges], 1)


def film(motion: Motion, rng: Generator, profile: Profile) -> list[Frame]:
    """Return the frames of a take. A point's id is below CLUTTER_ID, and is its index mod count."""
    frames, count = motion.points.shape[:2]

    def near(frame: NDArray) -> Array:
        around = motion.points[frame, rng.integers(count, size=len(frame))]
        return around + rng.uniform(-profile.range_m, profile.range_m, around.shape)

    life = profile.ghost_frames
    births = rng.poisson(profile.ghosts / ((1 + life) / 2), frames + life)
    born = np.repeat(np.arange(-life, frames), births)
    dies = born + rng.integers(1, life, len(born), endpoint=True)
    ghosts, drift = near(np.maximum(born, 0)), rng.normal(0, profile.ghost_speed, (len(born), 3))
    reflections = near(rng.integers(frames, size=profile.reflections))
    riders = near(np.zeros(profile.riders, int)) - motion.points[0, 0]
    lasting = np.concatenate(
        [motion.points, np.tile(reflections, (frames, 1, 1)), motion.points[:, :1] + riders], 1
    )
    hidden = np.concatenate(
        [
            hide(rng, motion.times_s, count, profile.hidden),
            hide(rng, motion.times_s, lasting.shape[1] - count, profile.flicker),
        ],
        1,
    )
    index = np.arange(lasting.shape[1])
    ids = index + hidden.cumsum(0) * np.where(index < count, count, len(index))
    ids[:, count:] += CLUTTER_ID
    take = []
    for frame, time_s in enumerate(motion.times_s.tolist()):
        seen, alive = ~hidden[frame], np.flatnonzero((born <= frame) & (frame < dies))
        lived_s = (frame - born[alive, None]) * motion.times_s[1]
        markers = np.concatenate([lasting[frame, seen], ghosts[alive] + drift[alive] * lived_s])
        names = np.concatenate([ids[frame, seen], 2 * CLUTTER_ID + alive])
        order = rng.permutation(len(names))
        take.append((time_s, rng.normal(markers[order], profile.noise_m), names[order]))
    return take
