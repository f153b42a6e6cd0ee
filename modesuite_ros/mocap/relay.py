"""Keeps the tracker young between episodes, so that a bag holds all that it has ever seen.

The tracker's output depends on its whole past. While the robot waits, a fresh tracker therefore
runs beside it, and takes over once the two agree. A replay can then rebuild every point exactly.
"""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from modesuite_ros.mocap.client import Received
from modesuite_ros.mocap.scene import SceneEstimator, Sighting
from modesuite_ros.state import Array

# A fresh tracker may take over between these ages.
YOUNGEST_S, OLDEST_S = 1.0, 2.0
AGREEMENT_M = 0.005


class Relay:
    """`estimator` is the one in charge. It has seen every frame from `born_s` on."""

    def __init__(self, make: Callable[[], SceneEstimator]) -> None:
        self._make = make
        self.estimator, self.born_s = make(), -inf
        self._fresh: tuple[SceneEstimator, float] | None = None

    def pause(self) -> None:
        self._fresh = None

    def renew(self, frames: Sequence[Received], arm: Array | None, latest: Sighting) -> None:
        """Take the frames that `estimator` has had since the last call, and its last sighting."""
        fresh, born_s = self._fresh = self._fresh or (self._make(), frames[0].stamp_s)
        *_, seen = (fresh.update(each.frame, each.stamp_s, arm) for each in frames)
        age_s = latest.stamp_s - born_s
        agree = seen.track.valid and np.allclose(
            seen.track.points, latest.track.points, 0, AGREEMENT_M
        )
        if age_s >= YOUNGEST_S and agree:
            self.estimator, self.born_s, self._fresh = fresh, born_s, None
        elif not 0 <= age_s < OLDEST_S:
            self._fresh = None
