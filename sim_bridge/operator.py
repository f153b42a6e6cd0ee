"""The operator of a simulated run, who sets up and starts each episode."""

from collections.abc import Callable, Iterator

from std_msgs.msg import String

from modesuite_ros import clock
from modesuite_ros.console import say
from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.cockpit import Desk

# How long the operator waits for the graph to agree to start, or to finish a stopped episode.
PATIENCE_S = 8.0
# After a reset, the time for the new start to reach every node.
SETTLE_S = 0.5


class Operator:
    """`script` never waits: take one step of it at each of the node's ticks."""

    def __init__(
        self, node: GraphNode, desk: Desk, reset: Callable[[], None], is_leased: Callable[[], bool]
    ) -> None:
        """`is_leased` tells whether the spot node holds the virtual robot's lease."""
        self._node, self._desk, self._reset, self._is_leased = node, desk, reset, is_leased
        self.results = 0
        self.script = self._operate()
        node.subscribe(topics.RESULT, self._hear_result)

    def _hear_result(self, _: String) -> None:
        self.results += 1

    def _operate(self) -> Iterator[None]:
        run = self._node.run
        while not self._node.folder.ready.exists():
            yield
        try:
            while self.results < (run.episodes or 0):
                yield from self._demonstration() if run.demonstrate else self._episode()
        except ModesuiteError:
            yield from self._release_robot()
            raise

    def _release_robot(self) -> Iterator[None]:
        """The error ends the virtual lab, which a standing robot would report as a lost link."""
        self._desk.ask('sit', lambda _: None)
        deadline_s = clock.steady() + PATIENCE_S
        while self._is_leased() and clock.steady() < deadline_s:
            yield

    def _episode(self) -> Iterator[None]:
        count = self.results
        if not count or self._desk.mode is not Mode.IDLE:
            yield from self._ask('stand', lambda: self._desk.is_standing_ready)
        self._reset()
        settled_s = clock.steady() + SETTLE_S
        while clock.steady() < settled_s:
            yield
        yield from self._ask('start', lambda: True)
        yield from self._until(lambda: self.results > count)

    def _demonstration(self) -> Iterator[None]:
        """A person is at the keys, so nothing here runs out of patience."""
        while not self._desk.is_standing_ready:
            if not self._desk.mode.moves:
                self._desk.ask('stand', lambda _: None)
            yield
        count = self.results
        self._reset()
        say(f'Demonstration {count + 1} is set up: drive it.')
        while self.results == count:
            yield

    def _ask(self, service: str, done: Callable[[], bool]) -> Iterator[None]:
        """Ask again while it is refused, as nodes that have just started may not be heard yet."""
        deadline_s = clock.steady() + PATIENCE_S
        answers: list[str] = []
        while '' not in answers and clock.steady() < deadline_s:
            asked = len(answers)
            self._desk.ask(service, answers.append)
            yield
            while len(answers) == asked and clock.steady() < deadline_s:
                yield
        if '' not in answers:
            refusal = answers[-1] if answers else 'the spot node does not answer'
            raise ModesuiteError(f'the episode cannot start: {refusal}')
        yield from self._until(done)

    def _until(self, done: Callable[[], bool]) -> Iterator[None]:
        """Wait for as long as the robot is being moved, and a little longer."""
        moved_s = clock.steady()
        while not done():
            if self._desk.mode.moves:
                moved_s = clock.steady()
            if clock.steady() > moved_s + PATIENCE_S:
                raise ModesuiteError(f'the run cannot go on: {self._desk.cause}')
            yield
