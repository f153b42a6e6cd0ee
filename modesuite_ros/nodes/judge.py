"""Listens to the whole graph: judges each episode, records its bag and tells the result."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String

from modesuite_ros import clock
from modesuite_ros.console import emit, say
from modesuite_ros.control.mode import Mode
from modesuite_ros.control.watchdog import describe_silent_node
from modesuite_ros.evaluation.episode import Episode, Episodes, Result, describe, tally
from modesuite_ros.evaluation.recorder import Message, Recorder
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.monitor import Monitor
from modesuite_ros.poses import Poses
from modesuite_ros.run import RunFolder
from modesuite_ros.state import Scene, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Verdict
from modesuite_ros.wire import read_cause, read_verdict, read_view, stamp_of

SPOT_SILENT = StopCause(
    StopCode.NODE_SILENT,
    'the spot node is silent; Spot stops as its last command expires, then sits',
)
# At the stop, a node that is slow looks like one that has died. Its heartbeat tells afterwards.
TIMED_OUT_NODES: dict[StopCode | None, str] = {
    StopCode.POLICY_TIMEOUT: 'policy',
    StopCode.MOCAP_TIMEOUT: 'mocap',
    StopCode.CAMERA_TIMEOUT: 'camera',
}


class JudgeNode(GraphNode):
    name = 'judge'
    period_s = 0.05
    heartbeat_s = 0.1

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self._monitor = Monitor(self)
        self._verdicts, self._results = map(self.advertise, (topics.VERDICT, topics.RESULT))
        self._run_publisher = self.advertise(topics.RUN)
        self._run_publisher.publish(String(data=self.run.model_dump_json()))
        recorded = topics.recorded(self.run.nodes)
        names = {topic: self.resolve_topic_name(topic.name) for topic in recorded}
        self._recorder = Recorder(self.run, {names[topic]: topic.type_name for topic in names})
        del names[topics.RESULT]  # recorded as it is made
        if self.run.clock:
            names[topics.CLOCK] = ''
        self._listeners: dict[topics.Topic, Callable[[Any], None]] = {
            topics.MODE: self._hear_mode,
            topics.SENT: self._hear_sent,
            topics.SCENE: self._hear_scene,
            topics.VIEW: lambda view: self._weigh(read_view(view)),
            topics.WITNESS: lambda status: self._weigh(read_verdict(status)),
            topics.TRUTH: self._hear_truth,
            topics.COLLISION: self._on_collision,
            topics.HEALTH: self._monitor.hear_health,
        }
        # Nothing wakes this node, so it never competes with a tick that is under way.
        self._inputs = {
            self.subscribe(topic, wakes=False, raw=True): (topic, name)
            for topic, name in names.items()
        }
        self._faults = self.subscribe(topics.FAULT, self._on_fault, wakes=False)
        self._episodes = Episodes(self.run.task, self.run.rule, self.run.demonstrate)
        self._simulated_ns = round(clock.now() * 1e9)
        self._heard_s = 0.0  # when the message in hand was published
        self._truth: bool | None = None
        self._collided: bool | None = None
        self._injected_faults: list[str] = []
        self._finished: list[Result] = []
        self._unfinished: Episode | None = None

    def _listen(self) -> None:
        """Take all that has come since the last tick, in the order in which it was published."""
        heard = [
            (info['source_timestamp'], topic, name, cdr)
            for subscription, (topic, name) in self._inputs.items()
            for cdr, info in self.take(subscription)
        ]
        for time_ns, topic, name, cdr in sorted(heard, key=lambda each: each[0]):
            if topic is topics.CLOCK:
                stamp = topic.read(cdr).clock
                self._simulated_ns = max(self._simulated_ns, stamp.sec * 10**9 + stamp.nanosec)
                continue
            if self.run.clock:  # a nanosecond apart, which keeps their order in the bag
                time_ns = self._simulated_ns = self._simulated_ns + 1
            if listener := self._listeners.get(topic):
                self._heard_s = time_ns / 1e9
                listener(topic.read(cdr))
            self._recorder.add(Message(name, time_ns, cdr, topic.latched))

    def _hear_mode(self, status: DiagnosticStatus) -> None:
        self._monitor.mode = status
        if self._episodes.hear_mode(Mode(status.name), read_cause(status), self._heard_s):
            if self._unfinished:
                self._finish(self._unfinished)
            self._unfinished = self._episodes.current
            self._recorder.begin()

    def _hear_sent(self, command: JointState) -> None:
        self._episodes.hear_sent(command.header.frame_id, stamp_of(command))

    def _hear_scene(self, poses: Poses) -> None:
        self._monitor.scene = scene = poses.scene
        self._weigh(scene)

    def _weigh(self, evidence: Scene | View | Verdict | None) -> None:
        if episode := self._episodes.weigh(evidence, self._heard_s):
            self._verdicts.publish(String(data=f'the episode is over: {episode.reason}'))

    def _hear_truth(self, truth: Bool) -> None:
        self._truth = truth.data

    def _on_collision(self, collided: Bool) -> None:
        self._collided = collided.data

    def _on_fault(self, fault: String) -> None:
        self._injected_faults.append(fault.data)

    def tick(self, now_s: float) -> None:
        self.drain(self._faults)
        self._listen()
        if episode := self._unfinished:
            if self._monitor.is_silent('spot'):
                episode.stop(SPOT_SILENT, now_s)
            if now_s >= episode.over_s:
                self._finish(episode)
        self._recorder.tick()
        self._monitor.tick()
        self.report(self._recorder.error)

    def _finish(self, episode: Episode) -> None:
        if (node := TIMED_OUT_NODES.get(episode.stop_code)) and self._monitor.is_silent(node):
            episode.revise_stop_cause(describe_silent_node(node))
        run, result, self._unfinished = self.run, episode.result(self._truth, self._collided), None
        self._finished.append(result)
        number = len(self._finished)
        values: dict[str, Any] = {**asdict(result), 'shadow': run.shadow}
        if run.simulator and self._injected_faults:
            values['injected_faults'] = list(dict.fromkeys(self._injected_faults))
        message = String(data=json.dumps(values))
        time_ns = max(round(clock.now() * 1e9), self._simulated_ns + 1 if run.clock else 0)
        self._recorder.add(Message(self._results.topic_name, time_ns, serialize_message(message)))

        def tell(bag: Path | None) -> None:
            how = ' with a takeover' * result.takeover
            if not (result.has_valid_start or run.demonstrate):
                how += ' with no valid start'
            line = describe(number, result.success, result.steps, result.reason, result.rule, how)
            if run.shadow:
                line = f'Episode {number}: {result.steps} steps in shadow mode: {result.reason}.'
            say(f'{line}\n  Bag: {bag or "none"}')
            self._results.publish(message)
            if run.json_lines:
                emit('episode', **values, bag=bag)

        self._recorder.end(tell)
        self.stopping |= number == run.episodes

    def close(self) -> None:
        if (episode := self._unfinished) and self.stopping:
            if error := self.folder.first_error:
                episode.stop(StopCause(StopCode.NODE_SILENT, error), clock.now())
            self.outlast_spot()
            self._listen()
        if episode := self._unfinished:
            episode.stop(SPOT_SILENT, clock.now())
            self._finish(episode)
        self._recorder.close()
        if len(self._finished) > 1 and self.run.policy and not self.run.shadow:
            valid = [result for result in self._finished if result.has_valid_start]
            successes = sum(result.success and not result.takeover for result in valid)
            say(tally(successes, len(valid), len(self._finished) - len(valid)))
