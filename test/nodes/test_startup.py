"""The diagnosis of a graph that does not become ready."""

import os
import subprocess
import time
from contextlib import ExitStack, closing

import pytest
from rig import until

from modesuite_ros import startup
from modesuite_ros.discovery import get_discovery_remedy
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.graph import Graph, Options


@pytest.fixture
def graph(tmp_path):
    with closing(
        Graph(Options(task='place', record=tmp_path, episodes=0, namespace='startup'))
    ) as graph:
        yield graph


def test_a_node_that_is_absent_and_then_undiscovered_is_named(graph):
    monitor = startup.StartupMonitor(graph.run, graph.folder)
    *processes, teleop = graph.processes
    with ExitStack() as stack:

        def start_node(process, **environment):
            command = [*process.command, '--ros-args', '-r', f'__ns:={graph.run.namespace}']
            node = stack.enter_context(
                subprocess.Popen(command, env=process.environment | environment)
            )
            stack.callback(node.kill)

        for process in processes:
            start_node(process)
        until(lambda: 'their event loop: teleop;' in monitor.diagnose_failure(), 60)
        start_node(teleop, ROS_DOMAIN_ID=str(int(os.environ['ROS_DOMAIN_ID']) % 100 + 1))
        expected = 'has not discovered teleop; check that the firewall allows UDP on 127.0.0.1.'
        until(lambda: monitor.diagnose_failure().endswith(expected), 60)
        assert not monitor.poll_ready()


def test_the_timeout_starts_once_the_simulator_is_up(graph, monkeypatch):
    monkeypatch.setattr(startup, 'STARTUP_TIMEOUT_S', -1)
    monitor = startup.StartupMonitor(graph.run, graph.folder)
    assert not monitor.poll_ready()
    graph.folder.lab_up.touch()
    with pytest.raises(ModesuiteError, match='event loop: sim_bridge, spot, judge'):
        monitor.poll_ready()
    graph.folder.ready.touch()
    assert monitor.poll_ready()


def test_a_node_with_no_input_is_not_blamed_on_discovery(graph):
    for name in graph.run.nodes:
        status = startup.NodeStatus(time.monotonic(), graph.run.nodes, name != 'policy')
        startup.write_node_status(graph.folder, name, status)
    diagnosis = startup.StartupMonitor(graph.run, graph.folder).diagnose_failure()
    assert diagnosis.startswith('Discovery succeeded')
    assert 'an input: policy;' in diagnosis


@pytest.mark.parametrize(
    ('environment', 'expected'),
    [
        ({'RMW_IMPLEMENTATION': 'rmw_zenoh_cpp'}, 'rmw_zenohd'),
        ({'ROS_DISCOVERY_SERVER': '127.0.0.1:11811'}, 'ROS_DISCOVERY_SERVER=127.0.0.1:11811'),
        ({}, 'multicast'),
    ],
)
def test_the_remedy_on_a_subnet_depends_on_the_middleware(environment, expected):
    remedy = get_discovery_remedy({'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET', **environment})
    assert expected in remedy
