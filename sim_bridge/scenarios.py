"""Plays the episodes of a contract in lockstep, and measures them."""

import hashlib
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any

import mujoco
import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import ISAAC, MUJOCO, SEED_STRIDE, Scenario
from modesuite_ros.evaluation.fitting import field_of
from modesuite_ros.evaluation.jobs import Job
from modesuite_ros.evaluation.manifest import Row, Trace
from modesuite_ros.evaluation.metrics import (
    Tick,
    Values,
    action_clip,
    body_and_hand,
    finite,
    measure,
)
from modesuite_ros.evaluation.subject import Subject
from modesuite_ros.files import expanded
from modesuite_ros.launching import SIMULATORS, choose_simulator
from modesuite_ros.policy import Policy, make_runner
from modesuite_ros.settings import parse_settings
from modesuite_ros.spot.body import ARM
from modesuite_ros.state import Array, Command, RobotState, Scene, View
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.fast import DELAY_S, Episode, FastRun
from sim_bridge.isaac.install import ISAAC_LAB
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.mujoco import Physics
from sim_bridge.world import open_world

TRACED_EPISODES = 2


def check_scenarios(subject: Subject) -> dict[str, str]:
    """Refuse what could not run, before any episode has. Return the software that will run them."""
    software: dict[str, str] = {}
    for name, scenario in subject.contract.staged.items():
        where = f'{subject.contract_file}: {field_of(name)}'
        parse_settings(MotiveFaults, scenario.mocap, f'{where}.mocap')
        parse_settings(CameraFaults, scenario.camera, f'{where}.camera')
        try:
            if subject.task:
                software |= _simulator(subject.task, scenario, subject.folder)[1]
        except ModesuiteError as error:
            raise ModesuiteError(f'{where}.simulator: {error}') from error
    return software


def _simulator(task: Task, scenario: Scenario, folder: Path) -> tuple[str, dict[str, str]]:
    """Return it with its software. A mapping file counts: its hash tells when it has changed."""
    name = scenario.simulator
    simulator = choose_simulator(task, name if name in SIMULATORS else str(folder / expanded(name)))
    software = {'modesuite_ros': version('modesuite_ros'), 'mujoco': mujoco.__version__}
    if name == ISAAC:
        software[name] = ISAAC_LAB
    elif name != MUJOCO:
        software[name] = hashlib.sha256(Path(simulator).read_bytes()).hexdigest()
    return simulator, software


def play(job: Job) -> list[Row]:
    """An episode depends on its own numbers alone, so any worker gives the same rows."""
    task, scenario = Task.model_validate(job.task), job.scenario
    simulator, software = _simulator(task, scenario, job.folder)
    if not software.items() <= job.software.items():
        raise ModesuiteError(f'A worker has {software}: install {job.software} on it.')
    watcher = _Watcher(task, Policy(job.model, Path(job.policy)) if job.model else None)
    faults, camera = MotiveFaults(**scenario.mocap), CameraFaults(**scenario.camera)
    rows = []
    with closing(open_world(task, simulator, _physics(task, scenario), job.rule)) as world:
        for number in job.episodes:
            seed = job.seed * SEED_STRIDE + SEED_STRIDE // 2 * (job.stage == 'paired') + number
            delay_s = DELAY_S + Random(f'delay {seed}').uniform(*scenario.extra_delay_s)
            run = FastRun(world, watcher, seed, job.rule, delay_s, faults, camera)
            rows.append(_row(job, number, run.play(), run.truths, watcher))
    return rows


def _physics(task: Task, scenario: Scenario) -> Physics:
    material = task.material
    softest, stiffest = np.multiply(material.stiffness, scenario.stiffness_factor).tolist()
    smoothest, roughest = np.multiply(material.friction, scenario.friction_factor).tolist()
    return Physics(scenario.step_s, (softest, stiffest), (smoothest, roughest))


def _row(job: Job, number: int, episode: Episode, truths: list[Scene], watcher: '_Watcher') -> Row:
    task, ticks, stopped = watcher.task, watcher.ticks(truths), episode.stop_cause is not None
    metrics: Values = {
        'success': episode.success,
        'steps': len(ticks),
        'seconds': finite(ticks[-1].scene.stamp_s) if ticks else 0,
        'survived': not (stopped or episode.collided),
        'stopped': stopped,
        'collided': episode.collided,
        **measure(ticks, task.rate_hz),
    }
    if not task.camera:
        metrics['false_success'] = episode.reason_code is StopCode.FALSE_SUCCESS
        if errors := [
            tick.scene.points - true.points for tick, true in zip(ticks, truths, strict=True)
        ]:
            metrics['max_point_error_m'] = finite(np.linalg.norm(errors, axis=-1).max())
    if job.timed and watcher.cpu_s:
        metrics['policy_p99_ms'] = finite(1e3 * float(np.percentile(watcher.cpu_s, 99)))
    return Row(
        stage=job.stage,
        policy=job.policy,
        scenario=job.scenario_name,
        seed=job.seed,
        episode=number,
        metrics=metrics,
        reason='' if episode.success else episode.reason,
        trace=Trace.of(ticks) if job.traced and number < TRACED_EPISODES else None,
    )


class _Watcher:
    """Drives by a policy, or stands still without one, and keeps every step."""

    def __init__(self, task: Task, policy: Policy | None) -> None:
        self.task = task
        self._runner: Any = policy and make_runner(policy, task)
        self._clip = action_clip(policy) if policy else 1.0

    def reset(self) -> None:
        self._steps: list[tuple[Scene | View, RobotState, Command, Array]] = []
        self.cpu_s: list[float] = []
        if self._runner:
            self._runner.reset()

    def check(self, seen: Scene | View, robot: RobotState) -> None:
        self._arm = robot.joint_position[ARM]
        if self._runner:
            self._runner.check(seen, robot)

    def step(self, seen: Scene | View, robot: RobotState) -> Command:
        if runner := self._runner:
            began_s = time.thread_time()
            command = runner.step(seen, robot)
            self.cpu_s.append(time.thread_time() - began_s)
            action = runner.action.astype(float) / self._clip
        else:
            command, action = Command(seen.stamp_s, np.zeros(3), self._arm), np.zeros(1)
        self._steps.append((seen, robot, command, action))
        return command

    def ticks(self, truths: list[Scene]) -> list[Tick]:
        ticks = []
        for (seen, robot, command, action), true in zip(self._steps, truths, strict=True):
            if isinstance(seen, View):
                seen = body_and_hand(seen.stamp_s, true.base_position, true.base_quat_wxyz, robot)
            ticks.append(Tick(seen, robot, command, action))
        return ticks
