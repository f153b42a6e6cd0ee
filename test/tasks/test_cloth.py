import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import Judge, Task, load_task
from modesuite_ros.tasks.cloth import ClothScene, flat_cloth, triangles
from modesuite_ros.tasks.cloth_checks import SAMPLES, Covered

CURTAIN, COVER, UNCOVER = TASKS = [load_task(name) for name in ('curtain', 'cover', 'uncover')]


def scene(points, body=(0, 0), handle=(0, 0, 0), held=False):
    return ClothScene(0.0, np.array((*body, 0.52)), np.eye(4)[0], points, np.array(handle), held)


def verdict(task, *scenes):
    judge = Judge(task)
    return [judge.update(each) for each in scenes][-1]


@pytest.mark.parametrize('task', TASKS, ids=lambda task: task.name)
def test_a_cloth_task_survives_json(task):
    assert Task.model_validate(json.loads(json.dumps(task.model_dump(mode='json')))) == task


@pytest.mark.parametrize(
    ('name', 'old', 'new', 'words'),
    [
        ('cover', 'camera:', '# camera:', 'needs a camera'),
        ('cover', '  sheet:', '  # sheet:', 'needs a sheet'),
        ('cover', 'grid: [9, 5]', 'grid: [9, 4]', 'odd numbers'),
        ('cover', 'grid: [9, 5]', 'grid: [9, 501]', 'grid'),
        ('cover', 'goal: handle', 'goal: mark', "names 'mark'"),
        ('cover', 'upper: [2.15', 'upper: [1.15', 'lower must be below upper'),
        ('cover', 'camera: {', 'camera: {size: [8, 8], ', 'camera.size'),
        ('cover', 'expert: cover', 'expert: uncover', "needs the goal 'far_side'"),
        ('curtain', 'towards: +x', 'towards: north', 'towards'),
        ('place', 'object:', 'camera: {}\nobject:', 'takes none'),
        ('place', 'object:', '# object:', 'object: this is required'),
        ('place', 'check: still', 'check: let_go', "'let_go' needs a cloth"),
        ('cover', 'check: let_go', 'check: stretched, ratio: 2', 'needs a rod or belt'),
        ('cover', 'goals:', 'object: {spacing_m: [0.2, 0.3]}\ngoals:', 'a cloth takes none'),
        ('cover', ', at_least: 0.9', '', 'give at_least above 0'),
        ('cover', 'at_least: 0.9', 'at_least: 0.9, at_most: 0.1', 'at_least the lower'),
    ],
)
def test_a_wrong_file_is_refused_with_its_field(tmp_path, name, old, new, words):
    text = (SHARE / f'config/tasks/{name}.yaml').read_text()
    assert old in text
    (tmp_path / 'mine.yaml').write_text(text.replace(old, new, 1))
    with pytest.raises(ModesuiteError, match=words):
        load_task(tmp_path / 'mine.yaml')


@given(st.floats(-1.5, 0.5))
def test_coverage_is_the_overlap_of_two_rectangles(shift_m):
    material = COVER.material
    cloth = np.add(flat_cloth(material), (0, shift_m, 0))
    area = Covered(check='covered', lower=(1.9, -0.3, 0.4), upper=(2.1, 0.3, 0.5), at_least=1)
    overlap = min(cloth[:, 1].max(), 0.3) - max(cloth[:, 1].min(), -0.3)
    share = area.share(cloth[triangles(material.sheet)])
    assert share == pytest.approx(max(overlap, 0) / 0.6, abs=1 / SAMPLES)


def test_cover_needs_the_gap_bridged_and_the_handle_let_go():
    drawn, handle = np.add(flat_cloth(COVER.material), (0, -0.55, 0)), COVER.goals['handle']
    fallen = drawn - 0.3 * np.outer(abs(drawn[:, 1]) < 0.1, (0, 0, 1))
    assert verdict(COVER, *[scene(drawn, handle=handle)] * 5).success
    held = verdict(COVER, *[scene(drawn, handle=handle, held=True)] * 5)
    assert held.message == 'it needs the gripper to let go'
    assert 'cloth over' in verdict(COVER, *[scene(fallen, handle=handle)] * 5).message


def test_uncover_needs_a_bare_table_and_the_right_direction():
    flat = flat_cloth(UNCOVER.material)
    left, right = np.add(flat, (0, 0.8, 0)), np.add(flat, (0, -0.8, 0))
    assert verdict(UNCOVER, *[scene(left, handle=(2, 0.6, 0.8))] * 5).success
    assert not verdict(UNCOVER, *[scene(flat, handle=(2, 0.6, 0.8))] * 5).success
    assert not verdict(UNCOVER, *[scene(right, handle=(2, -1, 0.8))] * 5).success


def test_curtain_must_be_passed_through_its_frame_and_clear_of_its_cloth():
    closed = flat_cloth(CURTAIN.material)
    gathered = closed * (1, 0.1, 1) + (0, 0.5, 0)

    def walk(cloth, y):
        return verdict(CURTAIN, *(scene(cloth, (x, y)) for x in np.arange(0, 3, 0.05)))

    assert walk(gathered, -0.1).success
    assert walk(closed, -0.1).failed
    assert 'doorway' in walk(closed, -1.3).message
