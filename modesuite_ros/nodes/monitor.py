"""What people see of the graph: the status line, /diagnostics and the markers for RViz."""

from math import inf

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from visualization_msgs.msg import MarkerArray

from modesuite_ros import clock
from modesuite_ros.console import say, show_status
from modesuite_ros.control.mode import Mode
from modesuite_ros.nodes.base import GraphNode
from modesuite_ros.nodes.markers import scene_markers
from modesuite_ros.nodes.messages import stamped
from modesuite_ros.state import Scene

SILENCE_S = 1.5
FIRST_LOG_TICK, LOG_TICKS = 30, 200  # 1.5 s into a drive, then every 10 s


class Monitor:
    """Its node keeps `mode` and `scene` current."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self._names = set(node.run.nodes) - {'sim_bridge'}
        self.mode: DiagnosticStatus | None = None
        self.scene: Scene | None = None
        self._health: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._diagnostics = node.create_publisher(DiagnosticArray, '/diagnostics', 1)
        self._markers = node.create_publisher(MarkerArray, 'markers', 1)
        self._ready, self._diagnosed_s = False, -inf
        self._ticks = self._driven = 0

    def hear_health(self, status: DiagnosticStatus) -> None:
        if status.name in self._names:
            self._health[status.name] = clock.steady(), status

    def is_silent(self, name: str) -> bool:
        return name not in self._health or clock.steady() > self._health[name][0] + SILENCE_S

    def tick(self) -> None:
        if self.mode is None or self._health.keys() != self._names or self._node.stopping:
            return
        if not self._ready:
            self._ready = True
            self._node.folder.ready.touch()
            say(self._greeting())
        self._ticks += 1
        self._driven = self._driven + 1 if self.mode.name in (Mode.POLICY, Mode.TELEOP) else 0
        log = self._driven % LOG_TICKS == FIRST_LOG_TICK
        if log or self._ticks % 2 == 0:
            show_status(self._status_line(self.mode), log)
            if self._markers.get_subscription_count():
                self._markers.publish(scene_markers(self._node.run.task, self.scene, clock.now()))
        if clock.steady() >= self._diagnosed_s + 1:
            self._diagnosed_s = clock.steady()
            self._diagnose(self.mode)

    def _greeting(self) -> str:
        run = self._node.run
        where = f'in the {run.simulator} simulator' if run.simulator else f'on {run.site.spot.host}'
        where += f' from seed {run.seed}' * bool(run.simulator)
        driver = f'with {run.policy.name}' if run.policy else 'by teleop'
        lines = [f'Ready: {run.task.name} {driver} {where}, in {run.namespace}.']
        if run.speed_reason:
            lines.append(run.speed_reason)
        if run.shadow:
            lines.append('Shadow mode: everything computes and records, and nothing moves.')
        if not (run.simulator and run.episodes):
            lines.append(
                'Nothing moves until you start it: press Enter in `modesuite teleop`, '
                f'or call {run.namespace}/spot/start.'
            )
        if run.demonstrate:
            lines.append('A demonstration begins with your first move in `modesuite teleop`.')
        if run.task.camera and not run.simulator:
            lines.append(
                "With no mocap, the fence takes the robot to stand at the task's start, and you "
                'judge each episode: y or f in `modesuite teleop`.'
            )
        return '\n'.join(lines)

    def _status_line(self, mode: DiagnosticStatus) -> str:
        name = self._node.run.task.sensor
        spot, sensor = self._figures('spot'), self._figures(name)
        seen = f'markers {sensor.get("markers", "-")}' if name == 'mocap' else name
        parts = (
            mode.name.upper(),
            spot.get('rate', '- Hz'),
            f'latency {spot.get("latency", "-")}',
            f'{seen} at {sensor.get("rate", "- Hz")}',
            f'battery {spot.get("battery", "-")}',
            mode.message,
        )
        return ' | '.join(parts)

    def _figures(self, name: str) -> dict[str, str]:
        values = [] if self.is_silent(name) else self._health[name][1].values
        return {pair.key: pair.value for pair in values}

    def _diagnose(self, mode: DiagnosticStatus) -> None:
        prefix = self._node.run.namespace
        message = stamped(DiagnosticArray, clock.now())
        text = f'{mode.name}: {mode.message}'
        message.status = [DiagnosticStatus(level=mode.level, name=f'{prefix}/mode', message=text)]
        for name, (_, status) in self._health.items():
            silent = self.is_silent(name)
            message.status.append(
                DiagnosticStatus(
                    level=status.STALE if silent else status.level,
                    name=f'{prefix}/{name}',
                    message='silent' if silent else status.message or 'OK',
                    hardware_id=status.hardware_id,
                    values=status.values,
                )
            )
        self._diagnostics.publish(message)
