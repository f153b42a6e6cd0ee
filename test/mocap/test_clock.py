import numpy as np
import pytest

from modesuite_ros.mocap.clock import ClockMap


def stamp_errors(server_time, seconds, echoes=True):
    """Stream at 120 Hz over a link that queues, and return the error of each mapped time."""
    random, clock, errors = np.random.default_rng(0), ClockMap(), []
    for n in range(120 * seconds):
        now_s = 1.7e9 + n / 120
        out_s, back_s, frame_s = 0.0003 + random.exponential(0.003, 3)
        if echoes and n % 60 == 0:
            clock.add_echo(now_s, server_time(n / 120 + out_s), now_s + out_s + back_s)
        sent_s = server_time(n / 120)
        errors.append(sent_s + clock.add_frame(sent_s, now_s + frame_s) - now_s)
    return np.abs(errors)


@pytest.mark.parametrize('echoes', [True, False])
@pytest.mark.parametrize('drift', [-50e-6, 50e-6])
def test_it_follows_a_drifting_clock(drift, echoes):
    errors = stamp_errors(lambda time_s: 5000 + time_s * (1 + drift), 200, echoes)
    assert errors[1200:].max() < 0.002


@pytest.mark.parametrize('step_s', [-4000, 4000])
def test_it_recovers_when_the_servers_clock_is_reset(step_s):
    errors = stamp_errors(lambda time_s: 5000 + time_s + step_s * (time_s > 5.2), 12)
    assert errors[6 * 120 :].max() < 0.005


def test_a_steady_delay_is_seen_through_the_echo():
    clock = ClockMap()
    clock.add_echo(100.0, 7.0005, 100.001)
    assert 8.0 + clock.add_frame(8.0, 101.2) == pytest.approx(101.0)
