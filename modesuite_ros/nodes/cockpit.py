"""An operator's end of the graph: the pilot's commands out, the mode in, and the spot services."""

from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from modesuite_ros import clock
from modesuite_ros.console import say
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.pilot import Pilot
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.loop import LoopNode
from modesuite_ros.nodes.messages import command_message, witness_message
from modesuite_ros.spot.body import ARM
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Verdict
from modesuite_ros.wire import read_cause

SERVICES = ('stand', 'start', 'resume', 'stop', 'teleop', 'sit', 'estop')


class Desk:
    """Follows the spot node's mode, and calls its services without waiting."""

    def __init__(self, node: LoopNode, on_mode: Callable[[Mode], None] = lambda _: None) -> None:
        self.mode = Mode.IDLE
        self.cause: StopCause | None = None  # until the spot node is heard
        self.pending_request_count = 0
        self._on_mode = on_mode
        self._clients = {name: node.create_client(Trigger, f'spot/{name}') for name in SERVICES}
        node.subscribe(topics.MODE, self._hear_mode)

    def _hear_mode(self, status: DiagnosticStatus) -> None:
        self.mode, self.cause = Mode(status.name), read_cause(status)
        self._on_mode(self.mode)

    @property
    def connected(self) -> bool:
        return self._clients['stop'].service_is_ready()

    @property
    def is_standing_ready(self) -> bool:
        return self.cause is not None and self.cause.code is StopCode.STANDING_READY

    def ask(self, service: str, on_answer: Callable[[str], None] | None = None) -> None:
        """`on_answer` gets the reason for a refusal, or ''. Without it, a refusal is printed."""

        def tell(refusal: str) -> None:
            if on_answer:
                on_answer(refusal)
            elif refusal:
                say(f'Cannot {service}: {refusal}')

        client = self._clients[service]
        if not client.service_is_ready():
            return tell('the spot node does not answer.')

        def on_response(future: Future) -> None:
            self.pending_request_count -= 1
            tell('' if future.result().success else future.result().message)

        self.pending_request_count += 1
        client.call_async(Trigger.Request()).add_done_callback(on_response)


class Cockpit:
    """Call `send` after each wish, and 20 times a second."""

    def __init__(self, node: LoopNode) -> None:
        self.pilot = Pilot()
        self.desk = Desk(node, self._hear_mode)
        self._commands = node.advertise(topics.TELEOP)
        self._stamp_s = 0.0
        self._witness = node.advertise(topics.WITNESS)
        node.subscribe(topics.JOINT_STATES, self._hear_joints, topics.NEWEST)

    def _hear_mode(self, mode: Mode) -> None:
        if mode is not Mode.TELEOP:
            self.pilot.release()

    def _hear_joints(self, joints: JointState) -> None:
        self.pilot.arm = np.array(joints.position[ARM])

    def ask(self, service: str) -> None:
        self.pilot.release()
        self.desk.ask(service)

    def call(self, success: bool) -> None:
        """Give the operator's word on an episode that no markers can judge."""
        reason = f'the operator called it a {"success" if success else "failure"}'
        code = StopCode.WITNESS_SUCCESS if success else StopCode.WITNESS_FAILURE
        self._witness.publish(witness_message('operator', Verdict(code, reason)))

    def send(self) -> None:
        now_s = clock.now()
        if clock.is_simulated():  # it stands between steps, and a repeated stamp looks replayed
            now_s = self._stamp_s = max(now_s, self._stamp_s + 1e-6)
        if wish := self.pilot.command(now_s):
            self._commands.publish(command_message(*wish))
