import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Scene
from modesuite_ros.tasks import Judge, load_task
from modesuite_ros.tasks.judge import Progress

PLACE, DRAG, LIFT, TRANSPORT = map(load_task, ('place', 'drag', 'lift', 'transport'))


def scene(points, body=(0, 0)):
    return Scene(0.0, np.array([*body, 0.52]), np.eye(4)[0], np.array(points, dtype=float))


def rod(x, y, z, rise=0.0):
    return scene([(x - back, y, z + rise * back) for back in (0.72, 0.54, 0.3, 0)])


def verdicts(task, scenes, rule=None):
    judge = Judge(task, rule)
    return [judge.update(each) for each in scenes]


def test_place_needs_half_a_second_at_rest():
    resting, raised = rod(1.5, 1.5, 0.86), rod(1.5, 1.5, 1.0)
    assert [v.success for v in verdicts(PLACE, [resting] * 5)] == [False] * 4 + [True]
    assert not verdicts(PLACE, [resting] * 4 + [raised] + [resting] * 4)[-1].success
    assert verdicts(PLACE, [resting] * 5 + [raised])[-1].success


@pytest.mark.parametrize(
    ('scenes', 'words'),
    [
        ([rod(1.5, 1.5, 0.9)] * 9, 'resting on the table'),
        ([rod(1.05, 1.5, 0.86)] * 9, 'resting on the table'),
        ([rod(1.2 + 0.03 * tick, 1.5, 0.86) for tick in range(9)], 'slower than'),
        ([rod(1.5, 1.5, 0.86, rise=0.9)] * 9, 'between'),
    ],
    ids=['hovering', 'on the edge', 'sliding', 'stood on its tip'],
)
def test_the_released_rule_passes_what_the_paper_s_refuses(scenes, words):
    verdict = verdicts(PLACE, scenes)[-1]
    assert not verdict.success and words in verdict.message
    assert verdicts(PLACE, scenes, 'released')[-1].success


def drag_sweep(height, steps):
    """Swing a straight belt about its fixed end, to lie through the goal."""
    anchor, end = np.array([2.2, 0, 0.6]), np.arctan2(0.38, 0.52)
    scenes = []
    for angle, z in [(a, height) for a in np.linspace(-0.5, end, steps)] + [(end, 0.6)] * 6:
        along = np.array([0.11, 0.44, 0.85, 1.35])[:, None]
        direction = -np.cos(angle), np.sin(angle), (z - 0.6) / 0.5
        scenes.append(scene(anchor + along * direction, body=(0.2, 0.9)))
    return scenes


@given(st.floats(0.3, 0.68), st.integers(2, 40))
def test_a_belt_that_cuts_through_the_post_fails_however_fast(height, steps):
    verdict = verdicts(DRAG, drag_sweep(height, steps))[-1]
    assert verdict.failed and not verdict.success and 'not through it' in verdict.message
    assert verdicts(DRAG, drag_sweep(height, steps), 'released')[-1].success


@given(st.floats(0.78, 1.1), st.integers(4, 40))
def test_a_belt_that_passes_over_the_post_succeeds(height, steps):
    assert verdicts(DRAG, drag_sweep(height, steps))[-1].success


def test_lift_needs_the_body_under_the_belt_unless_released():
    x, _, z = LIFT.goals['belt']
    belt = [(1, -0.6, 0.7), (x, -0.2, z), (x, 0.2, z), (1, 0.6, 0.7)]
    assert not verdicts(LIFT, [scene(belt)] * 6)[-1].success
    assert verdicts(LIFT, [scene(belt)], 'released')[-1].success
    assert verdicts(LIFT, [scene(belt, LIFT.goals['robot'][:2])] * 6)[-1].success


def test_transport_needs_its_waypoint_and_stays_below_the_walls():
    x, y, z = TRANSPORT.goals['target']
    points = np.array([(x, y + back, z) for back in (1.85, 1.35, 0.75, 0)])
    arrived = [scene(points, (3.9, 0.6))] * 6
    passing, aloft = scene(points, (2.4, 0.85)), scene(points + np.array((0, 0, 1)), (2.4, 0.85))
    assert 'waypoint' in verdicts(TRANSPORT, arrived)[-1].message
    assert verdicts(TRANSPORT, [passing, *arrived])[-1].success
    assert verdicts(TRANSPORT, [aloft, *arrived])[-1].failed


def test_a_reset_forgets_the_verdict():
    judge = Judge(PLACE, 'released')
    assert judge.update(rod(1.5, 1.5, 0.86)).success
    judge.reset()
    assert not judge.update(rod(0, 0, 0.5)).success


def test_an_unknown_rule_lists_the_known():
    with pytest.raises(ModesuiteError, match='use paper or released'):
        Judge(PLACE, 'loose')


@pytest.mark.parametrize('rule', ['paper', 'released'])
@pytest.mark.parametrize('task', [PLACE, DRAG, LIFT, TRANSPORT], ids=lambda task: task.name)
def test_a_batch_is_judged_as_its_rows_are(task, rule):
    rng = np.random.default_rng(0)
    bases, points = rng.uniform(0, 2, (2, 20, 3)), rng.uniform(-0.5, 2.5, (2, 20, 4, 3))
    batch = Progress(task, rule, (20,))
    batch.update(*(Scene(0.0, bases[t], np.eye(4)[[0] * 20], points[t]) for t in (0, 1)))
    for row in range(20):
        single = Progress(task, rule)
        single.update(*(Scene(0.0, bases[t, row], np.eye(4)[0], points[t, row]) for t in (0, 1)))
        np.testing.assert_allclose(single.shortfall, batch.shortfall[row])
