"""The virtual lab's camera, which publishes images as any ROS camera driver does."""

import os
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rclpy.publisher import Publisher
from sensor_msgs.msg import Image

from modesuite_ros.camera.topic import lone_node
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.messages import stamped
from modesuite_ros.site import discovery_environment
from modesuite_ros.state import Pixels

Sink = Callable[[float, Pixels], None]


def image_sink(publisher: Publisher) -> Sink:
    def publish(stamp_s: float, rgb: Pixels) -> None:
        image = stamped(Image, stamp_s, 'camera')
        image.height, image.width, _ = rgb.shape
        image.encoding, image.step, image.data = 'rgb8', 3 * image.width, array('B', rgb.tobytes())
        publisher.publish(image)

    return publish


@contextmanager
def lone_camera(topic: str) -> Iterator[Sink]:
    """Publish on this topic with no graph around it."""
    os.environ.update(discovery_environment(None))
    with lone_node('virtual_camera', '/') as node:
        yield image_sink(node.create_publisher(Image, topic, topics.IMAGE.qos))
