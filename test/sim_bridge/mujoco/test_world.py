import numpy as np
import pytest
from transforms3d.quaternions import quat2mat

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import ARM, ARM_LOWER, ARM_READY, hand_position
from modesuite_ros.tasks import Task, load_task
from sim_bridge.mujoco import MujocoWorld, Physics

NAMES = ['place', 'drag', 'lift', 'bend', 'transport']
STILL = np.zeros(3)


def changed(name, **fields):
    return Task.model_validate(load_task(name).model_dump(mode='json') | fields)


def exact(name, centre=None, **fields):
    centre = centre or load_task(name).start.centre
    return changed(
        name, start={'centre': centre, 'spread': (0, 0, 0), 'arm_spread_rad': 0}, **fields
    )


def run(world, seconds):
    for _ in range(round(seconds * 50)):
        world.step(0.02)


@pytest.mark.parametrize('name', NAMES)
def test_starts_are_random_repeatable_and_inside_the_region(name):
    world = MujocoWorld(load_task(name))
    seen = []
    for seed in (1, 2, 3, 1):
        world.reset(seed)
        assert world.task.start.contains(world.scene())
        run(world, 0.5)
        assert not world.collided() and not world.succeeded() and not world.truth.failed
        seen.append(world.snapshot())
    assert (seen[0] == seen[3]).all() and np.abs(seen[0] - seen[1]).max() > 0.01


def test_the_hand_is_where_the_arm_s_kinematics_put_it():
    world = MujocoWorld(exact('place'))
    target = np.array([0.6, -1.5, 1.2, 0.7, 0.5, -0.4])
    world.drive(STILL, target, 1.0)
    run(world, 0.5)
    halfway = (ARM_READY + target) / 2
    np.testing.assert_allclose(world.robot().joint_position[ARM], halfway, atol=0.08)
    run(world, 1.5)
    np.testing.assert_allclose(world.robot().joint_position[ARM], target, atol=0.01)
    scene = world.scene()
    hand = scene.base_position + quat2mat(scene.base_quat_wxyz) @ hand_position(target)
    np.testing.assert_allclose(world.nodes()[0, 0], hand, atol=0.005)


def test_a_joint_stops_at_its_limit():
    world = MujocoWorld(exact('place'))
    world.drive(STILL, ARM_READY - (0, 0, 0, 0, 1.5, 0), 1.0)
    run(world, 2)
    assert world.robot().joint_position[ARM][4] == pytest.approx(ARM_LOWER[4], abs=0.05)


def test_the_base_follows_its_own_frame_with_lag_and_sway():
    world = MujocoWorld(exact('place', centre=(-1.0, -1.0, 1.5)))
    wanted = np.array([0.4, -0.2, 0.0])
    world.drive(wanted, ARM_READY, 0.1)
    run(world, 0.2)
    assert 0.15 < world.robot().base_velocity[0] < 0.28
    run(world, 0.8)
    before, heights, knees = world.scene(), [], []
    for _ in range(50):
        world.step(0.02)
        heights.append(world.scene().base_position[2])
        knees.append(world.robot().joint_position[2])
    moved = world.scene().base_position - before.base_position
    np.testing.assert_allclose(moved, turn(wanted, 1.5), atol=0.015)
    np.testing.assert_allclose(world.robot().base_velocity, wanted, atol=0.015)
    assert 0.003 < np.ptp(heights) < 0.03 and np.ptp(knees) > 0.2


def test_odometry_is_another_frame_that_moves_alike():
    world = MujocoWorld(load_task('place'))
    scene, robot = world.scene(), world.robot()
    world.drive(np.array([0.3, 0.1, 0.3]), ARM_READY, 0.1)
    run(world, 1)
    offset = yaw_of(scene.base_quat_wxyz) - yaw_of(robot.odom_quat_wxyz)
    assert abs(offset) > 0.5 and np.linalg.norm(scene.base_position - robot.odom_position) > 1
    np.testing.assert_allclose(
        turn(world.robot().odom_position - robot.odom_position, offset),
        world.scene().base_position - scene.base_position,
        atol=1e-3,
    )


@pytest.mark.parametrize('name', NAMES)
def test_the_robot_begins_sitting_and_stands_up(name):
    world = MujocoWorld(load_task(name))
    world.pose(-0.3, 0, 0, 0)
    assert world.scene().base_position[2] == pytest.approx(0.22, abs=0.005)
    for offset in np.linspace(-0.3, 0, 25):
        world.pose(offset, 0, 0, 0)
        world.step(0.02)
    run(world, 1)
    assert world.scene().base_position[2] == pytest.approx(0.52, abs=0.005)
    assert world.task.start.contains(world.scene())
    assert not world.collided() and not world.truth.failed


def test_the_rod_sags_as_beam_theory_says():
    stiffness, task = 2.0, exact('place')
    world = MujocoWorld(task, physics=Physics(stiffness=(stiffness, stiffness)))
    run(world, 2)
    weight, length = task.material.mass_kg * 9.81, task.material.length_m
    nodes = world.nodes()[0]
    wrist = world.robot().joint_position[ARM][[1, 2, 4]].sum()
    sag = nodes[0, 2] - nodes[-1, 2] - length * wrist
    assert sag == pytest.approx(weight * length**3 / 8 / stiffness, rel=0.1)
    spacing = np.linalg.norm(np.diff(world.scene().points, axis=0), axis=1)
    np.testing.assert_allclose(spacing, task.object.spacing_m, atol=0.002)


@pytest.mark.parametrize('name', ['place', 'drag'])
def test_opening_the_gripper_drops_the_object_until_a_reset(name):
    world = MujocoWorld(load_task(name))
    world.grip(0.1)
    run(world, 0.5)
    assert world.holding and world.scene().points[-1, 2] > 0.4
    world.grip(1.0)
    run(world, 2)
    assert not world.holding and world.scene().points[-1, 2] < 0.05
    assert world.robot().joint_position[-1] == pytest.approx(-1.57, abs=0.01)
    world.reset(0)
    run(world, 1)
    assert world.holding and world.scene().points[-1, 2] > 0.4


def test_the_table_stops_the_rod_and_that_is_no_collision():
    world = MujocoWorld(exact('place', centre=(-1.0, 1.5, 0.0)), physics=Physics(0.005))
    world.drive(np.array([0.3, 0, 0]), ARM_READY, 0.1)
    run(world, 1.0)
    assert world.scene().points[-1, 0] == pytest.approx(0.97, abs=0.02) and not world.collided()


def test_a_belt_catches_on_the_post():
    world = MujocoWorld(exact('drag'), physics=Physics(max_step_s=1 / 120))
    world.drive(np.array([0, 0.3, 0]), ARM_READY, 0.1)
    run(world, 3)
    x, y, _ = world.nodes()[0, ::-1].T
    assert y[0] > 0.25 and np.interp(1.7, x, y) < -0.03


def test_a_task_of_one_s_own_gets_its_scene():
    crate = {'centre': (0.3, -0.3), 'size': (0.3, 0.3, 0.4)}
    obstacles = load_task('place').model_dump()['obstacles'] | {'crate': crate}
    world = MujocoWorld(exact('place', centre=(-0.8, -0.3, 0), obstacles=obstacles))
    world.drive(np.array([0.4, 0, 0]), ARM_READY, 0.1)
    run(world, 2)
    assert world.collided() and world.scene().base_position[0] < -0.35
    with pytest.raises(ModesuiteError, match='starts inside an obstacle'):
        MujocoWorld(exact('place', centre=(0.3, -0.3, 0), obstacles=obstacles))


def test_a_restart_leaves_the_rest_of_the_batch_alone():
    world = MujocoWorld(load_task('drag'), count=3)
    world.drive(np.full((3, 3), 0.2), np.tile(ARM_READY, (3, 1)), 0.1)
    run(world, 0.4)
    before = world.scene()
    world.restart(np.array([False, True, False]))
    same = (world.scene().points == before.points).all((1, 2))
    assert same.tolist() == [True, False, True]
    assert world.robot().joint_position.shape == (3, 19)
