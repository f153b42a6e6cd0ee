import json
from contextlib import suppress
from struct import pack as values

import dpkt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from natnet import DataFrame, Version
from natnet.packet_buffer import PacketBuffer

from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.clock import ClockMap
from modesuite_ros.mocap.natnet import Message, PacketError, decode_frame, decode_server_info

VERSIONS = [(2, 9), (2, 10), (2, 11), (3, 0), (3, 1), *((4, minor) for minor in range(6))]


def crowded(version, appended=b''):
    """A frame with something in every section, written from the published layout."""
    old = version < (3, 0)

    def section(*records):
        size = values('<i', sum(map(len, records))) * (version >= (4, 1))
        return values('<i', len(records)) + size + b''.join(records)

    def body(body_id, tracked=1):
        own = (values('<i', 2) + bytes(40)) * old
        return values('<i7f', body_id, 1, 2, 3, 0, 0.6, 0, 0.8) + own + values('<fH', 0.5, tracked)

    def marker(marker_id, x, flags):
        return values('<I4fH', marker_id, x, 0, 1, 0.25, flags) + values('<f', 0.125) * (not old)

    bones = values('<ii', 9, 2) + body(91) + body(92)
    plate = values('<iii2fi', 1, 2, 2, 0.5, 0.25, 0)
    parts = [
        values('<i', 77),
        section(b'rod\0' + values('<i6f', 2, *range(6)), b'all\0' + values('<i', 0)),
        section(values('<3f', 7, 8, 9)),
        section(body(3), body(4, tracked=0)),
        section(bones),
        section(bones + values('<i', 1) + marker(1, 0, 2)) * (version >= (4, 1)),
        section(
            marker(3 << 16 | 1, 0.5, 0x0A), marker(5000, 1.5, 0x12), marker(3 << 16 | 2, 2, 0x0D)
        ),
        section(plate),
        section(plate, plate) * (version >= (2, 11)),
        (section(bytes(34)) + section(values('<iB2H', 1, 2, 5, 6))) * (version >= (4, 5)),
        appended,
        values('<f', 1) * old + values('<IId', 0, 0, 12.5),
        values('<3Q', 1000, 1100, 1200) * (not old) + values('<II', 5, 6) * (version >= (4, 1)),
        values('<Hi', natnet.PLAYBACK, 0),
    ]
    return natnet.pack(Message.FRAME, b''.join(parts))


@pytest.fixture(scope='module')
def captures(shared_data):
    return shared_data / 'natnet_captures'


@pytest.fixture(scope='module')
def traffic(captures):
    with (captures / 'python_natnet' / 'traffic.pcapng').open('rb') as file:
        packets = [
            (time_s, bytes(dpkt.ethernet.Ethernet(data).data.data.data))
            for time_s, data in dpkt.pcapng.Reader(file)
        ]
    return [(time_s, natnet.HEADER.unpack_from(packet)[0], packet) for time_s, packet in packets]


def assert_decodes_to(packet, expected):
    version = tuple(map(int, expected['natnet_version'].split('.')))
    frame = decode_frame(packet, version)
    assert (frame.number, frame.time_s) == (expected['frame_number'], expected['timestamp'])
    assert frame.exposure_ticks == expected.get('mid_exposure_ticks', 0)
    assert frame.transmit_ticks == expected.get('transmit_ticks', 0)
    assert frame.flags & 3 == expected['is_recording'] + 2 * expected['models_changed']
    assert frame.legacy_points.tolist() == expected['other_markers']
    for body, want in zip(frame.bodies, expected['rigid_bodies'], strict=True):
        pose = (*want['position'], *want['quat_xyzw'])
        assert body[:9] == (want['id'], *pose, want['mean_error'])
        assert frame.pose(want['id']) == (pose if want['tracking_valid'] else None)
    for marker, want in zip(frame.markers, expected['labeled_markers'], strict=True):
        assert (marker['id'], float(marker['size'])) == (want['id'], want['size'])
        assert marker['position'].tolist() == want['position']
        if version >= (3, 0):
            assert (marker['flags'], marker['residual']) == (want['params'], want['residual'])
        else:
            bits = [want[key] for key in ('occluded', 'point_cloud_solved', 'model_solved')]
            assert marker['flags'] & 7 == np.dot(bits, (1, 2, 4))


def test_every_captured_frame_decodes_or_is_refused_by_version(captures):
    read, refused = [], []
    for path in captures.glob('*/*.expected.json'):
        expected = json.loads(path.read_text())
        packet = path.with_name(expected['packet']).read_bytes()
        if expected['natnet_version'] in ('2.5', '2.7'):
            with pytest.raises(PacketError, match=f'NatNet {expected["natnet_version"]} is not'):
                assert_decodes_to(packet, expected)
            refused.append(path)
        else:
            assert_decodes_to(packet, expected)
            read.append(path)
    assert (len(read), len(refused)) == (5, 4)


def test_every_frame_of_the_captured_session_decodes(captures, traffic):
    lines = (captures / 'python_natnet' / 'traffic.expected.jsonl').read_text().splitlines()
    frames = [packet for _, message, packet in traffic if message == Message.FRAME]
    assert len(frames) == 518
    for packet, line in zip(frames, lines, strict=True):
        assert_decodes_to(packet, json.loads(line))


def test_captured_server_info(captures):
    def read(name):
        return decode_server_info((captures / name).read_bytes())

    new, old = (read(f'python_natnet/serverinfo_packet_{v}.bin') for v in ('v3', 'v2'))
    assert new[:3] == ('Motive', (2, 1, 0, 0), (3, 0))
    assert new[3:] == (3_312_787, 1511, True, '239.255.42.99')
    assert (old.version, old.multicast) == ((2, 10), None)
    for motive, version in (('1.5.0', (2, 5)), ('1.7.2', (2, 7)), ('1.9.0', (2, 9))):
        assert read(f'natnet-decode/frame-motive-{motive}-000.bin').version == version


def test_captured_echoes_give_stamps_as_even_as_the_exposures(traffic):
    clock, sent_s, stamps, arrivals = ClockMap(), 0, [], []
    for time_s, message, packet in traffic:
        if message == Message.ECHO:
            sent_s = time_s
        elif message == Message.ECHO_REPLY:
            clock.add_echo(sent_s, int.from_bytes(packet[12:], 'little') / 3_312_787, time_s)
        elif message == Message.FRAME and clock.round_trip_s:
            frame = decode_frame(packet, (3, 0))
            offset_s = clock.add_frame(frame.transmit_ticks / 3_312_787, time_s)
            stamps.append(frame.exposure_ticks / 3_312_787 + offset_s)
            arrivals.append(time_s)
    assert np.ptp(np.diff(stamps)) < 0.001 < 0.005 < np.ptp(np.diff(arrivals))
    assert 0.005 < np.median(np.subtract(arrivals, stamps)) < 0.007


@pytest.mark.parametrize(
    ('name', 'version', 'count'),
    [('v3', (3, 0), 1), ('occluded_v3', (3, 0), 0), ('v2', (2, 10), 4)],
)
def test_captured_bodies_markers_are_not_taken_for_loose_ones(captures, name, version, count):
    packet = (captures / 'python_natnet' / f'mocapframe_packet_{name}.bin').read_bytes()
    points, ids = decode_frame(packet, version).unlabelled()
    assert points.shape == (count, 3)
    assert (ids < 0x10000).all()


@pytest.mark.parametrize('version', VERSIONS)
def test_every_section_is_stepped_over(version):
    frame = decode_frame(crowded(version), version)
    assert (frame.number, frame.time_s, frame.playback) == (77, 12.5, True)
    assert frame[2:4] == ((1000, 1200) if version >= (3, 0) else (0, 0))
    assert frame.pose(3) == pytest.approx((1, 2, 3, 0, 0.6, 0, 0.8))
    assert frame.pose(4) is frame.pose(91) is None
    points, ids = frame.unlabelled()
    assert (points.tolist(), ids.tolist()) == ([[1.5, 0, 1]], [5000])
    np.testing.assert_equal(
        frame.labelled((3 << 16 | 2, 3 << 16 | 1, 8)), [[np.nan] * 3, [0.5, 0, 1], [np.nan] * 3]
    )


@pytest.mark.parametrize('version', VERSIONS[3:-1])
def test_another_client_reads_the_crowded_frame_alike(version):
    theirs = DataFrame.read_from_buffer(PacketBuffer(crowded(version)[4:]), Version(*version))
    ours = decode_frame(crowded(version), version)
    assert [list(m.pos) for m in theirs.labeled_markers] == ours.markers['position'].tolist()
    assert theirs.suffix.stamp_camera_mid_exposure == ours.exposure_ticks


def test_a_later_version_may_append_sections():
    packet = crowded((4, 5), appended=values('<ii', 1, 6) + bytes(6))
    assert decode_frame(packet, (4, 6)).time_s == 12.5
    with pytest.raises(PacketError, match='trailer'):
        decode_frame(packet, (4, 5))


@pytest.mark.parametrize('sent', [(2, 10), (3, 0), (4, 1), (4, 5)])
def test_a_frame_in_another_layout_is_refused(sent):
    for announced in {(2, 10), (3, 0), (4, 1), (4, 5)} - {sent}:
        with pytest.raises(PacketError, match='malformed'):
            decode_frame(crowded(sent), announced)


@pytest.mark.parametrize('version', VERSIONS)
def test_every_truncation_is_refused(version):
    packet = crowded(version)
    for length in range(len(packet)):
        for cut in (packet[:length], natnet.pack(Message.FRAME, packet[4:length])):
            with pytest.raises(PacketError):
                decode_frame(cut, version)


@pytest.mark.filterwarnings('ignore:invalid value')
@hypothesis_settings(max_examples=500)
@given(
    st.sampled_from(VERSIONS),
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 4),
            st.binary(max_size=4) | st.sampled_from([b'\xff' * 4, b'\xff\xff\xff\x7f', bytes(4)]),
        ),
        max_size=4,
    ),
)
def test_an_altered_frame_is_read_or_refused(version, edits):
    payload = bytearray(crowded(version)[4:])
    for where, removed, inserted in edits:
        at = int(where * len(payload))
        payload[at : at + removed] = inserted
    with suppress(PacketError):
        frame = decode_frame(natnet.pack(Message.FRAME, bytes(payload)), version)
        assert frame.unlabelled()[0].shape[1] == 3
        assert frame.labelled((5000,)).shape == (1, 3)
        assert np.isfinite([frame.time_s, *(frame.pose(3) or ())]).all()


@pytest.mark.parametrize('version', VERSIONS)
def test_a_huge_count_anywhere_ends_at_once(version):
    packet = crowded(version)
    for at in range(8, len(packet) - 4):
        with suppress(PacketError):
            altered = packet[:at] + b'\xf0\xff\xff\x7f' + packet[at + 4 :]
            assert len(decode_frame(altered, version).markers) == 3


@given(st.binary(max_size=300), st.integers(0, 300))
def test_any_server_info_is_read_or_refused(payload, padding):
    with suppress(PacketError):
        info = decode_server_info(natnet.pack(Message.SERVER_INFO, bytes(padding) + payload))
        assert len(info.version) == 2
