import numpy as np
import pytest
import torch
import yaml
from policy.samples import scramble
from rsl_rl import models
from tensordict import TensorDict

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import Evaluator
from modesuite_ros.policy.importing import import_policy

OBSERVATIONS = 3 * np.random.default_rng(1).normal(size=(30, 5)).astype(np.float32)
ACTIVATIONS = 'elu selu relu crelu lrelu tanh sigmoid softplus gelu swish mish identity'
ACTORS = [
    *({'activation': name} for name in ACTIVATIONS.split()),
    {'obs_normalization': False},
    {'distribution_cfg': {'class_name': 'GaussianDistribution', 'std_type': 'log'}},
    {'distribution_cfg': {'class_name': 'HeteroscedasticGaussianDistribution'}},
    {'class_name': 'RNNModel', 'rnn_type': 'lstm', 'rnn_hidden_dim': 6, 'rnn_num_layers': 2},
    {'class_name': 'RNNModel', 'rnn_type': 'gru', 'rnn_hidden_dim': 6},
]


def make_actor(**changes):
    """Return rsl_rl's own actor, its section of agent.yaml, and its actions."""
    section = {
        'class_name': 'MLPModel',
        'hidden_dims': [12, 8],
        'activation': 'elu',
        'obs_normalization': True,
        'distribution_cfg': {'class_name': 'GaussianDistribution'},
    } | changes
    options = yaml.safe_load(yaml.safe_dump(section))
    steps = [TensorDict({'policy': torch.tensor(row[None])}, [1]) for row in OBSERVATIONS]
    torch.manual_seed(0)
    kind = getattr(models, options.pop('class_name'))
    actor = kind(steps[0], {'actor': ['policy']}, 'actor', 3, **options).eval()
    scramble(actor)
    with torch.no_grad():
        return actor, section, torch.cat([actor(step) for step in steps]).numpy()


def imported_actions(folder, content, config):
    torch.save(content, folder / 'model.pt')
    (folder / 'agent.yaml').write_text(yaml.safe_dump(config))
    policy = import_policy(folder / 'model.pt', folder / 'agent.yaml', None, folder / 'p.onnx')
    return policy.infer_sequence(OBSERVATIONS)


@pytest.mark.parametrize('changes', ACTORS, ids=str)
def test_each_kind_of_actor_matches_rsl_rl(tmp_path, changes):
    actor, section, expected = make_actor(**changes)
    actions = imported_actions(
        tmp_path, {'actor_state_dict': actor.state_dict()}, {'actor': section}
    )
    np.testing.assert_allclose(actions, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize('release', [2, 3])
def test_the_names_of_earlier_releases_give_the_same_actor(tmp_path, release):
    actor, _, expected = make_actor(class_name='RNNModel', rnn_type='gru', rnn_hidden_dim=6)
    model = {'std': torch.ones(3), **actor.mlp.state_dict(prefix='actor.')}
    model |= actor.rnn.state_dict(prefix='memory_a.')
    content = {'model_state_dict': model}
    policy = {'class_name': 'ActorCriticRecurrent', 'actor_hidden_dims': [12, 8]}
    policy |= {'activation': 'elu', 'rnn_type': 'gru', 'rnn_hidden_dim': 6}
    config = {'policy': policy, 'clip_actions': 0.2, 'empirical_normalization': None}
    if release == 2:
        content['obs_norm_state_dict'] = actor.obs_normalizer.state_dict()
        config['empirical_normalization'] = True
    else:
        model |= actor.obs_normalizer.state_dict(prefix='actor_obs_normalizer.')
        policy['actor_obs_normalization'] = True
    actions = imported_actions(tmp_path, content, config)
    np.testing.assert_allclose(actions, expected.clip(-0.2, 0.2), atol=1e-5, rtol=0)


def test_the_public_checkpoint_matches_its_own_export(shared_data, tmp_path):
    folder = shared_data / 'checkpoints' / 'rsl_rl_dls_aliengo'
    policy = import_policy(
        folder / 'model_7999.pt', folder / 'agent.yaml', None, tmp_path / 'policy.onnx'
    )
    export = Evaluator((folder / 'policy.onnx').read_bytes(), folder / 'policy.onnx')
    observations = np.random.default_rng(1).normal(size=(200, 260))
    np.testing.assert_allclose(
        policy.infer_sequence(observations), export.infer_sequence(observations), atol=1e-5, rtol=0
    )


@pytest.mark.parametrize(
    ('trained', 'claimed', 'reason'),
    [
        ({'distribution_cfg': {'class_name': 'BetaDistribution'}}, {}, 'distribution_cfg'),
        ({'obs_normalization': False}, {'obs_normalization': True}, 'holds none'),
        ({}, {'obs_normalization': False}, 'normalisation is off'),
        ({}, {'hidden_dims': [12]}, "accounts for 'mlp.4"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(tmp_path, trained, claimed, reason):
    actor, section, _ = make_actor(**trained)
    with pytest.raises(ModesuiteError, match=reason):
        imported_actions(
            tmp_path, {'actor_state_dict': actor.state_dict()}, {'actor': section | claimed}
        )


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize('changes', [ACTORS[0], *ACTORS[-2:]], ids=str)
def test_rsl_rls_onnx_export_keeps_its_memory_and_statistics(tmp_path, changes):
    actor, _, expected = make_actor(**changes)
    module, path = actor.as_onnx(), tmp_path / 'export.onnx'
    names = {'input_names': module.input_names, 'output_names': module.output_names}
    torch.onnx.export(module, module.get_dummy_inputs(), path, dynamo=False, **names)
    policy = import_policy(path, None, None, tmp_path / 'policy.onnx')
    np.testing.assert_allclose(policy.infer_sequence(OBSERVATIONS), expected, atol=1e-5, rtol=0)
    np.testing.assert_allclose(policy.statistics.mean, actor.obs_normalizer.mean)
    np.testing.assert_allclose(policy.statistics.std, actor.obs_normalizer.std, atol=0.011)
