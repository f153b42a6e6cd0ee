"""Rebuilds every tick of a bag from its raw input, and finds the first stage that differs."""

import json
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, isnan
from typing import Any

import numpy as np

from modesuite_ros import wire
from modesuite_ros.control.guard import Guard
from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.episode import Episode, Episodes, Result
from modesuite_ros.evaluation.metrics import action_clip
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.evaluation.tracking import Tracking
from modesuite_ros.mocap.scene import Sighting
from modesuite_ros.policy import Policy, make_runner
from modesuite_ros.run import Run
from modesuite_ros.state import Array, Command, Scene, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.wire import Name

STAGES = ('calibration', 'tracker', 'observation', 'policy', 'mapping', 'guard', 'judge')
TOLERANCE = 1e-6
# What a tick was made from may be published a little after it, so ticks are rebuilt this late.
WAIT_NS = 1_000_000_000
KEPT = 200  # of each kind of input, which is several times WAIT_NS
GRIP_KEPT = -1.0  # in place of an opening, for a command that leaves the gripper as it is

# These are looked up by their stamps.
INPUTS = (
    Name.SCENE, Name.VIEW, Name.JOINT_STATES, Name.ODOMETRY,
    Name.OBSERVATION, Name.ACTION, Name.TELEOP, Name.RAMP,
)  # fmt: skip
STAMPED = {*INPUTS, Name.PROPOSED, Name.SENT}


class Recent(dict[float, Any]):
    """The last few values, by stamp."""

    def add(self, stamp_s: float, value: Any) -> None:
        self[stamp_s] = value
        if len(self) > KEPT:
            del self[next(iter(self))]


@dataclass
class Findings:
    ticks: int = 0
    skipped_ticks: int = 0  # the bag lacks what they were made from
    commands: int = 0
    duration_s: float = 0.0
    errors: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    first_s: dict[str, float] = field(default_factory=dict)  # when each stage first differed
    saturated: Counter[str] = field(default_factory=Counter)  # ticks, by action
    warnings: list[str] = field(default_factory=list)
    refusal: str = ''  # why the policy would have been stopped
    results: list[Result] = field(default_factory=list)

    @property
    def first_difference(self) -> str | None:
        """The earliest stage of the earliest tick. Whatever differs after it may only follow."""
        return min(
            self.first_s, key=lambda stage: (self.first_s[stage], STAGES.index(stage)), default=None
        )


class Replay:
    """`run` and `policy` are the bag's own, or changed ones to try against it."""

    def __init__(self, run: Run, policy: Policy) -> None:
        self.found, self._clip = Findings(), action_clip(policy)
        self._tracking = None if run.task.camera else Tracking(run)
        self._runner: Any = make_runner(policy, run.task, run.shadow)
        self._guard, self._episodes = Guard(run.task), Episodes(run.task, run.rule)
        self._inputs = {name: Recent() for name in INPUTS}
        self._listeners = {
            Name.SCENE: self._hear_frame,
            Name.VIEW: self._hear_frame,
            Name.WITNESS: self._hear_witness,
            Name.PROPOSED: self._propose,
            Name.SENT: self._send,
            Name.MODE: self._hear_mode,
            Name.RESULT: self._check_result,
        }
        self._sightings, self._proposals = Recent(), Recent()
        self._step: int | None = None  # None until the policy is seen to start afresh
        self._ramped = False
        self._judged: Episode | None = None  # the episode whose start was rebuilt
        self._start_s = self._now_s = self._tick_s = 0.0
        # Given the time into the bag, and the values that were sent and that were rebuilt.
        self.on_command: Callable[[float, Array, Array], object] = lambda *_: None

    def play(self, bag: Bag) -> Findings:
        waiting: deque[tuple[str, int, Any]] = deque()
        for name, time_ns, message in bag.messages(Name.PACKETS, *INPUTS, *self._listeners):
            self._start_s = self._start_s or time_ns / 1e9
            self.found.duration_s = time_ns / 1e9 - self._start_s
            if name == Name.PACKETS and self._tracking:
                for sighting in self._tracking.ticks(message.data.tobytes()):
                    self._sightings.add(sighting.stamp_s, sighting)
            if name in self._inputs:
                self._inputs[name].add(wire.stamp_of(message), message)
            if name in self._listeners:
                waiting.append((name, time_ns, message))
            while waiting and abs(time_ns - waiting[0][1]) > WAIT_NS:  # clocks can step back
                self._hear(*waiting.popleft())
        for event in waiting:
            self._hear(*event)
        self._finish('the bag ends here')
        return self.found

    def _hear(self, name: str, time_ns: int, message: Any) -> None:
        self._now_s = time_ns / 1e9
        self._tick_s = wire.stamp_of(message) if name in STAMPED else self._now_s
        self._listeners[name](message)

    def _compare(self, stage: str, rebuilt: Any, recorded: Any) -> None:
        same_shape = np.shape(rebuilt) == np.shape(recorded)
        error = float(np.abs(np.subtract(rebuilt, recorded)).max(initial=0)) if same_shape else inf
        error = inf if isnan(error) else error
        self.found.errors[stage] = max(self.found.errors[stage], error)
        if error > TOLERANCE:
            self.found.first_s.setdefault(stage, self._tick_s - self._start_s)

    def _hear_mode(self, message: Any) -> None:
        self._episodes.hear_mode(Mode(message.name), wire.read_cause(message), self._now_s)

    def _hear_frame(self, _: Any) -> None:
        """Before the episode the tracker is still finding the object, so nothing is compared."""
        if self._episodes.undecided:
            self._episodes.weigh(self._seen(), self._now_s)

    def _hear_witness(self, message: Any) -> None:
        self._episodes.weigh(wire.read_verdict(message), self._now_s)

    def _seen(self) -> Scene | View | None:
        """Return what the policy is given at this tick."""
        if self._tracking:
            self._check_scene()
            return (sighting := self._sightings.get(self._tick_s)) and sighting.scene
        return (message := self._inputs[Name.VIEW].get(self._tick_s)) and wire.read_view(message)

    def _check_scene(self) -> Scene | None:
        """Compare this tick's scene, and return the rebuilt one."""
        sighting: Sighting | None = self._sightings.get(self._tick_s)
        if sighting is None or (poses := self._inputs[Name.SCENE].get(self._tick_s)) is None:
            return None
        if sighting.base and (base := poses.base):
            self._compare('calibration', np.concatenate(sighting.base), np.concatenate(base))
        rebuilt, recorded = sighting.scene, poses.scene
        self._compare(
            'tracker', rebuilt.points if rebuilt else [], recorded.points if recorded else []
        )
        return rebuilt

    def _propose(self, message: Any) -> None:
        stamp_s, inputs, runner, seen = self._tick_s, self._inputs, self._runner, self._seen()
        try:
            *observation, robot_s, step = inputs[Name.OBSERVATION][stamp_s].position
            action = inputs[Name.ACTION][stamp_s].position
            robot = wire.read_robot(
                inputs[Name.JOINT_STATES][robot_s], inputs[Name.ODOMETRY][robot_s]
            )
        except KeyError:
            step = seen = None
        if step == 0:
            runner.reset()
            self._step, self._judged = 0, self._episodes.current
        if seen is None or step != self._step:
            self._step, self.found.skipped_ticks = None, self.found.skipped_ticks + 1
            return
        try:
            command = runner.step(seen, robot)
        except ModesuiteError as error:
            self._step, self.found.refusal = None, str(error)
            return self._compare('policy', inf, 0)
        self._step, self.found.ticks = step + 1, self.found.ticks + 1
        self._proposals.add(stamp_s, command)
        self._compare('observation', runner.observation, observation)
        self._compare('policy', runner.action, action)
        self._compare('mapping', _values(command), _values(wire.read_command(message)[0]))
        at_limit = np.abs(runner.action) >= self._clip
        self.found.saturated.update(np.compress(at_limit, runner.action_labels).tolist())
        if step % 10 == 0 and len(warnings := runner.warnings) > len(self.found.warnings):
            self.found.warnings = warnings

    def _send(self, message: Any) -> None:
        sent, guard, source = wire.read_command(message)[0], self._guard, message.header.frame_id
        if ramp := self._inputs[Name.RAMP].get(sent.stamp_s):
            guard.ramp_from(np.array(ramp.position))
            self._ramped = True
        wanted = self._proposals.get(sent.stamp_s) if source == Mode.POLICY else None
        if source == Mode.TELEOP and (asked := self._inputs[Name.TELEOP].get(sent.stamp_s)):
            wanted, keep_arm = wire.read_command(asked)
            wanted = (
                replace(wanted, arm_position=guard.previous.arm_position) if keep_arm else wanted
            )
        if wanted and self._ramped:
            guard.previous = guard.limited(wanted)
            self._compare('guard', _values(guard.previous), _values(sent))
            self.found.commands += 1
            self.on_command(self._now_s - self._start_s, _values(sent), _values(guard.previous))
        else:  # such as the move to the ready pose, which the spot node makes by itself
            guard.previous, self._ramped = sent, True
        self._episodes.hear_sent(source, sent.stamp_s)

    def _check_result(self, message: Any) -> None:
        recorded = json.loads(message.data)
        cause = recorded['stop_cause'] or 'the recorded episode ends here'
        # In a version-1 bag `success` is the judge's alone, and `collided` is absent.
        truth = recorded['truth'] if 'collided' in recorded else None
        if result := self._finish(cause, truth, recorded.get('collided')):
            self._compare('judge', float(result.success), float(recorded['success']))

    def _finish(
        self, cause: str, truth: bool | None = None, collided: bool | None = None
    ) -> Result | None:
        episode, self._judged = self._judged, None
        if episode is None:
            return None
        episode.stop(StopCause(StopCode.EPISODE_OVER, cause), self._now_s)
        self.found.results.append(result := episode.result(truth, collided))
        return result


def _values(command: Command) -> Array:
    grip = GRIP_KEPT if command.gripper_open is None else command.gripper_open
    return np.concatenate((command.base_velocity, command.arm_position, [grip]))
