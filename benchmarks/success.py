"""Success of policies in lockstep runs, under stress, and beside scripted baselines.

    python -m benchmarks.success [POLICY...] [--episodes 200] [--only nominal] [--save FILE]

With no arguments it makes the tables of docs/training.md, which takes about 15 CPU minutes.
"""

import json
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from modesuite_ros.evaluation.contract import REHEARSED_SPEED, UNPROVEN_SPEED
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.launching import slowed
from modesuite_ros.policy import PolicyRunner, load_policy
from modesuite_ros.policy.controller import Controller
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.share import SHARE
from modesuite_ros.state import Array, Command, RobotState, Scene
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task, load_task
from sim_bridge.fast import DELAY_S, run_fast
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.mujoco import Physics
from sim_bridge.training.routes import RouteLength

# Training never meets these seeds.
FIRST_SEED = 100_000
# The share of the episodes that a condition gets. Soft and stiff together make one stress test.
SHARES = {'nominal': 1, 'soft': 0.5, 'stiff': 0.5, 'zeros': 1, 'base_only': 1}
OTHER_SHARE = 0.25
SLOW = {'half_speed': REHEARSED_SPEED, 'lowest_speed': UNPROVEN_SPEED}


class ZeroActions:
    def __init__(self, task: Task) -> None:
        self._controller = Controller(load_interface('native'), task)

    def reset(self) -> None:
        pass

    def check(self, scene: Scene, robot: RobotState) -> None:
        self._controller.reset(robot)

    def step(self, scene: Scene, robot: RobotState) -> Command:
        return self._controller.act(np.append(self._base(scene), np.zeros(6)), scene.stamp_s)

    def _base(self, scene: Scene) -> Array:
        return np.zeros(3)


class BaseOnly(ZeroActions):
    """Holds the arm still, and steers the base down the very routes that training rewards."""

    NUDGES = np.diag([0.1, 0.1, 0.05])  # forward, left, turn

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._routes = [RouteLength(route) for route in task.training.routes]

    def _base(self, scene: Scene) -> Array:
        nudges = np.vstack((self.NUDGES, -self.NUDGES))
        bases = scene.base_position + turn(nudges * (1, 1, 0), yaw_of(scene.base_quat_wxyz))
        held = np.tile(scene.points - scene.base_position, (len(nudges), 1, 1))
        moved = replace(
            scene, base_position=bases, points=turn(held, nudges[:, 2:]) + bases[:, None]
        )
        to_go = np.sum([route(moved) for route in self._routes], axis=0)
        return (5 * (to_go[3:] - to_go[:3])).clip(-1, 1)


class Unchecked(PolicyRunner):
    """Starts even from a scene that is unlike training, as a rigid rod is."""

    def check(self, scene: Scene, robot: RobotState) -> None:
        pass


def conditions(task: Task) -> dict[str, dict[str, Any]]:
    """Return the options of `run_fast` for each column of the tables."""
    (softest, stiffest), (smoothest, roughest) = task.material.stiffness, task.material.friction
    fine_s = 1 / MotiveFaults().rate_hz / 4
    soft = Physics(fine_s, (0.6 * softest, 0.9 * softest), (1.1 * roughest, 1.3 * roughest))
    stiff = Physics(fine_s, (1.1 * stiffest, 1.6 * stiffest), (0.6 * smoothest, 0.9 * smoothest))
    # The baselines wait out most episodes, and move too slowly to need every camera frame.
    slow_cameras = MotiveFaults(rate_hz=20)
    found: dict[str, dict[str, Any]] = {
        'nominal': {},
        'soft': {'physics': soft, 'delay_s': DELAY_S + 0.1},
        'stiff': {'physics': stiff, 'delay_s': DELAY_S + 0.1},
        'occluded': {'faults': MotiveFaults(occlusion=0.1, ghosts=2, id_changes=True)},
        **{name: {'task': slowed(task, speed)} for name, speed in SLOW.items()},
        'zeros': {'policy': ZeroActions(task), 'faults': slow_cameras},
        'base_only': {'policy': BaseOnly(task), 'faults': slow_cameras},
    }
    if task.name == 'bend':
        rigid = Physics(stiffness=(1e4, 1e4))
        found['rigid'] = {'policy': Unchecked(load_policy(task.policy), task), 'physics': rigid}
    return found


def tally(episodes: int, task: Task, **options: Any) -> dict[str, Any]:
    seeds = range(FIRST_SEED, FIRST_SEED + episodes)
    runs = [replace(run, snapshots=[]) for run in run_fast(task, seeds=seeds, **options)]
    started = [run for run in runs if run.steps]
    return {
        'rule': task.success.default,
        'episodes': episodes,
        'refused': episodes - len(started),
        'judged': sum(run.success or run.reason_code is StopCode.FALSE_SUCCESS for run in runs),
        'true': sum(run.truth for run in runs),
        'both': sum(run.success for run in runs),
        'collided': sum(run.collided for run in runs),
        'stopped': sum(run.stop_cause is not None for run in started),
        'mean_steps': round(sum(run.steps for run in runs) / max(len(started), 1), 1),
    }


def main(
    policies: Annotated[list[str] | None, typer.Argument()] = None,
    episodes: int = 200,
    only: Annotated[list[str] | None, typer.Option(help='A condition; may be repeated.')] = None,
    save: Annotated[
        Path | None, typer.Option(help='A JSON file to merge the results into.')
    ] = None,
) -> None:
    for name in policies or sorted(path.stem for path in (SHARE / 'policies').glob('*.onnx')):
        policy = load_policy(name)
        if policy.manifest.image:  # benchmarks/cloth.py has their conditions
            continue
        task = load_task(policy.provenance['task'])
        chosen = only or (conditions(task) if name == task.policy else ['nominal', *SLOW])
        results = {}
        for condition, options in conditions(task).items():
            if condition in chosen:
                count = ceil(episodes * SHARES.get(condition, OTHER_SHARE))
                results[condition] = tally(count, **{'task': task, 'policy': policy, **options})
                print(name, condition, json.dumps(results[condition]), flush=True)
        if save:
            saved = (
                json.loads(save.read_text()) if save.exists() else {'version': 1, 'policies': {}}
            )
            entry = saved['policies'].get(policy.path.stem, {})
            kept = entry if entry.get('sha256') == policy.sha256 else {'sha256': policy.sha256}
            saved['policies'][policy.path.stem] = kept | results
            save.write_text(json.dumps(saved, indent=1) + '\n')


if __name__ == '__main__':
    typer.run(main)
