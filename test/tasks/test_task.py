import json
import subprocess
import sys

import numpy as np
import pytest

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.share import SHARE
from modesuite_ros.spot.body import HAND_OFFSET
from modesuite_ros.state import Scene
from modesuite_ros.tasks import Judge, Task, load_task

NAMES = ['place', 'drag', 'lift', 'bend', 'transport']
PLACE = (SHARE / 'config/tasks/place.yaml').read_text()
PLUGIN = """
from modesuite_ros.tasks import Check, success_check

@success_check('tip_above')
class TipAbove(Check):
    height_m: float

    def shortfall(self, task, scene, before):
        return self.height_m - scene.points[..., -1, 2]
"""


def edited(folder, *pairs):
    text = PLACE
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / 'mine.yaml').write_text(text)
    return folder / 'mine.yaml'


def with_plugin(folder, source=PLUGIN):
    (folder / 'rules.py').write_text(source)
    return edited(
        folder,
        ('name: place', 'name: mine\nplugins: [rules.py]'),
        (
            '  rules:\n',
            '  rules:\n    high: {hold_s: 0, needs: [{check: tip_above, height_m: 1}]}\n',
        ),
    )


def scene_at(x, y, yaw, tip_z=0.5):
    quat = np.array([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])
    return Scene(0.0, np.array([x, y, 0.52]), quat, np.full((4, 3), tip_z))


@pytest.mark.parametrize('name', NAMES)
def test_a_shipped_task_survives_json(name):
    task = load_task(name)
    assert Task.model_validate(json.loads(json.dumps(task.model_dump(mode='json')))) == task
    assert (task.name, task.success.default) == (name, 'paper')
    assert Judge(task, 'released').rule == 'released'


@pytest.mark.parametrize(
    ('old', 'new', 'words'),
    [
        ('version: 1', 'version: 2', 'version'),
        ('episode_s', 'episod_s', 'use episode_s'),
        ('check: still', 'check: stil', "no check 'stil'; use still"),
        ('check: still', 'check: still, below_m_s: -1', 'below_m_s'),
        ('obstacle: table', 'obstacle: desk', "names 'desk'"),
        ('of: [-2]', 'of: [7]', 'use 0 to 3'),
        ('of: [-2]', 'of: [-2], at_least: 2', 'more than the 1 points'),
        ('inside_box, of: [-2], lower: [0,', 'outside_box, of: [-2], lower: [4,', 'below upper'),
        ('default: paper', 'default: mine', 'use paper or released'),
        ('length_m: 0.85', 'length_m: 0.5', 'last marker'),
        ('kind: rod', 'kind: belt', 'fixed_ends'),
        ('[0.4, 1.2]', '[1.2, 0.4]', 'lower value first'),
        ('shape: table', 'shape: cylinder', 'diameter'),
        ('start: {', 'start: {arm: [0, 0, -1, 0, 0, 0], ', 'arm0_el0'),
        ('centre: [-0.8,', 'centre: [-8,', 'outside the fence'),
        ('name: place', 'name: place\nplugins: [absent.py]', "cannot import 'absent.py'"),
        ('name: place', 'name: ../place', 'name'),
    ],
)
def test_a_wrong_file_is_refused_with_its_field(tmp_path, old, new, words):
    with pytest.raises(ModesuiteError, match=r'mine\.yaml') as refusal:
        load_task(edited(tmp_path, (old, new)))
    assert words in str(refusal.value)


def test_the_start_region_wraps_its_heading():
    start = load_task('place').start
    assert start.contains(scene_at(-0.8, -0.3, 0.5 + 2 * np.pi))
    assert start.contains(scene_at(-1.1, 0.0, 1.0))
    assert not start.contains(scene_at(-1.2, -0.3, 0.5))
    assert not start.contains(scene_at(-0.8, -0.3, -0.2))


def test_a_policy_file_is_found_beside_the_task(tmp_path):
    task = load_task(edited(tmp_path, ('place_ppo', 'mine.ONNX')))
    assert task.policy == str(tmp_path / 'mine.ONNX')


def test_a_plugin_beside_the_file_adds_a_check(tmp_path):
    judge = Judge(load_task(with_plugin(tmp_path)), 'high')
    assert not judge.update(scene_at(0, 0, 0, tip_z=0.99)).success
    assert judge.update(scene_at(0, 0, 0, tip_z=1.01)).success


def test_a_plugin_that_raises_is_refused_at_load(tmp_path):
    with pytest.raises(ModesuiteError, match=r"'tip_above' raised AttributeError"):
        load_task(with_plugin(tmp_path, PLUGIN.replace('scene.points', 'scene.pints')))


def test_another_process_gets_the_plugin_from_json_and_imports_nothing_heavy(tmp_path):
    text = load_task(with_plugin(tmp_path)).model_dump_json()
    script = (
        'import sys; from modesuite_ros.tasks import Task;'
        'task = Task.model_validate_json(sys.stdin.read());'
        "print(task.success.rules['high'].needs[0].height_m,"
        " [name for name in ('mujoco', 'torch', 'scipy', 'rclpy') if name in sys.modules])"
    )
    run = subprocess.run(
        [sys.executable, '-c', script], input=text, text=True, capture_output=True, cwd=SHARE
    )
    assert run.stdout.strip() == '1.0 []', run.stderr


def test_a_rigid_rod_is_too_long_for_bend_s_corner():
    """The ladder problem, with the rod tilted as far as the headroom allows."""
    task = load_task('bend')
    edges = {
        name: (np.array(each.centre) + np.outer((-0.5, 0.5), each.size[:2]))
        for name, each in task.obstacles.items()
    }
    first = edges['outer_wall'][0, 1] - edges['inner_wall'][1, 1]
    second = edges['end_wall'][0, 0] - edges['inner_wall'][1, 0]
    radius, angle = task.material.radius_m, np.linspace(0.1, 1.5, 500)
    sin, cos = np.sin(angle), np.cos(angle)
    room = (first - radius) / sin + (second - radius) / cos - radius / sin / cos
    # The target lies beyond the tightest place.
    goal, headroom = task.success.rules['paper'].needs[:2]
    least_depth = edges['inner_wall'][1, 1] - task.goals['target'][1] - goal.within_m
    assert second * np.tan(angle[room.argmin()]) < least_depth

    # From the wrist to the tip is one straight piece. Its low end is on the floor or the step.
    rigid, marked = HAND_OFFSET[0] + task.material.length_m, sum(task.object.spacing_m)
    ceiling = headroom.upper[2]
    wrist_up = rigid * (ceiling - task.obstacles['step'].top_m - radius) / marked
    assert ceiling + wrist_up * (1 - marked / rigid) < task.obstacles['outer_wall'].top_m
    assert np.hypot(room.min(), max(wrist_up, ceiling - radius)) < rigid
