"""Tracks a bag's raw mocap packets again, as the mocap node did."""

from collections import deque
from collections.abc import Iterator
from math import inf

from modesuite_ros.mocap.natnet import Frame, decode_frame
from modesuite_ros.mocap.packets import split_batch
from modesuite_ros.mocap.scene import SceneEstimator, Sighting, Ticker
from modesuite_ros.run import Run
from modesuite_ros.state import Array

MAX_FRAMES = 2500  # more than a fresh tracker has seen, at any camera rate


class Tracking:
    def __init__(self, run: Run) -> None:
        self._run, self._born_s, self._ticker = run, -inf, Ticker(run.task.rate_hz)
        self._frames: deque[tuple[Frame, float, Array | None]] = deque(maxlen=MAX_FRAMES)
        self._estimator = self._fresh()

    def _fresh(self) -> SceneEstimator:
        return SceneEstimator(self._run.task.object, self._run.site.motive, self._run.calibration)

    def ticks(self, batch: bytes) -> Iterator[Sighting]:
        """Take one message of packets, and yield what was seen at any tick among them."""
        born_s, arm, packets = split_batch(batch)
        if born_s != self._born_s:  # a fresh tracker took over, having watched for a while
            self._estimator, self._born_s = self._fresh(), born_s
            for frame, stamp_s, earlier_arm in self._frames:
                if stamp_s >= born_s:
                    self._estimator.update(frame, stamp_s, earlier_arm)
        for packet in packets:
            frame = decode_frame(packet.data, packet.version)
            self._frames.append((frame, packet.stamp_s, arm))
            sighting = self._estimator.update(frame, packet.stamp_s, arm)
            if self._ticker.due(frame.time_s):
                yield sighting
