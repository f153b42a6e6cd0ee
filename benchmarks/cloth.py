"""The tables of docs/cloth.md. Each row takes minutes, so this is not part of `make bench`."""

import json
from collections import Counter
from contextlib import closing
from random import Random
from typing import Annotated, Any

import numpy as np
import typer

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import load_policy
from modesuite_ros.state import Command, RobotState, View
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task, load_task
from modesuite_ros.vision import ImageRunner
from modesuite_ros.vision.actions import ActionMap
from modesuite_ros.vision.training.lesson import SEEDS_APART
from sim_bridge.cloth import ClothWorld
from sim_bridge.cloth.demonstrations import perform
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.fast import Driver, FastRun, run_fast

TASKS = ['curtain', 'cover', 'uncover']
SHIPPED = [f'{task}_{method}' for task in TASKS for method in ('bc', 'retrieval')]
FIRST_SEED = 10_000  # demonstrations use other starts
AVERAGED, SPARE_TICKS = 30, 10
FAULTS = {
    'lens_covered': CameraFaults(lens_covered=True),
    'other_room': CameraFaults(look='other_room'),
}
LATEST_FAULT_S = {'curtain': 8.0, 'cover': 4.0, 'uncover': 3.5}  # the shortest episodes' length

Names = Annotated[list[str] | None, typer.Argument()]
app = typer.Typer(help=__doc__)


class Blind:
    """Replays the mean, tick by tick, of clean demonstrations. Each ends on its last action."""

    def __init__(self, task: Task) -> None:
        world, seeds = ClothWorld(task), range(SEEDS_APART, SEEDS_APART + AVERAGED)
        demos = [[step.action for step in perform(world, seed)] for seed in seeds]
        longest = max(map(len, demos)) + SPARE_TICKS
        self._mean = np.mean([demo + demo[-1:] * (longest - len(demo)) for demo in demos], 0)
        self._actions = ActionMap(task)

    def reset(self) -> None:
        self._left = iter(self._mean)

    def check(self, view: View, robot: RobotState) -> None:
        self._actions.reset(robot)

    def step(self, view: View, robot: RobotState) -> Command:
        if (action := next(self._left, None)) is None:
            raise ModesuiteError('the replay is over')
        return self._actions.command(action, view.stamp_s)


class Surprised:
    """Drives by a policy, and gives the world a camera fault once `at_s` has come."""

    def __init__(self, runner: ImageRunner, world: ClothWorld, fault: CameraFaults, at_s: float):
        self.reset, self.check, self._step = runner.reset, runner.check, runner.step
        self._world, self._fault, self._at_s = world, fault, at_s
        self.since_s: float | None = None

    def step(self, view: View, robot: RobotState) -> Command:
        command = self._step(view, robot)
        if self.since_s is None and view.stamp_s >= self._at_s:
            self._world.faults, self.since_s = self._fault, self._world.time_s
        return command


def tally(task: Task, driver: Driver, seeds: range, look: str) -> dict[str, Any]:
    runs = list(run_fast(task, driver, seeds, camera=CameraFaults.model_validate({'look': look})))
    won = [run.steps for run in runs if run.success]
    return {
        'episodes': len(runs),
        'succeeded': len(won),
        'held': sum(run.stop_code is StopCode.POLICY_INPUT for run in runs),
        'mean_steps': round(float(np.mean(won)), 1) if won else None,
        'failures': Counter(run.reason[:44] for run in runs if not run.success),
    }


def time_to_hold(runner: ImageRunner, world: ClothWorld, fault: str, seed: int) -> float:
    """Return the seconds from a fault at a random moment until the robot is held, or infinity."""
    at_s = Random(seed).uniform(0, LATEST_FAULT_S[world.task.name])
    driver = Surprised(runner, world, FAULTS[fault], at_s)
    run = FastRun(world, driver, seed).play()
    if driver.since_s is None:
        return np.nan  # the episode was over before the fault
    return round(world.time_s - driver.since_s, 2) if run.stop_cause else np.inf


def _load(name: str) -> tuple[ImageRunner, Task]:
    policy = load_policy(name)
    if policy.manifest.image is None:
        raise typer.BadParameter(f'{name} is not an image policy')
    task = load_task(policy.manifest.image.task)
    return ImageRunner(policy, task), task


@app.command()
def success(
    policies: Names = None, look: str = 'varied', episodes: int = 50, first: int = FIRST_SEED
) -> None:
    """Score policies: shipped names or files."""
    for name in policies or SHIPPED:
        runner, task = _load(name)
        found = tally(task, runner, range(first, first + episodes), look)
        print(name, look, json.dumps(found), flush=True)


@app.command()
def blind(tasks: Names = None, episodes: int = 50, first: int = FIRST_SEED) -> None:
    """Score the average demonstration, which ignores the image."""
    for task in map(load_task, tasks or TASKS):
        found = tally(task, Blind(task), range(first, first + episodes), 'plain')
        print(task.name, 'blind', json.dumps(found), flush=True)


@app.command()
def hold(policies: Names = None, episodes: int = 20, first: int = FIRST_SEED) -> None:
    """Time the hold after the lens is covered, or the room replaced, during an episode."""
    for name in policies or [load_task(task).policy for task in TASKS]:
        runner, task = _load(name)
        with closing(ClothWorld(task)) as world:
            for fault in FAULTS:
                seeds = range(first, first + episodes)
                times = [time_to_hold(runner, world, fault, seed) for seed in seeds]
                print(name, fault, dict(Counter(map(str, sorted(times)))), flush=True)


if __name__ == '__main__':
    app()
