"""Writes rosbag2 MCAP bags, without ROS."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from modesuite_ros.wire import Name

POLICY_FILE = 'policy.onnx'  # a copy in each bag's folder, so that a bag can be replayed anywhere
LATCHED = (f'/{Name.RUN}', f'/{Name.MODE}')
# Without this, `ros2 bag play` offers a topic as volatile, which no latched subscriber matches.
# Version 8 of the metadata holds it as text, with the numbers of rmw/types.h. A time of 0 is none.
LATCHED_QOS = (
    '- {history: 1, depth: 10, reliability: 1, durability: 1, liveliness: 1, '
    'deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, '
    'liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}'
)


@cache
def message_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@cache
def definition(message_type: str) -> bytes:
    text, _ = message_types().generate_msgdef(message_type, ros_version=2)
    return text.encode()


@cache
def _type_hash(message_type: str) -> str:
    return message_types().hash_rihs01(message_type)


def _qos(topic: str) -> str:
    return LATCHED_QOS if topic.endswith(LATCHED) else ''


def new_bag_folder(parent: Path, name: str) -> Path:
    """Make a folder that did not exist, named after the task and the time."""
    parent.mkdir(parents=True, exist_ok=True)
    stem = f'{name}_{time.strftime("%Y%m%d_%H%M%S")}'
    for number in count():
        folder = parent / (f'{stem}_{number}' if number else stem)
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


class BagWriter:
    """Messages are not held back in chunks, so all that was flushed can be read after a crash."""

    def __init__(self, folder: Path, types: Mapping[str, str]) -> None:
        """`types` maps each topic to its message type."""
        self._path, self._types = folder / f'{folder.name}_0.mcap', types
        self._counts: Counter[str] = Counter()
        self._first_ns = self._last_ns = 0
        self._file = self._path.open('xb')
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(profile='ros2', library='modesuite_ros')
        schemas = {
            kind: self._writer.register_schema(kind, 'ros2msg', definition(kind))
            for kind in dict.fromkeys(types.values())
        }
        self._channels = {
            topic: self._writer.register_channel(
                topic,
                'cdr',
                schemas[kind],
                {'offered_qos_profiles': _qos(topic), 'topic_type_hash': _type_hash(kind)},
            )
            for topic, kind in types.items()
        }
        self.flush()
        self._write_metadata()

    def write(self, topic: str, time_ns: int, cdr: bytes) -> None:
        self._last_ns = max(self._last_ns, time_ns)  # readers need log times that never fall
        channel, number = self._channels[topic], self._counts[topic]
        self._writer.add_message(channel, self._last_ns, cdr, time_ns, number)
        self._counts[topic] += 1
        self._first_ns = self._first_ns or time_ns

    def flush(self) -> None:
        self._file.flush()
        self._path.stat()  # writes to a deleted file succeed, and this raises
        self._checkpoint = self._file.tell(), self._counts.copy(), self._first_ns, self._last_ns

    def close(self) -> None:
        self.flush()
        with self._file:
            self._writer.finish()
        self._write_metadata()

    def abort(self) -> None:
        """After a failure, end the bag at the last `flush`, and so drop any partial record.

        If the disk does not take the footer either, the bag reads like that of a killed recorder.
        """
        size, self._counts, self._first_ns, self._last_ns = self._checkpoint
        ending = RecordBuilder()
        DataEnd(data_section_crc=0).write(ending)
        Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(ending)
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            with self._path.open('r+b') as file:
                file.truncate(file.seek(size))
                file.write(ending.end() + MCAP0_MAGIC)
            self._write_metadata()

    def _write_metadata(self) -> None:
        span: dict[str, Any] = {
            'starting_time': {'nanoseconds_since_epoch': self._first_ns},
            'duration': {'nanoseconds': self._last_ns - self._first_ns},
            'message_count': self._counts.total(),
        }
        information = {
            'version': 8,
            'storage_identifier': 'mcap',
            **span,
            'topics_with_message_count': [
                {
                    'topic_metadata': {
                        'name': topic,
                        'type': kind,
                        'serialization_format': 'cdr',
                        'offered_qos_profiles': _qos(topic),
                        'type_description_hash': _type_hash(kind),
                    },
                    'message_count': self._counts[topic],
                }
                for topic, kind in self._types.items()
            ],
            'compression_format': '',
            'compression_mode': '',
            'relative_file_paths': [self._path.name],
            'files': [{'path': self._path.name, **deepcopy(span)}],
            'custom_data': None,
            'ros_distro': 'jazzy',
        }
        partial = self._path.with_name('metadata.partial')
        partial.write_text(yaml.safe_dump({'rosbag2_bagfile_information': information}))
        partial.replace(self._path.with_name('metadata.yaml'))
