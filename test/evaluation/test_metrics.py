from math import cos, sin, sqrt

import numpy as np
import pytest

from modesuite_ros.evaluation.metrics import Tick, measure
from modesuite_ros.state import Command, RobotState, Scene


def tick(stamp_s, forward=0.0, target=0.0, action=0.0, pitch=0.0):
    quat = np.array([cos(pitch / 2), 0, sin(pitch / 2), 0])
    velocity = np.array([0.6 * forward, 0.8 * forward, 5.0])
    return Tick(
        Scene(stamp_s, np.zeros(3), quat, np.zeros((4, 3))),
        RobotState(stamp_s, np.zeros(19), np.full(19, -forward), velocity, np.zeros(3), quat),
        Command(stamp_s, np.array([forward, 0, 0]), np.full(6, target)),
        np.eye(9)[0] * action,
    )


def test_each_metric_is_what_its_definition_gives():
    ticks = [
        tick(7.0, forward=0.1, target=0.01, action=-1.5),
        tick(7.1, forward=0.2, target=0.02, action=0.999, pitch=0.25),
        tick(7.4, forward=0.3, target=0.03, action=1.0),
    ]
    assert measure(ticks, 10) == pytest.approx(
        {
            'max_tilt_rad': 0.25,
            'max_base_speed_m_s': 0.3,
            'max_arm_speed_rad_s': 0.3,
            'saturation': 2 / 27,
            'action_change': sqrt((1 + 1.999**2 + 0.001**2) / 27),
            'base_acceleration_m_s2': sqrt(1 / 2),
            'arm_acceleration_rad_s2': sqrt(1 / 3),
            'max_arm_lag_rad': 0.02,
            'missed_ticks': 2,
            'max_gap_s': 0.3,
        },
        rel=1e-5,
    )


def test_what_is_not_finite_or_was_never_measured_is_missing():
    values = measure([tick(0.0), tick(0.1, action=np.nan, forward=np.nan)], 10)
    assert values['saturation'] is values['max_base_speed_m_s'] is None
    assert measure([], 10) == {}
