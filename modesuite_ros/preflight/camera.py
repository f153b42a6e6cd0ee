"""Checks of the camera, through the code that the camera node runs."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from statistics import median

from modesuite_ros.camera.feed import SLOW_SHARE, Feed
from modesuite_ros.camera.frame import Source
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.preflight.cpu import attribute_timing_failure
from modesuite_ros.preflight.finding import Finding, failed, judged
from modesuite_ros.site import Site, discovery_environment
from modesuite_ros.state import View
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.camera import Camera

NAMESPACE = '/robot'
# A command may be 0.2 s older than its picture, and the encoder takes up to half of that.
MAX_DELAY_S = 0.1


def check_camera(
    site: Site, task: Task | None, watch_s: float
) -> Generator[Finding, None, View | None]:
    """Return the last sound view. With no task, a picture of any shape will do."""
    rate_hz = task.rate_hz if task else Task.model_fields['rate_hz'].default
    try:
        if not (settings := site.camera):
            raise ModesuiteError('the site file has no camera section; add one')
        with _source(site, settings) as source:
            camera = (task and task.camera) or Camera()
            feed = Feed(source, camera, rate_hz, settings.crop or not task, time.time)
            views, delays_s = _watch(feed, site.connect_timeout_s, watch_s)
    except ModesuiteError as error:
        yield failed('camera', error)
        return None
    found = Finding('camera', 'ok', f'{source.name} gives a sound picture')
    if settings.recording:
        found = Finding('camera', 'warn', 'it plays a recording', 'drop it, or run with --shadow')
    yield found
    found_hz = (len(views) - 1) / (views[-1].stamp_s - views[0].stamp_s or watch_s)
    rate = judged(
        'camera rate',
        found_hz >= SLOW_SHARE * rate_hz,
        f'{found_hz:.1f} ticks a second ({rate_hz:g} are needed)',
        "raise the camera's frame rate, shorten its exposure, or close other programs",
    )
    delay = judged(
        'camera delay',
        median(delays_s) <= MAX_DELAY_S,
        f'{1000 * median(delays_s):.0f} ms from capture (limit {1000 * MAX_DELAY_S:.0f})',
        'choose a smaller size, and plug the camera into this computer',
    )
    yield from map(attribute_timing_failure, (rate, delay))
    return views[-1]


def _watch(feed: Feed, patience_s: float, watch_s: float) -> tuple[list[View], list[float]]:
    """Wait for a first view, as a camera's first pictures are dark. After it, no fault may come."""
    views: list[View] = []
    delays_s = []
    end_s = time.monotonic() + patience_s
    while time.monotonic() < end_s and not (views and feed.error):
        if view := feed.step():
            end_s = end_s if views else time.monotonic() + watch_s
            views.append(view)
            delays_s.append(time.time() - view.stamp_s)
    if feed.error:
        raise ModesuiteError.from_cause(feed.error)
    return views, delays_s


@contextmanager
def _source(site: Site, settings: CameraSettings) -> Iterator[Source]:
    with ExitStack() as stack:
        if settings.topic:
            os.environ.update(discovery_environment(site))
            with extra('ros'):
                from modesuite_ros.camera.topic import ImageTopic, lone_node
            node = stack.enter_context(lone_node('doctor', NAMESPACE))
            yield stack.enter_context(closing(ImageTopic(node, settings.topic, time.time)))
        else:
            from modesuite_ros.camera.realsense import RealSense

            yield stack.enter_context(closing(RealSense(settings)))
