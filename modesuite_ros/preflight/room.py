"""Checks of where mocap puts the robot: rigid body, up axis, units and calibration."""

from collections.abc import Iterator

import numpy as np

from modesuite_ros.calibrating.landmarks import fit_task_frame, fixed_markers
from modesuite_ros.control.limits import Fence
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import Calibration, matrix_of, tilt_between
from modesuite_ros.mocap.scene import Room, why_no_body
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.preflight.finding import Finding, failed, judged
from modesuite_ros.preflight.stream import Recording
from modesuite_ros.state import Array, RobotState

MIN_TRACKED = 0.98
MAX_STEP_M = 0.05  # in one frame; Spot's top speed gives a quarter of this
HEIGHT_M = (0.03, 0.9)  # from lying down to a mount on the back of a standing robot
MAX_TILT_DEG = 3.0
MAX_DRIFT_M = 0.02
CALIBRATE = 'run modesuite calibrate'


def check_room(
    recording: Recording,
    settings: MocapSettings,
    calibration: Calibration,
    robot: RobotState | None,
    fences: list[Fence],
) -> Iterator[Finding]:
    frames = recording.frames
    poses = [frame.pose(settings.body_id) for frame in frames]
    tracked = [(frame.number, *pose) for frame, pose in zip(frames, poses, strict=True) if pose]
    if len(tracked) < MIN_TRACKED * len(frames):
        yield failed('rigid body', why_no_body(frames[-1], settings.body_id))
        return
    pose = tracked[-1][1:]

    def base_with(up_axis: str) -> Array:
        return Room(settings.model_copy(update={'up_axis': up_axis}), calibration).base(pose)

    odometry = matrix_of(robot.odom_position, robot.odom_quat_wxyz) if robot else None
    base, other = base_with(settings.up_axis), 'z' if settings.up_axis == 'y' else 'y'
    gravity = np.eye(4) if odometry is None else odometry
    only_other_fits = _on_the_floor(base_with(other), gravity) and not _on_the_floor(base, gravity)
    up_axis = recording.up_axis or (other if only_other_fits else settings.up_axis)
    yield judged(
        'up axis',
        up_axis == settings.up_axis,
        f'{up_axis.upper()} is up, by {"Motive" if recording.up_axis else "where the robot is"}',
        f"set mocap.up_axis to {other}, or Motive's Up Axis to {settings.up_axis.upper()}",
    )
    if up_axis != settings.up_axis:
        return
    in_metres = HEIGHT_M[0] < base[2, 3] < HEIGHT_M[1]
    yield judged(
        'units',
        in_metres,
        f"the robot's body is {base[2, 3]:.3g} m above the floor",
        f"set Motive's Scale to 1 and its ground plane on the floor, or {CALIBRATE}",
    )
    if not in_metres:
        return

    steps = np.diff(tracked, axis=0)
    step_m = (np.linalg.norm(steps[:, 1:4], axis=1) / np.maximum(steps[:, 0], 1)).max()
    yield judged(
        'rigid body',
        step_m <= MAX_STEP_M,
        f'tracked, and jumps at most {1000 * step_m:.0f} mm between frames',
        'Motive takes something else for it: give it an asymmetric pattern unlike any other body',
    )
    if odometry is not None:
        tilt_deg = tilt_between(base, odometry)
        yield judged(
            'level',
            tilt_deg <= MAX_TILT_DEG,
            f'mocap and Spot disagree on its tilt by {tilt_deg:.1f} degrees',
            f'tighten the marker mount and {CALIBRATE}',
        )
    if fences:
        x, y = base[:2, 3]
        inside = all(f.lower[0] < x < f.upper[0] and f.lower[1] < y < f.upper[1] for f in fences)
        yield judged(
            'position',
            inside,
            f'the robot is at x {x:.2f}, y {y:.2f}, {"inside" if inside else "outside"} the fence',
            f'walk it inside; if that is not where it stands, {CALIBRATE}',
        )
    if settings.landmarks:
        yield _landmarks(recording, Room(settings, calibration))


def _on_the_floor(base: Array, gravity: Array) -> bool:
    return HEIGHT_M[0] < base[2, 3] < HEIGHT_M[1] and tilt_between(base, gravity) < 20


def _landmarks(recording: Recording, room: Room) -> Finding:
    landmarks = np.array(room.settings.landmarks)
    markers = fixed_markers([room.points(frame.unlabelled()[0]) for frame in recording.frames])
    try:
        found = fit_task_frame(landmarks, markers).markers
    except ModesuiteError:
        return Finding('landmarks', 'skipped', 'not in view; lay them to check the task frame')
    drift_m = np.linalg.norm(found - landmarks, axis=1).max()
    return judged(
        'landmarks',
        drift_m <= MAX_DRIFT_M,
        f'up to {1000 * drift_m:.0f} mm from their places',
        f'{CALIBRATE} --only frame',
    )
