"""Links markers from one frame to the next, whatever they belong to."""

from bisect import bisect_left
from math import dist, exp, hypot, inf
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.state import Array

Place = list[float]  # x, y, z; lists, since numpy is slower than Python on a few markers

KEPT_S = 1.0
GHOST_LIFE_S = 0.1
TOP_SPEED = 4.0  # m/s, of a marker whose velocity is not yet known
TOP_ACCELERATION = 100.0  # m/s^2
JITTER_M = 0.012
WIDEST_GATE_M = 0.06
ID_GATE_M = 0.08  # the furthest jump at which an unchanged id is believed
STILL_M = 0.008
DORMANT_S = 3.0
MOST_DORMANT = 64


def is_real(place: Place) -> bool:
    """Return False for a place with a NaN, or too far away to compute with."""
    return hypot(*place) < 1e4


class Trail:
    """One marker's unbroken path."""

    __slots__ = ('born_s', 'place', 'places', 'times_s')

    def __init__(self, time_s: float, place: Place) -> None:
        self.born_s, self.place = time_s, place
        self.times_s, self.places = [time_s], [place]

    def extend(self, time_s: float, place: Place) -> 'Trail':
        self.place = place
        self.places.append(place)
        self.times_s.append(time_s)
        return self

    def at(self, time_s: float) -> Place:
        """Return the first place at or after a past time."""
        return self.places[bisect_left(self.times_s, time_s, 0, len(self.places) - 1)]

    def expected(self, time_s: float) -> Place:
        if len(self.places) < 2:
            return self.place
        times_s, (x, y, z), (u, v, w) = self.times_s, self.place, self.places[-2]
        ahead = (time_s - times_s[-1]) / (times_s[-1] - times_s[-2])
        return [x + (x - u) * ahead, y + (y - v) * ahead, z + (z - w) * ahead]


class Trails:
    """The trails of all the markers in view."""

    def __init__(self) -> None:
        self.time_s = self.started_s = -inf
        self.crowd = 0.0  # the most markers lately in view at once
        self.live: list[Trail] = []
        self.born: list[Trail] = []  # in the latest frame
        self.births_per_s = 30.0
        self.wandering = 0.3  # the share of recent ghosts that moved
        self.last_loss_s = -inf  # when a marker that was no ghost last vanished
        self._losses: list[tuple[float, int]] = []  # each such time, and `lasting` just before
        self._by_id: dict[int, Trail | None] = {}
        self._dormant: list[Trail] = []
        self._trim_s = -inf

    @property
    def lasting(self) -> int:
        """The number of markers in view that are too old to be ghosts."""
        return sum(self.time_s - trail.born_s > GHOST_LIFE_S for trail in self.live)

    @property
    def missing(self) -> int:
        """How many more lasting markers were lately in view than are now."""
        counts = [count for time_s, count in self._losses if self.time_s - time_s < KEPT_S]
        return max(max(counts, default=0) - self.lasting, 0)

    def update(self, time_s: float, markers: Array, ids: NDArray[np.integer] | None) -> None:
        step_s = min(time_s - self.time_s, KEPT_S)
        gate = min(JITTER_M + TOP_ACCELERATION * step_s**2, WIDEST_GATE_M)
        places: list[Place] = markers.tolist()
        names: list[int] = [] if ids is None else ids.tolist()
        found: list[Trail | None] = [None] * len(places)
        doubted = []
        for index, name in enumerate(names):
            if trail := self._by_id.pop(name, None):
                place = places[index]
                if dist(place, trail.place) < gate or dist(place, trail.expected(time_s)) < gate:
                    found[index] = trail.extend(time_s, place)
                else:
                    doubted.append((index, trail))
        self.born = []
        if self.time_s == -inf:
            self.started_s = self.last_loss_s = time_s
        if None in found or len(found) < len(self.live):
            self._match_the_rest(time_s, places, found, doubted, gate)
            self._end_trails(time_s)
        self.live = [trail for trail in found if trail]
        self._by_id = dict(zip(names, found, strict=False))
        self.births_per_s = self.births_per_s * exp(-step_s) + len(self.born)
        self.crowd = max(self.crowd - step_s, len(self.live))
        self.time_s = time_s
        if time_s > self._trim_s:
            self._trim(time_s)

    def retire(self, trail: Trail) -> None:
        """Stop waiting for a trail whose marker has turned up elsewhere."""
        self._dormant = [other for other in self._dormant if other is not trail]

    def _match_the_rest(
        self,
        time_s: float,
        places: list[Place],
        found: list[Trail | None],
        doubted: list[tuple[int, Trail]],
        gate: float,
    ) -> None:
        """Pair what is left: by distance, then by id, then with dormant trails, or start anew."""

        def pair(index: int, trail: Trail) -> None:
            if not found[index] and trail.times_s[-1] < time_s:
                found[index] = trail.extend(time_s, places[index])

        loose = [
            (places[n], n) for n, trail in enumerate(found) if not trail and is_real(places[n])
        ]
        if not loose:
            return
        loose.sort()
        wide = gate + min(TOP_SPEED * (time_s - self.time_s), WIDEST_GATE_M)
        ended = [
            (trail, trail.expected(time_s), gate if len(trail.places) > 1 else wide)
            for trail in self.live
            if trail.times_s[-1] < time_s
        ]
        for _, index, trail in _near(ended, loose):
            pair(index, trail)
        for index, trail in doubted:
            if dist(places[index], trail.expected(time_s)) < ID_GATE_M:
                pair(index, trail)
        if self._dormant:
            for _, index, trail in _near(
                [(old, old.place, STILL_M) for old in self._dormant], loose
            ):
                pair(index, trail)
            self._dormant = [trail for trail in self._dormant if trail.times_s[-1] < time_s]
        for place, index in loose:
            if not found[index]:
                found[index] = trail = Trail(time_s, place)
                self.born.append(trail)

    def _end_trails(self, time_s: float) -> None:
        last_s, lost, moved = self.time_s, [], []
        for trail in self.live:
            if trail.times_s[-1] < time_s:
                if last_s - trail.born_s > GHOST_LIFE_S:
                    lost.append(trail)
                elif last_s > trail.born_s:
                    moved.append(dist(trail.place, trail.places[0]) > STILL_M / 2)
        if moved:
            self.wandering += 0.06 * (sum(moved) / len(moved) - self.wandering)
        if lost:
            self.last_loss_s = time_s
            self._losses.append((time_s, self.lasting))
        for trail in lost:
            # A reflection that flickers is the same reflection, not a marker coming back.
            if all(dist(trail.place, trail.at(last_s - ago_s)) < STILL_M for ago_s in (0.1, 0.3)):
                self._dormant = [*self._dormant[-MOST_DORMANT:], trail]

    def _trim(self, time_s: float) -> None:
        self._trim_s = time_s + KEPT_S
        self._losses = [loss for loss in self._losses if time_s - loss[0] < KEPT_S]
        self._dormant = [old for old in self._dormant if time_s - old.times_s[-1] < DORMANT_S]
        for trail in self.live:
            old = bisect_left(trail.times_s, time_s - KEPT_S)
            del trail.times_s[:old], trail.places[:old]


def _near(
    gates: list[tuple[Trail, Place, float]], loose: list[tuple[Place, int]]
) -> list[tuple[float, int, Trail]]:
    """Return the markers in each trail's gate, nearest first. `loose` is sorted, so along x."""
    along, pairs = [place[0] for place, _ in loose], []
    for trail, centre, radius in gates:
        first = bisect_left(along, centre[0] - radius)
        for place, index in loose[first : bisect_left(along, centre[0] + radius, first)]:
            if (apart := dist(centre, place)) < radius:
                pairs.append((apart, index, trail))
    return sorted(pairs, key=itemgetter(0))
