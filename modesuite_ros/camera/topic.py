"""Any sensor_msgs/Image topic as a source of frames."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image

from modesuite_ros.camera.frame import Frame, read_image
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes.participant import check_participant_creation
from modesuite_ros.wire import stamp_of

IMAGE_TYPE = 'sensor_msgs/msg/Image'
# While no image comes, the publishers are looked up this often.
LOOKUP_S = 0.3


class ImageTopic:
    """A `Source`. It subscribes as reliably as the publisher allows.

    An image travels as many UDP datagrams, and without resending, one lost loses the image. But a
    reliable subscriber hears nothing from a best-effort publisher.
    """

    remedy = "check that the camera is plugged in, and its driver's log"

    def __init__(self, node: Node, topic: str, now: Callable[[], float]) -> None:
        self._node, self._topic, self._now = node, node.resolve_topic_name(topic), now
        self.name = f'the topic {self._topic}'
        self._subscription: Subscription | None = None
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        self._error, self._lookup_s = '', -inf

    def read(self, timeout_s: float) -> Frame | None:
        if time.monotonic() > self._lookup_s:
            self._lookup_s = time.monotonic() + LOOKUP_S
            self._match()
        if not self._subscription:
            time.sleep(timeout_s)
            raise ModesuiteError(self._error)
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(int(timeout_s * 1e9))
        if not (taken := self._subscription.handle.take_message(Image, False)):
            return None
        self._lookup_s = time.monotonic() + LOOKUP_S
        return Frame(stamp_of(taken[0]) or self._now(), read_image(taken[0]))

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _match(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._topic)
        offers = {each.qos_profile.reliability for each in found if each.topic_type == IMAGE_TYPE}
        if not offers:
            self._error = self._absence(found[0].topic_type if found else '')
            return self.close()
        reliable = offers == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if not self._subscription or self._subscription.qos_profile.reliability != wanted:
            self.close()
            self._subscription = self._node.create_subscription(
                Image, self._topic, lambda _: None, QoSProfile(depth=1, reliability=wanted)
            )

    def _absence(self, other_type: str) -> str:
        others = [
            name
            for name, types in sorted(self._node.get_topic_names_and_types())
            if IMAGE_TYPE in types and name != self._topic
        ]
        choice = ' or '.join(others[:3]) or 'the topic of its raw images'
        if other_type:
            return f'{self.name} carries {other_type}, not images; set camera.topic to {choice}'
        return (
            f"nobody publishes {self.name}; start the camera's driver, "
            f'or set camera.topic to {choice}'
        )


@contextmanager
def lone_node(name: str, namespace: str) -> Iterator[Node]:
    """Give a command that is no node of the graph a node of its own."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    with check_participant_creation():
        node = Node(f'{name}_{os.getpid()}', namespace=namespace, context=context)
    try:
        yield node
    finally:
        node.destroy_node()
        context.shutdown()
