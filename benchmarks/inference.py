"""One action from a policy file, against the rl_games player that holds the same network."""

import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from gymnasium.spaces import Box
from rl_games.algos_torch.players import PpoPlayerContinuous

import sim_bridge
from modesuite_ros.policy.importing import import_policy
from sim_bridge.training.torch_compatibility import patch_torch_jit

AGENT = Path(sim_bridge.__file__).parent / 'training' / 'ppo.yaml'
OBSERVATION_WIDTH, ACTION_WIDTH = 47, 9  # Place, in the native layout
ROUNDS, CALLS = 40, 200


def make_player(observation_width: int, action_width: int) -> PpoPlayerContinuous:
    """Return an untrained PPO player with the shipped policies' network, on one torch thread."""
    patch_torch_jit()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    params = yaml.safe_load(AGENT.read_text())['params']
    params['config'] |= {'env_name': 'none', 'device_name': 'cpu'}
    params['config']['env_info'] = {
        'observation_space': Box(-np.inf, np.inf, (observation_width,)),
        'action_space': Box(-1.0, 1.0, (action_width,)),
    }
    with contextlib.redirect_stdout(io.StringIO()):
        return PpoPlayerContinuous(params)


def _microseconds(call: Callable[[Any], Any], inputs: list[Any]) -> float:
    start = time.process_time()
    for value in inputs:
        call(value)
    return (time.process_time() - start) / len(inputs) * 1e6


def measure() -> dict[str, dict]:
    """Median CPU time of one action. The two sides take turns, so that load falls on both."""
    player = make_player(OBSERVATION_WIDTH, ACTION_WIDTH)
    with tempfile.TemporaryDirectory() as name:
        checkpoint = Path(name, 'policy.pth')
        torch.save({'model': player.model.state_dict()}, checkpoint)
        policy = import_policy(checkpoint, AGENT, None, Path(name, 'policy.onnx'))

    def play(observation: torch.Tensor) -> torch.Tensor:
        return player.get_action(observation, is_deterministic=True)

    arrays = list(np.random.default_rng(0).normal(size=(CALLS, OBSERVATION_WIDTH)))
    tensors = [torch.tensor(array, dtype=torch.float32) for array in arrays]
    np.testing.assert_allclose(policy.infer(arrays[0]), play(tensors[0]), atol=1e-5)
    rounds = [
        (_microseconds(policy.infer, arrays), _microseconds(play, tensors)) for _ in range(ROUNDS)
    ]
    ours, baseline = np.median(rounds, axis=0).tolist()
    return {'policy_inference': {'ours': ours, 'baseline': baseline, 'unit': 'us'}}


if __name__ == '__main__':
    print(json.dumps(measure(), indent=2))
