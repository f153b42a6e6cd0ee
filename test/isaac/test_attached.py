"""config/isaac/example_env.py shares no code with our own environments."""

from contextlib import closing

import numpy as np
import pytest
import yaml

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import SEED_STRIDE
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task
from sim_bridge.isaac import IsaacWorld
from sim_bridge.isaac.check import examine

EXAMPLE = SHARE / 'config/isaac/example.yaml'
# Breadth first, as PhysX has them. With two environments, the first is 3 m from the world's origin.
SHUFFLED = {'scene.spot.joint_ordering': 'physx', 'scene': {'num_envs': 2}}
STANDING = [0.1, 0.9, -1.5, -0.1, 0.9, -1.5, 0.1, 1.1, -1.5, -0.1, 1.1, -1.5]


def attach(folder, **changes):
    mapping = yaml.safe_load(EXAMPLE.read_text()) | {'folder': str(EXAMPLE.parent)} | changes
    (folder / 'mine.yaml').write_text(yaml.safe_dump(mapping | {'step_timeout_s': 300}))
    return IsaacWorld(load_task('place'), folder / 'mine.yaml')


@pytest.fixture(scope='module', params=['physx', 'own'])
def world(request, tmp_path_factory):
    config, second_joint = (SHUFFLED, 'fl_hx') if request.param == 'physx' else ({}, 'arm_sh1')
    with closing(attach(tmp_path_factory.mktemp('mapping'), config=config)) as world:
        assert world.joint_names[1] == second_joint
        yield world


def run(world, seconds, velocity, arm):
    world.drive(np.array(velocity), arm, 0.1)
    for _ in range(round(seconds / world.step_s)):
        world.step(world.step_s)


def test_it_reads_the_pose_that_the_environment_sets(world):
    world.reset(20270104 * SEED_STRIDE)  # a contract's seed may be a date
    scene = world.scene()
    np.testing.assert_allclose(scene.base_position, (-0.8, -0.3, 0.52), atol=1e-5)
    np.testing.assert_allclose(scene.base_quat_wxyz, (np.cos(0.25), 0, 0, np.sin(0.25)), atol=1e-5)
    np.testing.assert_allclose(scene.points, world.mapping.markers, atol=0.03)
    angles = [*STANDING, 0, -0.9, 1.8, 0, -0.9, 0, 0]
    np.testing.assert_allclose(world.robot().joint_position, angles, atol=1e-5)


def test_commands_are_not_scaled_again_and_the_time_out_resets_nothing(world):
    world.reset(0)
    start = world.scene()
    target = np.array((0.3, -1.4, 2.2, -0.2, -0.5, 0.6))  # two are beyond its actions' reach
    world.grip(0.5)
    run(world, 2.2, (0.3, 0, 0), target)  # its episode lasts 2 s
    robot = world.robot()
    np.testing.assert_allclose(robot.joint_position, [*STANDING, *target, -np.pi / 4], atol=0.005)
    np.testing.assert_allclose(robot.base_velocity, (0.3, 0, 0), atol=0.005)
    walked = 0.66 * np.array((np.cos(0.5), np.sin(0.5), 0))
    np.testing.assert_allclose(world.scene().base_position - start.base_position, walked, atol=0.01)
    assert np.linalg.norm(world.scene().points[0] - start.points[0]) > 0.2
    world.reset(0)
    np.testing.assert_allclose(world.scene().points, start.points, atol=1e-5)


@pytest.mark.parametrize('world', ['physx'], indirect=True)
def test_the_self_check_finds_a_wrong_scale_and_nothing_else(world, monkeypatch):
    base = world.mapping.base.model_copy(update={'scale': (0.8, 1.0, 1.2)})
    monkeypatch.setattr(world, 'mapping', world.mapping.model_copy(update={'base': base}))
    assert [finding.name for finding in examine(world) if finding.status == 'fail'] == ['left']


def test_a_wrong_gym_id_is_named_with_the_nearest(tmp_path):
    with pytest.raises(ModesuiteError, match=r"mine.yaml: gym_id: .*'Example-Tow-v0'.*Towing-v0"):
        attach(tmp_path, gym_id='Example-Tow-v0')
