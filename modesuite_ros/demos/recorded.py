"""Turns what an operator did in a bag into a demonstration."""

from bisect import bisect_left
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modesuite_ros import wire
from modesuite_ros.control.mode import COMMAND_LIFETIME_S, Mode
from modesuite_ros.demos.folder import camera_of
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.episode import Episodes
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.run import Run
from modesuite_ros.spot.body import hand_position
from modesuite_ros.state import Array, Command, View
from modesuite_ros.vision.actions import IDLE, action_of, grip_open_of
from modesuite_ros.vision.demo import Demo
from modesuite_ros.wire import Name

ROBOT = Name.JOINT_STATES, Name.ODOMETRY
TOPICS = Name.MODE, Name.WITNESS, Name.VIEW, Name.SENT, Name.RAMP, *ROBOT


class Seen(NamedTuple):
    view: View
    grip_open: float


class Sent(NamedTuple):
    """A teleop command as the guard let it pass, and the arm's target until then."""

    command: Command
    arm_before: Array


def read_demo(path: Path, look: str | None = None) -> tuple[Demo, str]:
    """Return the teleop of the bag's episode, and why that episode failed, or ''."""
    bag = Bag(path)
    run = bag.run
    camera_of(run.task)
    seen, sent, failure = _gather(bag)
    rows = [
        (view, *row, grip_open)
        for view, grip_open in seen
        if (row := _tick(view.stamp_s, sent, run.task.rate_hz))
    ]
    if not rows:
        raise ModesuiteError(f'{path} shows no teleop with pictures, so it demonstrates nothing.')
    views, *columns = zip(*rows, strict=True)
    actions, hand, grip_open = map(np.array, columns)
    demo = Demo(run.task.name, 'teleop', look or _look(run), views, actions, hand, grip_open)
    return demo, 'the robot was not moved in shadow mode' if run.shadow else failure


def _tick(stamp_s: float, sent: list[Sent], rate_hz: float) -> tuple[Array, Array] | None:
    """Return the action of the period after a view, and the hand before it; or None if idle.

    Teleop comes at its own rate, so the base's velocity is averaged over the time in force.
    """
    end_s = stamp_s + 1 / rate_hz
    first, last = (bisect_left(sent, s, key=lambda x: x.command.stamp_s) for s in (stamp_s, end_s))
    around = [each.command for each in sent[max(first - 1, 0) : last]]
    if not around:
        return None
    starts_s = np.array([command.stamp_s for command in around])
    ends_s = np.minimum(starts_s + COMMAND_LIFETIME_S, np.append(starts_s[1:], end_s))
    shares = (ends_s - np.maximum(starts_s, stamp_s)).clip(0) * rate_hz
    velocity = shares @ np.array([command.base_velocity for command in around])

    grips = [s.command.gripper_open for s in sent[first:last] if s.command.gripper_open is not None]
    after = replace(around[-1], base_velocity=velocity, gripper_open=grips[-1] if grips else None)
    arm = sent[first].arm_before if first < last else after.arm_position
    action = action_of(after, replace(after, arm_position=arm), 1 / rate_hz)
    return (action, hand_position(arm)) if abs(action).max() > IDLE else None


def _gather(bag: Bag) -> tuple[list[Seen], list[Sent], str]:
    """A bag starts a little before its episode, so it may hold the end of an earlier one."""
    episodes = Episodes(bag.run.task, bag.run.rule, bag.run.demonstrate)
    seen: list[Seen] = []
    sent: list[Sent] = []
    robot: dict[str, Any] = {}
    arm = None
    for name, time_ns, message in bag.messages(*TOPICS):
        episode, now_s = episodes.undecided, time_ns / 1e9
        if name == Name.MODE:
            if episodes.hear_mode(Mode(message.name), wire.read_cause(message), now_s):
                sent = []
        elif name == Name.WITNESS and episode:
            episode.hear_verdict(wire.read_verdict(message), now_s)
        elif name in ROBOT:
            robot[name] = message
        elif name == Name.VIEW and len(robot) == len(ROBOT):
            state = wire.read_robot(*map(robot.get, ROBOT))
            seen.append(Seen(wire.read_view(message), grip_open_of(state)))
        elif name == Name.RAMP:
            arm = np.array(message.position)
        elif name == Name.SENT:
            command, _ = wire.read_command(message)
            if episode and message.header.frame_id == Mode.TELEOP:
                sent.append(Sent(command, command.arm_position if arm is None else arm))
            arm = command.arm_position
    episode = episodes.current
    return seen, sent, episode.reason if episode and not episode.result().success else ''


def _look(run: Run) -> str:
    if not run.simulator:
        return 'lab'
    return dict(fault.partition('=')[::2] for fault in run.faults).get('look', 'varied')
