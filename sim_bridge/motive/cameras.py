"""What the cameras make of the truth: noisy, shuffled markers with gaps and ghosts. No sockets."""

from functools import lru_cache
from itertools import cycle
from math import inf
from random import Random

import numpy as np
from numpy.typing import NDArray
from transforms3d.euler import euler2mat

from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.calibration import Z_UP_FROM, matrix_of, pose_matrix, quat_of
from modesuite_ros.mocap.natnet import Frame
from modesuite_ros.state import Array
from sim_bridge.motive.faults import MotiveFaults, Offset

BODY_ID, OBJECT_ID = 1, 2
# The robot's markers, about the pivot of their rigid body.
BODY_MARKERS = np.array(
    [[0.12, 0.09, 0.13], [0.1, -0.1, 0.11], [-0.14, 0.08, 0.12], [-0.09, -0.07, 0.17], [0, 0, 0.2]]
)
BODY_WIDTH_M = 0.24
GAP_S = (0.02, 0.3)
GHOST_FRAMES = (1, 10)
GHOST_REACH_M = 0.3
ID_LIFE_S = 2.0

_BODY_MARKER_IDS = (BODY_ID << 16) + 1 + np.arange(len(BODY_MARKERS))
_NO_POINTS = np.empty((0, 3), np.float32)


class Cameras:
    """Each call of `markers` or of `frame` is one exposure, 1 / faults.rate_hz after the last."""

    def __init__(self, faults: MotiveFaults | None = None, seed: int = 0) -> None:
        self.faults = faults or MotiveFaults()
        self.number, self.time_s = 0, 0.0
        self._noise = np.random.default_rng(seed)
        self._random = Random(seed)  # far quicker than numpy for single draws
        self._new_id = cycle(range(1000, 0x10000)).__next__
        self._ids: list[int] = []
        self._hidden_until_s: list[float] = []
        self._ghosts: list[tuple[int, int, list[float]]] = []  # last frame, id, position
        self._reflections: list[tuple[int, list[float]]] = []
        self._body_pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)

    def markers(self, points: Array) -> tuple[Array, NDArray[np.int64]]:
        """Return the (n, 3) markers off the robot and their ids, in the task frame."""
        self.number += 1
        self.time_s += 1 / self.faults.rate_hz
        truth = points.tolist()
        seen = self._visible(truth) + self._strays(truth)
        self._random.shuffle(seen)
        positions = np.array([position for _, position in seen]).reshape(-1, 3)
        return self._noisy(positions), np.array([marker_id for marker_id, _ in seen], np.int64)

    def frame(self, base_position: Array, base_quat_wxyz: Array, points: Array) -> Frame:
        """Return the frame as Motive would stream it, in its own axes and units."""
        faults = self.faults
        stream_from_task, body_from_pivot, z_up = _frames(
            faults.mocap_offset, faults.marker_body_offset, faults.z_up
        )
        pivot = matrix_of(base_position, base_quat_wxyz) @ body_from_pivot
        pivot[0, 3] += faults.jump_m
        positions, ids = self.markers(points)
        own = self._noisy(BODY_MARKERS @ pivot[:3, :3].T + pivot[:3, 3])
        own_ids = _BODY_MARKER_IDS
        if faults.body_lost:  # two markers make no body, and Motive goes on sending its last pose
            own, own_ids = own[:2], np.array([1, 2])
        else:
            self._body_pose = self._solved(stream_from_task @ pivot @ z_up)

        order = self._noise.permutation(len(ids) + len(own))
        ids, positions = np.concatenate((ids, own_ids))[order], np.vstack((positions, own))[order]
        markers = np.zeros(len(ids), natnet.MARKER_3)
        markers['id'], markers['size'], markers['residual'] = ids, 0.014, 0.0003
        markers['position'] = faults.scale * (
            positions @ stream_from_task[:3, :3].T + stream_from_task[:3, 3]
        )
        markers['flags'] = natnet.MEASURED | np.where(ids >> 16, natnet.IN_ASSET, natnet.UNLABELLED)
        body = (BODY_ID, *self._body_pose, 0.0003, int(not faults.body_lost))
        flags = natnet.PLAYBACK * faults.playback
        return Frame(self.number, self.time_s, 0, 0, flags, [body], markers, _NO_POINTS)

    def _noisy(self, positions: Array) -> Array:
        return positions + self._noise.normal(0, self.faults.noise_m, positions.shape)

    def _solved(self, pose: Array) -> tuple[float, float, float, float, float, float, float]:
        """Return a pose with the noise of a fit to the robot's markers."""
        shift_m = self.faults.noise_m / len(BODY_MARKERS) ** 0.5
        x, y, z, i, j, k = self._noise.normal(0, shift_m, 6).tolist()
        pose = pose @ pose_matrix(x, y, z, i, j, k, BODY_WIDTH_M)
        x, y, z = (pose[:3, 3] * self.faults.scale).tolist()
        w, i, j, k = quat_of(pose).tolist()
        return x, y, z, i, j, k, w

    def _visible(self, truth: list[list[float]]) -> list[tuple[int, list[float]]]:
        faults, random = self.faults, self._random
        while len(self._ids) < len(truth):
            self._ids.append(self._new_id())
            self._hidden_until_s.append(-inf)
        gaps_per_s = faults.occlusion / (1 - faults.occlusion) / (sum(GAP_S) / 2)
        seen = []
        for n, position in enumerate(truth):
            if self.time_s < self._hidden_until_s[n]:
                continue
            hides = random.random() < gaps_per_s / faults.rate_hz
            if faults.id_changes and (hides or random.random() < 1 / ID_LIFE_S / faults.rate_hz):
                self._ids[n] = self._new_id()
            if hides:
                self._hidden_until_s[n] = self.time_s + random.uniform(*GAP_S)
            elif not faults.object_lost:
                label = (OBJECT_ID << 16) + n + 1
                seen.append((label if faults.labelled else self._ids[n], position))
        return seen

    def _strays(self, truth: list[list[float]]) -> list[tuple[int, list[float]]]:
        faults, random = self.faults, self._random

        def near_the_object() -> list[float]:
            return [x + random.uniform(-GHOST_REACH_M, GHOST_REACH_M) for x in random.choice(truth)]

        self._ghosts = [ghost for ghost in self._ghosts if ghost[0] >= self.number]
        for _ in range(self._noise.poisson(faults.ghosts / (sum(GHOST_FRAMES) / 2))):
            last = self.number + random.randint(*GHOST_FRAMES) - 1
            self._ghosts.append((last, self._new_id(), near_the_object()))
        del self._reflections[faults.reflections :]
        while len(self._reflections) < faults.reflections:
            self._reflections.append((self._new_id(), near_the_object()))
        landmarks = [(100 + n, list(position)) for n, position in enumerate(faults.landmarks)]
        return [ghost[1:] for ghost in self._ghosts] + self._reflections + landmarks


def offset_matrix(offset: Offset) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3], matrix[:3, :3] = offset[:3], euler2mat(*np.radians(offset[3:]))
    return matrix


@lru_cache(maxsize=4)
def _frames(origin: Offset, pivot: Offset, is_z_up: bool) -> tuple[Array, Array, Array]:
    z_up = Z_UP_FROM['z' if is_z_up else 'y']
    return np.linalg.inv(offset_matrix(origin) @ z_up), offset_matrix(pivot), z_up
