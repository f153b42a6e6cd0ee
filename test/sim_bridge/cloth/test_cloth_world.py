import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.tasks import load_task
from modesuite_ros.tasks.task import Start, Training
from sim_bridge.cloth import ClothWorld, demonstrate
from sim_bridge.cloth.demonstrations import STALE_S, perform
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.mujoco import Physics
from sim_bridge.mujoco.animation import save_animation

NAMES = ['curtain', 'cover', 'uncover']


def placed(name, centre, **more):
    start = Start(centre=centre, spread=(0, 0, 0), arm_spread_rad=0, **more)
    return ClothWorld(load_task(name).model_copy(update={'start': start}))


def walk(world, seconds):
    world.drive(np.array((0.4, 0, 0)), np.array(world.task.start.arm), 0.1)
    for _ in range(10 * seconds):
        world.step(0.1)


@pytest.fixture
def world():
    with closing(ClothWorld(load_task('curtain'))) as world:
        yield world


@pytest.mark.parametrize('name', NAMES)
@pytest.mark.parametrize('step_s', [0.02, 0.007])
def test_the_expert_succeeds_whatever_the_physics_step(name, step_s):
    world = ClothWorld(load_task(name), Physics(max_step_s=step_s))
    list(perform(world, 3))
    assert world.succeeded(), world.verdict().message


@pytest.mark.parametrize('rate_hz', [15, 20])
def test_the_expert_succeeds_at_a_rate_whose_tick_is_shorter_than_the_delay(rate_hz):
    world = ClothWorld(load_task('uncover').model_copy(update={'rate_hz': rate_hz}))
    steps = list(perform(world, 3))
    assert world.succeeded()
    speeds = np.diff([step.snapshot[0] for step in steps]) * rate_hz
    assert speeds.max() == pytest.approx(world.task.limits.forward_m_s, rel=0.1)


def test_a_long_task_is_demonstrated_to_its_end():
    task = load_task('uncover')
    start = task.start.model_copy(update={'centre': (-7, 0, 0)})
    world = ClothWorld(task.model_copy(update={'start': start, 'episode_s': 200}))
    list(perform(world, 3))
    assert world.succeeded() and world.time_s > STALE_S


@pytest.mark.parametrize(('y', 'words'), [(-0.1, 'clear of the cloth'), (-0.7, 'collided')])
def test_walking_through_the_curtain_or_into_its_frame_fails(y, words):
    world = placed('curtain', (0.8, y, 0), arm=(0, -3.11, 3.13, 1.56, 0, -1.56))
    walk(world, 5)
    assert world.verdict().failed
    assert words in world.verdict().message


def test_only_a_gripper_that_closes_on_the_handle_holds_it():
    world = ClothWorld(load_task('uncover'))
    world.grip(1), world.grip(0)
    assert not world.holding
    assert world.robot().joint_position[-1] == 0
    for _ in perform(world, 0):
        if world.scene().handle[2] > 0.8:
            break
    assert world.holding
    assert world.robot().joint_position[-1] < -0.3
    assert np.linalg.norm(world.hands()[0] - world.scene().handle) < 0.04
    world.grip(1), world.step(1)
    assert not world.holding
    assert world.scene().handle[2] < 0.7


def test_an_episode_and_its_picture_depend_on_the_seed_alone(world):
    def outcome(seed):
        world.reset(seed)
        walk(world, 1)
        return world.snapshot().tobytes(), world.view().tobytes()

    first, other, again = outcome(1), outcome(2), outcome(1)
    assert first == again
    assert first[0] != other[0]
    assert first[1] != other[1]


def test_another_thread_sees_the_same_picture(world):
    here = world.view()
    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(pool.submit(world.view).result(), here)
    assert here.shape == (180, 320, 3)


@pytest.mark.parametrize('look', ['plain', 'held_out_aligned'])
def test_the_bollard_appears_where_a_pinhole_camera_puts_it(look):
    with closing(placed('curtain', (2.8, 0.3, 0))) as world:
        world.faults = CameraFaults(look=look)
        red, green, blue = np.moveaxis(world.view()[90].astype(int), 1, 0)
    camera = world.task.camera
    ahead, left = np.subtract((4.6 - 2.8, -0.3 - 0.3), camera.position[:2])
    focal = 90 / np.tan(camera.field_of_view_rad / 2)
    expected = 160 - focal * left / ahead * np.cos(camera.pitch_rad)
    orange = (red > 2.3 * green) & (red > 6 * blue)
    assert np.flatnonzero(orange).max() == pytest.approx(expected + focal * 0.125 / ahead, abs=3)


def test_faults_of_the_camera(world):
    world.faults = CameraFaults(lens_covered=True)
    assert world.view().max() < 10
    world.faults = CameraFaults()
    before = world.view()
    world.faults = CameraFaults(camera_frozen=True)
    walk(world, 1)
    np.testing.assert_array_equal(world.view(), before)


@pytest.mark.parametrize(('look', 'shown'), [('held_out', True), ('other_room', False)])
def test_only_a_staged_room_shows_the_cloth(world, look, shown):
    moved = world.snapshot()
    moved[26::3] -= 0.3
    room = world.studio.look(look, 0)
    pictures = [world.studio.picture(snapshot, room) for snapshot in (world.snapshot(), moved)]
    assert np.array_equal(*pictures) != shown


def test_each_varied_frame_of_a_demonstration_has_its_own_look():
    task = load_task('uncover')
    (varied,), (plain,) = (demonstrate(task, [0], look, 0, 10) for look in ('varied', 'plain'))
    np.testing.assert_array_equal(varied.actions, plain.actions)
    np.testing.assert_allclose(np.diff([view.stamp_s for view in plain.views]), 1)

    def change(demo):
        return np.std([view.rgb.mean((0, 1)) for view in demo.views], 0).mean()

    assert change(varied) > 2 * change(plain)


def test_a_task_without_an_expert_cannot_be_demonstrated():
    task = load_task('cover').model_copy(update={'training': Training()})
    with pytest.raises(ModesuiteError, match='no scripted expert'):
        next(demonstrate(task, [0]))


def test_the_animation_shows_the_cloth(tmp_path, world):
    save_animation(world.task, [world.snapshot()], tmp_path / 'curtain.gif', 10)
    with Image.open(tmp_path / 'curtain.gif') as gif:
        red, _, blue = np.moveaxis(np.array(gif.convert('RGB'), dtype=int), 2, 0)
    assert (blue - red > 100).sum() > 1000


def test_the_faults_load_without_mujoco():
    script = 'import sys, sim_bridge.cloth.faults; sys.exit("mujoco" in sys.modules)'
    subprocess.run([sys.executable, '-c', script], check=True)
