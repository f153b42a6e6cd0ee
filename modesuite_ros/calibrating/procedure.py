"""The two measurements in the lab. Spot is only read: the operator moves it with the tablet."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from modesuite_ros.calibrating.landmarks import check_layout, fit_task_frame, fixed_markers
from modesuite_ros.calibrating.mounting import (
    MAX_DOUBT_M,
    MAX_MISFIT,
    MIN_POSTURES,
    Posture,
    fit_mounting,
    move_between,
)
from modesuite_ros.errors import LinkError, ModesuiteError, sentence
from modesuite_ros.mocap.calibration import Calibration, Transform, matrix_of, tilt_between
from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.mocap.natnet import Frame
from modesuite_ros.mocap.scene import PLAYBACK_REFUSED, Room, why_no_body
from modesuite_ros.state import Array

if TYPE_CHECKING:
    from modesuite_ros.spot.link import Link

LANDMARKS_S = 1.0
STILL_S = 0.4
MIN_FRAMES = 10
STILL_M, STILL_DEG = 0.002, 0.2  # what odometry may show between the start and end of a posture
SHAKE_M, SHAKE_DEG = 0.01, 1.5  # how far a single frame may be from the posture's mean
NEW_M, NEW_DEG = 0.3, 5.0
MAX_LEVEL_DEG = 2.0


class _UnseenError(ModesuiteError):
    """Spot or its markers are out of reach, which the operator can mend while we wait."""


def measure_task_frame(client: NatNetClient, calibration: Calibration) -> Calibration:
    """Return `calibration` with a new task frame."""
    landmarks = np.reshape(client.settings.landmarks, (-1, 3))
    check_layout(landmarks)
    room = Room(client.settings)
    frames = _live_frames(client, LANDMARKS_S)
    markers = fixed_markers([room.points(frame.unlabelled()[0]) for frame in frames])
    fit = fit_task_frame(landmarks, markers)
    residuals = {
        'landmark_rms_mm': 1000 * np.sqrt(np.mean(fit.errors_m**2)),
        'landmark_max_mm': 1000 * fit.errors_m.max(),
    }
    return _updated(calibration, 'task_from_mocap', fit.task_from_mocap, residuals)


def measure_mounting(
    client: NatNetClient,
    link: 'Link',
    calibration: Calibration,
    timeout_s: float,
    say: Callable[[str], None],
) -> Calibration:
    """Take postures until they fix the mounting, and return `calibration` with it."""
    postures: list[Posture] = []
    waiting = ''
    deadline_s = time.monotonic() + timeout_s
    frame = _live_frames(client, STILL_S)[-1]
    if all(body[0] != client.settings.body_id for body in frame.bodies):
        raise ModesuiteError(f'{why_no_body(frame, client.settings.body_id)}.')
    while time.monotonic() < deadline_s:
        try:
            posture, waiting = _held_posture(client, link), ''
        except _UnseenError as error:
            if str(error) != waiting:
                say(f'Waiting: {sentence(error)}')
            posture, waiting = None, str(error)
        if posture is None or (postures and not _is_new(posture, postures[-1])):
            continue
        postures.append(posture)
        if len(postures) < MIN_POSTURES:
            say(f'Posture {len(postures)} taken.')
            continue
        fit = fit_mounting(postures)
        say(
            f'Posture {len(postures)} taken: known to {1000 * fit.doubt_m:.1f} mm, '
            f'aiming for {1000 * MAX_DOUBT_M:g}.'
        )
        if fit.certain or fit.misfit > MAX_MISFIT:
            break
    fit = fit_mounting(postures)
    fit.check()

    # The fit knows nothing of gravity, so gravity is an independent check of both steps.
    task_from_mocap = calibration.task_from_mocap.matrix()
    marker_body_from_body = np.linalg.inv(fit.body_from_marker_body)
    level_deg = np.mean(
        [
            tilt_between(
                task_from_mocap @ posture.mocap_from_marker_body @ marker_body_from_body,
                posture.odom_from_body,
            )
            for posture in postures
        ]
    )
    if level_deg > MAX_LEVEL_DEG:
        raise ModesuiteError(
            f"The task frame's Z is {level_deg:.1f} degrees from Spot's gravity, and "
            f'{MAX_LEVEL_DEG:g} is the limit: check mocap.up_axis and the heights in '
            'mocap.landmarks.'
        )
    residuals = {
        'posture_rms_mm': 1000 * fit.rms_m,
        'posture_rms_deg': fit.rms_deg,
        'mounting_doubt_mm': 1000 * fit.doubt_m,
        'mounting_doubt_deg': fit.doubt_deg,
        'level_deg': level_deg,
    }
    return _updated(calibration, 'body_from_marker_body', fit.body_from_marker_body, residuals)


def _live_frames(client: NatNetClient, duration_s: float) -> list[Frame]:
    frames = [received.frame for received in client.frames(duration_s)]
    if not frames:
        raise ModesuiteError('Motive has stopped streaming: run modesuite doctor.')
    if frames[-1].playback:
        raise ModesuiteError(f'{PLAYBACK_REFUSED}.')
    return frames


def _held_posture(client: NatNetClient, link: 'Link') -> Posture | None:
    """Watch for a moment. Return the posture if the robot was still throughout."""
    try:
        before = link.read().state
        frames = [received.frame for received in client.frames(STILL_S)]
        after = link.read().state
    except LinkError as error:
        time.sleep(STILL_S)
        raise _UnseenError(str(error)) from error
    room = Room(client.settings)
    poses = (frame.pose(client.settings.body_id) for frame in frames if not frame.playback)
    seen = np.array([room.base(pose) for pose in poses if pose])
    if len(seen) < MIN_FRAMES:
        raise _UnseenError("Motive does not see the robot's rigid body; bring it into view")
    odometry = np.array([matrix_of(s.odom_position, s.odom_quat_wxyz) for s in (before, after)])
    moved_m, moved_deg = move_between(*odometry)
    if moved_m > STILL_M or moved_deg > STILL_DEG:
        return None
    posture = Posture(_mean(odometry), _mean(seen))
    shake_m, shake_deg = move_between(posture.mocap_from_marker_body, seen)
    return posture if shake_m.max() < SHAKE_M and shake_deg.max() < SHAKE_DEG else None


def _is_new(posture: Posture, last: Posture) -> bool:
    moved_m, moved_deg = move_between(last.odom_from_body, posture.odom_from_body)
    return bool(moved_m > NEW_M or moved_deg > NEW_DEG)


def _mean(poses: Array) -> Array:
    mean = poses.mean(axis=0)
    mean[:3, :3] = Rotation.from_matrix(poses[:, :3, :3]).mean().as_matrix()
    return mean


def _updated(calibration: Calibration, name: str, matrix: Array, residuals: dict) -> Calibration:
    rounded = {key: round(float(value), 3) for key, value in residuals.items()}
    changes = {name: Transform.of(matrix), 'residuals': calibration.residuals | rounded}
    return calibration.model_copy(update=changes)
