"""How far an episode still has to go, which is what training pays for shortening."""

from itertools import pairwise

import numpy as np

from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks.checks import position
from modesuite_ros.tasks.task import Route

# Distance off a route counts for more than distance along it, or every corner would be cut.
OFF_ROUTE = 2.0
SAMPLE_M = 0.04


class RouteLength:
    """The shortest way to a route's end: across to the route, then along it."""

    def __init__(self, route: Route) -> None:
        self._part = route.of
        corners = np.array(route.through)
        legs = [
            np.linspace(a, b, int(np.linalg.norm(b - a) / SAMPLE_M) + 1, endpoint=False)
            for a, b in pairwise(corners)
        ]
        self._samples = np.vstack([*legs, corners[-1]])
        strides = np.linalg.norm(np.diff(self._samples, axis=0), axis=1)
        self._left = np.append(np.cumsum(strides[::-1])[::-1], 0.0)

    def __call__(self, scene: Scene) -> Array:
        offset = position(scene, self._part)[..., None, :] - self._samples
        across = np.sqrt(np.einsum('...i,...i', offset, offset))
        return (OFF_ROUTE * across + self._left).min(-1)
