"""Checks of Motive's stream: its packets, rate, delay and mode."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.mocap.natnet import Frame
from modesuite_ros.mocap.scene import PLAYBACK_REFUSED
from modesuite_ros.preflight.cpu import CPU_FIX, MAX_STALL_S, attribute_timing_failure
from modesuite_ros.preflight.finding import Finding, failed, judged
from modesuite_ros.state import Array

MIN_RATE_HZ = 90
MAX_LOSS = 0.02
MAX_DELAY_S = 0.03
MAX_JITTER_S = 0.02
MAX_GAP_S = 0.15
QUEUE_READ_TIMEOUT_S = 0.02
NETWORK_FIX = 'connect both computers to one switch by cable, and set Motive to Unicast'


@dataclass(frozen=True, slots=True)
class Recording:
    frames: list[Frame]
    delays_s: Array  # from mid-exposure to arrival
    longest_gap_s: float
    up_axis: str | None  # None if Motive does not say
    longest_stall_s: float  # the longest time that a frame waited in this process's socket


def record(client: NatNetClient, duration_s: float) -> Recording:
    up_axis = {b'1': 'y', b'2': 'z'}.get((client.ask('GetProperty,,Up Axis') or b'')[:1])
    start_s = time.time()
    seen, stall_s = [], 0.0
    for received in client.frames(duration_s):
        seen.append((received.frame, received.stamp_s, client.arrival_s))
        stall_s = max(stall_s, time.time() - client.arrival_s)
    if client.receive(QUEUE_READ_TIMEOUT_S):  # a stall across the deadline leaves frames queued
        stall_s = max(stall_s, time.time() - client.arrival_s)
    if len(seen) < 3 or seen[-1][0].time_s <= seen[0][0].time_s:
        if stall_s > MAX_STALL_S:
            raise ModesuiteError(
                f'this process was stalled for {1000 * stall_s:.0f} ms, and read only '
                f'{len(seen)} frames; {CPU_FIX}'
            )
        raise ModesuiteError(
            f'Motive sent {len(seen)} frames in {duration_s:g} s; put it in Live mode, with '
            'streaming enabled'
        )
    frames, stamps_s, arrivals_s = zip(*seen, strict=True)
    longest_gap_s = np.diff((start_s, *arrivals_s, start_s + duration_s)).max()
    delays_s = np.subtract(arrivals_s, stamps_s)
    return Recording(list(frames), delays_s, longest_gap_s, up_axis, stall_s)


def check_stream(client: NatNetClient, recording: Recording) -> Iterator[Finding]:
    frames, (major, minor) = recording.frames, client.version
    yield Finding('Motive link', 'ok', f'NatNet {major}.{minor}, received at {client.interface}')

    exposures = frames[-1].number - frames[0].number
    rate_hz = exposures / (frames[-1].time_s - frames[0].time_s)
    yield judged(
        'mocap rate',
        rate_hz >= MIN_RATE_HZ,
        f'{rate_hz:.0f} Hz (at least {MIN_RATE_HZ} is needed)',
        "set the Camera Frame Rate to 120 Hz in Motive's Devices pane",
    )

    loss = 1 - (len(frames) - 1) / max(exposures, 1)
    problems = ''.join(f', {name} x{count}' for name, count in client.counters.most_common(3))
    detail = f'{loss:.0%} of frames lost{problems}'
    if client.layout_error:
        yield Finding(
            'mocap packets', 'fail', detail, 'install a released version of Motive, and restart it'
        )
    else:
        packets = judged('mocap packets', loss <= MAX_LOSS, detail, NETWORK_FIX)
        yield attribute_timing_failure(packets, recording.longest_stall_s)

    low_s, delay_s, high_s = np.percentile(recording.delays_s, (10, 50, 90))
    jitter_s, gap_s = high_s - low_s, recording.longest_gap_s
    delay = judged(
        'mocap delay',
        delay_s <= MAX_DELAY_S and jitter_s <= MAX_JITTER_S and gap_s <= MAX_GAP_S,
        f'{1000 * delay_s:.1f} ms (limit {1000 * MAX_DELAY_S:.0f}), jitter '
        f'{1000 * jitter_s:.1f} ms ({1000 * MAX_JITTER_S:.0f}), longest gap '
        f'{1000 * gap_s:.0f} ms ({1000 * MAX_GAP_S:.0f})',
        f"close other programs on Motive's computer; {NETWORK_FIX}",
    )
    yield attribute_timing_failure(delay, recording.longest_stall_s)
    if client.clock.round_trip_s is None:
        yield Finding(
            'mocap clock',
            'warn',
            'Motive answers no echo, so a steady delay cannot be seen',
            'use Motive 2.0 or later',
        )
    else:
        yield Finding('mocap clock', 'ok', f'mapped to {500 * client.clock.round_trip_s:.2f} ms')
    playback = any(frame.playback for frame in frames)
    yield failed('live mode', PLAYBACK_REFUSED) if playback else Finding('live mode', 'ok', 'live')
