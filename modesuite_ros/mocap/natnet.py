"""NatNet packets to frames and server descriptions, with every count and length checked."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from math import isfinite
from struct import Struct
from struct import error as StructError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array

Version = tuple[int, int]
OLDEST, NEWEST = (2, 9), (4, 5)


class Message(IntEnum):
    CONNECT = 0
    SERVER_INFO = 1
    REQUEST = 2
    RESPONSE = 3
    REQUEST_DEFINITIONS = 4
    DEFINITIONS = 5
    REQUEST_FRAME = 6
    FRAME = 7
    TEXT = 8
    DISCONNECT = 9
    KEEP_ALIVE = 10
    TIMED_OUT = 11
    ECHO = 12
    ECHO_REPLY = 13
    DISCOVERY = 14
    NOT_UNDERSTOOD = 100


PLAYBACK = 0x04  # of a frame's flags
OCCLUDED, MEASURED, MODEL_FILLED, IN_ASSET, UNLABELLED = 0x01, 0x02, 0x04, 0x08, 0x10  # a marker's

HEADER = Struct('<HH')
BODY = Struct('<i8fH')
SERVER = Struct('<256s4B4B')
TRANSPORT = Struct('<QH?4B')
_MARKER_FIELDS = [('id', '<u4'), ('position', '<f4', 3), ('size', '<f4'), ('flags', '<u2')]
MARKER_2 = np.dtype(_MARKER_FIELDS)
MARKER_3 = np.dtype([*_MARKER_FIELDS, ('residual', '<f4')])

_FRAME = Message.FRAME.value
_count = Struct('<I').unpack_from
_counts = Struct('<II').unpack_from
_start = Struct('<HHi').unpack_from
_NO_POINTS = np.empty((0, 3), np.float32)


class PacketError(ModesuiteError):
    """A packet that cannot be read. The text is one of a few, so that it can name a counter."""


class MalformedFrameError(PacketError):
    """A frame whose layout is not that of the announced NatNet version."""


class MulticastJoinError(PacketError):
    """The server description names a multicast group that cannot be joined."""


class ServerInfo(NamedTuple):
    name: str
    motive_version: tuple[int, ...]
    version: Version
    # NatNet 2 says none of the following.
    ticks_per_s: int = 0
    data_port: int | None = None
    multicast: bool | None = None
    group: str | None = None


class Frame(NamedTuple):
    """One camera frame, in Motive's own axes and units."""

    number: int
    time_s: float  # the cameras' running time
    exposure_ticks: int  # mid-exposure on the server's clock; 0 in NatNet 2
    transmit_ticks: int
    flags: int
    bodies: list[tuple[Any, ...]]  # id, x, y, z, qx, qy, qz, qw, mean error, flags
    markers: NDArray[np.void]  # records of MARKER_2 or MARKER_3
    legacy_points: NDArray[np.float32]  # (n, 3), the old list of markers without ids

    @property
    def playback(self) -> bool:
        return bool(self.flags & PLAYBACK)

    def pose(self, body_id: int) -> tuple[float, ...] | None:
        """Return x, y, z, qx, qy, qz, qw, or None. Motive sends a pose for a lost body too."""
        for body in self.bodies:
            if body[0] == body_id and body[9] & 1:
                pose = body[1:8]
                _, _, _, x, y, z, w = pose
                if isfinite(sum(pose)) and abs(x * x + y * y + z * z + w * w - 1) < 0.01:
                    return pose
        return None

    def unlabelled(self) -> tuple[Array, NDArray[np.uint32] | None]:
        """Return the (n, 3) markers that belong to no asset, and their ids if they have any."""
        markers = self.markers
        old = markers.dtype is MARKER_2
        ids = markers['id']
        free = (ids < 0x10000 if old else ~markers['flags'] & IN_ASSET).nonzero()[0]
        # NatNet 2.9 has them only in the old list, where Motive 2.1 puts the bodies' markers.
        if not len(free) and (old or not len(markers)):
            return self.legacy_points.astype(float), None
        return markers['position'].take(free, 0).astype(float), ids[free]

    def labelled(self, ids: tuple[int, ...]) -> Array:
        """Return these markers in order, with NaN for those that no camera measured."""
        markers = self.markers
        flags = markers['flags']
        seen = markers[(flags & MEASURED > 0) | (flags & (OCCLUDED | MODEL_FILLED) == 0)]
        rows, columns = np.equal.outer(ids, seen['id']).nonzero()
        points = np.full((len(ids), 3), np.nan)
        points[rows] = seen['position'][columns]
        return points


def pack(message: Message, payload: bytes = b'') -> bytes:
    return HEADER.pack(message, len(payload)) + payload


def decode_server_info(packet: bytes) -> ServerInfo:
    size = len(packet) - HEADER.size
    if size < SERVER.size or HEADER.unpack_from(packet) != (Message.SERVER_INFO, size):
        raise PacketError('server info of the wrong length')
    name, *numbers = SERVER.unpack_from(packet, HEADER.size)
    name = name.partition(b'\0')[0].decode(errors='replace')
    motive, version = tuple(numbers[:4]), (numbers[4], numbers[5])
    if size < SERVER.size + TRANSPORT.size:
        return ServerInfo(name, motive, version)
    ticks, port, multicast, *group = TRANSPORT.unpack_from(packet, HEADER.size + SERVER.size)
    return ServerInfo(name, motive, version, ticks, port, multicast, '.'.join(map(str, group)))


def decode_frame(packet: bytes, version: Version) -> Frame:
    """Read a frame in the layout of `version`, or raise PacketError."""
    sections, trailer, marker = _layout(version)
    end = len(packet) - trailer.size
    sized = version >= (4, 1)
    bodies, legacy, marker_count, markers_at = [], _NO_POINTS, 0, 0
    name = 'header'
    try:
        message, length, number = _start(packet)
        if message != _FRAME or length != len(packet) - 4:
            raise _misfit(name)
        at = 8
        for name, record in sections:
            if sized:
                count, size = _counts(packet, at)
                at += 8
            else:
                (count,) = _count(packet, at)
                at += 4
            first = at
            if count:
                if isinstance(record, int):
                    at += count * record
                elif count < end:
                    for _ in range(count):
                        at = record(packet, at)
                if not first < at <= end:
                    raise _misfit(name)
                if name == 'markers':
                    marker_count, markers_at = count, first
                elif name == 'bodies':
                    bodies = list(BODY.iter_unpack(packet[first:at]))
                elif name == 'old bodies':
                    bodies = _old_bodies(packet, first, count)
                elif name == 'legacy markers':
                    legacy = np.ndarray((count, 3), '<f4', packet, first)
            if sized and at - first != size:
                raise _misfit(name)
        name = 'trailer'
        # A later 4.x may append sections, as 4.5 did. Each gives its own length.
        while at < end and version > NEWEST:
            at += 8 + _counts(packet, at)[1]
    except (StructError, ValueError):
        raise _misfit(name) from None
    if at != end:
        raise _misfit(name)
    if marker is MARKER_3:
        time_s, exposure, transmit, flags = trailer.unpack_from(packet, end)
    else:
        (time_s, flags), exposure, transmit = trailer.unpack_from(packet, end), 0, 0
    if not -1e12 < time_s < 1e12:
        raise _misfit('timestamp')
    markers = np.frombuffer(packet, marker, marker_count, markers_at)
    return Frame(number, time_s, exposure, transmit, flags, bodies, markers, legacy)


def check_version(version: Version) -> None:
    if not OLDEST <= version < (5, 0):
        raise PacketError(f'NatNet {version[0]}.{version[1]} is not read, only 2.9 to 4.5')


def _misfit(part: str) -> PacketError:
    return MalformedFrameError(f'frame malformed in its {part}')


# A record is a number of bytes, or a function from where it starts to where it ends.
_Record = int | Callable[[bytes, int], int]


@cache
def _layout(version: Version) -> tuple[list[tuple[str, _Record]], Struct, np.dtype]:
    check_version(version)
    old = version < (3, 0)
    marker = MARKER_2 if old else MARKER_3
    sections: list[tuple[Version, str, _Record]] = [
        (OLDEST, 'marker sets', _marker_set),
        (OLDEST, 'legacy markers', 12),
        (OLDEST, 'old bodies', _old_body) if old else (OLDEST, 'bodies', BODY.size),
        (OLDEST, 'skeletons', _old_skeleton if old else _skeleton),
        ((4, 1), 'assets', _asset),
        (OLDEST, 'markers', marker.itemsize),
        (OLDEST, 'force plates', _device),
        ((2, 11), 'devices', _device),
        ((4, 5), 'inertial sensors', 34),
        ((4, 5), 'input pins', _pins),
    ]
    trailer = '<12xdH4x' if old else '<8xdQ8xQH4x' if version < (4, 1) else '<8xdQ8xQ8xH4x'
    present = [(name, record) for since, name, record in sections if version >= since]
    return present, Struct(trailer), marker


def _marker_set(packet: bytes, at: int) -> int:
    at = packet.index(0, at) + 1
    return at + 4 + 12 * _count(packet, at)[0]


def _skeleton(packet: bytes, at: int) -> int:
    return at + 8 + BODY.size * _count(packet, at + 4)[0]


def _asset(packet: bytes, at: int) -> int:
    at = _skeleton(packet, at)
    return at + 4 + MARKER_3.itemsize * _count(packet, at)[0]


def _device(packet: bytes, at: int) -> int:
    channels, at = _count(packet, at + 4)[0], at + 8
    for _ in range(channels):
        at += 4 + 4 * _count(packet, at)[0]
    return at


def _pins(packet: bytes, at: int) -> int:
    return at + 5 + 2 * sum(packet[at + 4 : at + 5])


def _old_body(packet: bytes, at: int) -> int:
    """NatNet 2 lists a body's markers between its pose and its error."""
    return at + 42 + 20 * _count(packet, at + 32)[0]


def _old_skeleton(packet: bytes, at: int) -> int:
    bones, at = _count(packet, at + 4)[0], at + 8
    for _ in range(bones):
        at = _old_body(packet, at)
    return at


def _old_bodies(packet: bytes, at: int, count: int) -> list[tuple[Any, ...]]:
    bodies = []
    for _ in range(count):
        first, at = at, _old_body(packet, at)
        bodies.append(BODY.unpack(packet[first : first + 32] + packet[at - 6 : at]))
    return bodies
