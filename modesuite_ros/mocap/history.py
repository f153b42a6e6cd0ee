"""The recent path of each of the object's points, from which hidden ones are estimated."""

from math import exp, inf
from typing import NamedTuple

import numpy as np

from modesuite_ros.mocap import gaps
from modesuite_ros.mocap.gaps import LONGEST_GAP_S
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.trails import Place, Trail
from modesuite_ros.mocap.weights import load_weights

ROWS = 2048  # half of these reach as far back as an estimate looks, at 750 Hz
# Past the longest gap that is bridged, an estimate still helps to know a marker again.
GUESS_S = 0.7


class Estimate(NamedTuple):
    place: Place
    spread_m: float  # the scale of its error, which is Student's t; zero if measured
    risk: float  # the chance that it is further from the truth than the tolerance


class History:
    def __init__(self, shape: ObjectShape) -> None:
        self.places: list[Place] = [[0.0, 0.0, 0.0]] * shape.count  # where last seen
        self.seen_s = [-inf] * shape.count
        self._first_s = [inf] * shape.count
        self._groups, self._layouts = gaps.neighbourhoods(np.array(shape.spacing_m))
        self._weights = load_weights('gaps')
        self._times_s = np.zeros(ROWS)
        self._past = np.zeros((ROWS, shape.count, 4))
        self._rows = 0

    def record(self, time_s: float) -> None:
        """Add a frame, once `places` and `seen_s` are up to date."""
        if self._rows == ROWS:
            self._rows = half = ROWS // 2
            self._times_s[:half], self._past[:half] = self._times_s[half:], self._past[half:]
            self._past[half:] = 0
        self._times_s[self._rows] = time_s
        self._past[self._rows, :, :3] = self.places
        self._rows += 1

    def resume(self, point: int, trail: Trail) -> None:
        """Continue a point's path with a trail that reaches the latest frame."""
        times_s, places, lost_s = trail.times_s, trail.places, self.seen_s[point]
        if times_s[0] - lost_s > LONGEST_GAP_S:
            self._first_s[point] = lost_s = times_s[0]
        elif times_s[0] > lost_s:
            times_s, places = [lost_s, *times_s], [self.places[point], *places]
        rows = slice(int(self._times_s[: self._rows].searchsorted(lost_s)), self._rows)
        filled_s, past = self._times_s[rows], self._past[rows, point]
        for axis, values in enumerate(zip(*places, strict=True)):
            past[:, axis] = np.interp(filled_s, times_s, values)
        past[:, 3] = np.maximum(np.minimum(filled_s - lost_s, trail.times_s[0] - filled_s), 0)
        self.places[point], self.seen_s[point] = trail.place, times_s[-1]

    def estimate(self, time_s: float) -> dict[int, Estimate]:
        """Estimate the points that were lately hidden. Every point must have been seen before."""
        points = [n for n, seen_s in enumerate(self.seen_s) if 0 < time_s - seen_s <= GUESS_S]
        if not points:
            return {}
        start = int(self._times_s[: self._rows].searchsorted(time_s - gaps.MEMORY_S - GUESS_S))
        groups = self._groups.take(points, 0)
        known_s = np.array([self._first_s, self.seen_s]).take(groups, 1).swapaxes(0, 1)
        inputs = gaps.describe(
            self._times_s[start : self._rows],
            self._past[start : self._rows],
            groups,
            known_s,
            self._layouts.take(points, 0),
            time_s - known_s[:, 1, 0],
        )
        answers = gaps.infer(np, self._weights, *(values.astype(np.float32) for values in inputs))
        return {
            point: Estimate(
                [last + moved for last, moved in zip(self.places[point], shift, strict=True)],
                exp(min(log_spread, 0)),
                1 / (1 + exp(min(-log_odds, 50))),
            )
            for point, shift, log_spread, log_odds in zip(
                points, *(answer.tolist() for answer in answers), strict=True
            )
        }
