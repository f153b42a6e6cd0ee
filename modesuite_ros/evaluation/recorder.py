"""Keeps one bag for each episode. The disk is touched only by a thread of its own."""

import shutil
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from modesuite_ros.console import say
from modesuite_ros.errors import sentence
from modesuite_ros.evaluation.bag import POLICY_FILE, BagWriter, definition, new_bag_folder
from modesuite_ros.run import Run
from modesuite_ros.stop_codes import StopCause, StopCode

# A bag begins this long before its episode, so that it holds all that the tracker has seen.
LEAD_S = 5.0
MIN_FREE_BYTES = 100_000_000
MAX_WAITING_S = 5.0


class Message(NamedTuple):
    topic: str
    time_ns: int
    cdr: bytes
    latched: bool = False  # it stands until the next on its topic


class Recorder:
    """Call every method from one thread, and hold the robot while `error` is set."""

    def __init__(self, run: Run, types: Mapping[str, str]) -> None:
        self._run, self._types = run, types
        self._policy = run.policy and run.policy.read_bytes()
        self._recent: deque[Message] = deque()
        self._latched: dict[str, Message] = {}  # the last of each that has left `_recent`
        self._unwritten: list[Message] | None = None  # None between episodes
        self._bag: BagWriter | None = None
        self._folder: Path | None = None
        self._write_error: str | None = None  # never cleared, as data was lost
        self._space_error: str | None = None  # the result of the latest check
        self._thread = ThreadPoolExecutor(1)
        for kind in types.values():
            definition(kind)  # slow the first time, so it is done before any episode
        self._submit(self._check_space)

    @property
    def error(self) -> StopCause | None:
        """Why an episode cannot be recorded, or None."""
        message = self._write_error or self._space_error
        if not self._job.done() and time.monotonic() > self._job_s + MAX_WAITING_S:
            message = message or f'the disk of {self._run.record} is stalled; record elsewhere'
        return StopCause(StopCode.RECORDING_FAILED, message) if message else None

    def add(self, message: Message) -> None:
        self._recent.append(message)
        while self._recent[0].time_ns < message.time_ns - LEAD_S * 1e9:
            if (old := self._recent.popleft()).latched:
                self._latched[old.topic] = old
        if self._unwritten is not None:
            self._unwritten.append(message)

    def begin(self) -> None:
        start_ns = self._recent[0].time_ns if self._recent else 0
        self._unwritten = [old._replace(time_ns=start_ns) for old in self._latched.values()]
        self._unwritten += self._recent
        self._submit(self._open)

    def end(self, then: Callable[[Path | None], None]) -> None:
        """Close the bag, then call `then` on the other thread with its folder, if it was made."""
        self._submit(self._close, self._unwritten or [])
        self._submit(lambda: then(self._folder), summary="the episode's result cannot be reported")
        self._unwritten = None
        # Nothing of this episode leads into the next bag, except what the tracker has seen.
        self._latched.update((each.topic, each) for each in self._recent if each.latched)
        self._recent = deque(each for each in self._recent if each.topic.endswith('/packets'))

    def tick(self) -> None:
        """Call it several times a second."""
        if not self._job.done():
            return
        if self._unwritten is not None:
            self._submit(self._write, self._unwritten)
            self._unwritten = []
        self._submit(self._check_space)

    def close(self) -> None:
        self._thread.shutdown()

    def _submit(
        self, work: Callable[..., None], *arguments: list[Message], summary: str | None = None
    ) -> None:
        """`summary` describes a failure of `work`, if that is not a write to the bag."""
        summary = summary or f'the bag cannot be written to {self._run.record}'

        def job() -> None:
            try:
                work(*arguments)
            except Exception as error:  # the future would keep it, and nothing reads the future
                self._on_failure(summary, error)

        self._job: Future[None] = self._thread.submit(job)
        self._job_s: float = time.monotonic()

    def _on_failure(self, summary: str, error: Exception) -> None:
        message = f'{summary} ({type(error).__name__}: {error}); correct that, and launch again'
        self._write_error = self._write_error or message
        bag, self._bag = self._bag, None
        if bag:
            bag.abort()
        # The robot may be at rest already, and then no hold shows the cause.
        say(f'Error: {sentence(message)}')

    def _check_space(self) -> None:
        """Below `MIN_FREE_BYTES` an open bag is still written, so that it records the stop."""
        directory = self._run.record
        try:
            directory.mkdir(parents=True, exist_ok=True)
            free_bytes = shutil.disk_usage(directory).free
        except OSError as error:
            self._space_error = f'{directory} is not available ({error.strerror}); restore it'
            return
        message = (
            f'the disk of {directory} has only {free_bytes // 10**6} MB left, and recording needs '
            f'{MIN_FREE_BYTES // 10**6} MB; free some space'
        )
        self._space_error = message if free_bytes < MIN_FREE_BYTES else None

    def _open(self) -> None:
        self._folder = None
        self._folder = new_bag_folder(self._run.record, self._run.task.name)
        self._bag = BagWriter(self._folder, self._types)
        if self._policy:
            (self._folder / POLICY_FILE).write_bytes(self._policy)

    def _write(self, messages: list[Message]) -> None:
        if self._bag:
            for message in messages:
                self._bag.write(message.topic, message.time_ns, message.cdr)
            self._bag.flush()

    def _close(self, messages: list[Message]) -> None:
        self._write(messages)
        if self._bag:
            self._bag.close()
        self._bag = None
