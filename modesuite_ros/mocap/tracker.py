"""Follows a chain of markers through gaps and clutter, and says when it cannot."""

from dataclasses import dataclass
from math import dist, inf

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.mocap.chains import reach_m
from modesuite_ros.mocap.comebacks import Comeback, chances
from modesuite_ros.mocap.finder import Finder
from modesuite_ros.mocap.gaps import LONGEST_GAP_S, TOLERANCE_M
from modesuite_ros.mocap.history import Estimate, History
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.trails import Place, Trail, Trails, is_real
from modesuite_ros.state import Array

MAX_MARKERS = 500
MAX_RISK = 0.03  # the greatest chance of a wrong point at which a frame is still valid
SHOWN, ADOPTED = 0.98, 0.998  # the chances at which a new marker is reported as a point, and kept


@dataclass(frozen=True, slots=True)
class Track:
    """The object in one frame."""

    valid: bool
    points: Array  # (count, 3) metres, in order from point 0
    measured: NDArray[np.bool_]  # (count,) seen in this frame, rather than estimated
    age_s: Array  # (count,) since each point was last seen
    reason: str  # why the frame is not valid; empty if it is


class Tracker:
    """Give it every frame, in order. The result depends on nothing but those frames."""

    def __init__(self, shape: ObjectShape) -> None:
        self.shape = shape
        self._count = shape.count
        self._reach_m = reach_m(shape).tolist()
        self._everything, self._no_ages = np.ones(shape.count, bool), np.zeros(shape.count)
        self.reset()

    def reset(self) -> None:
        self._time_s = -inf
        self._trails, self._history = Trails(), History(self.shape)
        self._drop('the object has not been found yet')

    def update(
        self,
        time_s: float,
        markers: Array,
        ids: NDArray[np.integer] | None = None,
        hand: Array | None = None,
    ) -> Track:
        """Take a frame's (n, 3) markers in any order. `hand` is the gripper's position."""
        self._advance(time_s)
        if len(markers) > MAX_MARKERS:
            self.reset()
            return self._lost(f'over {MAX_MARKERS} markers are in view; mask the reflections')
        self._trails.update(time_s, markers, ids)
        hidden = self._follow(time_s)
        self._history.record(time_s)
        estimates = self._bridge(time_s, hidden) if hidden else {}
        if time_s >= self._finder.due_s:
            self._search(time_s, hand)
        return self._report(time_s, estimates)

    def update_labelled(self, time_s: float, points: Array) -> Track:
        """Take a frame's (count, 3) points in order, with NaN for those that are hidden."""
        self._advance(time_s)
        history = self._history
        seen = {point: place for point, place in enumerate(points.tolist()) if is_real(place)}
        if not all(self._fits(point, place, seen) for point, place in seen.items()):
            self.reset()
            return self._lost('the labelled markers are too far apart; check order and spacing')
        back = [point for point in seen if history.seen_s[point] < self._last_s]
        for point in seen.keys() - back:
            history.places[point], history.seen_s[point] = seen[point], time_s
        history.record(time_s)
        for point in back:
            history.resume(point, Trail(time_s, seen[point]))
        self._problem = '' if min(history.seen_s) > -inf else 'a point has not been seen yet'
        return self._report(time_s, {} if self._problem else history.estimate(time_s))

    def _advance(self, time_s: float) -> None:
        if self._time_s > -inf and not 0 < time_s - self._time_s < LONGEST_GAP_S:
            self.reset()
        self._last_s, self._time_s = max(self._time_s, time_s - LONGEST_GAP_S), time_s

    def _drop(self, problem: str) -> None:
        """Give up the labels, and search afresh."""
        self._problem, self._finder = problem, Finder(self.shape, self._trails)
        self._labels: list[Trail] = []
        self._comebacks: dict[int, list[Comeback]] = {}
        self._history.seen_s[:] = [-inf] * self._count

    def _follow(self, time_s: float) -> list[int]:
        """Move each point along its trail, and return those that are hidden."""
        places, seen_s = self._history.places, self._history.seen_s
        hidden, vanished, last = [], 0, -1
        for point, trail in enumerate(self._labels):
            if trail.times_s[-1] < time_s or seen_s[point] < self._last_s:
                hidden.append(point)
                vanished += seen_s[point] == self._last_s
                continue
            places[point], seen_s[point] = trail.place, time_s
            if last >= 0 and dist(places[last], trail.place) > self._reach_m[last][point]:
                self._drop('the points moved further apart than the object can reach')
                return []
            last = point
        if vanished > 1 and len(self._trails.born) >= vanished >= self._count - len(hidden):
            self._drop('the object jumped')
            return []
        if hidden and time_s - max(seen_s) > LONGEST_GAP_S:
            self._drop('the object is hidden')
            return []
        return hidden

    def _fits(self, point: int, place: Place, others: dict[int, Place]) -> bool:
        reach = self._reach_m[point]
        return all(dist(place, there) <= reach[other] for other, there in others.items())

    def _bridge(self, time_s: float, hidden: list[int]) -> dict[int, Estimate]:
        """Estimate the hidden points, and take back those whose markers have returned."""
        history, trails = self._history, self._trails
        for point in hidden:
            if self._labels[point].times_s[-1] == time_s:  # it rested where it vanished
                self._adopt(point, self._labels[point])
        self._finder.hurry(self._labels, min(history.seen_s))
        estimates = history.estimate(time_s)
        seen = {n: place for n, place in enumerate(history.places) if history.seen_s[n] == time_s}
        odds = {}
        for point, estimate in estimates.items():
            new = [Comeback(trail, estimate, trails.births_per_s) for trail in trails.born]
            self._comebacks[point] = comebacks = [
                comeback
                for comeback in self._comebacks.get(point, []) + new
                if comeback.trail.times_s[-1] == time_s
                and not comeback.hopeless
                and comeback.trail not in self._labels
                and self._fits(point, comeback.trail.place, seen)
            ]
            age_s = time_s - history.seen_s[point]
            odds[point] = {
                comeback.trail: comeback.odds(estimate, age_s, trails.wandering)
                for comeback in comebacks
            }
        for chance, point, trail in sorted(chances(odds), key=lambda choice: choice[0]):
            estimate = estimates[point]
            if chance > SHOWN:
                estimates[point] = Estimate(trail.place, 0.0, 1 - chance)
                if chance > ADOPTED and trail not in self._labels:
                    self._adopt(point, trail)
            elif dist(trail.place, estimate.place) > TOLERANCE_M:
                estimates[point] = estimate._replace(risk=estimate.risk + chance)
        return estimates

    def _adopt(self, point: int, trail: Trail) -> None:
        self._history.resume(point, trail)
        self._trails.retire(self._labels[point])
        self._labels[point] = trail
        self._comebacks.pop(point, None)

    def _search(self, time_s: float, hand: Array | None) -> None:
        """Look for the object, or check the labels in force against every other reading."""
        seen_s = self._history.seen_s
        anchor = hand if self.shape.anchor == 'gripper' else self.shape.anchor
        chain = self._finder.search(
            self._labels, seen_s, None if anchor is None else np.array(anchor)
        )
        if chain is None:
            self._drop('the markers no longer fit the object')
            return
        if not self._labels:
            self._labels, self._problem = list(chain), '' if chain else self._finder.problem
        for point, trail in enumerate(chain):
            if seen_s[point] < time_s:
                self._adopt(point, trail)

    def _report(self, time_s: float, estimates: dict[int, Estimate]) -> Track:
        history = self._history
        if self._problem:
            return self._lost(self._problem)
        if min(history.seen_s) == time_s:
            points = np.array(history.places)
            return Track(True, points, self._everything.copy(), self._no_ages.copy(), '')
        places, ages_s, risks = list(history.places), [], []
        for point, seen_s in enumerate(history.seen_s):
            risk = float(seen_s < time_s)
            if risk and point in estimates:
                places[point], spread_m, risk = estimates[point]
                seen_s = seen_s if spread_m else time_s
            ages_s.append(time_s - seen_s)
            risks.append(risk if ages_s[-1] <= LONGEST_GAP_S else 1)
        reason = ''
        if min(ages_s) > 0:
            reason = 'the object is hidden'
        elif not sum(risks) <= MAX_RISK:
            reason = f'point {risks.index(max(risks))} is hidden and cannot be placed'
        age_s = np.array(ages_s)
        return Track(not reason, np.array(places), age_s == 0, age_s, reason)

    def _lost(self, reason: str) -> Track:
        places = np.array(self._history.places)
        return Track(False, places, ~self._everything, self._no_ages + inf, reason)
