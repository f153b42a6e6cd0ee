import numpy as np
import pytest

from modesuite_ros.mocap import chains, gaps
from modesuite_ros.mocap.weights import load_weights
from sim_bridge.ropes import variety
from sim_bridge.ropes.takes import CLUTTER_ID, HARD, Motion, film, motions


def test_the_hard_profile_is_as_stated():
    times_s = np.arange(0, 200, 0.01)
    motion = Motion(times_s, np.zeros((len(times_s), 4, 3)), np.ones(3))
    _, markers, ids = zip(*film(motion, np.random.default_rng(0), HARD), strict=True)
    frame = np.repeat(np.arange(len(ids)), [len(row) for row in ids])
    markers, ids = np.concatenate(markers), np.concatenate(ids)
    own, ghost = ids < CLUTTER_ID, ids >= 2 * CLUTTER_ID
    assert own.sum() / len(times_s) == pytest.approx(4 * 0.9, abs=0.05)
    assert markers[own].std() == pytest.approx(0.0005, rel=0.02)
    assert ghost.sum() / len(times_s) == pytest.approx(3, rel=0.05)
    assert set(np.unique(ids[ghost], return_counts=True)[1]) == set(range(1, 11))
    assert np.abs(markers[ghost]).max() == pytest.approx(0.3, abs=0.003)
    assert (~own & ~ghost).sum() == 2 * len(times_s)
    first = own & (ids % 4 == 0)
    gaps = np.diff(frame[first]) - 1
    assert ((gaps > 0) == (np.diff(ids[first]) != 0)).all()
    assert gaps[gaps > 0].min() in (2, 3)
    assert np.percentile(gaps[gaps > 0], 90) == pytest.approx(27, abs=2)


@pytest.mark.parametrize('family', ['swing', 'fold', 'drag', 'snake'])
def test_ropes_are_fast_and_keep_their_length(family):
    motion = next(motions(family, np.random.default_rng(0), 3))
    assert 1.5 <= motion.top_speed <= 2.5
    assert 1 / 3 <= motion.chords.min() < motion.chords.max() < 1.1


@pytest.fixture
def one_rope_per_family(monkeypatch):
    monkeypatch.setattr(variety, 'BATCH', 1)


def get_shapes(weights):
    return {name: values.shape for name, values in weights.items()}


def test_a_brief_fit_learns_to_estimate_hidden_points(one_rope_per_family):
    torch = pytest.importorskip('torch')
    from sim_bridge.ropes import fit_gaps

    *inputs, shifts = (each.float() for each in fit_gaps.examples(np.random.default_rng(5), 1))

    def measure_error(weights):
        """Return the median error on unseen ropes, relative to that of the last seen position."""
        tensors = {name: torch.tensor(values).float() for name, values in weights.items()}
        errors = gaps.infer(torch, tensors, *inputs)[0] - shifts
        return errors.norm(dim=1).median() / shifts.norm(dim=1).median()

    fitted, shipped = fit_gaps.fit_gaps(1, 60), load_weights('gaps')
    assert get_shapes(fitted) == get_shapes(shipped)
    assert measure_error(shipped) < 0.3
    assert measure_error(fitted) < 0.7


def test_a_brief_fit_learns_to_rank_the_true_chain_first(one_rope_per_family):
    pytest.importorskip('torch')
    from sim_bridge.ropes import fit_chains

    fitted, shipped = fit_chains.fit_chains(((1, 20),)), load_weights('chains')
    searches = list(fit_chains.searches(np.random.default_rng(5), 1, shipped))

    def measure_accuracy(weights):
        """Return the fraction of searches on unseen ropes in which chain 0 scores highest."""
        scores = (
            taken.numpy() @ chains.score(weights, steps.float().numpy())
            for steps, taken in searches
        )
        return np.mean([(score[0] > score[1:]).all() for score in scores])

    assert get_shapes(fitted) == get_shapes(shipped)
    assert measure_accuracy(shipped) > 0.8
    assert measure_accuracy(fitted) > 0.4
