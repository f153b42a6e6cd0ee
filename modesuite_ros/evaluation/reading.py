"""Reads our bags, and those of `ros2 bag record`, without ROS."""

import hashlib
import json
import re
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader
from rosbags.serde import SerdeError

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.bag import POLICY_FILE, message_types
from modesuite_ros.files import expanded
from modesuite_ros.policy.file import read_bytes
from modesuite_ros.poses import Poses
from modesuite_ros.run import Run
from modesuite_ros.settings import parse_settings
from modesuite_ros.wire import Name

SUFFIXES = ('.mcap', '.db3')
# `ros2 bag record --compression-mode file` adds .zstd. Hidden files are macOS's own.
BAG_FILE = re.compile(
    rf'(?P<bag>[^.].*?)(_(?P<part>\d+))?({"|".join(map(re.escape, SUFFIXES))})(\.zstd)?'
)

Record = tuple[str, str, int, bytes]  # topic, message type, Unix nanoseconds, CDR


def find_bags(files: Iterable[Path]) -> list[Path]:
    """Return the bags of these files: the folder of a bag that has its own, and else each file."""
    bags = [file for file in files if BAG_FILE.fullmatch(file.name)]
    return list(dict.fromkeys(file if _is_mixed(file.parent) else file.parent for file in bags))


def _parts(folder: Path) -> list[re.Match[str]]:
    """A split bag numbers its files from 0 on, with no padding."""
    found = filter(None, (BAG_FILE.fullmatch(file.name) for file in folder.iterdir()))
    return sorted(found, key=lambda match: int(match['part'] or 0))


def _is_mixed(folder: Path) -> bool:
    return len({match['bag'] for match in _parts(folder)}) > 1


class Bag:
    """A bag's folder, or one file of it. `cut_off` is set on reaching an unclosed end."""

    def __init__(self, path: Path) -> None:
        self.path = path = expanded(path)
        self.folder = path if path.is_dir() else path.parent
        if path.is_dir():
            self._files = [path / match.string for match in _parts(path)]
        else:
            self._files = [path] if path.is_file() and BAG_FILE.fullmatch(path.name) else []
        if not self._files:
            raise ModesuiteError(f'{path} is no bag: give a folder with .mcap or .db3 files in it.')
        if path.is_dir() and _is_mixed(path):
            raise ModesuiteError(f'{path} holds the files of several bags: give one of them.')
        self.cut_off = False

    @property
    def policy(self) -> Path:
        """The file that was run: the bag's own copy, or else the original if it is unchanged."""
        if self.run.policy is None:
            raise ModesuiteError(f'{self.path} is a demonstration: give a bag that a policy drove.')
        for file in (self.folder / POLICY_FILE, self.run.policy):
            if (
                file.is_file()
                and hashlib.sha256(read_bytes(file)).hexdigest() == self.run.policy_sha256
            ):
                return file
        raise ModesuiteError(
            f'{self.path} has no copy of its policy, and {self.run.policy} is missing or has '
            f'changed: put the file that was run in {self.folder / POLICY_FILE}.'
        )

    @cached_property
    def run(self) -> Run:
        """A bag never chooses code to import: load its task's file first, if that has plugins."""
        for topic, kind, _, cdr in self._records():
            if topic.endswith(f'/{Name.RUN}') and kind == 'std_msgs/msg/String':
                try:
                    values = json.loads(self._decode(topic, kind, cdr).data)
                    values['task']['plugins'] = []
                except (ValueError, KeyError, TypeError):
                    continue
                return parse_settings(Run, values, self.path)
        raise ModesuiteError(
            f"{self.path} has no 'run' topic: record every topic of the graph's namespace."
        )

    def messages(self, *names: str) -> Iterator[tuple[str, int, Any]]:
        """Yield (name, Unix nanoseconds, message) for topics named relative to the namespace."""
        wanted = {f'{self.run.namespace}/{name}': name for name in names}
        for topic, kind, time_ns, cdr in self._records():
            if topic in wanted:
                yield wanted[topic], time_ns, self._decode(topic, kind, cdr)

    def _decode(self, topic: str, kind: str, cdr: bytes) -> Any:
        try:
            if kind == 'geometry_msgs/msg/PoseArray':
                return Poses.decode(cdr)
            return message_types().deserialize_cdr(cdr, kind)
        except (SerdeError, KeyError, ValueError, AssertionError, struct.error) as error:
            raise ModesuiteError(f'{self.path} is damaged: {topic} cannot be decoded.') from error

    def _records(self) -> Iterator[Record]:
        """Only metadata.yaml tells how a bag was compressed, and a killed recorder leaves none."""
        plain = all(file.suffix == '.mcap' for file in self._files)
        described = self.path.is_dir() and (self.path / 'metadata.yaml').exists()
        for source in [self.path] if described and not plain else self._files:
            try:
                yield from self._mcap(source) if plain else _indexed(source)
            except Exception as error:  # the readers and their codecs share no base for errors
                raise ModesuiteError(f'{source} is damaged, or is no bag ({error}).') from error

    def _mcap(self, path: Path) -> Iterator[Record]:
        """Read in file order, which needs no index and so works on the bag of a killed recorder."""
        schemas: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        with path.open('rb') as file:
            try:
                for record in StreamReader(file).records:
                    if isinstance(record, records.Message):
                        if not file.peek(1):  # only a footer ends a whole file
                            raise EndOfFile
                        yield *channels[record.channel_id], record.log_time, record.data
                    elif isinstance(record, records.Schema):
                        schemas[record.id] = record.name
                    elif isinstance(record, records.Channel):
                        channels[record.id] = record.topic, schemas.get(record.schema_id, '')
            except (EndOfFile, struct.error):
                self.cut_off = True


def _indexed(path: Path) -> Iterator[Record]:
    from rosbags.rosbag2 import Reader

    with Reader(path) as reader:
        for connection, time_ns, cdr in reader.messages():
            yield connection.topic, connection.msgtype, time_ns, cdr
