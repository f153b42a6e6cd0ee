"""Runs the real graph as its users do, and watches it from outside."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import onnx
import psutil
import rclpy
from onnx import helper, numpy_helper
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from modesuite_ros.nodes import topics
from modesuite_ros.nodes.cockpit import SERVICES
from modesuite_ros.policy.controller import Controller
from modesuite_ros.policy.importing import import_policy
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.tasks import load_task

MODESUITE = [sys.executable, '-m', 'modesuite_ros']


def until(condition, timeout_s=30.0):
    """Return the condition's value as soon as it is true."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, 'the condition never held'
        time.sleep(0.01)
    return value


def scripted_policy(path, action, when_walking=None):
    """Write a Place policy with a constant action, which changes once the robot walks briskly."""
    task = load_task('place')
    labels = Controller(load_interface('native'), task).labels
    forward = next(i for i, label in enumerate(labels) if label.startswith('base_velocity'))
    constants = {
        'index': np.array([forward]),
        'brisk': np.float32([0.1]),
        'before': np.float32([action]),
        'after': np.float32([action if when_walking is None else when_walking]),
    }
    graph = helper.make_graph(
        [
            helper.make_node('Gather', ['observation', 'index'], ['speed'], axis=1),
            helper.make_node('Sub', ['speed', 'brisk'], ['above']),
            helper.make_node('Abs', ['above'], ['distance']),
            helper.make_node('Less', ['distance', 'band'], ['walking']),
            helper.make_node('Where', ['walking', 'after', 'before'], ['action']),
        ],
        'scripted',
        [helper.make_tensor_value_info('observation', onnx.TensorProto.FLOAT, [1, len(labels)])],
        [helper.make_tensor_value_info('action', onnx.TensorProto.FLOAT, [1, 9])],
        [
            numpy_helper.from_array(value, name)
            for name, value in {**constants, 'band': np.float32([0.03])}.items()
        ],
    )
    bare = path.with_suffix('.bare.onnx')
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid('', 17)], ir_version=8), bare
    )
    import_policy(bare, None, 'native', path, task=task)
    return path


class Command:
    """A `modesuite` command in a process group of its own. `events` and `text` grow as it runs."""

    def __init__(self, *arguments, environment=None, stdin=None):
        self.process = subprocess.Popen(
            [*MODESUITE, *map(str, arguments)],
            env={**os.environ, **(environment or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        )
        self.events, self.lines = [], []
        self._readers = [
            threading.Thread(
                target=self.events.extend, args=[map(json.loads, self.process.stdout)]
            ),
            threading.Thread(target=self.lines.extend, args=[self.process.stderr]),
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.wait()
        if 'pytest' in sys.modules:
            print(self.text)

    @property
    def text(self):
        return ''.join(self.lines)

    @property
    def episodes(self):
        return [event for event in self.events if event['event'] == 'episode']

    def ready(self):
        until(lambda: self.events or self.process.poll() is not None, 60)
        assert self.events, self.text
        return self.events[0]

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def wait(self, timeout_s=90):
        code = self.process.wait(timeout_s)
        for reader in self._readers:
            reader.join(timeout_s)
        return code

    def survivors(self):
        found = []
        for process in psutil.process_iter():
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getpgid(process.pid) == self.process.pid and process.status() != 'zombie':
                    found.append(process)
        return found


class Probe:
    """A plain rclpy node, as a user would write one: it calls the services and hears the modes."""

    def __init__(self, namespace):
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node('probe', namespace=namespace, context=self._context)
        self.modes = self.listen(topics.MODE)
        self._clients = {
            name: self.node.create_client(Trigger, name if '/' in name else f'spot/{name}')
            for name in (*SERVICES, 'sim/reset', 'sim/pause', 'sim/play', 'sim/step')
        }
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closed = False
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while not self._closed:
            self._executor.spin_once(0.05)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed = True
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    @property
    def mode(self):
        return self.modes[-1].name if self.modes else None

    @property
    def cause(self):
        return self.modes[-1].message

    @property
    def code(self):
        return {pair.key: pair.value for pair in self.modes[-1].values}['code']

    def listen(self, topic):
        heard = []
        self.node.create_subscription(topic.type, topic.name, heard.append, topic.qos)
        return heard

    def publisher(self, kind, name):
        publisher = self.node.create_publisher(kind, name, 10)
        until(publisher.get_subscription_count)
        time.sleep(0.2)  # the subscriber learns of the match a moment later
        return publisher

    def call(self, service):
        assert self._clients[service].wait_for_service(20)
        answer = self._clients[service].call_async(Trigger.Request())
        until(answer.done)
        return answer.result()

    def start(self, service='start', mode='policy'):
        """Ask until the graph agrees: just after launch, a node may not have been heard yet."""
        until(lambda: self.call(service).success or time.sleep(0.2), 15)
        until(lambda: self.mode == mode)
