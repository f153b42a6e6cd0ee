import os
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from streaming import (
    BASE,
    PATIENCE_S,
    POINTS,
    QUAT,
    connected,
    sending,
    settings_for,
    streaming,
    take,
)

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.client import NatNetClient
from sim_bridge.motive import MotiveFaults, VirtualMotive, server


def drain(client):
    while client.receive(0.05):
        pass


@pytest.mark.parametrize('version', ['2.9', '2.10', '3.0', '4.0', '4.1', '4.5'])
def test_it_reads_the_version_that_the_server_announces(version):
    with streaming(version=version) as motive, connected(motive) as client:
        *_, last = take(client, 3)
        again = natnet.decode_frame(last.packet, client.version)
    assert client.version == motive.faults.natnet_version
    assert again.pose(motive.body_id)[:3] == pytest.approx((0.4, 0.5, 0.3), abs=0.002)
    assert len(again.unlabelled()[0]) == 4


def test_queued_frames_keep_their_own_stamps():
    with VirtualMotive() as motive, NatNetClient(settings_for(motive)) as client:
        with sending(motive):
            client.connect(PATIENCE_S)
            while client.clock.round_trip_s is None:
                take(client, 1)
        drain(client)
        windows = []
        for _ in range(5):
            before_s = time.time()
            motive.send(BASE, QUAT, POINTS)
            windows.append((before_s, time.time()))
            time.sleep(0.1)
        error_s = client.clock.round_trip_s / 2 + 0.001
        for received, (before_s, after_s) in zip(take(client, 5), windows, strict=True):
            assert before_s - error_s < received.stamp_s < after_s + 0.001


def test_a_late_frame_is_stamped_at_its_exposure():
    with streaming(delay_s=0.3) as motive, connected(motive) as client:
        while (client.clock.round_trip_s or 1) > 0.05:
            take(client, 1)
        (received,) = take(client, 1)
        assert client.arrival_s - received.stamp_s > 0.27


def test_frames_that_overtake_others_never_turn_time_back(monkeypatch):
    monkeypatch.setattr('modesuite_ros.mocap.client.RESTART_S', PATIENCE_S)
    with VirtualMotive() as motive, NatNetClient(settings_for(motive)) as client:
        with sending(motive):
            client.connect(PATIENCE_S)
        drain(client)
        for number in (9000, 9002, 9001, 9002, 9003):
            motive.cameras.number = number - 1
            motive.send(BASE, QUAT, POINTS)
        assert [received.frame.number for received in take(client, 3)] == [9000, 9002, 9003]
    assert client.counters == {'frame out of order': 1, 'duplicate frame': 1}


def test_bad_packets_are_counted_and_reception_goes_on():
    with streaming(malformed=0.5) as motive, connected(motive) as client:
        take(client, 20)
        assert str(client.layout_error).startswith('frame malformed in its')
        (address,) = motive._clients
        bad = {
            b'\x07': 'packet shorter than a header',
            b'\x63\0\0\0': 'unknown message 99',
            b'\x01\0\0\0': 'server info of the wrong length',
            natnet.pack(natnet.Message.ECHO_REPLY, bytes(16)): 'echo that we did not send',
        }
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for packet in bad:
                sender.sendto(packet, address)
        sent_s = time.time()
        while client.arrival_s < sent_s:
            take(client, 1)
    assert [client.counters[name] for name in bad.values()] == [1] * len(bad)


def test_keep_alives_hold_the_stream_open(monkeypatch):
    monkeypatch.setattr(server, 'CLIENT_TIMEOUT_S', 1.2)
    with streaming() as motive, connected(motive) as client:
        numbers = [received.frame.number for received in take(client, 200)]
    assert set(np.diff(numbers)) == {1}


def test_it_follows_a_restart_into_another_version():
    with streaming() as motive, NatNetClient(settings_for(motive)) as client:
        client.connect(PATIENCE_S)
        motive.cameras.number += 100_000
        while take(client, 1)[0].frame.number < 100_000:
            pass
        motive.close()
        drain(client)
        with streaming(motive.command_port, version='3.0'):
            started_s = time.time()
            *_, last = take(client, 10)
    assert (client.version, last.frame.number < 100_000) == ((3, 0), True)
    assert started_s - 0.5 < last.stamp_s < time.time()


def test_silence_is_no_error_and_heals():
    with streaming() as motive, connected(motive) as client:
        motive.faults = MotiveFaults(silent=True)
        drain(client)
        assert client.receive(0) is client.receive(0.2) is None
        motive.faults = MotiveFaults()
        take(client, 1)
    with pytest.raises(ModesuiteError, match='closed'):
        client.receive(0)


@pytest.mark.parametrize(
    ('fault', 'words'),
    [
        ({'silent': True}, 'did not answer'),
        ({'packet_loss': 1}, 'sent no frame'),
        ({'malformed': 1}, 'announced NatNet 4.1 but sent another layout'),
        ({'version': '2.7'}, 'NatNet 2.7 is not read'),
    ],
)
def test_a_failed_connection_names_its_step(fault, words):
    with streaming(**fault) as motive, pytest.raises(ModesuiteError, match=words):
        NatNetClient(settings_for(motive)).connect(0.7)


MULTICAST = """
import socket, struct
import pytest
from streaming import NatNetClient, connected, settings_for, streaming, take
from modesuite_ros.errors import ModesuiteError

GROUP = '239.255.42.99'
with streaming(multicast=(GROUP, 1611)) as motive, connected(motive) as one:
    assert one.server.multicast and not one.counters
    assert struct.unpack('<f', one.ask('FrameRate', 20)) == (120,)
    assert one.clock.round_trip_s is not None
    with connected(motive) as two:
        take(two, 5)
    motive.close()
    with streaming(motive.command_port):
        while one.server.multicast:
            take(one, 1)
        take(one, 5)
with streaming(multicast=(GROUP, 1511), version='2.10') as motive:
    with connected(motive, multicast_group=GROUP) as client:
        take(client, 5)
with socket.socket(type=socket.SOCK_DGRAM) as taken, streaming(multicast=(GROUP, 1711)) as motive:
    taken.bind((GROUP, 1711))
    with pytest.raises(ModesuiteError, match='cannot join'):
        NatNetClient(settings_for(motive)).connect(1)
"""


def test_multicast_is_read_from_the_server():
    def alone(*command):
        script = 'ip link set lo up multicast on && exec "$@"'
        return subprocess.run(
            ['unshare', '--map-root-user', '--net', 'sh', '-c', script, 'sh', *command],
            env={**os.environ, 'PYTHONPATH': os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            timeout=120,
        )

    if not shutil.which('unshare') or alone('true').returncode:
        pytest.skip('multicast is tested only in a network namespace, and none can be made here')
    result = alone(sys.executable, '-c', MULTICAST)
    assert result.returncode == 0, result.stderr
