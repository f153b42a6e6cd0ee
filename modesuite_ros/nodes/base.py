"""What the nodes of the graph share: the run's settings, a heartbeat, and an orderly end."""

import os
import time
from math import inf

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from modesuite_ros import clock
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.loop import LoopNode
from modesuite_ros.run import RunFolder
from modesuite_ros.stop_codes import StopCause
from modesuite_ros.wire import CODE_KEY


class GraphNode(LoopNode):
    name: str
    heartbeat_s = 0.5
    urgent = False  # whether it does little, and a command waits for it

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(self.name)
        self.folder, self.run = folder, folder.read()
        clock.follow(self.run.clock, advancing=self.name == 'sim_bridge')
        self.stopping = False
        self._launcher_pid = folder.launcher_pid
        self._health = self.advertise(topics.HEALTH)
        self._reported_s = -inf
        self._reported: tuple[StopCause | None, str] = None, ''

    @property
    def orphaned(self) -> bool:
        return os.getppid() != self._launcher_pid

    def await_lab(self) -> None:
        """A simulator may take minutes to start, where a site has to answer in seconds."""
        while self.run.simulator and not (self.folder.lab_up.exists() or self.orphaned):
            time.sleep(0.01)

    def report(self, error: StopCause | None = None, warning: str = '') -> None:
        """Publish a heartbeat if one is due or the news has changed. An error holds the robot."""
        now_s = clock.steady()
        if self._reported_s == -inf and not self.connected():
            return
        if now_s < self._reported_s + 0.9 * self.heartbeat_s and (error, warning) == self._reported:
            return
        self._reported_s, self._reported = now_s, (error, warning)
        status = DiagnosticStatus(name=self.name, message=str(error or warning))
        status.hardware_id = f'pid {os.getpid()}'
        status.level = status.ERROR if error else status.WARN if warning else status.OK
        values = {CODE_KEY: error.code.value, **self.figures()} if error else self.figures()
        status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        self._health.publish(status)

    def connected(self) -> bool:
        """Whether discovery has found every input. The first heartbeat waits for that."""
        awaited = {topic.name for topic in topics.recorded(self.run.nodes)}
        return all(
            each.get_publisher_count() for each in self.subscriptions if each.topic in awaited
        )

    def figures(self) -> dict[str, str]:
        """Return what people should see of this node in /diagnostics."""
        return {}

    def outlast_spot(self) -> None:
        """Keep working while the spot node sits the robot down."""
        while self.folder.robot_claimed:
            self.step()

    def close(self) -> None:
        """Finish up, after the last `step`."""
