"""A correctly wired lab that differs from training gets measurements, and no named mistake."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.policy import PolicyRunner, load_policy
from modesuite_ros.spot.body import ARM, ARM_LOWER, ARM_UPPER
from modesuite_ros.tasks import load_task
from sim_bridge.fast import run_fast
from sim_bridge.mujoco import MujocoWorld

POLICIES = 'place_ppo', 'place_modesuite', 'drag_ppo', 'lift_ppo', 'bend_ppo'


class RecordingRunner(PolicyRunner):
    """Starts from any observation, and collects the warnings of every step."""

    all_warnings = ()

    def check(self, scene, robot):
        pass

    def step(self, scene, robot):
        command = super().step(scene, robot)
        self.all_warnings = (*self.all_warnings, *self.warnings)
        return command


def read_start(task, seed):
    world = MujocoWorld(task)
    world.reset(seed)
    return world.scene(), world.robot()


@cache
def load_lab(name, goals_recorded=True):
    policy, task = load_policy(name), load_task(name.split('_')[0])
    if not goals_recorded:
        policy.manifest = policy.manifest.model_copy(update={'task': None})
    return policy, task, *read_start(task, 0)


def get_warnings(policy, task, scene, robot):
    runner = PolicyRunner(policy, task)
    runner.step(scene, robot)
    return runner.warnings


def move_goal(task, offset_m):
    name, position = next(iter(task.goals.items()))
    goals = task.goals | {name: tuple(np.add(position, offset_m))}
    return task.model_copy(update={'goals': goals})


def assert_only_measurements(warnings, goal_offset_m=0.0):
    true_statements = 'training saw', f'moved {goal_offset_m:.2f} m', f'about {goal_offset_m:.2f} m'
    assert [each for each in warnings if not any(map(each.__contains__, true_statements))] == []


@pytest.mark.parametrize(
    ('name', 'stiffness', 'seed'),
    [('place_sac', 0.03, 0), ('place_ppo', 0.01, 3), ('transport_ppo', 0.15, 3)],
)
def test_a_soft_rod_is_reported_by_its_points(name, stiffness, seed):
    policy, task, _, _ = load_lab(name)
    material = task.material.model_copy(update={'stiffness': (stiffness, stiffness)})
    task = task.model_copy(update={'material': material, 'episode_s': 10})
    runner = RecordingRunner(policy, task)
    list(run_fast(task, runner, [seed]))
    assert runner.all_warnings
    assert_only_measurements(runner.all_warnings)


def test_a_rod_that_is_bent_sideways_is_not_attributed_to_the_quaternion_order():
    policy, task, _, _ = load_lab('place_ppo')
    for seed in range(12):
        scene, robot = read_start(task, seed)
        # Reordering the quaternion sets the heading to 0, which this bend happens to match.
        points = turn(scene.points - scene.base_position, -yaw_of(scene.base_quat_wxyz))
        scene = replace(scene, points=points + scene.base_position)
        assert_only_measurements(get_warnings(policy, task, scene, robot))


@pytest.mark.parametrize('name', ['place_ppo', 'place_modesuite', 'drag_ppo'])
@pytest.mark.parametrize('offset_m', [(0, 0, -0.7), (0, 0, 0.5), (0, 0.42, -0.56)])
def test_a_distant_goal_is_refused_with_its_exact_displacement(name, offset_m):
    policy, task, scene, robot = load_lab(name)
    with pytest.raises(ModesuiteError) as caught:
        PolicyRunner(policy, move_goal(task, offset_m)).check(scene, robot)
    assert f'has moved {math.hypot(*offset_m):.2f} m' in str(caught.value)
    assert 'look' not in str(caught.value)


@settings(max_examples=120)
@given(st.sampled_from(POLICIES), st.booleans(), st.integers(0, 2**32))
def test_no_mistake_is_named_in_a_correctly_wired_lab(name, goals_recorded, seed):
    policy, task, scene, robot = load_lab(name, goals_recorded)
    random = np.random.default_rng(seed)
    vary_object, vary_goal, vary_pose, vary_arm = random.random(4) < 0.4
    is_held, points, goal_offset_m = task.object.anchor == 'gripper', scene.points, np.zeros(3)
    if vary_object:
        points = points + np.outer(np.linspace(0, 1, 4) ** 2, random.uniform(-0.4, 0.1, 3))
    if vary_goal:
        goal_offset_m = random.uniform(-0.8, 0.8, 3)
    if vary_pose:
        # Headings near 180 degrees are left out: there, xyzw and wxyz give the same quaternion.
        rotation = Rotation.from_euler('z', random.uniform(-2.5, 2.5))
        position = scene.base_position + np.append(random.uniform(-1.5, 1.5, 2), 0)
        points = rotation.apply(points - scene.base_position) + position if is_held else points
        quat = (rotation * Rotation.from_quat(np.roll(scene.base_quat_wxyz, -1))).as_quat()
        scene = replace(scene, base_position=position, base_quat_wxyz=np.roll(quat, 1))
    if vary_arm:
        joints = robot.joint_position.copy()
        joints[ARM] = random.uniform(ARM_LOWER, ARM_UPPER)
        robot = replace(robot, joint_position=joints)
    task, scene = move_goal(task, goal_offset_m), replace(scene, points=points)
    assert_only_measurements(get_warnings(policy, task, scene, robot), math.hypot(*goal_offset_m))
