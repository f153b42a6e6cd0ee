import numpy as np
import pytest
from PIL import Image

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.tasks import load_task
from sim_bridge.mujoco import MujocoWorld
from sim_bridge.mujoco.animation import save_animation


@pytest.mark.parametrize('name', ['place', 'drag'])
def test_the_gif_shows_a_yellow_robot_moving_with_a_blue_object(tmp_path, name):
    world = MujocoWorld(load_task(name))
    world.drive(np.array([-0.4, 0, 0]), np.array(world.task.start.arm), 0.1)
    snapshots = []
    for _ in range(3):
        snapshots.append(world.snapshot())
        world.step(0.5)
    save_animation(world.task, snapshots, tmp_path / 'new' / 'episode.gif', fps=2)

    columns = []
    with Image.open(tmp_path / 'new' / 'episode.gif') as gif:
        assert (gif.n_frames, gif.info['duration']) == (3, 500)
        for index in (0, 2):
            gif.seek(index)
            red, _, blue = np.moveaxis(np.array(gif.convert('RGB'), dtype=int), 2, 0)
            assert (blue - red > 100).sum() > 100
            columns.append(np.nonzero(red - blue > 150)[1].mean())
    assert columns[1] < columns[0] - 10


def test_an_empty_episode_is_refused(tmp_path):
    with pytest.raises(ModesuiteError, match='nothing to draw'):
        save_animation(load_task('place'), [], tmp_path / 'episode.gif', 10)


def test_only_an_earlier_animation_is_replaced(tmp_path):
    world, path = MujocoWorld(load_task('place')), tmp_path / 'episode.gif'
    for _ in range(2):
        save_animation(world.task, [world.snapshot()], path, 10)
    Image.new('P', (8, 8)).save(path)
    with pytest.raises(ModesuiteError, match='already exists'):
        save_animation(world.task, [world.snapshot()], path, 10)
    assert Image.open(path).size == (8, 8)
