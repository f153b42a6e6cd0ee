"""How one tick's NatNet packets are kept in a bag, after the tracker's birth and arm angles."""

from collections.abc import Iterable
from math import isnan, nan
from struct import Struct
from typing import NamedTuple

import numpy as np

from modesuite_ros.mocap.natnet import Version
from modesuite_ros.state import Array

HEADER = Struct('<d6d')
PREFIX = Struct('<ddBBH')


class Packet(NamedTuple):
    stamp_s: float
    arrival_s: float
    version: Version
    data: bytes


def join_batch(born_s: float, arm: Array | None, packets: Iterable[Packet]) -> bytes:
    parts = [HEADER.pack(born_s, *([nan] * 6 if arm is None else arm.tolist()))]
    for stamp_s, arrival_s, version, data in packets:
        parts += PREFIX.pack(stamp_s, arrival_s, *version, len(data)), data
    return b''.join(parts)


def split_batch(batch: bytes) -> tuple[float, Array | None, list[Packet]]:
    (born_s, *arm), start, packets = HEADER.unpack_from(batch), HEADER.size, []
    while start < len(batch):
        stamp_s, arrival_s, major, minor, length = PREFIX.unpack_from(batch, start)
        start += PREFIX.size + length
        packets.append(Packet(stamp_s, arrival_s, (major, minor), batch[start - length : start]))
    return born_s, None if isnan(arm[0]) else np.array(arm), packets
