"""Starts the graph on a computer that has rclpy but not ROS's `launch`."""

import signal
import subprocess
import time
from math import inf

from modesuite_ros.console import STOP_SIGNALS, emit, say
from modesuite_ros.discovery import describe_ignored_settings
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.graph import SHUTDOWN_S, Graph
from modesuite_ros.site import discovery_environment, virtual_addresses
from modesuite_ros.startup import StartupMonitor

# A wrapper process can forward the terminal's SIGINT, so that one Ctrl-C arrives twice.
MIN_KILL_DELAY_S = 0.05


class Supervisor:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes: dict[str, subprocess.Popen[bytes]] = {}
        self._stop_requested = self._kill_requested = False
        self._first_sigint_s: float | None = None

    def run(self) -> None:
        """Return when every node has ended. One Ctrl-C asks them to, and a second kills them."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_stop_signal)
        if notice := describe_ignored_settings(discovery_environment(self._graph.run.site)):
            say(notice)
        namespace = ['--ros-args', '-r', f'__ns:={self._graph.run.namespace}']
        try:
            for process in self._graph.processes:
                self._nodes[process.name] = subprocess.Popen(
                    process.command + namespace,
                    env=process.environment,
                    stdin=subprocess.DEVNULL,
                )
            cause = self._watch()
        finally:
            unfinished = self._stop()
        if cause := cause or next(filter(None, map(self._graph.error_of, self._nodes)), unfinished):
            raise ModesuiteError(cause)

    def _on_stop_signal(self, number: int, _: object) -> None:
        """Any stop signal starts an orderly shutdown, and only a second Ctrl-C cuts it short."""
        self._stop_requested = True
        if number != signal.SIGINT:
            return
        if self._first_sigint_s is None:
            self._first_sigint_s = time.monotonic()
        elif time.monotonic() >= self._first_sigint_s + MIN_KILL_DELAY_S:
            self._kill_requested = True

    def _watch(self) -> str:
        """Wait for a reason to end, and return the first failure."""
        running, failure, ready = dict(self._nodes), '', False
        end_s, startup = inf, StartupMonitor(self._graph.run, self._graph.folder)
        while not self._stop_requested and time.monotonic() < end_s:
            time.sleep(0.02)
            if not ready and (ready := startup.poll_ready()):
                self._announce()
            for name in [name for name, node in running.items() if node.poll() is not None]:
                if self._stop_requested:
                    break
                cause, grace_s = self._graph.after_exit(name, running.pop(name).returncode)
                failure = failure or cause
                if grace_s is None:
                    say(cause)
                else:
                    end_s = min(end_s, time.monotonic() + grace_s)
        return failure

    def _announce(self) -> None:
        run = self._graph.run
        if run.json_lines:
            pids = {name: node.pid for name, node in self._nodes.items()}
            lab = virtual_addresses(run.site, self._graph.login) if run.simulator else {}
            emit('ready', **lab, pids={**pids, 'recorder': pids['judge']}, namespace=run.namespace)

    def _stop(self) -> str:
        """End every node, and return what to tell if one had to be killed."""
        nodes = self._nodes.values()
        for node in nodes:
            node.terminate()
            node.send_signal(signal.SIGCONT)
        deadline_s, prompted = time.monotonic() + SHUTDOWN_S, False
        while not self._kill_requested and time.monotonic() < deadline_s:
            if self._first_sigint_s is not None and not prompted:
                prompted = True
                say('Stopping. Press Ctrl-C again to kill every node at once.')
            if all(node.poll() is not None for node in nodes):
                return ''
            time.sleep(0.02)
        for node in nodes:
            node.kill()
            node.wait()
        return 'The nodes were killed. If Spot still stands, its Keepalive policy will sit it down.'
