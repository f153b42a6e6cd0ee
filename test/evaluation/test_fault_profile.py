"""The fitted delay and jitter, against injected values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modesuite_ros.evaluation.fault_profile import fit_delay_model


def simulate_delays(delay_s, jitter_s, interval_s, seed):
    """Return the delays of 5,000 frames through a first-in, first-out queue."""
    exposures_s = np.arange(5000) * interval_s
    due_s = exposures_s + delay_s + np.random.default_rng(seed).uniform(0, jitter_s, 5000)
    return np.maximum.accumulate(due_s) - exposures_s


@settings(max_examples=20)
@given(st.floats(0, 0.2), st.floats(0, 0.06), st.sampled_from([60, 120, 240]), st.integers(0, 99))
def test_the_fit_recovers_the_injected_delay_and_jitter(delay_s, jitter_s, rate_hz, seed):
    fitted = fit_delay_model(simulate_delays(delay_s, jitter_s, 1 / rate_hz, seed), 1 / rate_hz)
    assert fitted == pytest.approx((delay_s, jitter_s), abs=0.0002 + 0.2 * jitter_s)


def test_stalls_of_the_computer_are_not_jitter():
    delays_s = simulate_delays(0.02, 0, 1 / 120, 0)
    delays_s[::10] += 0.05
    assert fit_delay_model(delays_s, 1 / 120) == pytest.approx((0.02, 0))
