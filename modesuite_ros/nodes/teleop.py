"""Takes a gamepad, velocities and arm trajectories from the usual ROS tools."""

from collections import defaultdict
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.context import Context
from rclpy.node import Node
from sensor_msgs.msg import Joy
from trajectory_msgs.msg import JointTrajectory

from modesuite_ros import clock
from modesuite_ros.console import say
from modesuite_ros.control.gamepad import Gamepad, GamepadRequest
from modesuite_ros.control.pilot import BASE_SPEED
from modesuite_ros.control.watchdog import MAX_AGE_S, is_fresh
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.cockpit import Cockpit
from modesuite_ros.nodes.participant import check_participant_creation
from modesuite_ros.run import RunFolder
from modesuite_ros.spot.body import ARM_JOINTS
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.wire import stamp_of

HAND_M_S = 0.15

UNPLUGGED = StopCause(
    StopCode.GAMEPAD_TIMEOUT, 'the gamepad fell silent; plug it in, or resume without it'
)
# How long an error stands, and with it the refusal to resume.
ERROR_S = 1.0
MAX_POINTS = 10_000
# Our names, the SDK's and spot_ros2's.
JOINT_INDEX = {
    name.replace('arm0_', prefix): index
    for index, name in enumerate(ARM_JOINTS)
    for prefix in ('arm0_', 'arm0.', 'arm_')
}


def _create_isolated_node(name: str, namespace: str) -> Node:
    """A DDS participant allows one type for each topic, and each context is one participant."""
    context = Context()
    context.init(args=[], initialize_logging=False)
    with check_participant_creation():
        return Node(
            name,
            namespace=namespace,
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )


class TeleopNode(GraphNode):
    name = 'teleop'
    period_s = 0.05
    heartbeat_s = 0.1
    urgent = True

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self._cockpit = Cockpit(self)
        self._pilot = self._cockpit.pilot
        self._reset_gamepad()
        self._error: StopCause | None = None
        self._error_s = -inf
        self._accepts_unstamped = bool(self.run.simulator) or self.run.site.unstamped_cmd_vel
        self._input_types: dict[str, list[str]] = defaultdict(list)  # by resolved topic name
        self._stamped_node = _create_isolated_node('teleop_stamped', self.get_namespace())
        self._add_input(self, 'joy', Joy, self._on_joy)
        self._add_input(self, 'cmd_vel', Twist, self._hear_twist)
        self._add_input(self._stamped_node, 'cmd_vel', TwistStamped, self._on_stamped_twist)
        self._add_input(self, 'cmd_vel_stamped', TwistStamped, self._on_stamped_twist)
        self._add_input(self, 'arm_trajectory', JointTrajectory, self._hear_trajectory)

    def close(self) -> None:
        self._stamped_node.destroy_node()
        self._stamped_node.context.shutdown()

    def _reset_gamepad(self) -> None:
        self._gamepad, self._joy_s, self._driving = Gamepad(), inf, False
        self._gamepad_warning = ''

    def _add_input(
        self, node: Node, name: str, message_type: Any, on_message: Callable[[Any, float], None]
    ) -> None:
        def callback(message: Any) -> None:
            now_s = clock.now()
            try:
                self._check_stamp(message, now_s)
                on_message(message, now_s)
            except ModesuiteError as error:
                text = f'a message on {name} was refused: {error}'
                self._refuse(StopCause(StopCode.TELEOP_INVALID, text), now_s)
            self._cockpit.send()

        topic = topics.Topic(self.resolve_topic_name(name), message_type)
        self._input_types[topic.name].append(topic.type_name)
        self._waking.append(
            node.create_subscription(message_type, topic.name, callback, topics.NEWEST)
        )

    def _check_stamp(self, message: Any, now_s: float) -> None:
        """Only a stamp distinguishes a live message from one that a bag plays. Zero is no stamp."""
        stamp_s = stamp_of(message) if hasattr(message, 'header') else 0
        if not (stamp_s or self._accepts_unstamped):
            raise ModesuiteError(
                'it has no stamp, so it could be from a bag; publish a stamped message with the '
                'current time (TwistStamped for a velocity), or set unstamped_cmd_vel: true in '
                'the site file'
            )
        if stamp_s and not is_fresh(stamp_s, now_s):
            raise ModesuiteError(
                f'its stamp is {now_s - stamp_s:.2f} s old, and the limit is {MAX_AGE_S} s; '
                'stamp it with the current time, and stop any bag that is playing'
            )

    def _check_publishers(self) -> StopCause | None:
        """DDS delivers no message of another type, so only discovery shows such a publisher."""
        for name, expected in self._input_types.items():
            for publisher in self.get_publishers_info_by_topic(name):
                if publisher.topic_type not in expected:
                    return StopCause(
                        StopCode.TELEOP_INVALID,
                        f'the node {publisher.node_name} publishes {publisher.topic_type} on '
                        f'{name}, which takes {" or ".join(expected)}; change its type, or stop it',
                    )
        return None

    def _on_stamped_twist(self, message: TwistStamped, now_s: float) -> None:
        self._hear_twist(message.twist, now_s)

    def _hear_twist(self, twist: Twist, now_s: float) -> None:
        self._pilot.walk(np.array((twist.linear.x, twist.linear.y, twist.angular.z)), now_s)

    def _hear_trajectory(self, trajectory: JointTrajectory, now_s: float) -> None:
        """Joints that it does not name stay as they are. With no points, the arm stops."""
        names, points = trajectory.joint_names, trajectory.points
        if unknown := [name for name in names if name not in JOINT_INDEX]:
            raise ModesuiteError(f'{unknown[0]} is not one of {", ".join(ARM_JOINTS)}')
        if len(points) > MAX_POINTS or any(len(point.positions) != len(names) for point in points):
            raise ModesuiteError(
                f'give at most {MAX_POINTS} points, with a position for each joint'
            )
        times_s = np.array(
            [p.time_from_start.sec + p.time_from_start.nanosec / 1e9 for p in points]
        )
        if (times_s < 0).any() or (np.diff(times_s) <= 0).any():
            raise ModesuiteError('time_from_start must rise from each point to the next')
        if self._pilot.arm is None:
            raise ModesuiteError("Spot's joint state is not known yet; send it again")
        path = np.tile(self._pilot.arm, (1 + len(points), 1))
        for angles, point in zip(path[1:], points, strict=True):
            angles[[JOINT_INDEX[name] for name in names]] = point.positions
        self._pilot.follow(now_s + np.append(0, times_s), path)

    def _on_joy(self, joy: Joy, now_s: float) -> None:
        request = self._gamepad.update(joy.axes, joy.buttons)
        dt_s, self._joy_s = min(abs(now_s - self._joy_s), self.period_s), now_s
        if request.service:
            self._cockpit.ask(request.service)
        if request.success is not None:
            self._cockpit.call(request.success)
        self._apply_motion(request, dt_s, now_s)
        if self._gamepad.layout:
            self._gamepad_warning = ''
        elif not self._gamepad_warning:
            self._gamepad_warning = (
                f'The gamepad layout ({len(joy.axes)} axes, {len(joy.buttons)} buttons) is not '
                'identified, so every button stops the robot and none moves it: publish it with '
                'game_controller_node, and release all controls.'
            )
            say(self._gamepad_warning)

    def _apply_motion(self, request: GamepadRequest, dt_s: float, now_s: float) -> None:
        if request.base_velocity is not None:
            self._pilot.walk(request.base_velocity * BASE_SPEED, now_s)
        elif self._driving and not request.service:
            self._pilot.release()
            self._pilot.walk(np.zeros(3), now_s)
        self._driving = request.base_velocity is not None
        if request.hand_velocity is not None:
            self._pilot.nudge(request.hand_velocity * HAND_M_S * dt_s, now_s)
        if request.gripper_opening is not None:
            self._pilot.grip(request.gripper_opening, now_s)

    def _refuse(self, error: StopCause, now_s: float) -> None:
        self._pilot.release()
        self._error, self._error_s = error, now_s
        self.report(error)

    def tick(self, now_s: float) -> None:
        if now_s - self._joy_s > MAX_AGE_S - self.period_s:
            self._reset_gamepad()
            self._refuse(UNPLUGGED, now_s)
        if cause := self._check_publishers():
            self._refuse(cause, now_s)
        self._cockpit.send()
        error = self._error if now_s < self._error_s + ERROR_S else None
        self.report(error, self._gamepad_warning)
