"""Proposes one command for each tick of the sensor, while the spot node is in policy mode."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from modesuite_ros.console import say
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import MAX_AGE_S
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.messages import command_message, values_message
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.run import RunFolder
from modesuite_ros.state import RobotState, Scene, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.wire import OBSERVATION_EXTRAS, read_robot, read_view

STEPS_PER_WARNING = 10


class PolicyNode(GraphNode):
    name = 'policy'
    period_s = 0.5

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        policy = load_policy(self.run.policy or '')
        self._runner: Any = make_runner(policy, self.run.task, self.run.shadow)
        self.urgent = not self.run.task.camera  # an encoder would keep the recorder waiting
        self._commands = self.advertise(topics.PROPOSED)
        self._observations = self.advertise(topics.OBSERVATION)
        self._actions = self.advertise(topics.ACTION)
        self.subscribe(topics.MODE, self._hear_mode)
        self._joints_subscription = self.subscribe(
            topics.JOINT_STATES, self._hear_joints, topics.NEWEST, wakes=False
        )
        self.subscribe(topics.ODOMETRY, self._hear_odometry, topics.NEWEST)
        if self.run.task.camera:
            self.subscribe(topics.VIEW, lambda m: self._hear_frame(read_view(m)), topics.NEWEST)
        else:
            self.subscribe(topics.SCENE, lambda poses: self._hear_frame(poses.scene), topics.NEWEST)
        self._joints: JointState | None = None
        self._robot: RobotState | None = None
        self._running, self._steps = False, 0
        self._error: StopCause | None = None
        self._warning, self._warned = '', False
        self._unpublished: tuple[float, float] | None = None  # the stamps of frame and robot state

    def _hear_mode(self, mode: DiagnosticStatus) -> None:
        self._publish_step()
        self._running, self._steps = mode.name == Mode.POLICY, 0
        self._error, self._warning, self._warned = None, '', False
        self._runner.reset()
        self.report()

    def _hear_joints(self, joints: JointState) -> None:
        self._joints = joints

    def _hear_odometry(self, odometry: Odometry) -> None:
        """Odometry follows its joints, and comes between ticks: the time for all unhurried work."""
        self.drain(self._joints_subscription)
        if self._joints and self._joints.header.stamp == odometry.header.stamp:
            self._robot = read_robot(self._joints, odometry)
        if self._unpublished and self._steps % STEPS_PER_WARNING == 1:
            self._warning = ' '.join(self._runner.warnings)
            if self._warning and not self._warned:
                self._warned = True
                say(f'Warning: {self._warning}')
        self._publish_step()

    def _hear_frame(self, frame: Scene | View | None) -> None:
        if self._running and self._robot and frame:
            try:
                self._propose(frame, self._robot)
            except ModesuiteError as error:
                self._running, self._error = False, error.cause
                self.report(self._error)

    def _propose(self, frame: Scene | View, robot: RobotState) -> None:
        if frame.stamp_s - robot.stamp_s > MAX_AGE_S:
            raise ModesuiteError(
                "the policy has no fresh joint state; check Spot's link", StopCode.ROBOT_LINK
            )
        if not self._steps:
            self._runner.check(frame, robot)
        self._publish_step()
        self._commands.publish(command_message(self._runner.step(frame, robot)))
        self._unpublished, self._steps = (frame.stamp_s, robot.stamp_s), self._steps + 1

    def _publish_step(self) -> None:
        """Publish what the last command was made from, with the stamp of its robot state."""
        if self._unpublished:
            (frame_s, robot_s), self._unpublished, runner = self._unpublished, None, self._runner
            names, values = (
                [*runner.labels, *OBSERVATION_EXTRAS],
                [*runner.observation.tolist(), robot_s, self._steps - 1],
            )
            self._observations.publish(values_message(names, values, frame_s))
            names = runner.action_labels
            self._actions.publish(values_message(names, runner.action.tolist(), frame_s))

    def connected(self) -> bool:
        return self._robot is not None and super().connected()

    def tick(self, now_s: float) -> None:
        self.report(self._error, self._warning)
