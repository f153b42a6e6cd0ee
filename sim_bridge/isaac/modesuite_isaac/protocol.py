"""Messages between the bridge and the worker: a JSON header, then the bytes of its arrays.

A message is a dict. Its arrays travel raw, and everything else as JSON.
"""

import json
import struct
from math import prod
from socket import socket
from typing import Any

import numpy as np

VERSION = 1
MAX_BYTES = 64_000_000
DTYPES = ('<f8', '|u1')

Message = dict[str, Any]

_PREFIX = struct.Struct('<III')  # version, and the sizes of the header and of the arrays


class ProtocolError(Exception):
    """The other side sent something that is no message of this version."""


def send(link: socket, message: Message) -> None:
    arrays = {
        name: value if value.dtype == np.uint8 else value.astype('<f8', copy=False)
        for name, value in message.items()
        if isinstance(value, np.ndarray)
    }
    values = {name: value for name, value in message.items() if name not in arrays}
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = json.dumps((values, layout)).encode()
    body = b''.join(array.tobytes() for array in arrays.values())
    link.sendall(_PREFIX.pack(VERSION, len(header), len(body)) + header + body)


def receive(link: socket) -> Message:
    """Raises EOFError once the other side has gone."""
    version, header_size, body_size = _PREFIX.unpack(_read(link, _PREFIX.size))
    if version != VERSION:
        raise ProtocolError(f'protocol version {version}, where {VERSION} was expected')
    if header_size + body_size > MAX_BYTES:
        raise ProtocolError(f'a message of over {MAX_BYTES:,} bytes')
    data, offset = _read(link, header_size + body_size), header_size
    try:
        values, layout = json.loads(data[:header_size])
        message = dict(values)
        for name, dtype, shape in layout:
            if dtype not in DTYPES:
                raise ValueError(f'no array is of type {dtype}')
            message[name] = np.frombuffer(data, dtype, prod(shape), offset).reshape(shape).copy()
            offset += message[name].nbytes
    except (ValueError, TypeError) as error:
        raise ProtocolError(f'a malformed message ({error})') from error
    return message


def _read(link: socket, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (part := link.recv(size - len(data))):
            raise EOFError
        data += part
    return data
