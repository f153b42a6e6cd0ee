"""Decides when to search, when a chain is surely the object, and when labels must be given up."""

from math import dist, inf

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.mocap.chains import Chains, Choices, View
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.trails import GHOST_LIFE_S, STILL_M, Trail, Trails
from modesuite_ros.mocap.weights import load_weights
from modesuite_ros.state import Array

# Log-odds.
MARGIN = 4.5  # at which a chain is taken for the object; it eases for 1.5 s, by 1 a second
CLEAR_MARGIN = 2.5  # when nothing else has been in view, where the network is too modest
LEAST_MARGIN = 1.0  # for a chain that has stayed the best through much motion
EASING_PER_M = 1.5
FULL_TRUST = 12.0  # the most that labels can earn against later evidence

PROBATION_S = 0.9  # a point that hid as the search began may yet appear, and overturn its result
PATIENCE_S = 3.0  # for this long, a hidden point cannot be a marker that was seen beside it


class Finder:
    """The search for the object, from when labels were last given up until they are again."""

    def __init__(self, shape: ObjectShape, trails: Trails) -> None:
        self.due_s = -inf
        self.problem = ''  # why the last search was unsure
        self._shape, self._trails, self._weights = shape, trails, load_weights('chains')
        self._soonest_s, self._began_s = -inf, inf
        self._trust = MARGIN
        self._head_start = 0.0  # on probation; labels have one if no clutter was there to mistake
        self._favourite: list[Trail] = []
        self._favoured_s, self._travel_m = -inf, 0.0

    def hurry(self, labels: list[Trail], since_s: float) -> None:
        """Search soon if a lasting marker has appeared during a gap, however far off it is."""
        until_s = self._trails.time_s - GHOST_LIFE_S
        if since_s < until_s and any(
            since_s < trail.born_s < until_s and trail not in labels for trail in self._trails.live
        ):
            self.due_s = min(self.due_s, self._soonest_s)

    def search(
        self, labels: list[Trail], seen_s: list[float], anchor: Array | None
    ) -> list[Trail] | None:
        """Return a trail for every point, or [] if unsure, or None if `labels` are refuted."""
        live, time_s, count = self._trails.live, self._trails.time_s, self._shape.count
        if len(live) < count:
            self._began_s = self._began_s if labels else inf
            self.problem = f'fewer than {count} markers are in view'
            return []
        if anchor is None and self._shape.even:
            self.problem = "the gripper's position, which tells the object's ends apart, is unknown"
            return []
        self._began_s = min(self._began_s, time_s)
        wanted_s = time_s - (min(seen_s) if labels else self._began_s)
        settled = time_s - self._began_s > PROBATION_S
        view = View(self._shape, self._trails, anchor)
        chains, scores, loyal = view.search(self._weights, *self._choices(labels, seen_s))
        if labels:
            # Only a reading that explains as many markers can refute the labels.
            rivals = loyal | ((chains >= 0).sum(1) >= seen_s.count(time_s))
            least = LEAST_MARGIN - self._trust if settled or wanted_s else -self._head_start
            if not loyal.any() or _log_odds(scores[rivals], loyal[rivals]) < least:
                return None
            lead = _log_odds(scores, loyal)
            tested = lead > 0 and _moved_m(labels, time_s - 0.2) > 0
            self._trust = min(max(self._trust + tested, lead), self._trust + 2, FULL_TRUST)
            chains, scores = chains[loyal], scores[loyal]
        chain = self._choose(chains, scores, wanted_s, afresh=not labels)
        # Searches are dear, so they thin out in a crowd, after long failure, and with trust.
        self._soonest_s = time_s + 0.015 + 4e-6 * len(live) ** 2 + min(wanted_s / 30, 0.2)
        rest_s = 0.05 * 1.6 ** (self._trust - MARGIN) if settled else 0.1
        self.due_s = self._soonest_s + rest_s * bool(labels or chain)
        return chain

    def _choices(self, labels: list[Trail], seen_s: list[float]) -> tuple[Choices, Choices]:
        """Return the choices that agree with the labels, and those that are allowed at all."""
        live, time_s = self._trails.live, self._trails.time_s
        agrees = np.zeros((len(seen_s), len(live) + 1), bool)
        allowed = ~agrees
        for point, label in enumerate(labels):
            if seen_s[point] == time_s:
                agrees[point, live.index(label)] = True
            else:
                agrees[point] = [*(trail.born_s > seen_s[point] for trail in live), True]
                if time_s - seen_s[point] < PATIENCE_S:
                    allowed[point, :-1] = agrees[point, :-1] | [trail in labels for trail in live]
        return agrees, allowed

    def _choose(self, chains: Chains, scores: Array, wanted_s: float, afresh: bool) -> list[Trail]:
        """Return the first chain if it is whole and beats the rest clearly enough, or else []."""
        chain = [self._trails.live[index] for index in chains[0] if index >= 0]
        if len(chain) < self._shape.count:
            self.problem = 'no markers fit the whole object; check its spacing, stretch and anchor'
            return []
        self.problem = 'the markers fit the object in more than one way; move it, or mask some'
        lasting = all(self._trails.time_s - trail.born_s > GHOST_LIFE_S for trail in chain)
        clear = self._trails.crowd <= len(chain)
        needed = needed_for_order = CLEAR_MARGIN if clear else MARGIN - min(wanted_s, 1.5) * lasting
        if afresh:
            self._head_start = CLEAR_MARGIN * clear
        if lasting and afresh:
            self._favour(chain)
            needed = max(needed - EASING_PER_M * self._travel_m, LEAST_MARGIN)
        # Motion exposes a reflection, but a fold that reads backwards may outlast it.
        first, alike = np.arange(len(chains)) == 0, (np.sort(chains) == np.sort(chains[0])).all(1)
        if not clear and not _moved_m(chain, self._trails.time_s - 0.3):
            # In a still scene nothing would ever correct a mistake.
            alike, needed_for_order = (chains[:, :-1] >= 0).all(1), MARGIN
        ordered = _log_odds(scores[alike], first[alike]) >= needed_for_order
        return chain if ordered and _log_odds(scores, first) >= needed else []

    def _favour(self, chain: list[Trail]) -> None:
        """Count how far the object has moved while this reading of it has stayed the best.

        A search looks back a second at most. A reflection may pass for a fixed end for that long,
        but hardly as the object goes on moving.
        """
        time_s = self._trails.time_s
        pairs = zip(self._favourite, chain, strict=False)
        kept = [new is old or new.born_s > old.times_s[-1] for old, new in pairs]
        if kept and all(kept):
            self._travel_m += _moved_m(chain, self._favoured_s)
        else:
            self._travel_m = 0.0
        self._favourite, self._favoured_s = chain, time_s


def _moved_m(trails: list[Trail], since_s: float) -> float:
    moved_m = max(dist(trail.place, trail.at(since_s)) for trail in trails)
    return moved_m if moved_m > STILL_M else 0.0


def _log_odds(scores: Array, chosen: NDArray[np.bool_]) -> float:
    total = np.logaddexp.reduce
    return float(total(scores[chosen], initial=-1e9) - total(scores[~chosen], initial=-1e9))
