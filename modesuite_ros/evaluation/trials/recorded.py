"""What a bag says of its episode."""

import json
from dataclasses import dataclass, field
from math import cos, sin
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from transforms3d.quaternions import qmult

from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.metrics import Tick, Values, body_and_hand, finite, measure
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.evaluation.trials.schedule import Ticket
from modesuite_ros.evaluation.trials.version_1 import infer_stop_code
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.run import Run
from modesuite_ros.site import Site
from modesuite_ros.spot.body import STAND_HEIGHT_M
from modesuite_ros.state import Array, Command, RobotState, Scene
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task
from modesuite_ros.wire import Name, read_command, read_robot, read_verdict, stamp_of

TOPICS = (
    Name.MODE, Name.SENT, Name.SCENE, Name.ACTION, Name.JOINT_STATES, Name.ODOMETRY,
    Name.WITNESS, Name.RESULT,
)  # fmt: skip
NO_RESULT = 'the graph died before the episode had a result'


@dataclass
class Recorded:
    """The first episode of a bag."""

    path: Path
    run: Run
    ticket: Ticket | None  # None if it was no trial
    result: dict[str, Any] | None = None  # the judge node's
    takeover: bool = False
    witnessed: bool = False  # the simulator or the operator called the outcome of an image task
    later_episodes: int = 0
    first_scene: Scene | None = None
    ticks: list[Tick] = field(default_factory=list)
    latency_ms: list[float] = field(default_factory=list)

    @property
    def stop_code(self) -> StopCode | None:
        if self.result is None:
            return StopCode.NODE_SILENT
        if self.result['stop_cause'] is None:
            return None
        return StopCode(self.result.get('stop_code') or infer_stop_code(self.result['stop_cause']))

    @property
    def reason(self) -> str:
        if self.takeover:
            return 'the operator took over'
        return self.result['reason'] if self.result else NO_RESULT

    @property
    def on_robot(self) -> bool:
        return not (self.run.simulator or self.run.shadow or is_virtual(self.run.site))

    def metrics(self) -> Values:
        """A takeover is a failure, whatever came of it."""
        result, stopped = self.result or {}, self.stop_code is not None
        values: Values = {
            'success': bool(result.get('success')) and not self.takeover,
            'steps': result.get('steps', len(self.ticks)),
            'seconds': result.get('seconds'),
            'speed': self.run.speed,
            'survived': not (stopped or self.takeover),
            'stopped': stopped,
            'takeover': self.takeover,
            **measure(self.ticks, self.run.task.rate_hz),
        }
        for share in (50, 99) if self.latency_ms else ():
            values[f'latency_p{share}_ms'] = finite(float(np.percentile(self.latency_ms, share)))
        return values


def is_virtual(site: Site) -> bool:
    """A real Spot shows the vendor's certificate, which the virtual one cannot."""
    return site.spot.certificate is not None


def read_recorded(path: Path) -> Recorded:
    bag = Bag(path)
    recorded = Recorded(bag.path, bag.run, _ticket(bag))
    scenes: dict[float, Scene] = {}
    actions: dict[float, Array] = {}
    sent: list[tuple[Command, RobotState, int]] = []
    joints = state = None
    begun = False
    for name, time_ns, message in bag.messages(*TOPICS):
        if recorded.result:
            recorded.later_episodes += name == Name.RESULT
        elif name == Name.MODE:
            recorded.takeover |= begun and message.name == Mode.TELEOP
            begun |= message.name == Mode.POLICY
        elif name == Name.JOINT_STATES:
            joints = message
        elif name == Name.ODOMETRY and joints:
            state = joints, message
        elif name == Name.SCENE and (scene := message.scene):
            scenes[scene.stamp_s] = scene
            if begun and not recorded.first_scene:
                recorded.first_scene = scene
        elif not begun:
            continue
        elif name == Name.RESULT:
            recorded.result = json.loads(message.data)
            recorded.takeover = recorded.result['takeover']
        elif name == Name.WITNESS:
            verdict = read_verdict(message)
            recorded.witnessed |= verdict.success or verdict.failed
        elif name == Name.ACTION:
            actions[stamp_of(message)] = np.array(message.position)
        elif name == Name.SENT and message.header.frame_id == Mode.POLICY and state:
            sent.append((read_command(message)[0], read_robot(*state), time_ns))
    if not (begun or recorded.ticket):
        raise ModesuiteError(f'{path} holds no episode of a policy.')
    clip = recorded.ticket.action_clip if recorded.ticket else 1.0
    for command, robot, time_ns in sent:
        stamp_s = command.stamp_s
        if bag.run.task.camera:
            scenes[stamp_s] = _by_odometry(bag.run.task, stamp_s, robot, first=sent[0][1])
        if stamp_s in scenes and stamp_s in actions:
            recorded.ticks.append(Tick(scenes[stamp_s], robot, command, actions[stamp_s] / clip))
            if not bag.run.clock:  # which stands still while the graph computes
                recorded.latency_ms.append(1e3 * (time_ns / 1e9 - stamp_s))
    return recorded


def _by_odometry(task: Task, stamp_s: float, robot: RobotState, first: RobotState) -> Scene:
    """Like the fence, this takes the robot to have begun at the centre of the task's start."""
    x, y, heading = task.start.centre
    yaw = heading - float(yaw_of(first.odom_quat_wxyz))
    position = turn(robot.odom_position - first.odom_position, yaw)
    position += x, y, STAND_HEIGHT_M
    quat_wxyz = qmult((cos(yaw / 2), 0, 0, sin(yaw / 2)), robot.odom_quat_wxyz)
    return body_and_hand(stamp_s, position, quat_wxyz, robot)


def _ticket(bag: Bag) -> Ticket | None:
    label = bag.run.label
    if not (label.startswith('{') and '"binding"' in label):
        return None
    try:
        return Ticket.model_validate_json(label)
    except ValidationError as error:
        raise ModesuiteError(
            f'{bag.path} is a trial that this release cannot read: use the one that recorded it.'
        ) from error
