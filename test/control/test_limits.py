import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from modesuite_ros.control.inverse_kinematics import move_hand
from modesuite_ros.control.limits import Limits
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.settings import parse_settings
from modesuite_ros.spot.body import ARM_READY, hand_position


@pytest.mark.parametrize('name', Limits.model_fields)
@pytest.mark.parametrize('value', [0, -1, None, float('inf'), float('nan'), 1e3])
def test_no_limit_can_be_switched_off(name, value):
    with pytest.raises(ModesuiteError, match=name):
        parse_settings(Limits, {name: value}, 'task.yaml')


def test_the_straight_arm_reaches_the_sum_of_its_links():
    reach = 0.3385 + 0.4033 + 0.19557
    assert hand_position(np.zeros(6)) == pytest.approx([0.292 + reach, 0, 0.263])
    assert hand_position(np.array([np.pi / 2, 0, 0, 0, 0, 0])) == pytest.approx(
        [0.292, reach, 0.263]
    )
    assert hand_position(np.array([0, -np.pi / 2, 0, 0, 0, 0])) == pytest.approx(
        [0.217, 0, 0.188 + reach]
    )


@given(st.tuples(*[st.floats(-0.3, 0.3)] * 6), st.tuples(*[st.floats(-0.05, 0.05)] * 3))
def test_a_nudge_moves_the_hand_that_far_and_keeps_its_direction(offset, shift):
    def turned(arm):
        return Rotation.from_euler('ZYX', [arm[0], arm[1] + arm[2], arm[3]]) * Rotation.from_euler(
            'YX', arm[4:]
        )

    arm = ARM_READY + offset
    moved = move_hand(arm, np.array(shift))
    assert hand_position(moved) - hand_position(arm) == pytest.approx(shift, abs=0.003)
    assert (turned(moved) * turned(arm).inv()).magnitude() < 0.02


def test_a_nudge_out_of_reach_is_refused():
    assert move_hand(np.zeros(6), np.array([0.05, 0, 0])) is None
