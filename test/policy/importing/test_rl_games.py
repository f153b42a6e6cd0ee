import json
import pickle
from itertools import product

import numpy as np
import pytest
import torch
import yaml
from policy.samples import make_player, play, ppo_params, save_run, scramble

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import load_policy
from modesuite_ros.policy.importing import import_policy
from modesuite_ros.policy.importing.checkpoint import read_checkpoint

# Checkpoint, configuration, and the clips that the trainer's environment applies round the player.
PUBLIC = [
    ('ppo_taskhyper/Ant.pth', 'Ant.config.yaml', np.inf),
    ('ppo_taskhyper/Anymal.pth', 'Anymal.config.yaml', 5),
    ('ppo_taskhyper/Cartpole.pth', 'Cartpole.config.yaml', 5),
    ('ppo_dronenavigation/Crazyflie.pth', 'config.yaml', 5),
    ('ppo_aerial_gym/attitude_policy.pth', 'ppo_aerial_quad.yaml', np.inf),
    ('ppo_aerial_gym/vel_control_lmf2_direct.pth', 'ppo_aerial_quad.yaml', np.inf),
]
ACTIVATIONS = ['relu', 'tanh', 'sigmoid', 'elu', 'selu', 'swish', 'gelu', 'softplus', 'None']
SWITCHES = ('before_mlp', 'concat_input', 'concat_output')
NETWORKS = [
    *({'mlp': {'activation': name}} for name in ACTIVATIONS),
    {'separate': True, 'fixed_sigma': False},
    {'mu_activation': 'tanh'},
    {'normalization': 'layer_norm'},
    {'normalization': 'layer_norm', 'mlp': {'d2rl': True, 'units': [8, 9, 10]}},
    {'mlp': {'d2rl': True}, 'rnn': {'name': 'gru', 'units': 6, 'layers': 1, 'before_mlp': True}},
    {'mlp': {'units': []}, 'rnn': {'name': 'lstm', 'units': 6, 'layers': 1}},
    {'config': {'normalize_input': False, 'normalize_value': False, 'clip_actions': False}},
    *(
        {
            'separate': separate,
            'rnn': {
                'name': name,
                'units': 6,
                'layers': 1 + separate,
                'layer_norm': sum(on) % 2 == 1,
            }
            | dict(zip(SWITCHES, on, strict=True)),
        }
        for name, separate, *on in product(('lstm', 'gru'), *[(False, True)] * 4)
    ),
]


def inputs(width, steps=30):
    return 3 * np.random.default_rng(1).normal(size=(steps, width))


def reload(folder, *run, **options):
    (folder / 'policy.onnx').unlink(missing_ok=True)
    return load_policy(import_policy(*run, None, folder / 'policy.onnx', **options).path)


@pytest.fixture
def run(tmp_path):
    """A small PPO run, which a test may change before it imports it."""
    params = ppo_params()
    content = {'model': make_player(params, 5, 2).model.state_dict()}
    return params, content, lambda: reload(tmp_path, *save_run(tmp_path, params, content))


@pytest.mark.parametrize(('name', 'config', 'clip'), PUBLIC)
def test_a_public_checkpoint_matches_the_player(shared_data, tmp_path, name, config, clip):
    path = shared_data / 'checkpoints' / f'rl_games_{name}'
    policy = reload(tmp_path, path, path.with_name(config))
    settings = yaml.safe_load(path.with_name(config).read_text())
    player = make_player(
        settings.get('train', settings)['params'], policy.input_width, policy.output_width
    )
    player.model.load_state_dict(read_checkpoint(path)['model'])
    observations = inputs(policy.input_width, 200) / 3
    if policy.statistics:
        observations = observations * policy.statistics.std + policy.statistics.mean
    expected = play(player, observations.clip(-clip, clip))
    assert (np.abs(expected) < 1).mean() > 0.05
    np.testing.assert_allclose(policy.infer_sequence(observations), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize('name', ['lstm_1.6.5', 'sac_1.6.5'])
def test_a_trained_sample_matches_its_recorded_sequence(shared_data, tmp_path, name):
    stem = shared_data / 'checkpoints' / 'rl_games_selftrained' / name
    policy = reload(tmp_path, f'{stem}.pth', f'{stem}.agent.yaml')
    recorded = json.loads(stem.with_name(f'{name}.player_outputs.json').read_text())
    for _ in range(2):
        actions = [policy.infer(row) for row in recorded['obs']]
        np.testing.assert_allclose(actions, recorded['action'], atol=1e-5, rtol=0)
        policy.reset()


def test_a_sac_file_without_its_normaliser_is_refused(shared_data, tmp_path):
    stem = shared_data / 'checkpoints' / 'rl_games_selftrained' / 'sac_1.6.1'
    with pytest.raises(ModesuiteError, match='holds no normaliser'):
        reload(tmp_path, f'{stem}.pth', f'{stem}.agent.yaml')
    assert not list(tmp_path.iterdir())


def test_supplied_statistics_restore_a_lost_normaliser(shared_data, tmp_path):
    stem = shared_data / 'checkpoints' / 'rl_games_selftrained' / 'sac_1.6.5'
    content = read_checkpoint(stem.with_name('sac_1.6.5.pth'))
    lost = content.pop('running_mean_std')
    torch.save(content, tmp_path / 'lost.pth')
    values = {'mean': lost['running_mean'].tolist(), 'std': lost['running_var'].sqrt().tolist()}
    statistics = tmp_path / 'statistics.json'
    statistics.write_text(json.dumps(values))
    policy = reload(tmp_path, tmp_path / 'lost.pth', f'{stem}.agent.yaml', statistics=statistics)
    recorded = json.loads(stem.with_name('sac_1.6.5.player_outputs.json').read_text())
    np.testing.assert_allclose(
        policy.infer_sequence(recorded['obs']), recorded['action'], atol=1e-5
    )


@pytest.mark.parametrize('settings', NETWORKS, ids=str)
def test_each_kind_of_network_matches_the_player(tmp_path, settings):
    params = ppo_params(**settings)
    player = make_player(params, 5, 3)
    scramble(player.model)
    policy = reload(tmp_path, *save_run(tmp_path, params, {'model': player.model.state_dict()}))
    assert policy.recurrent == ('rnn' in settings)
    np.testing.assert_allclose(
        policy.infer_sequence(inputs(5)), play(player, inputs(5)), atol=1e-5, rtol=0
    )


def test_isaac_labs_gru_configuration_matches_the_player(shared_data, tmp_path):
    config = shared_data / 'checkpoints' / 'rl_games_gru_leap_yaml_only' / 'agent.yaml'
    player = make_player(yaml.safe_load(config.read_text())['params'], 20, 16)
    torch.save({'model': player.model.state_dict()}, tmp_path / 'run.pth')
    actions = reload(tmp_path, tmp_path / 'run.pth', config).infer_sequence(inputs(20))
    np.testing.assert_allclose(actions, play(player, inputs(20).clip(-5, 5)), atol=1e-5, rtol=0)


def test_isaac_labs_action_bound_stretches_the_action(tmp_path):
    params = ppo_params(env={'clip_actions': 100.0, 'clip_observations': 2.0})
    player = make_player(params, 5, 3, bound=100.0)
    policy = reload(tmp_path, *save_run(tmp_path, params, {'model': player.model.state_dict()}))
    expected = play(player, inputs(5).clip(-2, 2))
    assert np.abs(expected).max() > 5
    np.testing.assert_allclose(policy.infer_sequence(inputs(5)), expected, atol=1e-4)


@pytest.mark.parametrize('prefix', ['_orig_mod.', 'module.', 'module._orig_mod.'])
def test_a_compiled_or_distributed_prefix_changes_nothing(run, prefix):
    _, content, imported = run
    expected = imported().infer_sequence(inputs(5))
    content['model'] = {prefix + key: value for key, value in content['model'].items()}
    np.testing.assert_array_equal(imported().infer_sequence(inputs(5)), expected)


@pytest.mark.parametrize(
    ('name', 'value', 'reason'),
    [
        ('network.mlp.units', [16], 'accounts for|do not join'),
        ('network.mlp.units', [16, 13], '12 x 16, not 13 x n'),
        ('network.mlp.activation', 'crelu', 'mlp.activation'),
        ('network.mlp.activation', '${oc.env:ACTIVATION}', 'needs Hydra'),
        ('network.cnn', {'type': 'conv2d'}, 'network.cnn: this setting cannot be reproduced'),
        ('network.rnn', {'name': 'gru', 'units': 4, 'layers': 1}, 'weight_ih_l0'),
        ('network.name', 'my_network', 'network.name'),
        ('algo.name', 'sac', 'not trained by sac'),
        ('algo.name', 'a2c_discrete', 'algo.name'),
        ('config.normalize_input', False, 'normalize_input is off'),
        ('config.normalize_input', 'false', 'valid boolean'),
        ('config.Clip_Actions', False, "must be spelled 'clip_actions'"),
        ('env.clip_actions', float('inf'), 'infinite bound'),
    ],
)
def test_a_configuration_that_cannot_be_reproduced_is_refused(run, name, value, reason):
    section, _, imported = run
    *parents, key = name.split('.')
    for parent in parents:
        section = section[parent]
    section[key] = value
    with pytest.raises(ModesuiteError, match=reason):
        imported()


def test_a_hydra_reference_is_followed(run):
    params, _, imported = run
    expected = imported().infer_sequence(inputs(5))
    params['config']['chosen'] = 'elu'
    params['network']['mlp']['activation'] = '${...config.chosen}'
    np.testing.assert_array_equal(imported().infer_sequence(inputs(5)), expected)


def test_diverged_weights_are_refused(run):
    _, content, imported = run
    content['model']['a2c_network.mu.bias'][0] = np.nan
    with pytest.raises(ModesuiteError, match='diverged'):
        imported()


class Touches:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), 'w')


def test_no_code_runs_from_a_checkpoint_or_its_configuration(run, tmp_path):
    params, content, imported = run
    marker = tmp_path / 'ran'
    checkpoint, config = save_run(tmp_path, params, content)
    config.write_text(f'{config.read_text()}hook: !!python/object/apply:open [{marker}, w]\n')
    reload(tmp_path, checkpoint, config)
    content['env_state'] = Touches(marker)
    with pytest.raises(ModesuiteError, match='could run code'):
        imported()
    checkpoint.write_bytes(pickle.dumps(Touches(marker), protocol=2))
    with pytest.raises(ModesuiteError, match='could run code'):
        reload(tmp_path, checkpoint, config)
    assert not marker.exists()
