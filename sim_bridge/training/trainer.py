"""Runs rl_games, and turns its checkpoint into a policy through the user's own importer."""

import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch
import yaml
from rl_games.common import env_configurations, vecenv
from rl_games.common.algo_observer import AlgoObserver
from rl_games.torch_runner import Runner

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import replacing, write_whole
from modesuite_ros.policy import Policy
from modesuite_ros.policy.importing import convert_checkpoint
from modesuite_ros.policy.interface import Interface
from modesuite_ros.policy.saving import save_trained_policy
from modesuite_ros.tasks import Task
from sim_bridge.training.curves import CurveWriter
from sim_bridge.training.environment import Environment
from sim_bridge.training.torch_compatibility import patch_torch_jit

NAME = 'modesuite'
AGENT_FILE, CHECKPOINT_FILE = 'agent.yaml', 'checkpoint.pth'
# A later network replaces the kept one unless its success rate is lower by more than this.
TOLERANCE = 0.02

Report = Callable[[int, float], None]  # steps so far, and the recent success rate


class Recipe(NamedTuple):
    task: Task
    interface: Interface
    algo: str  # the name of an agent file beside this one
    steps: int
    seed: int
    command: str  # what a user types to train it again


class _Keeper(AlgoObserver):
    """Reports progress and keeps the best network, since SAC's success swings as it trains."""

    def __init__(self, environment: Environment, checkpoint: Path, steps: int, report: Report):
        self._environment, self._checkpoint = environment, checkpoint
        self._steps, self._report = steps, report
        self._best = self.success = 0.0

    def after_init(self, algo: Any) -> None:
        self._agent = algo
        algo.writer.close()
        algo.writer = CurveWriter(max(Path(algo.summaries_dir).iterdir()))

    def after_print_stats(self, *_: object) -> None:
        success = self._environment.success
        self._best = max(self._best, success)
        if success >= self._best - TOLERANCE:
            self._save_checkpoint()
            self.success = success
        self._report(self._agent.frame, success)
        # rl_games would run on until an episode has ended.
        if self._agent.frame >= self._steps:
            raise _Finished

    def _save_checkpoint(self) -> None:
        """rl_games saves in place, so Ctrl-C or a full disk would truncate the only checkpoint."""
        torch.save(self._agent.get_full_state_weights(), buffer := io.BytesIO())
        with replacing(self._checkpoint) as partial:
            partial.write_bytes(buffer.getvalue())


class _Finished(Exception):
    pass


def train(recipe: Recipe, folder: Path, output: Path, report: Report) -> Policy:
    """Train and save a policy. The agent file, checkpoint and curves are left in `folder`."""
    task, interface, algo, steps, seed, command = recipe
    started_s = time.process_time()
    agent = yaml.safe_load(Path(__file__).with_name(f'{algo}.yaml').read_text())
    agent['params']['seed'] = seed + 1  # rl_games takes 0 to mean no seed
    agent['params']['config'] |= {
        'name': NAME,
        'env_name': NAME,
        'max_frames': steps,
        'train_dir': str(folder),
        'full_experiment_name': 'rl_games',
        'save_best_after': steps,
        'device': 'cpu',
        'torch_compile': False,
        'print_stats': False,
    }
    agent_file, checkpoint = folder / AGENT_FILE, folder / CHECKPOINT_FILE
    write_whole(agent_file, yaml.safe_dump(agent))

    environment = Environment(task, interface, agent['params']['config']['num_actors'], seed)
    vecenv.register(NAME, lambda *_, **__: environment)
    env_configurations.register(NAME, {'vecenv_type': NAME})
    keeper = _Keeper(environment, checkpoint, steps, report)
    patch_torch_jit()
    try:
        with redirect_stdout(io.StringIO()), suppress(_Finished):
            runner = Runner(keeper)
            runner.load(agent)
            runner.run_train({'train': True})
    except OSError as error:
        raise ModesuiteError(f'Cannot write to {folder}: {error.strerror}.') from error

    provenance = {
        'command': command,
        'task': task.name,
        'seed': seed,
        'steps': steps,
        'training_success': keeper.success,
        'training_cpu_s': round(time.process_time() - started_s),
        'versions': {name: version(name) for name in ('mujoco-core', 'rl-games', 'torch')},
    }
    content = convert_checkpoint(checkpoint, agent_file, interface, provenance, task)
    return save_trained_policy(content, output)
