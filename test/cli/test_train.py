import resource
import tempfile
from contextlib import contextmanager

import numpy as np
import pytest
import typer
from rich.progress import Progress
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from modesuite_ros.cli.main import app as main_app
from modesuite_ros.cli.train import train
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import PolicyRunner, load_policy
from modesuite_ros.policy.importing import import_policy
from modesuite_ros.tasks import load_task

app = typer.Typer()
app.command()(train)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def answers(policy):
    return policy.infer(np.array(policy.statistics.mean) + 0.1)


def test_ppo_trains_and_its_recorded_command_trains_the_same_policy(tmp_path):
    result = run('place --steps 3000 --seed 0 --keep run -o first.onnx')
    assert 'That is low' in result.stdout and '100%' in result.stderr
    first = load_policy('first.onnx')
    PolicyRunner(first, load_task('place'))
    curves = EventAccumulator('run/rl_games/summaries').Reload()
    assert curves.Scalars('info/last_lr')[0].value == pytest.approx(1e-3, rel=0.5)
    by_hand = import_policy('run/checkpoint.pth', 'run/agent.yaml', 'native', 'by_hand.onnx')
    np.testing.assert_array_equal(answers(first), answers(by_hand))

    run(first.provenance['command'].removeprefix('modesuite train '))
    np.testing.assert_array_equal(answers(first), answers(load_policy('place_ppo.onnx')))
    assert {path.name for path in tmp_path.iterdir()} == {
        'run',
        'first.onnx',
        'by_hand.onnx',
        'place_ppo.onnx',
    }


def test_sac_trains_in_another_interface():
    run('place --algo SAC --steps 4500 --interface modesuite-place')
    policy = load_policy('place_sac.onnx')
    assert (policy.provenance['trainer'], policy.input_width) == ('rl_games SAC', 58)
    assert policy.interface.action.arm_mode == 'absolute'


@pytest.mark.parametrize(
    ('line', 'words'),
    [
        ('juggle', 'no task'),
        ('place --interface mine', 'no interface'),
        ('place -o policy.pth', r'\.onnx'),
        ('place -o old.onnx', 'already exists'),
        ('place --keep old.onnx', 'already exists'),
        ('place -o old.onnx/new.onnx', 'Cannot write'),
    ],
)
def test_bad_input_is_refused_before_training(tmp_path, line, words):
    (tmp_path / 'old.onnx').write_text('mine')
    with pytest.raises(ModesuiteError, match=words):
        run(line)
    assert (tmp_path / 'old.onnx').read_text() == 'mine'


def call_after_each_epoch(monkeypatch, callback):
    """The progress bar is updated once an epoch, after the checkpoint is saved."""
    monkeypatch.setattr(Progress, 'update', lambda *_, **__: callback())


@contextmanager
def restore_file_size_limit():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_file_created_during_training_is_not_replaced(tmp_path, monkeypatch):
    call_after_each_epoch(monkeypatch, lambda: (tmp_path / 'p.onnx').write_text('mine'))
    result = run('place --steps 1 -o p.onnx')
    assert (tmp_path / 'p.onnx').read_bytes() == b'mine'
    assert '--policy p.1.onnx' in result.stdout
    assert load_policy('p.1.onnx').input_width == 47


def test_ctrl_c_keeps_the_checkpoint_and_prints_the_command_that_imports_it(tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    call_after_each_epoch(monkeypatch, interrupt)
    result = run('place -o p.onnx')
    assert result.exit_code == 130 and not (tmp_path / 'p.onnx').exists()
    command = result.stderr.partition('run: modesuite ')[2]
    assert CliRunner().invoke(main_app, command, catch_exceptions=False).exit_code == 0
    PolicyRunner(load_policy('p.onnx'), load_task('place'))


def test_a_failed_write_leaves_the_previous_checkpoint_intact(tmp_path, monkeypatch):
    with (
        restore_file_size_limit() as set_limit,
        pytest.raises(ModesuiteError, match='Cannot write'),
    ):
        call_after_each_epoch(monkeypatch, lambda: set_limit(100_000))
        run('place --steps 6000 -o p.onnx')
    (checkpoint,) = tmp_path.glob('*/checkpoint.pth')
    policy = import_policy(checkpoint, checkpoint.with_name('agent.yaml'), 'native', 'p.onnx')
    assert policy.input_width == 47


def test_a_policy_that_cannot_be_written_is_saved_in_the_temporary_directory(tmp_path, monkeypatch):
    def replace_directory_with_file():
        (tmp_path / 'out').rmdir()
        (tmp_path / 'out').touch()

    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    call_after_each_epoch(monkeypatch, replace_directory_with_file)
    with pytest.raises(ModesuiteError, match='Cannot write out') as caught:
        run('place --steps 1 --keep run -o out/p.onnx')
    (copy,) = tmp_path.glob('*/p.onnx')
    assert str(copy) in str(caught.value) and load_policy(copy).input_width == 47
