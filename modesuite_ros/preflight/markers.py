"""Checks of the object's markers, through the tracker that a run uses."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from modesuite_ros.calibrating.landmarks import fixed_markers
from modesuite_ros.mocap.calibration import Calibration
from modesuite_ros.mocap.natnet import Frame
from modesuite_ros.mocap.scene import Room, SceneEstimator
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.preflight.finding import Finding, judged
from modesuite_ros.state import Array

MIN_VALID = 0.8
MIN_STEADY = 0.9
MIN_SEEN = 0.97
MAX_LONGER, MIN_SHORTER = 1.05, 0.85  # a bend shortens the straight line between neighbours
MAX_NOISE_M = 0.002
MAX_GHOSTS = 0.2
SAME_M = 0.03
SHINE_FIX = "cover what shines, and mask it in Motive's Calibration pane"


def check_markers(
    frames: list[Frame],
    settings: MocapSettings,
    calibration: Calibration,
    shape: ObjectShape | None,
    arm: Array | None,
) -> Iterator[Finding]:
    room = Room(settings, calibration)
    landmarks = np.reshape(settings.landmarks, (-1, 3))
    free = [room.free_markers(frame, frame.pose(settings.body_id)) for frame in frames]
    if settings.marker_ids:
        labelled = (room.points(frame.labelled(settings.marker_ids)) for frame in frames)
        seen = [points[np.isfinite(points).all(axis=1)] for points in labelled]
    else:
        seen = [_apart(markers, landmarks) for markers, _ in free]
    counts, needed = [len(markers) for markers in seen], shape.count if shape else 2
    enough = max(counts) >= needed
    ids = frames[-1].markers['id'].tolist()
    named = sorted(n for n in ids if n >> 16 not in (0, settings.body_id))[: 2 * needed]
    yield judged(
        'marker count',
        enough,
        f'{min(counts)} to {max(counts)} off the robot (the object needs {needed})',
        "uncover the object's markers, and switch on Unlabeled Markers in Motive's streaming"
        + f'; if it is among the labelled {named}, list it in mocap.marker_ids' * bool(named),
    )
    if shape is None:
        usual = np.mean(np.equal(counts, np.median(counts)))
        detail = f'the count is the same in {usual:.0%} of frames'
        fix = 'occlusion or ghosts: give a TASK to learn which'
        yield judged('markers steady', usual >= MIN_STEADY, detail, fix, needed=False)
        yield Finding('marker spacing', 'skipped', 'give a TASK to check its object')
    if shape is None or not enough:
        return

    estimator = SceneEstimator(shape, settings, calibration)
    tracks = [estimator.update(frame, frame.time_s, arm).track for frame in frames]
    valid = [n for n, track in enumerate(tracks) if track.valid]
    expected = f'the task has {_lengths(np.array(shape.spacing_m))}'
    spacing_fix = "move the markers or correct object.spacing_m, and check that Motive's Scale is 1"
    if not valid:
        if shape.anchor == 'gripper':
            spacing_fix = f"put point 0 at Spot's gripper; {spacing_fix}"
        fullest = max(seen, key=len)
        nearest = minimum_spanning_tree(cdist(fullest, fullest)).data[: 2 * shape.count]
        detail = f'{tracks[-1].reason}: the markers are {_lengths(nearest)} apart, and {expected}'
        yield Finding('marker spacing', 'fail', detail, spacing_fix)
        return
    points = np.array([tracks[n].points for n in valid])
    measured = np.array([tracks[n].measured for n in valid])
    spacing = np.median(np.linalg.norm(np.diff(points, axis=1), axis=2), axis=0)
    ratios = spacing / shape.spacing_m
    # A belt may hang slack, which brings its markers as close as it likes.
    too_short = shape.stretch == 1 and ratios.min() < MIN_SHORTER
    yield judged(
        'marker spacing',
        ratios.max() <= MAX_LONGER * shape.stretch and not too_short,
        f'{_lengths(spacing)} from point 0; {expected}',
        spacing_fix,
    )

    kept, in_view = len(valid) / (len(frames) - valid[0]), measured.mean(axis=0)
    yield judged(
        'occlusion',
        kept >= MIN_VALID and in_view.min() >= MIN_SEEN,
        f'tracked in {kept:.0%} of frames; point {in_view.argmin()} is hidden most, in '
        f'{1 - in_view.min():.0%}',
        'clear the view, or aim more cameras at the object',
        needed=kept < MIN_VALID,
    )
    # Smooth motion has no second difference. Noise has: its median size is 1.65 deviations.
    steady = measured[:-2] & measured[1:-1] & measured[2:]
    if steady.any():
        noise_m = np.median(abs(np.diff(points, 2, axis=0)[steady])) / 1.65
        detail, fix = f'{1000 * noise_m:.1f} mm', "calibrate Motive's cameras again"
        yield judged('marker noise', noise_m <= MAX_NOISE_M, detail, fix, needed=False)
    if not settings.marker_ids:
        yield from _strays([_apart(seen[n], tracks[n].points) for n in valid])
        yield _id_changes([free[n] for n in valid], points)


def _strays(others: list[Array]) -> Iterator[Finding]:
    fixed = fixed_markers(others)
    places = ''.join(f', at ({x:.2f}, {y:.2f}, {z:.2f})' for x, y, z in fixed[:3])
    yield judged('reflections', not len(fixed), f'{len(fixed)}{places}', SHINE_FIX, needed=False)
    ghosts = np.mean([len(_apart(markers, fixed)) for markers in others])
    fix = f"lower the cameras' exposure; {SHINE_FIX}"
    yield judged('ghosts', ghosts <= MAX_GHOSTS, f'{ghosts:.1f} a frame', fix, needed=False)


def _id_changes(free: list[tuple[Array, np.ndarray | None]], points: Array) -> Finding:
    histories: list[list[int]] = [[] for _ in points[0]]
    for (markers, ids), chain in zip(free, points, strict=True):
        if ids is not None:
            for point, marker in np.argwhere(cdist(chain, markers) < SAME_M / 3):
                histories[point].append(ids[marker])
    changes = sum(a != b for history in histories for a, b in pairwise(history))
    fix = 'Motive keeps losing the markers: clean them, or use larger ones'
    return judged('marker ids', not changes, f'changed {changes} times', fix, needed=False)


def _apart(markers: Array, known: Array) -> Array:
    return markers[(cdist(markers, known) > SAME_M).all(axis=1)]


def _lengths(lengths_m: Array) -> str:
    return f'{", ".join(f"{length:.3f}" for length in lengths_m)} m'
