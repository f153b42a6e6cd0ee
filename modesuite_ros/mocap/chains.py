"""Searches the markers in view for the object, by its spacing and by how they have moved.

A chain gives each point a trail, or -1 if the point is hidden. A small network scores each step
along it, so that the difference of two chains' sums is the log-odds between them. It reads only
distances, angles and times. `sim_bridge.ropes.fit` fits it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.trails import GHOST_LIFE_S, STILL_M, Trails
from modesuite_ros.state import Array

BEAM = 24
INPUTS = 64  # of a step: 26 for its links, 11 for each of two markers, 16 for the scene
LOOK_BACK_S = np.array([0, 0.03, 0.1, 0.25, 0.5, 1.0])
NEIGHBOURHOOD_M = 0.6

Chains = NDArray[np.intp]  # (chains, points + 1); the spare last column, -1, is what -1 indexes
Choices = NDArray[np.bool_]  # (points, trails + 1); the last choice is that the point is hidden


def reach_m(shape: ObjectShape) -> Array:
    """Return how far apart each two points can be, allowing for a tape measure and thickness."""
    along = np.cumsum([0, *shape.spacing_m])
    return np.abs(along - along[:, None]) * shape.stretch * 1.1 + 0.02


def score(weights: Mapping[str, Any], steps: Any) -> Any:
    """Score the steps that `View.describe` gives, as numpy arrays or, while fitting, tensors."""
    for name in ('read', 'think'):
        steps = steps @ weights[name] + weights[name + '_bias']
        steps = steps * (steps > 0)
    return steps @ weights['answer']


class View:
    """The live trails at a few past times. Every table ends in a blank for a hidden point."""

    def __init__(self, shape: ObjectShape, trails: Trails, anchor: Array | None) -> None:
        self._along = np.cumsum([0, *shape.spacing_m])
        self._reach = np.pad(reach_m(shape), (0, 1), constant_values=np.inf)
        times_s, blank = (trails.time_s - LOOK_BACK_S).tolist(), [0.0] * 3
        places = np.array([[*(trail.at(t) for trail in trails.live), blank] for t in times_s])
        age_s = np.array([*(trails.time_s - trail.born_s for trail in trails.live), -1])
        self._places, self._existed = places, age_s >= LOOK_BACK_S[:, None]
        self._apart = _length(places[0, :, None] - places[0])
        self._anchored = np.ones((shape.count, len(age_s)), bool)
        away = np.zeros(len(age_s))
        if anchor is not None:
            away = _length(places[0] - anchor) / shape.anchor_distance_m
            limits = 1 + self._reach[0, :-1, None] / shape.anchor_distance_m
            self._anchored = away <= np.where(self._along[:, None] > 0, limits, 1)

        moved = _length(places - places[0])
        grown, moving = age_s > GHOST_LIFE_S, moved.max(0) > STILL_M
        near = self._apart[:, :-1] < NEIGHBOURHOOD_M
        markers = [
            np.ones(len(age_s)),
            np.tanh(age_s / GHOST_LIFE_S),
            np.tanh(age_s / 0.5),
            age_s >= trails.time_s - trails.started_s,
            _level(moved[1]),
            _level(moved[3]),
            _level(moved.max(0)),
            np.tanh(near.sum(1) / 10),
            np.tanh((near & grown[:-1]).sum(1) / 6),
            np.tanh(away),
            np.tanh(away * shape.anchor_distance_m),
        ]
        self._markers = (np.array(markers) * self._existed[0]).T
        counts = [trails.crowd, len(trails.live), grown.sum(), (grown & moving).sum()]
        self._scene = [
            *np.tanh((np.array(counts) - shape.count) / 3),
            np.tanh(trails.crowd - shape.count),
            np.tanh((trails.time_s - trails.started_s) / 0.15),
            np.tanh((trails.time_s - trails.last_loss_s) / 0.4),
            np.tanh(shape.stretch - 1),
            np.tanh(10 * (shape.stretch - 1)),
            np.tanh(shape.count / 4 - 1),
            anchor is not None,
        ]
        # While every lasting marker is accounted for, no point is likely to be hidden or new.
        known, missing = np.tanh((trails.time_s - trails.started_s) / 0.4), trails.missing
        self._roll_call = [known * (missing == 0), np.tanh(missing)]
        self._stretch = shape.stretch

    def search(
        self, weights: Mapping[str, Array], agrees: Choices, allowed: Choices
    ) -> tuple[Chains, Array, NDArray[np.bool_]]:
        """Return chains, best first, their scores, and whether each is loyal.

        Every chain makes only `allowed` choices, and a loyal one only those in `agrees`. The beam
        keeps the best chains of both kinds.
        """
        chains = np.full((1, len(agrees) + 1), -1)
        scores, loyal = np.zeros(1), np.ones(1, bool)
        for point in range(len(agrees)):
            rows, last = np.arange(len(chains)), _last_two(chains, point)[1]
            near = self._apart[chains[rows, last]] <= self._reach[last, point, None]
            near &= self._anchored[point] & allowed[point]
            near[rows[:, None], chains] = False
            near[:, -1] = True
            parent, trail = near.nonzero()
            chains = chains[parent]
            chains[:, point] = np.where(trail == near.shape[1] - 1, -1, trail)
            scores = scores[parent] + score(weights, self.describe(chains, point))
            loyal = loyal[parent] & agrees[point, trail]
            if point:
                order = np.argsort(-scores, kind='stable')
                kind = loyal[order]
                keep = order[np.where(kind, kind.cumsum(), (~kind).cumsum()) <= BEAM]
                chains, scores, loyal = chains[keep], scores[keep], loyal[keep]
        return chains, scores, loyal

    def describe(self, chains: Chains, point: int) -> NDArray[np.float32]:
        """Describe each chain's step to `point` from the last two points that it has seen."""
        rows, (before, last) = np.arange(len(chains)), _last_two(chains, point)
        trails = np.array([chains[rows, before], chains[rows, last], chains[:, point]])
        place = [point == 0, point == 1, point == len(self._along) - 1]
        steps = np.zeros((len(chains), INPUTS), np.float32)
        steps[:, 26:37], steps[:, 37:48] = self._markers[trails[1]], self._markers[trails[2]]
        steps[:, 48:] = self._scene + place + self._roll_call
        if point == 0:
            return steps
        places, existed = self._places.take(trails, 1), self._existed.take(trails, 1)
        # Axes from here on: time, then the earlier and the new link, then the chain.
        chords, linked = places[:, 1:] - places[:, :-1], existed[:, 1:] & existed[:, :-1]
        chords = np.where(linked[..., None], chords, chords[0])
        rests = np.abs(
            [self._along[last] - self._along[before], self._along[point] - self._along[last]]
        )
        lengths = _length(chords) + 1e-4
        ratios = lengths / (rests + 1e-4)
        most, least = ratios.max(0), ratios.min(0)
        links = [
            np.minimum(ratios[0], 4) - 1,
            np.minimum(least, 4) - 1,
            np.arcsinh(20 * (most - 1)) / 2,
            np.arcsinh(10 * (most / self._stretch - 1)) / 2,
            np.log(np.clip(rests, 0.05, 1.5)) + 1,
            _level((most - least) * rests),
            _level(_length(chords - chords[0]).max(0)),
            linked.mean(0),
        ]
        steps[:, :16] = (np.array(links) * linked[0]).reshape(16, -1).T
        both = linked[:, 0] & linked[:, 1]
        cosine = np.einsum('tck,tck->tc', chords[:, 0], chords[:, 1]) / lengths.prod(1)
        unlike = np.log(ratios[:, 1] / ratios[:, 0])
        cosine, unlike = np.where(both, cosine, cosine[0]), np.where(both, unlike, unlike[0])
        bends = [
            cosine[0],
            cosine.min(0),
            np.log(1.003 - cosine.max(0)) / 3,
            np.arcsinh(20 * unlike[0]) / 2,
            _level(np.abs(unlike).max(0) / 5),
            _level(np.ptp(unlike, axis=0) / 5),
            np.log(np.clip(lengths[0, 1], 0.02, 2)) + 1,
            both.mean(0),
        ]
        steps[:, 16:24] = (np.array(bends) * both[0]).T
        steps[:, 24], steps[:, 25] = last < point - 1, before < last - 1
        return steps


def _last_two(chains: Chains, point: int) -> NDArray[np.intp]:
    """Return the last two points before `point` that each chain has seen, or -1."""
    columns = np.arange(-2, point)
    seen = np.where((chains[:, columns] >= 0) & (columns >= 0), columns, -1)
    seen.sort()
    return seen[:, -2:].T


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum('...k,...k', vectors, vectors))


def _level(distance_m: Array) -> Array:
    """Put distances on a log scale, on which a marker's jitter is about nothing."""
    return np.log(np.hypot(distance_m, STILL_M / 2) / STILL_M) / 2
