"""rl_games' PPO and SAC actors, as its 1.6 players compute them."""

import math
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import Statistics
from modesuite_ros.policy.importing.agent_file import AgentFile
from modesuite_ros.policy.importing.checkpoint import Weights
from modesuite_ros.policy.importing.layers import (
    Activation,
    Append,
    Clip,
    Keep,
    Layer,
    Normalise,
    Scale,
)
from modesuite_ros.policy.importing.network import Network

ActivationName = Literal[
    'relu', 'tanh', 'sigmoid', 'elu', 'selu', 'swish', 'gelu', 'softplus', 'None'
]
# The settings under each section of `network` that are reproduced, or cannot change the action.
KNOWN_SETTINGS = {
    '': 'name separate space mlp rnn normalization value_activation value_shape log_std_bounds',
    '.space': 'continuous',
    '.space.continuous': 'mu_activation sigma_activation mu_init sigma_init fixed_sigma min_sigma',
    '.mlp': 'units activation initializer regularizer d2rl norm_only_first_layer',
    '.rnn': 'name units layers layer_norm before_mlp concat_input concat_output',
}
CRITIC_AND_NOISE = ('sigma', 'value.', 'critic_mlp.', 'c_rnn.', 'c_layer_norm.')


def read_rl_games(
    path: Path, content: dict[Any, Any], agent: AgentFile, supplied: Statistics | None
) -> Network:
    params = 'train.params' if agent.has('train.params') else 'params'
    sac = 'actor' in content
    algorithm = agent.get(f'{params}.algo.name', Literal['a2c_continuous', 'sac'])
    weights = Weights(path, content['actor' if sac else 'model'])
    if sac != (algorithm == 'sac'):
        raise weights.mismatch(f'it was not trained by {algorithm}')
    models = (
        Literal['soft_actor_critic'] if sac else Literal['continuous_a2c_logstd', 'continuous_a2c']
    )
    agent.get(f'{params}.model.name', models)
    agent.get(
        f'{params}.network.name', Literal['soft_actor_critic'] if sac else Literal['actor_critic']
    )
    for section, keys in KNOWN_SETTINGS.items():
        agent.allow_only(f'{params}.network{section}', *keys.split())

    actor = (_sac_actor if sac else _ppo_actor)(weights, agent, f'{params}.network')
    network = Network.around(f'rl_games {"SAC" if sac else "PPO"}', actor)
    if agent.get(f'{params}.config.normalize_input', bool, False):
        _add_normaliser(network, weights, content, supplied)
    elif 'running_mean_std' in content or weights.has('running_mean_std.'):
        raise weights.mismatch('it has a normaliser and normalize_input is off')
    # Isaac Lab's wrapper and Isaac Gym's tasks clip the raw observation before rl_games sees it.
    network.input_clip = _bound(agent, f'{params}.env.clip_observations', 'clipObservations')
    if network.input_clip:
        network.layers.insert(0, Clip(network.input_clip))
    weights.finish('value_mean_std.', *(f'a2c_network.{name}' for name in CRITIC_AND_NOISE))
    _add_action_bounds(network, agent, params, sac)
    return network


def _bound(agent: AgentFile, isaac_lab_name: str, hydra_key: str) -> float | None:
    bound = agent.get(isaac_lab_name, PositiveFloat, None) or agent.get(
        f'task.env.{hydra_key}', PositiveFloat, None
    )
    return None if bound == math.inf else bound


def _add_normaliser(
    network: Network, weights: Weights, content: dict[Any, Any], supplied: Statistics | None
) -> None:
    sources = [(weights, 'running_mean_std.')] if weights.has('running_mean_std.') else []
    # The player lets a normaliser at the top level replace the model's own.
    if 'running_mean_std' in content:
        sources.append((Weights(weights.path, content['running_mean_std']), ''))
    statistics = supplied
    for source, prefix in sources:
        mean = source.take(f'{prefix}running_mean', network.input_width)
        variance = source.take(f'{prefix}running_var', network.input_width)
        source.take(f'{prefix}count')
        if (variance < 0).any():
            raise ModesuiteError(f'{weights.path} is damaged: a variance in it is negative.')
        statistics = Statistics(mean=mean.tolist(), std=variance.double().sqrt().tolist())
    if not statistics:
        raise ModesuiteError(
            f'{weights.path} was trained with normalize_input but holds no normaliser (SAC in '
            'rl_games 1.6.1 and earlier never saved it), so its actions cannot be reproduced: '
            'train again with rl_games 1.6.5, or give the means and deviations with --statistics.'
        )
    network.statistics = statistics.fitting(network.input_width)
    # Rounded as the trainer rounds, in float32.
    divisor = (torch.tensor([std * std for std in statistics.std]) + 1e-5).sqrt()
    network.layers[:0] = [Normalise(torch.tensor(statistics.mean), divisor), Clip(5.0)]


def _add_action_bounds(network: Network, agent: AgentFile, params: str, sac: bool) -> None:
    """Isaac Lab's action space is ± env.clip_actions. Isaac Gym's is ±1, whatever it clips to."""
    name = f'{params}.env.clip_actions'
    space = agent.get(name, PositiveFloat, 1.0)
    clip = _bound(agent, name, 'clipActions')
    if sac and space != 1:
        raise agent.refusal(
            name,
            "rl_games' SAC trainer and player disagree unless this is 1; export the network "
            'to ONNX as you mean it to run, and import that',
        )
    if sac:
        network.output_clip = 1.0
    elif agent.get(f'{params}.config.clip_actions', bool, True):
        if space == math.inf:
            raise agent.refusal(name, 'rl_games cannot stretch actions to an infinite bound')
        network.layers += [Clip(1.0)] if space == 1 else [Clip(1.0), Scale(space)]
        network.output_clip = space
    if clip and clip < (network.output_clip or math.inf):
        network.layers.append(Clip(clip))
        network.output_clip = clip


def _activation(agent: AgentFile, name: str) -> Activation:
    chosen = agent.get(name, ActivationName)
    return Activation('identity' if chosen == 'None' else chosen)


def _mlp(weights: Weights, name: str, agent: AgentFile, section: str) -> list[Layer]:
    units = agent.get(f'{section}.mlp.units', list[PositiveInt])
    activation = _activation(agent, f'{section}.mlp.activation')
    if not agent.get(f'{section}.mlp.d2rl', bool, False):
        # In 1.6, `normalization` adds nothing to a plain MLP.
        return weights.mlp(name, units, activation)
    layers: list[Layer] = []
    normalised = agent.get(f'{section}.normalization', Literal['layer_norm', 'None'], 'None')
    for index, size in enumerate(units):
        linear = weights.linear(f'{name}.linears.{index}', size)
        norm = []
        if normalised == 'layer_norm':
            norm.append(weights.layer_norm(f'{name}.norm_layers.{index}', size))
        if index == 0:
            layers += [Keep('dense'), linear, activation, *norm]
        else:
            layers += [Append('dense'), linear, *norm, activation]
    return layers


def _ppo_actor(weights: Weights, agent: AgentFile, section: str) -> list[Layer]:
    layers = _mlp(weights, 'a2c_network.actor_mlp', agent, section)
    if agent.has(f'{section}.rnn'):
        layers = _with_memory(layers, weights, agent, section)
    head = weights.linear('a2c_network.mu', None)
    return [*layers, head, _activation(agent, f'{section}.space.continuous.mu_activation')]


def _with_memory(mlp: list[Layer], weights: Weights, agent: AgentFile, section: str) -> list[Layer]:
    def is_set(key: str) -> bool:
        return agent.get(f'{section}.rnn.{key}', bool, False)

    prefix = 'a2c_network.a_' if agent.get(f'{section}.separate', bool, False) else 'a2c_network.'
    kind = agent.get(f'{section}.rnn.name', Literal['lstm', 'gru'])
    units, count = (agent.get(f'{section}.rnn.{key}', PositiveInt) for key in ('units', 'layers'))
    memory: list[Layer] = [*weights.recurrent(f'{prefix}rnn.rnn', kind, units, count)]
    if is_set('layer_norm'):
        memory.append(weights.layer_norm(f'{prefix}layer_norm', units))
    if is_set('concat_output'):
        memory.append(Append('input'))
    if is_set('before_mlp'):
        return [Keep('input'), *memory, *mlp]
    return [Keep('input'), *mlp, *([Append('input')] if is_set('concat_input') else []), *memory]


def _sac_actor(weights: Weights, agent: AgentFile, section: str) -> list[Layer]:
    layers = _mlp(weights, 'trunk', agent, section)
    head = weights.linear(f'trunk.{len(layers)}', None)
    return [*layers, head.first_half(), Activation('tanh')]
