"""The one front for every source of images. Its views trigger the control ticks."""

import time
from array import array
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from modesuite_ros import clock
from modesuite_ros.camera.feed import SLOW_SHARE, Feed
from modesuite_ros.camera.frame import Frame, Source
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.camera.topic import ImageTopic
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.loop import LoopNode
from modesuite_ros.nodes.messages import stamped, view_message
from modesuite_ros.run import RunFolder
from modesuite_ros.wire import read_robot

OPTICAL_FRAME = 'camera_color_optical_frame'
DEPTH = topics.Topic('camera/depth', Image)
INFO = topics.Topic('camera/camera_info', CameraInfo)
RECORDING_REFUSED = (
    'camera.recording would drive a real robot by old pictures; drop it, or run with --shadow'
)
# A source that is just starting has this long before its silence is told.
START_S = 3.0
RATE_VIEWS = 20


def open_source(settings: CameraSettings, node: LoopNode) -> Source:
    if settings.topic:
        return ImageTopic(node, settings.topic, clock.now)
    from modesuite_ros.camera.realsense import RealSense

    return RealSense(settings)


class CameraNode(GraphNode):
    name = 'camera'

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        task, settings = self.run.task, self.run.site.camera
        if not (task.camera and settings):
            raise ModesuiteError('an image task needs a camera; add one to the site file')
        if settings.recording and not (self.run.simulator or self.run.shadow):
            raise ModesuiteError(RECORDING_REFUSED)
        source = open_source(settings, self)
        self._feed = Feed(source, task.camera, task.rate_hz, settings.crop, clock.now)
        self._views = self.advertise(topics.VIEW)
        # A topic's own driver publishes these already.
        shared = () if settings.topic else (topics.IMAGE, INFO, *[DEPTH] * settings.depth)
        self._shared = {topic: self.create_publisher(topic.type, topic.name, 1) for topic in shared}
        self._heard: dict[str, Any] = {}
        self._robot = [
            self.subscribe(topic, partial(self._heard.__setitem__, name), topics.NEWEST, False)
            for name, topic in (('joints', topics.JOINT_STATES), ('odometry', topics.ODOMETRY))
        ]
        self._stamps_s: deque[float] = deque(maxlen=RATE_VIEWS + 1)
        self.await_lab()
        self._quiet_until_s = time.monotonic() + START_S

    def step(self) -> None:
        feed = self._feed
        if view := feed.step():
            self._views.publish(view_message(view))
            self._stamps_s.append(view.stamp_s)
        if feed.error:
            self._stamps_s.clear()
        if feed.frame:
            self._quiet_until_s = 0
            self._share(feed.frame)
        self.wait(0)
        self.drain(*self._robot)
        if len(self._heard) == len(self._robot):
            feed.lens.hear_robot(read_robot(**self._heard))
        if time.monotonic() > self._quiet_until_s:
            self.report(feed.error, self._slowness())

    @property
    def _rate_hz(self) -> float:
        stamps_s = self._stamps_s
        span_s = stamps_s[-1] - stamps_s[0] if stamps_s else 0
        return (len(stamps_s) - 1) / span_s if span_s > 0 else 0

    def _slowness(self) -> str:
        rate_hz = self.run.task.rate_hz
        if len(self._stamps_s) > RATE_VIEWS and self._rate_hz < SLOW_SHARE * rate_hz:
            return f'the camera gives under {rate_hz:g} images a second; raise its rate'
        return ''

    def _share(self, frame: Frame) -> None:
        """Publish all that the camera gave, for RViz and other users, while anyone listens."""
        for topic, publisher in self._shared.items():
            if publisher.get_subscription_count():
                publisher.publish(_message(topic, frame))

    def figures(self) -> dict[str, str]:
        return {'rate': f'{self._rate_hz:.0f} Hz'}

    def close(self) -> None:
        self._feed.source.close()


def _message(topic: topics.Topic, frame: Frame) -> Any:
    message = stamped(topic.type, frame.stamp_s, OPTICAL_FRAME)
    message.height, message.width = frame.rgb.shape[:2]
    if topic is INFO and (lens := frame.intrinsics):
        rows = [[lens.fx, 0.0, lens.cx], [0.0, lens.fy, lens.cy], [0.0, 0.0, 1.0]]
        message.k, message.r = np.ravel(rows), np.eye(3).ravel()
        message.p = np.column_stack((rows, np.zeros(3))).ravel()
        message.distortion_model, message.d = 'plumb_bob', array('d', lens.distortion)
        return message
    pixels = frame.depth() if topic is DEPTH and frame.depth else frame.rgb
    message.encoding = '16UC1' if topic is DEPTH else 'rgb8'
    message.step, message.data = pixels[0].nbytes, array('B', pixels.tobytes())
    return message
