"""Runs the export recipe of docs/policies.md."""

import re

import numpy as np
import pytest
from policy.samples import scramble
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from modesuite_ros.policy.importing import import_policy
from modesuite_ros.share import SHARE


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize('use_sde', [False, True])
@pytest.mark.parametrize('algorithm', [PPO, SAC])
def test_the_recipe_gives_the_models_own_actions(tmp_path, algorithm, use_sde):
    page, names = (SHARE / 'docs' / 'policies.md').read_text(), {}
    exec(re.search(r'```python\n(import torch.*?)```', page, re.DOTALL)[1], names)
    environment = VecNormalize(make_vec_env('Pendulum-v1'), clip_obs=2.0)
    observations = np.random.default_rng(0).normal(1, 3, (100, 3)).astype(np.float32)
    environment.obs_rms.update(observations)
    model = algorithm('MlpPolicy', environment, use_sde=use_sde, seed=0, device='cpu')
    scramble(model.policy)
    expected, _ = model.predict(environment.normalize_obs(observations), deterministic=True)

    names['export'](model, environment, tmp_path / 'exported.onnx')
    policy = import_policy(tmp_path / 'exported.onnx', None, None, tmp_path / 'policy.onnx')
    np.testing.assert_allclose(policy.infer_sequence(observations), expected, atol=1e-5, rtol=0)
    np.testing.assert_allclose(policy.statistics.mean, environment.obs_rms.mean, rtol=1e-6)
