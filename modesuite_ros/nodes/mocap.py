"""Tracks every NatNet frame, and publishes the frames that trigger the control ticks."""

import time
from array import array
from functools import partial
from math import inf

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import UInt8MultiArray

from modesuite_ros import clock
from modesuite_ros.control.arbiter import MAX_COMMAND_AGE_S
from modesuite_ros.control.mode import Mode
from modesuite_ros.mocap.client import NatNetClient, Received
from modesuite_ros.mocap.packets import Packet, join_batch
from modesuite_ros.mocap.relay import Relay
from modesuite_ros.mocap.scene import SceneEstimator, Sighting, Ticker
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.messages import points_message
from modesuite_ros.run import RunFolder
from modesuite_ros.spot.body import ARM
from modesuite_ros.state import Array
from modesuite_ros.stop_codes import StopCause, StopCode

SILENT = StopCause(
    StopCode.MOCAP_SILENT, 'no frames from Motive; check that it is streaming, and the network'
)
# It holds no measured figure, so that the cause stays the same from one frame to the next.
LATE = StopCause(
    StopCode.MOCAP_LATE,
    f"Motive's frames reach this computer over {MAX_COMMAND_AGE_S} s after their exposure; check "
    'the network and the load of its computer',
)
SILENCE_S = 0.1
# After a tick, frames are left to queue for this share of the period, or this many of them.
NAP_SHARE, NAP_FRAMES = 0.8, 10


class MocapNode(GraphNode):
    name = 'mocap'
    urgent = True

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        task, site = self.run.task, self.run.site
        self._relay = Relay(partial(SceneEstimator, task.object, site.motive, self.run.calibration))
        self._ticker = Ticker(task.rate_hz)
        self._scenes, self._points = self.advertise(topics.SCENE), self.advertise(topics.POINTS)
        self._packets = self.advertise(topics.PACKETS)
        self.subscribe(topics.JOINT_STATES, self._hear_joints, topics.NEWEST)
        self.subscribe(topics.MODE, self._hear_mode)
        self._driving = False
        self._received: list[Received] = []
        self._arm: Array | None = None
        self._unreported: Sighting | None = None
        self._batch: list[Packet] = []
        self._markers = 'none'
        self._frames, self._counted_s = 0, clock.steady()
        self._client = NatNetClient(site.motive)
        self.await_lab()
        self._client.connect(clock.patience(site.connect_timeout_s))

    def step(self) -> None:
        client = self._client
        received = client.receive(SILENCE_S)
        if received is None:
            if not (clock.is_simulated() and clock.now() < client.arrival_s + SILENCE_S):
                self.report(error=SILENT)
            return
        sighting = self._relay.estimator.update(received.frame, received.stamp_s, self._arm)
        due = self._ticker.due(received.frame.time_s)
        if due:
            self._scenes.publish(sighting.poses.encode())
        self._received.append(received)
        self._batch.append(
            Packet(received.stamp_s, client.arrival_s, client.version, received.packet)
        )
        # All else waits a frame, which leaves the processor to the policy and spot nodes.
        if self._unreported:
            self._follow_up(self._unreported, sighting)
        self._unreported = sighting if due else None

    def _follow_up(self, tick: Sighting, latest: Sighting) -> None:
        batch = join_batch(self._relay.born_s, self._arm, self._batch)
        self._packets.publish(UInt8MultiArray(data=array('B', batch)))
        track = tick.track
        self._points.publish(points_message(track, tick.stamp_s))
        self._markers = 'lost' if tick.problem else f'{track.measured.sum()}/{len(track.points)}'
        self._frames += len(self._batch)
        is_late = self._client.arrival_s - latest.stamp_s > MAX_COMMAND_AGE_S
        self.report(LATE if is_late else None, tick.problem)
        if self._driving:
            self._relay.pause()
        else:
            self._relay.renew(self._received, self._arm, latest)
        # Frames keep their stamps while they queue, and cost far less in a row than one by one.
        nap_s = min(NAP_SHARE, NAP_FRAMES / len(self._batch)) / self.run.task.rate_hz
        self._batch, self._received = [], []
        time.sleep(min(max(tick.stamp_s + nap_s - clock.now(), 0), nap_s))
        self.wait(0)

    def _hear_mode(self, mode: DiagnosticStatus) -> None:
        self._driving = mode.name in (Mode.POLICY, Mode.TELEOP)

    def _hear_joints(self, joints: JointState) -> None:
        self._arm = np.array(joints.position[ARM])

    def figures(self) -> dict[str, str]:
        now_s = clock.steady()
        rate_hz = self._frames / (now_s - self._counted_s or inf)
        self._frames, self._counted_s = 0, now_s
        set_aside = {reason: str(count) for reason, count in self._client.counters.items()}
        return {'rate': f'{rate_hz:.0f} Hz', 'markers': self._markers, **set_aside}

    def close(self) -> None:
        self._client.close()
