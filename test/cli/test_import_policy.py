import pytest
import torch
import typer
from policy.samples import make_player, ppo_params, save_run
from typer.testing import CliRunner

from modesuite_ros.cli.import_policy import import_policy
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import load_policy


@pytest.fixture
def modesuite_import(tmp_path, monkeypatch):
    """Runs the command in a folder with run.pth (60 inputs, 9 outputs) and agent.yaml."""
    monkeypatch.chdir(tmp_path)
    save_run(tmp_path, ppo_params(), {'model': make_player(ppo_params(), 60, 9).model.state_dict()})
    app = typer.Typer()
    app.command()(import_policy)
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False).stdout


def test_a_preset_takes_its_joints_from_the_width(modesuite_import):
    output = modesuite_import('run.pth --config agent.yaml --interface modesuite-place -o a/p.onnx')
    assert 'rl_games PPO, 60 inputs, 9 outputs' in output
    assert load_policy('a/p.onnx').interface.joints[-1] == 'arm0_f1x'


def test_the_same_run_gives_the_same_file(modesuite_import):
    for name in 'aba':
        assert 'no interface' in modesuite_import(f'run.pth --config agent.yaml -o {name}.onnx')
    assert load_policy('a.onnx').sha256 == load_policy('b.onnx').sha256


@pytest.mark.parametrize(
    ('line', 'reason'),
    [
        ('run.pth', 'with --config'),
        ('missing.pth --config agent.yaml', 'Cannot read missing.pth'),
        ('run.pth --config missing.yaml', 'Cannot read missing.yaml'),
        (
            'run.pth --config run.pth',
            'run.pth is a torch checkpoint, not an rl_games configuration',
        ),
        ('agent.yaml --config agent.yaml', 'is an rl_games configuration, not a torch checkpoint'),
        ('other.pt --config agent.yaml', 'neither rl_games nor rsl_rl'),
        ('run.pth --config agent.yaml --interface modesuite', 'one of modesuite-bend'),
        ('run.pth --config agent.yaml --interface modesuite-drag', 'gives 61 or 63'),
        ('run.pth --config agent.yaml --interface native --task place', "47 on the task 'place'"),
        ('run.pth --config agent.yaml --statistics stats.yaml', 'holds its own statistics'),
        ('run.pth --config agent.yaml', 'kept.onnx already exists'),
        ('kept.onnx', 'give a new .onnx file'),
    ],
)
def test_a_refusal_leaves_the_output_as_it_was(modesuite_import, tmp_path, line, reason):
    (tmp_path / 'kept.onnx').write_text('mine')
    (tmp_path / 'stats.yaml').write_text('{mean: [0], std: [1]}')
    torch.save({'policy': {}}, 'other.pt')
    with pytest.raises(ModesuiteError, match=reason):
        modesuite_import(f'{line} -o kept.onnx')
    assert (tmp_path / 'kept.onnx').read_text() == 'mine'


def test_an_interface_needs_nine_outputs(modesuite_import, tmp_path):
    save_run(tmp_path, ppo_params(), {'model': make_player(ppo_params(), 58, 8).model.state_dict()})
    with pytest.raises(ModesuiteError, match='has 8 outputs'):
        modesuite_import('run.pth --config agent.yaml --interface modesuite-place -o p.onnx')


@pytest.mark.parametrize('name', ['ppo', 'sac'])
def test_a_stable_baselines_zip_is_shown_the_way(modesuite_import, shared_data, name):
    path = shared_data / 'checkpoints' / 'sb3_zoo' / f'{name}_Pendulum-v1.zip'
    with pytest.raises(ModesuiteError, match=r'Stable-Baselines3.*export it to ONNX'):
        modesuite_import([str(path), '-o', 'p.onnx'])


@pytest.mark.parametrize(
    ('directory', 'line', 'message'),
    [
        (
            'env_yaml_as_config',
            '{0}/model_10.pt --config {0}/env.yaml',
            r'environment.*agent\.yaml',
        ),
        ('skrl_checkpoint', '{0}/best_agent.pt --config {0}/agent.yaml', 'is a skrl checkpoint'),
        ('observation_history', '{0}/policy.onnx --interface native', '3 stacked frames of 47'),
        ('observation_history', '{0}/policy.onnx --interface native --task place', '3 stacked'),
    ],
)
def test_a_reported_file_is_identified(modesuite_import, shared_data, directory, line, message):
    with pytest.raises(ModesuiteError, match=message):
        modesuite_import(line.format(shared_data / 'reports' / directory) + ' -o p.onnx')
