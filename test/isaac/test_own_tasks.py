import numpy as np
import pytest
from materials import pull, run, sag, slide

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.spot.body import ARM_READY
from sim_bridge.fast import FastRun
from sim_bridge.isaac.check import examine
from sim_bridge.mujoco import MujocoWorld


def test_the_self_check_passes(place):
    findings = list(examine(place))
    assert [finding for finding in findings if finding.status != 'ok'] == []
    assert {'reset', 'time-out', 'camera'} <= {finding.name for finding in findings}


@pytest.mark.parametrize('seed', [3, 4])
def test_a_soft_and_a_stiff_rod_sag_as_beam_theory_says(place, seed):
    measured, theory = sag(place, seed)
    assert measured == pytest.approx(theory, rel=0.05)


def test_a_sliding_rod_slows_by_the_drawn_friction(place):
    measured, theory = slide(place, 4)
    assert measured == pytest.approx(theory, rel=0.1)


def test_a_seed_starts_and_walks_as_it_does_in_mujoco(place):
    other = MujocoWorld(place.task)
    for world in (place, other):
        world.reset(7)
        run(world, 1.0, (0.4, -0.2, 0.5), ARM_READY - 0.2)
        run(world, 1.0, arm=ARM_READY - 0.2)
    for field in ('base_position', 'base_quat_wxyz', 'points'):
        ours, theirs = getattr(place.scene(), field), getattr(other.scene(), field)
        np.testing.assert_allclose(ours, theirs, atol=0.03)
    for field in ('joint_position', 'odom_position', 'odom_quat_wxyz'):
        ours, theirs = getattr(place.robot(), field), getattr(other.robot(), field)
        np.testing.assert_allclose(ours, theirs, atol=0.03)


def test_a_dropped_rod_is_back_in_the_hand_after_a_reset(place):
    place.reset(1)
    run(place, 0.2)
    held = place.snapshot()
    place.grip(1.0)
    run(place, 1.0)
    assert not place.holding
    assert place.nodes()[:, 2] == pytest.approx(place.task.material.radius_m, abs=0.01)
    place.reset(1)
    run(place, 0.2)
    assert place.holding
    np.testing.assert_array_equal(place.snapshot(), held)


def test_the_hand_against_the_body_is_a_collision(place):
    place.reset(1)
    run(place, 0.7, arm=np.array((0, -0.3, 2.7, 0, 0.3, 0)))
    assert place.collided()


def test_it_refuses_a_step_of_another_length(place):
    with pytest.raises(ModesuiteError, match=r'cannot by 0\.01 s'):
        place.step(0.01)


def test_the_belt_pulls_as_hookes_law_says(drag):
    measured, theory = pull(drag, 0)
    assert theory > 10
    assert measured == pytest.approx(theory, rel=0.03)


def test_the_shipped_policy_drags_the_belt(drag):
    runner = make_runner(load_policy(drag.task.policy), drag.task)
    episode = FastRun(drag, runner, 100_000).play()
    assert (episode.success, episode.truth, episode.collided) == (True, True, False)


def test_walking_into_furniture_is_a_collision(drag):
    drag.reset(0)
    assert not drag.collided()
    ahead = np.subtract(drag.task.obstacles['post'].centre, drag.scene().base_position[:2])
    run(drag, 1.5, (*ahead / np.linalg.norm(ahead), 0))
    assert drag.collided()
    assert not drag.succeeded()
