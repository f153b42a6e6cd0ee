import json

import numpy as np
import pytest
import typer
import yaml
from policy.samples import make_policy
from typer.testing import CliRunner

from modesuite_ros.cli.inspect import inspect
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_every_input_and_output_has_a_name_unit_scale_and_range(tmp_path):
    seen = np.array([[1.0], [3.0]] * 500) * np.ones(58)
    path = make_policy(tmp_path, 'modesuite-place', 58, seen).path
    described = json.loads(run(path, '--json'))
    inputs, outputs = described['inputs'], described['outputs']
    assert (len(inputs), len(outputs)) == (58, 9)
    assert [(inputs[index]['name'], inputs[index]['unit']) for index in (0, 15, 19, 27, 57)] == [
        ('object_points.point0.x', 'm'),
        ('base_quaternion.w', ''),
        ('goals.table.x', 'm'),
        ('joint_positions.arm0_sh1', 'rad'),
        ('joint_velocities.arm0_wr1', 'rad/s'),
    ]
    assert inputs[0]['range'] == pytest.approx([-1, 5], abs=1e-3)
    assert outputs[2] == {
        'name': 'turn', 'unit': 'rad/s', 'scale': 0.1, 'offset': 0, 'range': [-0.1, 0.1]
    }  # fmt: skip
    text = ' '.join(run(path).split())
    assert '22 joint_positions.arm0_sh0 rad 1 2 1 -1 to 5' in text
    assert '8 arm0_wr1 rad 1.06 0 -1.06 to 1.06' in text
    assert 'trained at 100 Hz and runs at 10 Hz' in text


@pytest.mark.parametrize(
    ('trained_on', 'options', 'name'),
    [(None, [], 'goal1'), (None, ['--task', 'drag'], 'robot'), ('drag', [], 'robot')],
)
def test_goals_are_named_by_the_task(tmp_path, trained_on, options, name):
    path = make_policy(tmp_path, 'native', 50, task=trained_on and load_task(trained_on)).path
    assert json.loads(run(path, '--json', *options))['inputs'][15]['name'] == f'goals.{name}.x'


def test_a_policy_without_an_interface_is_listed_by_number(tmp_path):
    path = make_policy(tmp_path, None, 3, config={'normalize_input': False}).path
    text = ' '.join(run(path).split())
    assert '2 input2 - 1 - - -' in text
    assert '8 output8 - 1 0 -1 to 1' in text
    assert 'cannot drive the robot' in text


@pytest.mark.parametrize(
    ('policy', 'changes', 'message'),
    [
        ('drag_ppo', {}, 'has 50 inputs, and its interface gives 47'),
        ('place_ppo', {'rate_hz': 20}, 'make the two rate_hz agree'),
        ('curtain_bc', {}, 'reads camera images'),
    ],
)
def test_a_task_that_run_refuses_is_refused(tmp_path, policy, changes, message):
    task = yaml.safe_load((SHARE / 'config/tasks/place.yaml').read_text()) | changes
    (tmp_path / 'task.yaml').write_text(yaml.safe_dump(task))
    with pytest.raises(ModesuiteError, match=message):
        run(policy, '--task', tmp_path / 'task.yaml')
