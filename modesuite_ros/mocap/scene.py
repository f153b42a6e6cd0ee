"""From one NatNet frame to the robot's base and the object's points, in the task frame."""

from dataclasses import dataclass
from functools import cached_property
from math import floor, inf

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import Z_UP_FROM, Calibration, pose_matrix, quat_of
from modesuite_ros.mocap.natnet import Frame
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.tracker import Track, Tracker
from modesuite_ros.poses import Poses
from modesuite_ros.spot.body import hand_position
from modesuite_ros.state import Array, Scene

PLAYBACK_REFUSED = 'Motive is playing back a recording; switch it to Live mode'


class Room:
    """Turns what Motive streams into the task frame."""

    def __init__(self, settings: MocapSettings, calibration: Calibration | None = None) -> None:
        self.settings = settings
        calibration = calibration or Calibration()
        z_up = Z_UP_FROM[settings.up_axis]
        self.task_from_stream = calibration.task_from_mocap.matrix() @ z_up
        self.stream_body_from_body = np.linalg.inv(
            calibration.body_from_marker_body.matrix() @ z_up
        )
        self._turn = self.task_from_stream[:3, :3].T.copy()
        self._shift = self.task_from_stream[:3, 3].copy()
        self._pivot: tuple[float, ...] | None = None

    def base(self, pose: tuple[float, ...]) -> Array:
        """Return the 4 x 4 pose of the robot's body, given that of its rigid body."""
        return self.task_from_stream @ pose_matrix(*pose) @ self.stream_body_from_body

    def points(self, streamed: Array) -> Array:
        return streamed.dot(self._turn) + self._shift

    def free_markers(
        self, frame: Frame, pose: tuple[float, ...] | None
    ) -> tuple[Array, NDArray[np.uint32] | None]:
        """Return the markers that are on neither the robot nor another asset, and their ids."""
        streamed, ids = frame.unlabelled()
        if pose is not None:
            self._pivot = pose[:3]
        labels_removed_them = pose is not None and ids is not None and len(ids) < len(frame.markers)
        if self._pivot is not None and not labels_removed_them:
            far = np.square(streamed - self._pivot).sum(axis=1) > self.settings.body_radius_m**2
            streamed, ids = streamed[far], None if ids is None else ids[far]
        return self.points(streamed), ids


@dataclass
class Sighting:
    """One frame's result. The base pose is worked out only if it is read."""

    stamp_s: float
    track: Track
    problem: str  # why there is no scene; empty when all is well
    _pose: tuple[float, ...] | None
    _room: Room

    @cached_property
    def base(self) -> tuple[Array, Array] | None:
        """Its position and w-x-y-z quaternion, if it was seen."""
        if self._pose is None:
            return None
        matrix = self._room.base(self._pose)
        return matrix[:3, 3], quat_of(matrix)

    @property
    def poses(self) -> Poses:
        return Poses.of(self.stamp_s, self.base, None if self.problem else self.track.points)

    @property
    def scene(self) -> Scene | None:
        if self.problem or self.base is None:
            return None
        return Scene(self.stamp_s, *self.base, self.track.points)


class SceneEstimator:
    """Give it every frame, in order: the tracker follows the object at the cameras' rate."""

    def __init__(
        self, shape: ObjectShape, settings: MocapSettings, calibration: Calibration | None = None
    ) -> None:
        if len(settings.marker_ids) not in (0, shape.count):
            raise ModesuiteError(
                f'mocap.marker_ids lists {len(settings.marker_ids)} markers and the object has '
                f'{shape.count}: list one id for each point, or none.'
            )
        self._settings = settings
        self._room = Room(settings, calibration)
        self._tracker = Tracker(shape)
        self._held = shape.anchor == 'gripper'
        self._arm_bytes, self._hand_in_stream_body = b'', np.ones(4)

    def update(self, frame: Frame, stamp_s: float, arm: Array | None = None) -> Sighting:
        """`arm` holds the six arm angles, which find an object that is held in the gripper."""
        settings, room = self._settings, self._room
        time_s = frame.time_s  # it has none of the stamp's small corrections
        if frame.playback:
            self._tracker.reset()
            nothing = self._tracker.update(time_s, np.empty((0, 3)))
            return Sighting(stamp_s, nothing, PLAYBACK_REFUSED, None, room)

        pose = frame.pose(settings.body_id)
        if settings.marker_ids:
            points = room.points(frame.labelled(settings.marker_ids))
            track = self._tracker.update_labelled(time_s, points)
        else:
            markers, ids = room.free_markers(frame, pose)
            hand = self._hand(pose, arm) if self._held and pose and arm is not None else None
            track = self._tracker.update(time_s, markers, ids, hand)
        problem = track.reason if pose else why_no_body(frame, settings.body_id)
        return Sighting(stamp_s, track, problem, pose, room)

    def _hand(self, pose: tuple[float, ...], arm: Array) -> Array:
        if (arm_bytes := arm.tobytes()) != self._arm_bytes:
            self._arm_bytes = arm_bytes
            hand = (*hand_position(arm).tolist(), 1.0)
            self._hand_in_stream_body = self._room.stream_body_from_body.dot(hand)
        streamed = pose_matrix(*pose).dot(self._hand_in_stream_body)
        return self._room.task_from_stream.dot(streamed)[:3]


def why_no_body(frame: Frame, body_id: int) -> str:
    streamed = [body[0] for body in frame.bodies]
    if body_id in streamed:
        return f"Motive has lost the robot's rigid body {body_id}; uncover its markers"
    return (
        f'Motive streams no rigid body {body_id} (it has {streamed[:10] or "none"}); '
        'set mocap.body_id to its Streaming ID'
    )


class Ticker:
    """Picks the first frame of each period, given the frames' times.

    Periods are counted from the clock's zero, so the choice never drifts, and a replay picks the
    same frames wherever it starts. Two ticks are always at least half a period apart.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._next = -inf

    def due(self, stamp_s: float) -> bool:
        # The margin keeps a frame that falls on a boundary from being rounded to either side.
        periods = stamp_s * self._rate_hz + 1e-3
        if self._next - 2 <= periods < self._next:  # any earlier, and the clock was set back
            return False
        self._next = floor(periods + 0.5) + 1
        return True
