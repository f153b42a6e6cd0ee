"""Runs one node: `python -m modesuite_ros.nodes MODULE:CLASS RUN_FOLDER [ROS arguments]`."""

import gc
import signal
import sys
import time
from contextlib import suppress
from math import inf
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from modesuite_ros.console import STOP_SIGNALS
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.priority import hurry

if TYPE_CHECKING:
    from modesuite_ros.nodes.base import GraphNode


def main(class_name: str, path: Path) -> None:
    # Until the node exists it holds nothing, so Ctrl-C may end it without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from modesuite_ros.run import RunFolder

    folder = RunFolder(path)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = resolve_name(class_name)(folder)
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(node, 'stopping', True))
        # What exists now lives to the end, and the collector need never pause to visit it.
        gc.freeze()
        gc.enable()
        if node.urgent and not node.run.clock:
            hurry()
        try:
            _spin_node(node)
        finally:
            node.close()
            node.destroy_node()
    except ModesuiteError as error:
        folder.error_file(class_name).write_text(sentence(error))  # the launcher tells it
        sys.exit(1)
    finally:
        rclpy.try_shutdown()


def _spin_node(node: 'GraphNode') -> None:
    """Run the node until it stops. Until the graph is ready, report its start-up status."""
    from modesuite_ros.startup import STATUS_PERIOD_S, NodeStatus, write_node_status

    next_status_s = -inf
    while not node.stopping:
        node.step()
        if node.orphaned:
            node.stopping = True
        elif (now_s := time.monotonic()) >= next_status_s:
            if node.folder.ready.exists():
                next_status_s = inf
                continue
            next_status_s = now_s + STATUS_PERIOD_S
            discovered_nodes = [
                name
                for name, namespace in node.get_node_names_and_namespaces()
                if namespace == node.get_namespace()
            ]
            status = NodeStatus(now_s, discovered_nodes, node.connected())
            with suppress(OSError):  # a diagnostic must not stop the node
                write_node_status(node.folder, node.name, status)


if __name__ == '__main__':
    main(sys.argv[1], Path(sys.argv[2]))
