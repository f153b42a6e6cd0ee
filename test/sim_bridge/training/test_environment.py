import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.policy import load_policy
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.state import Scene
from modesuite_ros.tasks import Task, load_task
from modesuite_ros.tasks.task import Route
from sim_bridge.training.environment import Environment
from sim_bridge.training.routes import RouteLength
from sim_bridge.training.sensing import Sensing

COUNT = 4
CORNER = RouteLength(Route(of='body', through=[(0, 0, 0), (3, 0, 0), (3, 4, 0)]))


def environment(**fields):
    task = Task.model_validate(load_task('place').model_dump() | fields)
    return Environment(task, load_interface('native'), COUNT, seed=0)


def first_episodes(env, act):
    """Return the return, length and time-out flag of each robot's first episode."""
    observations, running = env.reset(), np.ones(COUNT, dtype=bool)
    returns, lengths, late = np.zeros((3, COUNT))
    while running.any():
        observations, rewards, done, info = env.step(np.array([act(row) for row in observations]))
        assert np.isfinite(observations).all() and np.isfinite(rewards).all()
        returns += rewards * running
        lengths += running
        late += info['time_outs'] & running
        running &= ~done
    return returns, lengths, late


def at(*position):
    return Scene(0.0, np.array(position, dtype=float), np.eye(4)[0], np.zeros((4, 3)))


@pytest.mark.parametrize('training', [{}, load_task('place').training.model_dump()])
def test_success_is_paid_for_with_routes_or_without(training):
    env = environment(training=training)
    returns, _, late = first_episodes(env, load_policy('place_ppo').infer)
    assert (returns > 10).all() and not late.any() and env.success > 0


def test_standing_still_times_out_at_a_loss():
    returns, lengths, late = first_episodes(environment(episode_s=2), lambda _: np.zeros(9))
    assert (returns < 0).all() and (lengths == 20).all() and late.all()


def test_nearing_the_fence_is_a_failure():
    returns, lengths, late = first_episodes(environment(), lambda _: -np.eye(9)[0])
    assert (returns < -4).all() and (lengths < 40).all() and not late.any()


def test_a_route_s_length_goes_round_its_corner():
    lengths = [CORNER(at(*place)) for place in ((0, 0, 0), (3, 1, 0), (3, 4, 0), (3, 5, 0))]
    np.testing.assert_allclose(lengths, [7, 3, 0, 2], atol=0.05)


@given(st.tuples(*[st.floats(-5, 8)] * 3), st.tuples(*[st.floats(-0.1, 0.1)] * 3))
def test_a_small_move_never_earns_a_large_reward(place, move):
    change = CORNER(at(*np.add(place, move))) - CORNER(at(*place))
    assert abs(change) <= 2 * np.linalg.norm(move) + 1e-9


def test_markers_are_noisy_and_sometimes_stale():
    def truth(x):
        return Scene(0.0, np.zeros((500, 3)), np.eye(4)[[0] * 500], np.full((500, 4, 3), x))

    sensing, fresh = Sensing(truth(0.0), np.random.default_rng(0)), np.ones(500, dtype=bool)
    assert 0.002 < sensing.scene(truth(0.0), fresh).points.std() < 0.01
    assert 0.005 < (sensing.scene(truth(1.0), ~fresh).points < 0.5).mean() < 0.05
    assert (sensing.scene(truth(2.0), fresh).points > 1.9).all()
