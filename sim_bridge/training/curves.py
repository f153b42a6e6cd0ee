"""Writes TensorBoard curves on the training thread."""

import time
from pathlib import Path
from typing import SupportsFloat

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


class CurveWriter:
    """The part of SummaryWriter that rl_games calls. A failed write raises OSError in the caller.

    SummaryWriter's own thread dies on a full disk, and its bounded queue then blocks training.
    """

    def __init__(self, event_file: Path) -> None:
        self._event_file = event_file

    def add_scalar(self, tag: str, value: SupportsFloat, step: float) -> None:
        event = Event(wall_time=time.time(), step=int(step))
        event.summary.value.add(tag=tag, simple_value=float(value))
        with self._event_file.open('ab') as file:
            RecordWriter(file).write(event.SerializeToString())
