"""Weighs whether a marker that has just appeared is a hidden point coming back, or a ghost."""

from collections.abc import Iterator
from math import dist, exp, log

from modesuite_ros.mocap.history import Estimate
from modesuite_ros.mocap.trails import GHOST_LIFE_S, Trail

MEAN_GAP_S = 0.15
GHOST_VOLUME = 0.3  # m^3, over which new markers are taken to be spread
NOISE_M = 0.001
HOPELESS = -6.0  # log-odds


class Comeback:
    """One new trail as a candidate for one hidden point."""

    __slots__ = ('_first_odds', '_first_place', 'trail')

    def __init__(self, trail: Trail, estimate: Estimate, births_per_s: float) -> None:
        self.trail, self._first_place = trail, estimate.place
        density = _student(dist(trail.place, estimate.place), estimate.spread_m + NOISE_M)
        self._first_odds = log(density / MEAN_GAP_S / ((births_per_s + 1) / GHOST_VOLUME))

    @property
    def hopeless(self) -> bool:
        return self._first_odds < HOPELESS

    def odds(self, estimate: Estimate, age_s: float, wandering: float) -> float:
        """Return the odds that it is the point, from where it appeared and what it did next."""
        trail, start = self.trail, self.trail.places[0]
        lived_s = trail.times_s[-1] - trail.born_s
        if not lived_s:
            return exp(self._first_odds)
        steps = zip(start, estimate.place, self._first_place, strict=True)
        expected = [origin + now - then for origin, now, then in steps]
        drift = NOISE_M + lived_s * (0.03 + 2 * estimate.spread_m / age_s)
        as_point = _student(dist(trail.place, expected), drift)
        # Ghosts stand still or wander, and a few of the latter are glints that follow the object.
        moved = dist(trail.place, start)
        as_wanderer = _student(moved, NOISE_M + lived_s) + 0.15 * as_point
        as_ghost = (1 - wandering) * _student(moved, NOISE_M) + (wandering + 0.02) * as_wanderer
        survival = min(4 * (lived_s / GHOST_LIFE_S) ** 2, 7)
        return exp(self._first_odds + survival) * as_point / as_ghost


def chances(odds: dict[int, dict[Trail, float]]) -> Iterator[tuple[float, int, Trail]]:
    """Turn each point's odds for its candidates into chances, given that they compete."""
    totals = {point: 1 + sum(candidates.values()) for point, candidates in odds.items()}
    for point, candidates in odds.items():
        for trail, own in candidates.items():
            # A rival point that has a better candidate of its own lays little claim to this one.
            claims = sum(
                theirs[trail] / max(totals[rival] - theirs[trail], 1)
                for rival, theirs in odds.items()
                if rival != point and trail in theirs
            )
            yield own / (own + max(totals[point] - own, 1) * (1 + claims)), point, trail


def _student(distance: float, scale: float) -> float:
    """Return the density of a three-dimensional Student's t with three degrees of freedom."""
    return 0.078 / scale**3 * (1 + (distance / scale) ** 2 / 3) ** -3
