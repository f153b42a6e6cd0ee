"""NatNet bytes to a frame, and on to a tracked object, against the Python clients on PyPI."""

import json
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from natnet import DataFrame, Version
from natnet.packet_buffer import PacketBuffer

from modesuite_ros.mocap.natnet import decode_frame
from modesuite_ros.mocap.scene import SceneEstimator
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.mocap.shape import ObjectShape
from sim_bridge.motive import Cameras, MotiveFaults
from sim_bridge.motive.cameras import BODY_ID, BODY_MARKERS
from sim_bridge.motive.packets import frame_packet

VERSION = (4, 1)
SHAPE = ObjectShape(spacing_m=(0.2, 0.3, 0.4))
HARD = MotiveFaults(occlusion=0.1, ghosts=3, reflections=2, id_changes=True)
ROUNDS, SECONDS = 5, 10


def record(markers: int, faults: MotiveFaults) -> tuple[list[bytes], np.ndarray]:
    """Swing a rod among fixed markers. Return frames of two bodies, and the rod's true points."""
    fixed = markers - SHAPE.count - len(BODY_MARKERS) - faults.reflections - round(faults.ghosts)
    room = np.random.default_rng(0).uniform((-3, -3, 0), (3, 3, 2), (fixed, 3))
    cameras = Cameras(faults.model_copy(update={'landmarks': room.tolist()}))
    time_s = np.arange(SECONDS * faults.rate_hz)[:, None] / faults.rate_hz
    angles = 0.6 * np.sin(2.5 * time_s - 0.3 * np.arange(3))
    links = np.stack((np.cos(angles), np.sin(angles), 0 * angles), 2) * np.c_[list(SHAPE.spacing_m)]
    truth = np.pad(links.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))) + np.array((0.9, 0, 0.8))
    packets = []
    for points in truth:
        frame = cameras.frame(np.array((0, 0, 0.5)), np.eye(4)[0], points)
        frame.bodies.append((BODY_ID + 1, *frame.bodies[0][1:]))
        packets.append(frame_packet(frame, VERSION))
    return packets, truth


def _peers() -> list[Callable[[bytes], Any]]:
    version = Version(*VERSION)
    peers = [lambda packet: DataFrame.read_from_buffer(PacketBuffer(packet[4:]), version)]
    if find_spec('new_natnet_client'):  # the faster one, which needs Python 3.12
        from new_natnet_client.Unpackers import DataUnpackerV4_1

        peers.append(lambda packet: DataUnpackerV4_1.unpack_mocap_data(packet[4:]))
    return peers


def _decode(packet: bytes) -> object:
    """Go on to the pose and the array of markers, so that nothing is left undone by laziness."""
    frame = decode_frame(packet, VERSION)
    return frame.pose(BODY_ID), frame.markers['position'].astype(float)


def _microseconds(call: Callable[[bytes], Any], packets: Sequence[bytes]) -> float:
    start = time.process_time()
    for packet in packets:
        call(packet)
    return (time.process_time() - start) / len(packets) * 1e6


def _tracking(packets: Sequence[bytes], truth: np.ndarray) -> float:
    """Mean time from bytes to a tracked object, finding it included."""
    estimator = SceneEstimator(SHAPE, MocapSettings(host='localhost', body_id=BODY_ID))
    tracks = []

    def step(packet: bytes) -> None:
        tracks.append(estimator.update(decode_frame(packet, VERSION), 0.0).track)

    microseconds = _microseconds(step, packets)
    pairs = zip(tracks, truth, strict=True)
    right = np.mean([track.valid and abs(track.points - true).max() < 0.1 for track, true in pairs])
    if right < 0.8:
        raise RuntimeError(f'The rod was tracked in only {right:.0%} of the frames timed.')
    return microseconds


def measure() -> dict[str, dict]:
    """Median CPU time a frame. The baseline is always the fastest client's decoding alone."""

    def against_peers(ours: Callable[[], float], packets: list[bytes]) -> dict:
        rounds = [
            (ours(), min(_microseconds(peer, packets[:300]) for peer in _peers()))
            for _ in range(ROUNDS)
        ]
        mine, baseline = np.median(rounds, axis=0).tolist()
        return {'ours': mine, 'baseline': baseline, 'unit': 'us'}

    clean, _ = record(50, MotiveFaults())
    hard, crowded = record(50, HARD), record(200, HARD.model_copy(update={'rate_hz': 360}))
    return {
        'natnet_decode': against_peers(lambda: _microseconds(_decode, clean), clean),
        'decode_and_track': against_peers(lambda: _tracking(*hard), hard[0]),
        'decode_and_track_200': against_peers(lambda: _tracking(*crowded), crowded[0]),
    }


if __name__ == '__main__':
    print(json.dumps(measure(), indent=2))
