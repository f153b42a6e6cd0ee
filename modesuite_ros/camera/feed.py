"""Turns a source's frames into one view for each tick, or into the reason that there is none."""

from collections.abc import Callable
from math import inf

from modesuite_ros.camera.checks import Lens
from modesuite_ros.camera.frame import Frame, Source, fit
from modesuite_ros.camera.pacer import Pacer
from modesuite_ros.control.watchdog import MAX_AGE_S, is_fresh
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks.camera import Camera

WAIT_S = 0.05
SLOW_SHARE = 0.9  # of the task's rate, below which a source counts as slow
STAMPS_STOPPED = 'the camera is frozen: its stamps have stopped; restart the camera or its driver'


class Feed:
    """`error` is None only while the last tick's frame was sound and frames still come."""

    def __init__(
        self, source: Source, camera: Camera, rate_hz: float, crop: bool, now: Callable[[], float]
    ) -> None:
        self.source, self.lens = source, Lens(camera)
        self.error: StopCause | None = self._silence
        self.frame: Frame | None = None  # what the last `step` read, tick or not
        self._size, self._crop, self._now = camera.size, crop, now
        self._pacer = Pacer(rate_hz)
        self._patience_s = max(MAX_AGE_S, 2.5 / rate_hz)
        self._stamp_s = self._heard_s = -inf

    @property
    def _silence(self) -> StopCause:
        text = f'no images come from {self.source.name}; {self.source.remedy}'
        return StopCause(StopCode.CAMERA_STREAM, text)

    def step(self) -> View | None:
        """Wait briefly for a frame, and return its view if it is a tick's and is sound."""
        self.frame = None
        try:
            self.frame = self.source.read(WAIT_S)
            if self.frame:
                return self._take(self.frame)
            if self._now() - self._heard_s > self._patience_s:
                self.error = self._silence
        except ModesuiteError as error:
            self.error = StopCause(StopCode.CAMERA_STREAM, str(error))
        return None

    def _take(self, frame: Frame) -> View | None:
        now_s = self._heard_s = self._now()
        repeated, self._stamp_s = frame.stamp_s == self._stamp_s, frame.stamp_s
        if not is_fresh(frame.stamp_s, now_s):
            raise ModesuiteError(STAMPS_STOPPED if repeated else _untimely(now_s - frame.stamp_s))
        if repeated or not self._pacer.due(frame.stamp_s):
            return None
        rgb = fit(frame.rgb, self._size, self._crop)
        self.error = self.lens.check_image(rgb, frame.stamp_s)
        return None if self.error else View.of(frame.stamp_s, rgb)


def _untimely(age_s: float) -> str:
    """It holds no figure, so that the cause stays the same from one frame to the next."""
    when = f'over {MAX_AGE_S} s old' if age_s > 0 else 'in the future'
    return (
        f"the camera's stamps are {when}; put its computer on this one's clock, with chrony, "
        'and check the load on both'
    )
