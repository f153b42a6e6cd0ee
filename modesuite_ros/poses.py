"""Mocap's PoseArray, straight to and from CDR.

rclpy would make some 25 objects of it in each node, while a command waits.
"""

from collections.abc import Sequence
from struct import Struct, pack, unpack_from
from typing import NamedTuple, Self

import numpy as np

from modesuite_ros.state import Array, Scene

TASK_FRAME = 'task'
_FRAME = f'{TASK_FRAME}\0'.encode()
_LITTLE_ENDIAN = b'\0\1\0\0'
_HEAD = Struct('<4siII')  # the byte order, the stamp, and the length of the frame's name
_POSE_VALUES = 7


class Poses(NamedTuple):
    """The base, then the points: only the base if the object is lost, and nothing if that is."""

    stamp_s: float
    values: Sequence[float]  # x, y, z and an x-y-z-w quaternion, for each pose in turn

    @classmethod
    def of(cls, stamp_s: float, base: tuple[Array, Array] | None, points: Array | None) -> Self:
        """`base` is a position and a w-x-y-z quaternion."""
        values: list[float] = []
        if base:
            w, x, y, z = base[1].tolist()
            values += (*base[0].tolist(), x, y, z, w)
            for point in () if points is None else points.tolist():
                values += (*point, 0.0, 0.0, 0.0, 1.0)
        return cls(stamp_s, values)

    @classmethod
    def decode(cls, cdr: bytes) -> Self:
        order, seconds, nanoseconds, length = _HEAD.unpack_from(cdr)
        count_at = _HEAD.size + length + -length % 4
        size = _POSE_VALUES * unpack_from('<I', cdr, count_at)[0]
        start = len(cdr) - 8 * size
        if order != _LITTLE_ENDIAN or start - count_at not in (4, 8):
            raise ValueError('this is no little-endian PoseArray')
        return cls(seconds + nanoseconds / 1e9, unpack_from(f'<{size}d', cdr, start))

    def encode(self) -> bytes:
        size = len(self.values)
        head = _HEAD.pack(_LITTLE_ENDIAN, *split_stamp(self.stamp_s), len(_FRAME))
        return head + pack(f'<8sI{size}d', _FRAME, size // _POSE_VALUES, *self.values)

    @property
    def base(self) -> tuple[Array, Array] | None:
        if not self.values:
            return None
        *position, x, y, z, w = self.values[:_POSE_VALUES]
        return np.array(position), np.array((w, x, y, z))

    @property
    def has_object(self) -> bool:
        return len(self.values) > _POSE_VALUES

    @property
    def scene(self) -> Scene | None:
        if not (self.has_object and (base := self.base)):
            return None
        starts = range(_POSE_VALUES, len(self.values), _POSE_VALUES)
        return Scene(self.stamp_s, *base, np.array([self.values[at : at + 3] for at in starts]))


def split_stamp(stamp_s: float) -> tuple[int, int]:
    seconds = int(stamp_s)
    return seconds, int((stamp_s - seconds) * 1e9 + 0.5)
