import json
import socket
import struct

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sim_bridge.isaac.modesuite_isaac import versions
from sim_bridge.isaac.modesuite_isaac.protocol import ProtocolError, receive, send

SHAPES = array_shapes(min_side=0, max_side=4)


def received(data):
    near, far = socket.socketpair()
    with far:
        with near:
            near.sendall(data)
        return receive(far)


def framed(header, body=b''):
    header = json.dumps(header).encode()
    return struct.pack('<III', 1, len(header), len(body)) + header + body


@given(arrays(float, SHAPES), arrays(np.uint8, SHAPES), st.text(), st.integers())
def test_a_message_arrives_as_it_was_sent(numbers, pixels, text, seed):
    message = {'numbers': numbers.T, 'text': text, 'pixels': pixels, 'seed': seed}
    near, far = socket.socketpair()
    with near, far:
        send(near, message)
        np.testing.assert_equal(receive(far), message)


@pytest.mark.parametrize(
    ('data', 'cause'),
    [
        (struct.pack('<III', 2, 0, 0), 'version 2'),
        (struct.pack('<III', 1, 2**31, 0), 'over 64,000,000 bytes'),
        (framed('text'), 'malformed'),
        (framed([{}, [['a', '|O', [1]]]], bytes(8)), 'no array is of type'),
        (framed([{}, [['a', '<f8', [2]]]], bytes(8)), 'malformed'),
    ],
)
def test_what_is_no_message_is_refused(data, cause):
    with pytest.raises(ProtocolError, match=cause):
        received(data)


def test_half_a_message_is_the_end():
    with pytest.raises(EOFError):
        received(framed([{'a': 1}, []])[:-1])


def test_both_quaternion_orders_come_out_w_first():
    cos, sin = np.cos(0.25), np.sin(0.25)
    old = versions.to_wxyz(np.array((cos, 0, 0, sin)), identity=np.array((1, 0, 0, 0)))
    new = versions.to_wxyz(np.array((0, 0, sin, cos)), identity=np.array((0, 0, 0, 1)))
    assert old.tolist() == new.tolist() == [cos, 0, 0, sin]


def test_a_plain_tensor_is_copied_and_moved_to_the_origin():
    nodes = torch.arange(12, dtype=torch.float64).reshape(2, 2, 3)
    first, shifted = versions.first(nodes), versions.nodes_of(nodes, np.array((3, 0, 0)))
    nodes += 1
    assert first.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert shifted.tolist() == [[-3, 1, 2], [0, 4, 5]]
