"""A node with a lean event loop.

rclpy's executor builds a wait set, a timer and a task for every message
(https://github.com/ros2/rclpy/issues/1389), which costs more than our own work on it. This loop
waits as `rclpy.wait_for_message` does, on one wait set that it keeps.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from std_srvs.srv import Trigger

from modesuite_ros import clock
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.nodes.participant import check_participant_creation
from modesuite_ros.nodes.topics import Topic


class LoopNode(Node):
    """Runs callbacks as messages come, and `tick` every `period_s`, all on one thread.

    Make every subscription, service and client before the first `wait`, which sizes the wait set.
    """

    period_s = 0.1

    def __init__(self, name: str, namespace: str | None = None) -> None:
        with check_participant_creation():
            super().__init__(name, namespace=namespace, start_parameter_services=False)
        self._waking: list[Subscription] = []
        self._wait_set: Any = None
        self._tick_s = -inf

    def advertise(self, topic: Topic) -> Publisher:
        return self.create_publisher(topic.type, topic.name, topic.qos)

    def subscribe(
        self,
        topic: Topic,
        callback: Callable[[Any], None] = lambda _: None,
        qos: QoSProfile | None = None,
        wakes: bool = True,
        raw: bool = False,
    ) -> Subscription:
        """Messages that do not wake the node wait for `drain` or `take`."""
        hear = (lambda cdr: callback(topic.read(cdr))) if topic.decode else callback
        subscription = self.create_subscription(
            topic.type, topic.name, hear, qos or topic.qos, raw=raw or bool(topic.decode)
        )
        if wakes:
            self._waking.append(subscription)
        return subscription

    def serve(self, name: str, act: Callable[[], str | None]) -> None:
        """Offer a Trigger service, which answers with what `act` returns, or with its error."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = act() or '', True
            except ModesuiteError as error:
                response.message = sentence(error)
            return response

        self.create_service(Trigger, name, answer)

    def drain(self, *subscriptions: Subscription) -> None:
        for subscription in subscriptions:
            for message, _ in self.take(subscription):
                subscription.callback(message)

    def take(self, subscription: Subscription) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Yield the waiting messages, at most one queue's worth, with their delivery details."""
        for _ in range(subscription.qos_profile.depth):
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                return
            yield taken

    def tick(self, now_s: float) -> None:
        """Do the node's periodic work. `now_s` is Unix time."""

    def step(self) -> None:
        """Handle what arrives before the next tick, or the tick."""
        self.wait(clock.until(self._tick_s))
        self.tick_if_due()

    def tick_if_due(self) -> None:
        if (now_s := clock.steady()) >= self._tick_s:
            self._tick_s = max(self._tick_s + self.period_s, now_s + self.period_s / 2)
            self.tick(clock.now())

    def wait(self, timeout_s: float) -> None:
        services: list[Any] = list(self.services)
        clients: list[Any] = list(self.clients)
        if self._wait_set is None:
            sizes = len(self._waking), 0, 0, len(clients), len(services), 0
            self._wait_set = rclpy_implementation.WaitSet(*sizes, self.context.handle)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in self._waking:
            wait_set.add_subscription(subscription.handle)
        for service in services:
            wait_set.add_service(service.handle)
        for client in clients:
            wait_set.add_client(client.handle)
        wait_set.wait(max(int(timeout_s * 1e9), 0))
        if ready := wait_set.get_ready_entities('subscription'):
            self.drain(*(each for each in self._waking if each.handle.pointer in ready))
        if wait_set.get_ready_entities('service'):
            for service in services:
                request, header = service.handle.service_take_request(service.srv_type.Request)
                if header:
                    response = service.callback(request, service.srv_type.Response())
                    service.send_response(response, header)
        if wait_set.get_ready_entities('client'):
            for client in clients:
                header, response = client.handle.take_response(client.srv_type.Response)
                if header:
                    with suppress(KeyError):  # a second server has answered too
                        asked = client.get_pending_request(header.request_id.sequence_number)
                        asked.set_result(response)
