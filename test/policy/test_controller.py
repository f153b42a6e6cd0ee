from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policy.samples import make_policy, make_robot, make_scene
from scipy.spatial.transform import Rotation

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.launching import slowed
from modesuite_ros.policy import PolicyRunner
from modesuite_ros.policy.controller import Controller
from modesuite_ros.policy.interface import Interface, load_interface
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.state import RobotState, Scene
from modesuite_ros.tasks import load_task

PLACE = load_task('place')
# Every value differs. The robot lists fl, fr, hl and hr (hx, hy, kn each), the arm, the gripper.
ANGLES = np.arange(1, 20) / 100
ROBOT = RobotState(7.0, ANGLES, -10 * ANGLES, np.array([0.3, 0.2, 0.1]), np.zeros(3), np.eye(4)[0])
SCENE = Scene(
    7.0,
    np.array([0.41, 0.42, 0.43]),
    np.array([0.8, 0.0, 0.0, 0.6]),
    np.array([[1.01, 1.02, 1.03], [1.11, 1.12, 1.13], [1.21, 1.22, 1.23], [1.31, 1.32, 1.33]]),
)
BY_HAND = [
    *(1.01, 1.02, 1.03, 1.11, 1.12, 1.13, 1.21, 1.22, 1.23, 1.31, 1.32, 1.33),
    *(0.41, 0.42, 0.43),
    *(0.8, 0.0, 0.0, 0.6),
    *(1.5, 1.5, 0.83),
    *(0.13, 0.01, 0.04, 0.07, 0.10),  # sh0, then each hx
    *(0.14, 0.02, 0.05, 0.08, 0.11),  # sh1, then each hy
    *(0.15, 0.03, 0.06, 0.09, 0.12),  # el0, then each kn
    *(0.16, 0.17, 0.18),
    *(-1.3, -0.1, -0.4, -0.7, -1.0),
    *(-1.4, -0.2, -0.5, -0.8, -1.1),
    *(-1.5, -0.3, -0.6, -0.9, -1.2),
    *(-1.6, -1.7, -1.8),
]


def started(interface, robot=ROBOT, task=PLACE):
    controller = Controller(
        load_interface(interface) if isinstance(interface, str) else interface, task
    )
    controller.reset(robot)
    return controller


def custom(*observation, **changes):
    values = load_interface('native').model_dump() | {'observation': observation} | changes
    return Interface.model_validate(values)


def stacked(items):
    values = {f.name: np.array([getattr(i, f.name) for i in items]) for f in fields(items[0])}
    return type(items[0])(**values | {'stamp_s': 7.0})


@pytest.mark.parametrize(
    'expected', [BY_HAND, [*BY_HAND[:40], 0.19, *BY_HAND[40:], -1.9]], ids=['18', '19']
)
def test_the_place_preset_gives_the_vector_laid_out_by_hand(tmp_path, expected):
    runner = PolicyRunner(make_policy(tmp_path, 'modesuite-place', len(expected)), PLACE)
    runner.step(SCENE, ROBOT)
    np.testing.assert_allclose(runner.observation, expected, atol=1e-12)


@pytest.mark.parametrize('gripper', [0, 1])
@pytest.mark.parametrize(
    ('name', 'goals'),
    [
        ('bend', ['target']),
        ('drag', ['belt', 'robot']),
        ('lift', ['belt', 'robot']),
        ('transport', ['target']),
        ('transport', ['target', 'waypoint']),
    ],
)
def test_each_preset_fits_its_widths_on_its_task(tmp_path, name, goals, gripper):
    task, width = load_task(name), 55 + 3 * len(goals) + 2 * gripper
    runner = PolicyRunner(make_policy(tmp_path, f'modesuite-{name}', width), task)
    runner.step(SCENE, ROBOT)
    places = np.ravel([task.goals[goal] for goal in goals])
    expected = [*BY_HAND[:19], *places, *BY_HAND[22:40]]
    np.testing.assert_allclose(runner.observation[: len(expected)], expected)


def test_a_preset_sets_absolute_arm_targets_and_a_tenth_of_the_base_action():
    controller = started('modesuite-place', make_robot())
    action = [1, -0.5, 3, 0.5, -1, 1, 0.1, -0.2, 0.3]
    first = controller.act(action, 7.0)
    assert np.abs(first.arm_position - ARM_READY).max() <= PLACE.limits.arm_rad_s / 10 + 1e-12
    *_, last = (controller.act(action, 7.0) for _ in range(30))
    np.testing.assert_allclose(last.base_velocity, [0.1, -0.05, 0.1])
    np.testing.assert_allclose(last.arm_position, [0.53, -1.06, 1.06, 0.106, -0.212, 0.318])


def test_slow_motion_keeps_the_direction_of_a_command():
    controller = Controller(load_interface('native'), slowed(PLACE, 0.5))
    controller.reset(make_robot())
    *_, last = (controller.act([1, 0.2, -0.4, 1, 0.2, 0, 0, 0, 0], 7.0) for _ in range(4))
    np.testing.assert_allclose(last.base_velocity, [0.25, 0.03, -0.1])
    np.testing.assert_allclose(last.arm_position - ARM_READY, [0.1, 0.02, 0, 0, 0, 0], atol=1e-12)


def test_a_policy_that_is_within_the_lowered_limits_is_not_slowed():
    controller = Controller(load_interface('modesuite-place'), slowed(PLACE, 0.5))
    controller.reset(make_robot())
    np.testing.assert_allclose(controller.act([1] * 9, 7.0).base_velocity, 0.1)


def test_the_native_layout_is_seen_from_the_body():
    controller = started('native', make_robot())
    controller.act([0.2, 0, 0, 1, 0, 0, 0, 0, -0.5], 7.0)
    to_body = Rotation.from_quat([0, 0, 0.6, 0.8]).inv()
    expected = [
        *to_body.apply([*SCENE.points, PLACE.goals['table']] - SCENE.base_position).ravel(),
        *(0.96, 0.28),
        *ANGLES[12:18],
        *-10 * ANGLES[12:18],
        *ARM_READY + np.array([0.05, 0, 0, 0, 0, -0.025]) - ANGLES[12:18],
        *(0.3, 0.2, 0.1),
        *(0.2, 0, 0, 1, 0, 0, 0, 0, -0.5),
    ]
    np.testing.assert_allclose(controller.observe(SCENE, ROBOT), expected, atol=1e-12)


def test_options_change_order_origin_default_and_scale():
    interface = custom(
        'base_quaternion',
        {'term': 'base_position', 'scale': 1000},
        {'term': 'joint_positions', 'relative_to': {'fl_kn': 1.0}},
        {'term': 'point_to_goals', 'frame': 'task'},
        quaternion_order='xyzw',
        task_origin_m=(1, 0, 0),
        joints=('arm0.sh0', 'fl_kn'),
    )
    negated = replace(SCENE, base_quat_wxyz=-SCENE.base_quat_wxyz)
    expected = [0, 0, 0.6, 0.8, 1410, 420, 430, 0.13, -0.97, 0.19, 0.18, -0.5]
    np.testing.assert_allclose(started(interface).observe(negated, ROBOT), expected)


def test_arm_outputs_go_to_their_joints_by_name():
    joints = ['arm0_wr1', 'arm0_sh0', 'arm0_sh1', 'arm0_el0', 'arm0_el1', 'arm0_wr0']
    action = {'base_scale': (1, 1, 1), 'arm_mode': 'absolute', 'arm_scale_rad': 0.01}
    action |= {'arm_joints': joints, 'arm_offset_rad': np.roll(ARM_READY, 1).tolist()}
    command = started(custom('base_yaw', action=action), make_robot()).act(np.eye(9)[3], 7.0)
    np.testing.assert_allclose(command.arm_position - ARM_READY, [0, 0, 0, 0, 0, 0.01], atol=1e-12)


@given(st.integers(0, 2**32), st.sampled_from(['native', 'modesuite-place']))
def test_a_batch_gives_what_each_robot_would_alone(seed, name):
    random = np.random.default_rng(seed)
    scenes = [make_scene(*random.uniform(-3, 3, 3)) for _ in range(3)]
    robots = [make_robot(ARM_READY + random.normal(0, 0.2, 6)) for _ in range(3)]
    batch, alone = started(name, stacked(robots)), [started(name, robot) for robot in robots]
    for step, actions in enumerate(random.uniform(-2, 2, (3, 3, 9))):
        command = batch.act(actions, 7.0)
        for row, controller in enumerate(alone):
            own = controller.act(actions[row], 7.0)
            np.testing.assert_allclose(command.arm_position[row], own.arm_position)
            np.testing.assert_allclose(command.base_velocity[row], own.base_velocity)
        batch.reset(stacked(robots), [step])
        alone[step].reset(robots[step])
        expected = [c.observe(*seen) for c, *seen in zip(alone, scenes, robots, strict=True)]
        observed = batch.observe(stacked(scenes), stacked(robots))
        np.testing.assert_allclose(observed, expected, atol=1e-12)


@pytest.mark.parametrize('value', [np.nan, np.inf, -11.0])
def test_a_wild_output_stops_by_name(value):
    with pytest.raises(ModesuiteError, match="output 'arm0_sh1'"):
        started('native').act([0, 0, 0, 0, value, 0, 0, 0, 0], 7.0)


@pytest.mark.parametrize(
    ('term', 'reason'),
    [
        ('base_jaw', 'unknown: use base_yaw'),
        ('object_points', "needs the option 'frame'"),
        ({'term': 'object_points', 'frame': 'world'}, "'base' or 'task', not 'world'"),
        ({'term': 'object_points', 'frame': 'base', 'count': 5}, 'needs 5 points'),
        ({'term': 'goals', 'frame': 'base', 'names': ['shelf']}, "needs the goal 'shelf'"),
        ({'term': 'base_yaw', 'frame': 'base'}, "no option 'frame'"),
    ],
)
def test_a_term_that_does_not_fit_is_named(term, reason):
    with pytest.raises(ModesuiteError, match=reason):
        started(custom(term))


def test_another_rate_is_refused():
    with pytest.raises(ModesuiteError, match=r'20 Hz.*10 Hz'):
        started(custom('base_yaw', rate_hz=20))
