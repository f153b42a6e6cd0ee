"""The packets that Motive sends, in the layout of each NatNet version."""

import socket
from struct import pack as pack_values

import numpy as np

from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.natnet import Frame, Message, Version, pack
from modesuite_ros.state import Array

# Not a round number, so that a client which assumes one is found out.
TICKS_PER_S = 3_312_787


def server_info(version: Version, group: str | None, data_port: int) -> bytes:
    payload = natnet.SERVER.pack(
        b'Virtual Motive', version[0] - 1, version[1], 0, 0, *version, 0, 0
    )
    if version >= (3, 0):
        address = socket.inet_aton(group or '0.0.0.0')
        payload += natnet.TRANSPORT.pack(TICKS_PER_S, data_port, group is not None, *address)
    return pack(Message.SERVER_INFO, payload)


def definitions(version: Version, name: str, body_id: int, markers: Array) -> bytes:
    """Describe one rigid body."""
    body = name.encode() + pack_values('<xii3f', body_id, -1, 0, 0, 0)
    if version >= (4, 2):
        body += pack_values('<4f', 0, 0, 0, 1)
    if version >= (3, 0):
        body += pack_values('<i', len(markers)) + markers.astype('<f4').tobytes()
        body += bytes(4 * len(markers))
    if version >= (4, 0):
        body += b''.join(b'Marker %d\0' % (n + 1) for n in range(len(markers)))
    # The entry's type stands where a section has its count.
    return pack(Message.DEFINITIONS, pack_values('<i', 1) + _section(version, 1, body))


def frame_packet(frame: Frame, version: Version) -> bytes:
    markers, legacy = frame.markers, frame.legacy_points
    bodies = [natnet.BODY.pack(*body) for body in frame.bodies]
    if version < (3, 0):
        free = markers['id'] < 0x10000
        legacy = markers['position'][free]
        markers = markers if version >= (2, 10) else markers[~free]
        markers = markers[list(natnet.MARKER_2.names or ())].astype(natnet.MARKER_2)
        markers['flags'] &= np.uint16(natnet.OCCLUDED | natnet.MEASURED | natnet.MODEL_FILLED)
        bodies = [body[:32] + bytes(4) + body[32:] for body in bodies]

    empty = _section(version, 0, b'')
    parts = [
        pack_values('<i', frame.number),
        empty,  # marker sets
        _section(version, len(legacy), legacy.tobytes()),
        _section(version, len(bodies), b''.join(bodies)),
        empty * (1 + (version >= (4, 1))),  # skeletons, assets
        _section(version, len(markers), markers.tobytes()),
        # Force plates, devices, and the inertial sensors and input pins.
        empty * ((version >= (2, 9)) + (version >= (3, 0)) + 2 * (version >= (4, 5))),
        pack_values('<f', frame.time_s) * (version < (3, 0)),
        pack_values('<8xd', frame.time_s),
        pack_values('<3Q', frame.exposure_ticks, frame.transmit_ticks, frame.transmit_ticks)
        * (version >= (3, 0)),
        bytes(8) * (version >= (4, 1)),  # the precision stamp, zero without an external clock
        pack_values('<H4x', frame.flags),
    ]
    return pack(Message.FRAME, b''.join(parts))


def _section(version: Version, count: int, records: bytes) -> bytes:
    size = pack_values('<i', len(records)) if version >= (4, 1) else b''
    return pack_values('<i', count) + size + records
