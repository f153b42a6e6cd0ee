"""Each mistake is made once in the data that training saw, or once in what the robot reports."""

from dataclasses import replace

import numpy as np
import pytest
from policy.samples import IN_THE_LAB, make_policy, make_robot, make_scene

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import PolicyRunner
from modesuite_ros.policy.controller import Controller
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.tasks import load_task

PLACE = load_task('place')
PRESET = 'modesuite-place'


def walk(count=400):
    """Moments of a walk from the start to the table."""
    random = np.random.default_rng(0)
    for done in random.uniform(size=count):
        pose = np.array([-0.8, -0.3, 0.5]) + done * np.array([1.2, 0.8, 0.2])
        scene = make_scene(*pose + random.normal(0, 0.2, 3))
        scene = replace(scene, points=scene.points + random.normal(0, 0.08, 3))
        yield scene, make_robot(ARM_READY + random.normal(0, 0.25, 6))


def observations(name):
    controller = Controller(load_interface(name), PLACE)
    for scene, robot in walk():
        controller.reset(robot)
        yield controller.observe(scene, robot)


def trained(folder, name, change=lambda seen: seen, task=PLACE, **settings):
    seen = change(np.array(list(observations(name))))
    return PolicyRunner(make_policy(folder, name, seen.shape[1], seen, **settings), task)


@pytest.fixture(scope='module', params=['native', PRESET])
def runner(request, tmp_path_factory):
    return trained(tmp_path_factory.mktemp('policy'), request.param)


def refusal(runner, scene, robot):
    """Return why the start is refused, which a run must also warn of."""
    with pytest.raises(ModesuiteError) as caught:
        runner.check(scene, robot)
    runner.reset()
    runner.step(scene, robot)
    assert runner.warnings[0] in str(caught.value)
    assert len(runner.warnings) == 1
    return runner.warnings[0]


def columns(first, order):
    def change(seen):
        seen[:, first : first + len(order)] = seen[:, first + np.array(order)]
        return seen

    return change


def plus(span, amount):
    def change(seen):
        seen[:, span] += amount
        return seen

    return change


def times(span, factor):
    def change(seen):
        seen[:, span] *= factor
        return seen

    return change


def in_base_frame(seen):
    seen[:, :12] = np.array(list(observations('native')))[:, :12]
    return seen


SDK_ORDER = [1, 6, 11, 2, 7, 12, 3, 8, 13, 4, 9, 14, 0, 5, 10, 15, 16, 17]
IN_TRAINING = {
    'joint_positions: the joints arm0_sh1 and arm0_el0 look swapped': columns(
        27, [5, 1, 2, 3, 4, 0]
    ),
    'joint_positions: several joints look swapped': columns(22, SDK_ORDER),
    'base_quaternion: the quaternion order looks swapped': columns(15, [1, 2, 3, 0]),
    'object_points: the points look reversed': columns(0, [9, 10, 11, 6, 7, 8, 3, 4, 5, 0, 1, 2]),
    'object_points: training seems to have used millimetres': times(slice(0, 12), 1000),
    'joint_positions: training seems to have used degrees': times(slice(22, 40), 57.3),
    'object_points: the frame looks wrong, as the values fit training in the base': in_base_frame,
    "goals: the goal 'table' looks moved, by about 0.15 m": plus(19, 0.15),
    'base_position: the frame looks wrong, with everything about': plus(slice(2, 15, 3), 0.5),
    'joint_positions.fl_kn is -1.5 rad, and training saw -4': plus(33, -2.5),
}


def test_no_moment_of_training_is_refused_or_warned_of(runner):
    runner.reset()
    assert runner.warnings == []
    for scene, robot in walk():
        runner.check(scene, robot)
        runner.reset()
        runner.step(scene, robot)
        assert runner.warnings == []


@pytest.mark.parametrize('name', IN_TRAINING)
def test_another_convention_in_training_is_named(tmp_path, name):
    runner = trained(tmp_path, PRESET, IN_TRAINING[name])
    assert name in refusal(runner, make_scene(), make_robot())


@pytest.mark.parametrize('name', IN_THE_LAB)
def test_a_mistake_in_the_lab_is_named(runner, name):
    assert name in refusal(runner, *IN_THE_LAB[name](make_scene(), make_robot()))


def test_millimetres_are_named_behind_the_trainers_clip(tmp_path):
    runner = trained(tmp_path, PRESET, env={'clip_observations': 5.0})
    assert 'millimetres' in refusal(runner, *IN_THE_LAB['millimetres'](make_scene(), make_robot()))


def test_a_goal_seen_from_the_body_may_move_a_little_with_a_warning(tmp_path):
    seen = np.array(list(observations('native')))
    policy = make_policy(tmp_path, 'native', 47, seen, task=PLACE)
    runner = PolicyRunner(policy, PLACE.model_copy(update={'goals': {'table': (1.6, 1.5, 0.83)}}))
    runner.check(make_scene(), make_robot())
    runner.step(make_scene(), make_robot())
    assert "the goal 'table' has moved 0.10 m" in runner.warnings[0]


def test_a_swap_within_the_spreads_is_named_by_a_joints_reach(tmp_path):
    """Absolute targets keep a preset's arm near zero, so that even a proper start is far out."""
    runner = trained(tmp_path, PRESET, plus([27, 32], [0.7, -1.6]))
    runner.check(make_scene(), make_robot())
    name = 'arm0_sh1 and arm0_el0 look swapped'
    assert name in refusal(runner, *IN_THE_LAB[name](make_scene(), make_robot()))
