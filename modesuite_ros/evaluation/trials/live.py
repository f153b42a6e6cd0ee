"""Runs one trial through `modesuite run`, and stands between the operator and its start."""

import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from modesuite_ros.console import say
from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.evaluation.contract import SEED_STRIDE
from modesuite_ros.evaluation.subject import Subject
from modesuite_ros.evaluation.trials import tethered
from modesuite_ros.evaluation.trials.recorded import is_virtual
from modesuite_ros.evaluation.trials.schedule import Ticket
from modesuite_ros.evaluation.trials.start import start_problem
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.cockpit import Desk
from modesuite_ros.nodes.loop import LoopNode
from modesuite_ros.poses import Poses
from modesuite_ros.site import load_site
from modesuite_ros.state import Scene

# After the operator's word, or in a rehearsal's place of it: time for the object to hang still.
SETTLE_S = 0.5
PATIENCE_S = 40.0


class _GraphEndedError(Exception):
    pass


class LiveLab:
    """`options` go to each `modesuite run`. Without a site, nobody need press Enter."""

    def __init__(self, site: Path | None, options: Sequence[str]) -> None:
        self._site, self._options = site, [*options, *(['--site', str(site)] if site else [])]
        self.rehearsal = not site or is_virtual(load_site(site))
        self.interrupted = False

    def choose(self, question: str, answers: Sequence[str]) -> str:
        listed = ', '.join(f'{number} = {answer}' for number, answer in enumerate(answers))
        known = {str(number): answer for number, answer in enumerate(answers)}
        known |= {answer.casefold(): answer for answer in answers}
        _prompt(f'{question} Type {listed}.')
        while (typed := _read_line().casefold()) not in known:
            say(f'Type {listed}.')
        return known[typed]

    def run_trial(self, subject: Subject, ticket: Ticket, record: Path, ledger: int) -> None:
        """Return once the graph has gone, and so has closed its bag."""
        slot, rule = ticket.slot, ticket.contract.rule
        options = {
            'policy': subject.files[slot.policy],
            'record': record,
            'label': ticket.model_dump_json(exclude_defaults=True),
            'episodes': 0,  # which leaves the start and the end to us
            'seed': slot.seed * SEED_STRIDE + slot.episode,
            **({'rule': rule} if rule else {}),
        }
        command = [sys.executable, '-m', tethered.__name__, 'run', str(subject.task_file), '--json']
        command += [*self._options, *(f'--{name}={value}' for name, value in options.items())]
        tether, held = os.pipe()
        with (
            os.fdopen(held, 'wb') as hold,
            subprocess.Popen(
                command,
                bufsize=0,
                stdin=tether,
                stdout=subprocess.PIPE,
                # If we die, the ledger stays locked until the graph has sat Spot down.
                pass_fds=[ledger],
                # It hears of Ctrl-C from us alone, as a duplicate could kill the nodes.
                start_new_session=True,
            ) as graph,
        ):
            os.close(tether)

            def interrupt(*_: object) -> None:
                graph.send_signal(signal.SIGINT)
                self.interrupted = True
                hold.close()

            before = signal.signal(signal.SIGINT, interrupt)
            try:
                self._attend(graph, subject, ticket)
            finally:
                hold.close()
                graph.communicate()
                signal.signal(signal.SIGINT, before)

    def _attend(self, graph: 'subprocess.Popen[bytes]', subject: Subject, ticket: Ticket) -> None:
        task, rules, events = subject.task, ticket.contract.rules, graph.stdout
        if not (task and events and (ready := events.readline())):
            return
        problem = partial(start_problem, task, ticket.contract.rule, rules.object_start)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        try:
            node = _TrialNode(json.loads(ready)['namespace'], events, problem)
            with suppress(_GraphEndedError):
                node.attend(by_hand=bool(self._site))
                if self._site:
                    node.await_clearing()
            node.destroy_node()
        finally:
            rclpy.shutdown()


class _TrialNode(LoopNode):
    period_s = 0.05

    def __init__(self, namespace: str, events: Any, problem: Callable[[Scene | None], str]) -> None:
        super().__init__(f'trials_{os.getpid()}', namespace)
        self._events, self._judge_start = events, problem
        self._desk = Desk(self, self._hear_mode)
        self._scenes = self.subscribe(topics.SCENE, self._hear_scene, topics.NEWEST, wakes=False)
        self._scene: Scene | None = None
        self._scene_s = -inf
        self._begun = self._cleared = self._over = False

    def attend(self, by_hand: bool) -> None:
        """Start the policy once that is allowed, and wait for the episode's result."""
        desk, deadline_s, refusal = self._desk, time.monotonic() + PATIENCE_S, ''
        self._until(lambda: desk.connected and bool(desk.cause), PATIENCE_S)
        while not self._begun:
            if by_hand:
                wish = (
                    'start the policy' if desk.is_standing_ready else 'stand Spot in the ready pose'
                )
                _prompt(f'Set up, stand clear, and press Enter to {wish}.')
                self._until(lambda: self._begun or _is_readable(sys.stdin))
                if self._begun:
                    break
                _read_line()
            elif time.monotonic() > deadline_s:
                raise ModesuiteError(f'The trial cannot start: {sentence(refusal or desk.cause)}')
            self._until(lambda: False, SETTLE_S)
            refusal = self._ask('start' if desk.is_standing_ready else 'stand')
            if refusal and by_hand:
                say(f'Not started: {sentence(refusal)}')
        self._until(lambda: self._over or desk.mode is Mode.TELEOP)
        if not self._over:
            say('A takeover fails the trial. Press stop to end it.')
            self._until(lambda: self._over)

    def await_clearing(self) -> None:
        """A trial can end with the arm over a table, or with a taut belt in the gripper."""
        _prompt('Walk Spot clear by teleop, slacken what it holds, and press Enter to sit it down.')
        self._until(lambda: _is_readable(sys.stdin))
        _read_line()

    def _ask(self, service: str) -> str:
        """Return the refusal, or '' once the robot has done it."""
        if self._begun:
            return ''
        if service == 'start' and (problem := self._problem()):
            return problem
        answers: list[str] = []
        self._cleared = service == 'start'
        self._desk.ask(service, answers.append)
        self._until(lambda: bool(answers), PATIENCE_S)
        self._until(lambda: self._desk.mode is Mode.STARTING or self._begun, SETTLE_S)
        self._until(lambda: self._desk.mode is not Mode.STARTING)
        self._cleared = False
        return answers[0] if answers else 'the spot node does not answer'

    def _problem(self) -> str:
        """The graph may be on a simulator's clock, so a scene's age counts from its arrival."""
        return self._judge_start(
            self._scene if time.monotonic() < self._scene_s + SETTLE_S else None
        )

    def _hear_scene(self, poses: Poses) -> None:
        self._scene, self._scene_s = poses.scene, time.monotonic()

    def _hear_mode(self, mode: Mode) -> None:
        """A start from the gamepad goes round us, so it is checked after the fact."""
        if mode is not Mode.POLICY:
            return
        problem = 'this trial is over' * self._over
        if not (self._begun or self._cleared):
            problem = self._problem()
        self._begun = True
        if problem:
            self._desk.ask('stop')
            say(f'Stopped: {sentence(problem)}')

    def _until(self, done: Callable[[], bool], timeout_s: float = inf) -> None:
        """All that the graph prints after `ready` is an episode's result."""
        deadline_s = time.monotonic() + timeout_s
        while not done() and time.monotonic() < deadline_s:
            self.step()
            self.drain(self._scenes)
            if _is_readable(self._events):
                if not self._events.readline():
                    raise _GraphEndedError
                self._over = True


def _is_readable(file: Any) -> bool:
    return bool(select.select([file], [], [], 0)[0])


def _prompt(line: str) -> None:
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a key pressed earlier must start nothing
    say(line)


def _read_line() -> str:
    """Read with no buffer, so that `select` sees every line that is waiting."""
    with os.fdopen(sys.stdin.fileno(), 'rb', buffering=0, closefd=False) as keyboard:
        line = keyboard.readline()
    if not line:
        raise ModesuiteError("Trials need the operator's answer: resume them in a terminal.")
    return line.decode(errors='replace').strip()
