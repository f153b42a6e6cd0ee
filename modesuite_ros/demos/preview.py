"""Shows the simulated camera in the terminal, so that teleop needs no desktop and no RViz."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from PIL import Image

from modesuite_ros.camera.topic import lone_node
from modesuite_ros.nodes import topics
from modesuite_ros.state import Pixels
from modesuite_ros.wire import read_view

TEXT_ROWS = 6  # left under the picture, for the graph's messages
MAX_COLUMNS = 160
CELL = '\x1b[38;2;%d;%d;%d;48;2;%d;%d;%dm\N{UPPER HALF BLOCK}'


def draw(rgb: Pixels, columns: int, rows: int) -> str:
    """Return what puts the picture at the top of a terminal, two pixels to a character."""
    image = Image.fromarray(rgb)
    image.thumbnail((min(columns, MAX_COLUMNS), 2 * rows))
    pixels = np.asarray(image)
    pairs = np.dstack((pixels[:-1:2], pixels[1::2])).reshape(-1, 6 * image.width).tolist()
    lines = (f'\x1b[{n}H{CELL * image.width % tuple(row)}' for n, row in enumerate(pairs, 1))
    return f'\x1b7{"".join(lines)}\x1b8'  # which saves and restores the cursor and colours


@contextmanager
def preview(namespace: str) -> Iterator[None]:
    """Keep the graph's views above its scrolling messages."""
    columns, height = os.get_terminal_size(sys.stderr.fileno())
    rows, closed = max(height - TEXT_ROWS, 2), threading.Event()

    def show() -> None:
        with lone_node('preview', namespace) as node, suppress(OSError):
            views = node.create_subscription(
                topics.VIEW.type, topics.VIEW.name, lambda _: None, topics.NEWEST
            )
            while not closed.wait(0.03):
                if taken := views.handle.take_message(topics.VIEW.type, False):
                    sys.stderr.write(draw(read_view(taken[0]).rgb, columns, rows))
                    sys.stderr.flush()

    print(f'\x1b[2J\x1b[{rows + 1}r\x1b[{rows + 1}H', end='', file=sys.stderr, flush=True)
    (thread := threading.Thread(target=show)).start()
    try:
        yield
    finally:
        closed.set()
        thread.join()
        with suppress(OSError):  # the terminal may have been closed
            print('\x1b7\x1b[r\x1b8', end='', file=sys.stderr, flush=True)
