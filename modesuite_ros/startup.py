"""The start-up timeout of a graph, and the diagnosis of a graph that does not become ready."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from modesuite_ros.discovery import get_discovery_remedy
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.run import Run, RunFolder
from modesuite_ros.site import discovery_environment

STARTUP_TIMEOUT_S = 60.0
STATUS_PERIOD_S = 1.0
STATUS_MAX_AGE_S = 10.0


class NodeStatus(NamedTuple):
    """What a node reports through the run directory, until the graph is ready."""

    monotonic_s: float
    discovered_nodes: list[str]
    inputs_connected: bool


_STATUS_ADAPTER = TypeAdapter(NodeStatus)


def write_node_status(directory: RunFolder, node_name: str, status: NodeStatus) -> None:
    path = _get_status_path(directory, node_name)
    temporary_path = path.with_suffix('.tmp')
    temporary_path.write_bytes(_STATUS_ADAPTER.dump_json(status))
    temporary_path.replace(path)


class StartupMonitor:
    """Applies `STARTUP_TIMEOUT_S`, which starts once the simulator, if any, is up."""

    def __init__(self, run: Run, directory: RunFolder) -> None:
        self._run, self._directory = run, directory
        self._start_s = time.monotonic()

    def poll_ready(self) -> bool:
        """Return whether the graph is ready. Raise ModesuiteError after the timeout."""
        if self._directory.ready.exists():
            return True
        if self._run.simulator and not self._directory.lab_up.exists():
            self._start_s = time.monotonic()  # a simulator applies its own timeout
        elif time.monotonic() > self._start_s + STARTUP_TIMEOUT_S:
            raise ModesuiteError(
                f'The graph was not ready after {STARTUP_TIMEOUT_S:g} s. {self.diagnose_failure()}'
            )
        return False

    def diagnose_failure(self) -> str:
        """Describe the earliest start-up stage that some node has not completed."""
        names = self._run.nodes
        statuses = {name: status for name in names if (status := self._read_status(name))}
        if unresponsive := [name for name in names if name not in statuses]:
            return (
                f'Nodes that are not running their event loop: {", ".join(unresponsive)}; '
                'check the CPU load, and whether the process is stopped.'
            )
        for name, status in statuses.items():
            if missing := [peer for peer in names if peer not in status.discovered_nodes]:
                environment = {**os.environ, **discovery_environment(self._run.site)}
                return (
                    f'The {name} node has not discovered {", ".join(missing)}; '
                    f'{get_discovery_remedy(environment)}.'
                )
        waiting = [name for name, status in statuses.items() if not status.inputs_connected]
        return (
            'Discovery succeeded, but these nodes still wait for an input: '
            f'{", ".join(waiting or ["judge"])}; look for an earlier error from its publisher.'
        )

    def _read_status(self, node_name: str) -> NodeStatus | None:
        """Return None if the node has reported nothing in the last `STATUS_MAX_AGE_S`."""
        path = _get_status_path(self._directory, node_name)
        if not path.exists():
            return None
        status = _STATUS_ADAPTER.validate_json(path.read_bytes())
        return status if time.monotonic() - status.monotonic_s <= STATUS_MAX_AGE_S else None


def _get_status_path(directory: RunFolder, node_name: str) -> Path:
    return directory.path / f'{node_name}.status'
