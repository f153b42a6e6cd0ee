"""The task frame, from markers laid at known places."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import tilt_between
from modesuite_ros.state import Array

SAME_MARKER_M = 0.01
MATCH_M = 0.05  # a marker this near to a landmark is taken for it
MAX_ERROR_M = 0.01
MIN_WIDTH_M = 0.3
MAX_TILT_DEG = 10.0
MAX_FIXED_MARKERS = 100


@dataclass(frozen=True, slots=True)
class FrameFit:
    task_from_mocap: Array  # 4 x 4
    markers: Array  # (landmarks, 3) the marker of each landmark, where mocap saw it
    errors_m: Array  # (landmarks,)

    @property
    def tilt_deg(self) -> float:
        return tilt_between(self.task_from_mocap, np.eye(4))


def fixed_markers(frames: Sequence[Array]) -> Array:
    """Return the mean places of the markers that stay put in at least half of the frames."""
    points = np.vstack([np.empty((0, 3)), *frames])
    points = points[np.isfinite(points).all(axis=1)]
    tree, taken, fixed = KDTree(points), np.zeros(len(points), bool), []
    for n, point in enumerate(points):
        if not taken[n]:
            near = [m for m in tree.query_ball_point(point, SAME_MARKER_M) if not taken[m]]
            taken[near] = True
            if len(near) >= len(frames) / 2:
                fixed.append(points[near].mean(axis=0))
    return np.reshape(fixed, (-1, 3))


def check_layout(landmarks: Array) -> None:
    if len(landmarks) < 3:
        raise ModesuiteError(
            f'mocap.landmarks has {len(landmarks)} places: lay at least three markers at measured '
            'places, and list them there as [x, y, z] in the task frame.'
        )
    centred = landmarks - landmarks.mean(axis=0)
    width_m = np.ptp(centred @ np.linalg.svd(centred)[2][1])
    if width_m < MIN_WIDTH_M:
        raise ModesuiteError(
            f'mocap.landmarks lie within {width_m:.2f} m of one line, which leaves the turn about '
            f'it unknown: spread them over at least {MIN_WIDTH_M} m in two directions.'
        )


def fit_task_frame(landmarks: Array, markers: Array) -> FrameFit:
    """Find the landmarks among fixed markers, given Z up. Refuse a poor or doubtful fit."""
    check_layout(landmarks)
    if len(markers) > MAX_FIXED_MARKERS:
        raise ModesuiteError(
            f'Motive sees {len(markers)} fixed markers, more than {MAX_FIXED_MARKERS}: mask the '
            "reflections in Motive's Calibration pane."
        )
    fits = _fits(landmarks, markers)
    if not fits:
        raise ModesuiteError(
            f'The {len(landmarks)} landmarks are not among the {len(markers)} fixed markers that '
            "Motive sees: uncover each, measure mocap.landmarks again, and check that Motive's "
            'Scale is 1 and Unlabeled Markers is on.'
        )
    upright = [fit for fit in fits if fit.tilt_deg < MAX_TILT_DEG]
    if not upright:
        raise ModesuiteError(
            f'The landmarks fit only when tilted by {min(fit.tilt_deg for fit in fits):.0f} '
            "degrees: match mocap.up_axis to Motive's Up Axis, set its ground plane, and check "
            'that y in mocap.landmarks is to the left of x.'
        )
    fit, *others = sorted(upright, key=lambda fit: fit.errors_m.max())
    # An error of the tape measure could put the wrong one of two close fits first.
    if rivals := [other for other in others if other.errors_m.max() < 2 * MAX_ERROR_M]:
        raise ModesuiteError(
            f'The landmarks fit the markers in {len(rivals) + 1} ways: move one landmark by 0.2 m '
            'so that the pattern is not symmetric, and remove other markers near them.'
        )
    if fit.errors_m.max() > MAX_ERROR_M:
        errors = ', '.join(f'{1000 * error:.0f}' for error in fit.errors_m)
        raise ModesuiteError(
            f'The landmarks are {errors} mm from their markers, and {1000 * MAX_ERROR_M:.0f} mm '
            "is the limit: measure mocap.landmarks again, to each marker's centre."
        )
    return fit


def _fits(landmarks: Array, markers: Array) -> list[FrameFit]:
    """Try each triangle of markers that has the sides of the landmarks' largest triangle."""
    triangle = max(
        (landmarks[list(corners)] for corners in combinations(range(len(landmarks)), 3)),
        key=lambda t: float(np.linalg.norm(np.cross(t[1] - t[0], t[2] - t[0]))),
    )
    sides, gaps = cdist(triangle, triangle), cdist(markers, markers)
    ab, ac, bc = (abs(gaps - sides[pair]) < MATCH_M for pair in ((0, 1), (0, 2), (1, 2)))
    fits = {}
    for corners in np.argwhere(ab[:, :, None] & ac[:, None] & bc):
        distances = cdist(landmarks, _moved(_rigid_fit(markers[corners], triangle), markers))
        nearest = distances.argmin(axis=1)
        if distances.min(axis=1).max() < MATCH_M and len(set(nearest)) == len(landmarks):
            matched = markers[nearest]
            matrix = _rigid_fit(matched, landmarks)
            errors_m = np.linalg.norm(_moved(matrix, matched) - landmarks, axis=1)
            fits[tuple(nearest)] = FrameFit(matrix, matched, errors_m)
    return list(fits.values())


def _rigid_fit(source: Array, target: Array) -> Array:
    source_centre, target_centre = source.mean(axis=0), target.mean(axis=0)
    turn, _ = Rotation.align_vectors(target - target_centre, source - source_centre)
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), target_centre - turn.apply(source_centre)
    return matrix


def _moved(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
