"""Teleop from a terminal, with the keys of MoDeSuite's own robot script."""

import json
import os
import re
import select
import sys
import termios
import time
import tty
from pathlib import Path

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from modesuite_ros import clock
from modesuite_ros.console import say, show_status
from modesuite_ros.control.pilot import BASE_SPEED
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.cockpit import Cockpit
from modesuite_ros.nodes.loop import LoopNode

HELP = """\
Body   w s  forward, back     a d  left, right     q e  turn left, right    (while held)
Hand   u j  forward, back     h k  left, right     n m  up, down            (5 cm a press)
Grip   g    grasp             o    release
Robot  Space  stop            Enter  start         r  resume                t  end a stop
       p      stand ready     z      sit           x  E-stop                Ctrl-C  leave
"""
WITNESS_HELP = 'You judge this task: y ends an episode as a success, and f as a failure.'
DIRECTIONS = np.array([sign * axis for axis in np.eye(3) for sign in (1, -1)])
WALK = dict(zip('wsadqe', DIRECTIONS * BASE_SPEED, strict=True))
NUDGE = dict(zip('ujhknm', DIRECTIONS * 0.05, strict=True))
GRIP = {'g': 0.0, 'o': 1.0}
STOP_SERVICES = {' ': 'stop', 'x': 'estop'}
SERVICES = {'\n': 'start', 'r': 'resume', 't': 'teleop', 'p': 'stand', 'z': 'sit'}
ESCAPE, CTRL_C = '\x1b', '\x03'
# What an arrow, function or keypad key sends: ECMA-48's CSI and SS3 sequences.
ESCAPE_SEQUENCE = re.compile(r'\x1b(\[[0-?]*|O)[@-~]')
RESPONSE_TIMEOUT_S = 1.0
CALLS = {'y': True, 'f': False}
FIND_S = 5.0
SETTLE_S = 1.0  # time for a second graph to show itself


def find_stop_services(typed: str) -> list[str]:
    """Return the stop and E-stop in one read. They override all of its other keys, in any order."""
    keys = ESCAPE_SEQUENCE.sub('', typed).lower()
    return [service for key, service in STOP_SERVICES.items() if key in keys]


class KeyboardNode(LoopNode):
    period_s = 0.05

    def __init__(self, namespace: str) -> None:
        super().__init__(f'keyboard_{os.getpid()}', namespace)
        self._cockpit = Cockpit(self)
        self._greeted = self._judging = False
        self.subscribe(topics.RUN, self._hear_run)

    def _hear_run(self, message: String) -> None:
        run = json.loads(message.data)  # not as a Run, which would import the task's plugins
        clock.follow(run['clock'] and Path(run['clock']))
        self._tick_s = clock.steady()
        self._judging = bool(run['task']['camera'] and not run['simulator'])
        if self._judging:
            say(WITNESS_HELP)

    def step(self) -> None:
        if select.select([sys.stdin], [], [], 0.01)[0]:
            typed = os.read(sys.stdin.fileno(), 4096).decode(errors='replace')
            self.type(typed)
            if not typed or CTRL_C in typed:
                self._wait_for_responses()
                raise KeyboardInterrupt
        self.wait(0)
        self.tick_if_due()

    def _wait_for_responses(self) -> None:
        """A stop that was typed just before Ctrl-C must arrive before this process exits."""
        deadline_s = time.monotonic() + RESPONSE_TIMEOUT_S
        while self._cockpit.desk.pending_request_count and time.monotonic() < deadline_s:
            self.wait(self.period_s)

    def type(self, typed: str) -> None:
        if services := find_stop_services(typed):
            for service in services:
                self._cockpit.ask(service)
            return
        # An arrow or function key arrives as Escape and then letters, which are not commands.
        for key in typed.partition(ESCAPE)[0].lower():
            pilot, now_s = self._cockpit.pilot, clock.now()
            if key in WALK:
                pilot.walk(WALK[key], now_s)
            elif key in GRIP:
                pilot.grip(GRIP[key], now_s)
            elif key in SERVICES:
                return self._cockpit.ask(SERVICES[key])
            elif key in CALLS and self._judging:
                self._cockpit.call(CALLS[key])
            elif key in NUDGE and not pilot.nudge(NUDGE[key], now_s):
                say('The hand cannot go further that way.')
        self._cockpit.send()

    def tick(self, now_s: float) -> None:
        self._cockpit.send()
        desk = self._cockpit.desk
        if desk.cause and desk.connected and not self._greeted:
            self._greeted = True
            say(HELP)
        if self._greeted:
            state = f'{desk.mode.value}: {desk.cause}' if desk.connected else 'no spot node'
            show_status(f'{self.get_namespace()}  {state}')


def drive(namespace: str | None) -> None:
    """Read keys until Ctrl-C."""
    if not sys.stdin.isatty():
        raise ModesuiteError(
            'Keyboard teleop reads keys as they are pressed: run it in a terminal.'
        )
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    saved = termios.tcgetattr(sys.stdin)
    try:
        node = KeyboardNode(_find_graph(namespace))
        _configure_terminal()
        while True:
            node.step()
    except KeyboardInterrupt:
        say('')
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, saved)
        rclpy.try_shutdown()


def _configure_terminal() -> None:
    """Deliver every key at once, and discard what was typed ahead.

    With IXON, Ctrl-S would block the status line and so the loop that reads Space. With ISIG,
    Ctrl-Z would suspend that loop, and Ctrl-C would discard a Space that is still unread.
    """
    mode = termios.tcgetattr(sys.stdin)
    mode[tty.IFLAG] &= ~termios.IXON
    mode[tty.LFLAG] &= ~termios.ISIG
    termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
    tty.setcbreak(sys.stdin)


def _find_graph(wanted: str | None) -> str:
    """Return the namespace of the one running graph, or `wanted` once it is seen."""
    wanted = wanted and f'/{wanted.strip("/")}'
    node, started_s = LoopNode(f'finder_{os.getpid()}'), time.monotonic()
    try:
        while True:
            time.sleep(0.05)
            waited_s = time.monotonic() - started_s
            names = node.get_node_names_and_namespaces()
            found = sorted(namespace for name, namespace in names if name == 'spot')
            if wanted in found or (not wanted and len(found) == 1 and waited_s > SETTLE_S):
                return wanted or found[0]
            if found and waited_s > (FIND_S if wanted else SETTLE_S):
                raise ModesuiteError(f'Choose a running graph: --namespace {" or ".join(found)}.')
            if waited_s > FIND_S:
                raise ModesuiteError(
                    'No graph is running: start one with modesuite run, in the same ROS_DOMAIN_ID.'
                )
    finally:
        node.destroy_node()
