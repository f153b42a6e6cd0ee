"""rsl_rl's Gaussian actors: `ActorCritic` up to release 3, and the models that replaced it."""

import math
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import Statistics
from modesuite_ros.policy.importing.agent_file import AgentFile
from modesuite_ros.policy.importing.checkpoint import Weights
from modesuite_ros.policy.importing.layers import Activation, Clip, Layer, Normalise
from modesuite_ros.policy.importing.network import Network

ActivationName = Literal[
    'elu', 'selu', 'relu', 'crelu', 'lrelu', 'tanh', 'sigmoid', 'softplus', 'gelu', 'swish', 'mish',
    'identity',
]  # fmt: skip
STD_FLOOR = 0.01  # added to the deviation by rsl_rl's normaliser


def read_rsl_rl(
    path: Path, content: dict[Any, Any], agent: AgentFile, supplied: Statistics | None
) -> Network:
    if 'actor_state_dict' in content:
        weights = Weights(path, content['actor_state_dict'])
        actor = _model(weights, agent)
        prefix, normalised = 'obs_normalizer.', agent.get('actor.obs_normalization', bool, False)
        unused = ['std', 'log_std', 'distribution.std_param', 'distribution.log_std_param']
    else:
        weights = Weights(path, content['model_state_dict'])
        actor = _actor_critic(weights, agent)
        prefix, normalised = 'actor_obs_normalizer.', _is_normalised(agent)
        unused = ['std', 'log_std', 'critic.', 'memory_c.', 'critic_obs_normalizer.']
    network = Network.around('rsl_rl', actor)

    source = weights
    if 'obs_norm_state_dict' in content:  # release 2 keeps it beside the model
        source, prefix = Weights(path, content['obs_norm_state_dict']), ''
    if source.has(f'{prefix}_mean'):
        if not normalised:
            raise weights.mismatch('it has a normaliser and normalisation is off')
        mean, std = (
            source.take(prefix + key, 1, network.input_width)[0] for key in ('_mean', '_std')
        )
        network.statistics = Statistics(mean=mean.tolist(), std=std.abs().tolist())
    elif normalised:
        if not supplied:
            raise ModesuiteError(
                f'{path} was trained with a normaliser but holds none, so its actions cannot be '
                'reproduced: give the means and deviations with --statistics.'
            )
        network.statistics = supplied.fitting(network.input_width)
    if network.statistics:
        mean, std = torch.tensor([network.statistics.mean, network.statistics.std])
        network.layers.insert(0, Normalise(mean, std + STD_FLOOR))
    weights.finish(*unused, f'{prefix}_var', f'{prefix}count')

    # Isaac Lab's wrapper clips the action before the task sees it.
    if (clip := agent.get('clip_actions', PositiveFloat, math.inf)) < math.inf:
        network.layers.append(Clip(clip))
        network.output_clip = clip
    return network


def _is_normalised(agent: AgentFile) -> bool:
    # Isaac Lab writes a setting that was left unset as {}.
    for name in ('policy.actor_obs_normalization', 'empirical_normalization'):
        if agent.get(name, Any, {}) != {}:
            return agent.get(name, bool)
    return False


def _model(weights: Weights, agent: AgentFile) -> list[Layer]:
    kind = agent.get('actor.class_name', Literal['MLPModel', 'RNNModel'])
    if agent.get('actor.network_cfg', Any, None):
        raise agent.unsupported('actor.network_cfg')
    distribution = agent.get(
        'actor.distribution_cfg.class_name',
        Literal['GaussianDistribution', 'HeteroscedasticGaussianDistribution'],
        'GaussianDistribution',
    )
    with_std = distribution.startswith('Hetero') or agent.get(
        'actor.state_dependent_std', bool, False
    )
    memory = _memory(weights, 'rnn.rnn', agent, 'actor') if kind == 'RNNModel' else []
    units = agent.get('actor.hidden_dims', list[PositiveInt], [256, 256, 256])
    return memory + _mlp(weights, 'mlp', units, _activation(agent, 'actor'), with_std)


def _actor_critic(weights: Weights, agent: AgentFile) -> list[Layer]:
    kind = agent.get('policy.class_name', Literal['ActorCritic', 'ActorCriticRecurrent'])
    memory = [] if kind == 'ActorCritic' else _memory(weights, 'memory_a.rnn', agent, 'policy')
    units = agent.get('policy.actor_hidden_dims', list[PositiveInt])
    with_std = agent.get('policy.state_dependent_std', bool, False)
    return memory + _mlp(weights, 'actor', units, _activation(agent, 'policy'), with_std)


def _activation(agent: AgentFile, section: str) -> Activation:
    return Activation(agent.get(f'{section}.activation', ActivationName))


def _memory(weights: Weights, name: str, agent: AgentFile, section: str) -> list[Layer]:
    kind = agent.get(f'{section}.rnn_type', Literal['lstm', 'gru'], 'lstm')
    units = agent.get(f'{section}.rnn_hidden_dim', PositiveInt, 256)
    count = agent.get(f'{section}.rnn_num_layers', PositiveInt, 1)
    return [*weights.recurrent(name, kind, units, count)]


def _mlp(
    weights: Weights, name: str, units: list[int], activation: Activation, with_std: bool
) -> list[Layer]:
    layers = weights.mlp(name, units, activation)
    head = weights.linear(f'{name}.{len(layers)}', None)
    return [*layers, head.first_half() if with_std else head]
