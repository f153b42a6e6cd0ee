import json

import numpy as np
import onnx
import pytest
from vision.scenes import COLUMNS, TASK, demos, robot, train, view

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import Policy, load_policy, make_runner
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.state import View
from modesuite_ros.tasks import load_task

COVERED = View.of(0.0, np.zeros((42, 70, 3), np.uint8))
OTHER_ROOM = view(None, 999)


@pytest.fixture(scope='module')
def policy(tmp_path_factory, model):
    return train(model, demos(15) + demos(5, 'empty'), tmp_path_factory.mktemp('policy') / 'p.onnx')


def test_new_walls_do_not_hold_the_robot(policy):
    runner = make_runner(policy, TASK)
    for seed in range(500, 530):
        command = runner.step(seen := view(seed % len(COLUMNS), seed), robot())
        assert runner.observation[0] < 1
        assert command.stamp_s == seen.stamp_s
    assert (len(runner.observation), runner.warnings) == (len(runner.labels), [])


def test_the_policy_is_told_how_far_the_gripper_is_ajar(policy):
    runner, ajar = make_runner(policy, TASK), robot()
    runner.step(view(2, 1), robot())
    ajar.joint_position[-1] = -np.pi / 8
    runner.step(view(2, 1), ajar)
    assert runner.observation[runner.labels.index('grip_open')] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize('far', [COVERED, OTHER_ROOM])
def test_a_far_view_stills_the_robot_at_once_and_holds_it_on_the_third_tick(policy, far):
    runner = make_runner(policy, TASK)
    with pytest.raises(ModesuiteError, match='far from every demonstration'):
        runner.check(far, robot())
    for _ in range(2):  # a near view in between starts the count again
        assert (before := runner.step(view(2, 1), robot())).base_velocity[0] > 0.1
        for _ in range(2):
            command = runner.step(far, robot())
            assert not command.base_velocity.any()
            assert (command.arm_position == before.arm_position).all()
            assert 'far from' in runner.warnings[0]
    with pytest.raises(ModesuiteError, match='far from every demonstration'):
        runner.step(far, robot())


def test_the_distance_alone_holds_on_a_covered_lens(tmp_path, model):
    runner = make_runner(train(model, demos(8), tmp_path / 'p.onnx', steps=1), TASK)
    runner.check(view(1, 700), robot())
    with pytest.raises(ModesuiteError, match='far from every demonstration'):
        runner.check(COVERED, robot())


def test_bad_input_is_named(policy):
    runner = make_runner(policy, TASK)
    for seen, state, words in [
        (view(0, 0, scale=2), robot(), r'is \(140, 84\) pixels'),
        (View(0.0, view(0, 0).jpeg[:-200]), robot(), 'not a whole JPEG'),
        (view(0, 0), robot(np.nan * ARM_READY), 'not finite'),
    ]:
        with pytest.raises(ModesuiteError, match=words):
            runner.check(seen, state)


def test_a_policy_for_another_sensor_or_camera_is_refused(policy):
    for chosen, task, words in [
        (policy, 'place', 'reads camera images.* gives markers'),
        (load_policy('place_ppo'), 'curtain', 'reads markers.* gives camera images'),
        (policy, 'curtain', r'trained on views of \(70, 42\)'),
    ]:
        with pytest.raises(ModesuiteError, match=words):
            make_runner(chosen, load_task(task))


@pytest.mark.parametrize(
    'change', [{'fit': 'crop'}, {'size': [84, 42]}, {'grid': None}, {'sha256': 'f' * 64}]
)
def test_an_encoder_other_than_that_of_training_is_refused(policy, change):
    network = onnx.load(policy.path)
    manifest = json.loads(network.metadata_props[0].value)
    manifest['image']['encoder'] |= change
    network.metadata_props[0].value = json.dumps(manifest)
    with pytest.raises(ModesuiteError, match=r'was trained (on|with)'):
        make_runner(Policy(network.SerializeToString(), policy.path), TASK)
