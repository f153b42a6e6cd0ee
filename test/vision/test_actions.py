import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vision.scenes import robot

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.spot.body import ARM_LOWER, ARM_UPPER
from modesuite_ros.tasks import load_task
from modesuite_ros.vision.actions import DISCRETE, ActionMap, action_of

TASK = load_task('place')


def started(gripper_rad=0.0):
    state = robot()
    state.joint_position[18] = gripper_rad
    actions = ActionMap(TASK)
    actions.reset(state)
    return actions


@pytest.mark.parametrize(
    ('name', 'shift'),
    [('hand_back', (-0.1, 0, 0)), ('hand_left', (0, 0.1, 0)), ('hand_up', (0, 0, 0.1))],
)
def test_a_hand_action_moves_the_hand_a_quarter_metre_a_second(name, shift):
    actions = started()
    before = actions.hand
    for tick in range(4):
        command = actions.command(DISCRETE[name], tick / 10)
    assert actions.hand - before == pytest.approx(shift, abs=0.003)
    assert not command.base_velocity.any()


def test_the_grip_changes_only_when_asked():
    actions = started(gripper_rad=-1.5)
    seen = [actions.command([0] * 6 + [grip], 0.0).gripper_open for grip in (0.4, 1, -0.4, -1)]
    assert seen == [None, 0, None, 1]


@settings(max_examples=20)
@given(st.lists(st.floats(-3, 3), min_size=7, max_size=7))
def test_any_action_held_down_stays_within_the_limits(action):
    actions = started()
    for tick in range(30):
        before, command = actions.previous, actions.command(action, tick / 10)
        assert abs(command.arm_position - before.arm_position).max() <= 0.1 + 1e-9
        assert (command.arm_position.clip(ARM_LOWER, ARM_UPPER) == command.arm_position).all()
        assert (abs(command.base_velocity) <= TASK.limits.base_speed).all()


@settings(max_examples=30)
@given(st.lists(st.floats(-0.3, 0.3), min_size=6, max_size=6), st.sampled_from([-1, 0, 1]))
def test_a_recorded_command_gives_back_its_action(speeds, grip):
    actions = started()
    before, command = actions.previous, actions.command([*speeds, grip], 0.1)
    assert action_of(command, before, 0.1) == pytest.approx([*speeds, grip], abs=0.01)


@pytest.mark.parametrize('action', [[0] * 6, [np.nan] * 7])
def test_a_broken_action_is_refused(action):
    with pytest.raises(ModesuiteError, match='finite value for each of forward'):
        started().command(action, 0.0)
