"""Which episodes count as a success of the policy."""

from dataclasses import replace

import numpy as np
import pytest

from modesuite_ros.control.mode import Mode
from modesuite_ros.evaluation.episode import Episodes
from modesuite_ros.state import Scene
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Verdict, load_task

PLACE = load_task('place')
HELD = np.linspace((0.1, 0, 0.8), (0.8, 0, 0.6), 4)
PLACED = np.linspace((0.7, 1.5, 0.9), (1.4, 1.5, 0.86), 4)
START = Scene(0, np.array([-0.8, -0.3, 0.52]), np.array([0.969, 0, 0, 0.247]), HELD)
AT_TABLE = replace(START, base_position=np.array([0.2, 1.2, 0.52]))
DONE = replace(AT_TABLE, points=PLACED)


def run_episode(episodes, start_code, *evidence, **ground_truth):
    assert episodes.hear_mode(Mode.POLICY, StopCause(start_code, 'by the test'), 0)
    for each in evidence:
        episodes.weigh(each, 0)
    episodes.hear_mode(Mode.IDLE, StopCause(StopCode.OPERATOR_SIT, 'by the test'), 1)
    return episodes.current.result(**ground_truth)


@pytest.mark.parametrize(
    ('ground_truth', 'expected_code'),
    [
        ({}, StopCode.SUCCESS),
        ({'truth': True, 'collided': False}, StopCode.SUCCESS),
        ({'truth': False, 'collided': False}, StopCode.FALSE_SUCCESS),
        ({'truth': True, 'collided': True}, StopCode.COLLISION),
    ],
)
def test_a_simulated_success_needs_the_ground_truth_and_no_collision(ground_truth, expected_code):
    episodes = Episodes(PLACE, 'released')
    result = run_episode(episodes, StopCode.STARTED, *[START] * 3, DONE, **ground_truth)
    assert (result.reason_code, result.success) == (expected_code, expected_code == 'success')


@pytest.mark.parametrize('rule', ['paper', 'released'])
def test_a_rule_that_holds_at_the_start_is_no_success(rule):
    scenes = [replace(START, stamp_s=index / 10, points=PLACED) for index in range(30)]
    result = run_episode(Episodes(PLACE, rule), StopCode.STARTED, *scenes)
    assert result.reason_code is StopCode.ALREADY_DONE
    assert not result.success and not result.has_valid_start


def test_no_resume_after_a_success_is_another_until_the_task_is_set_up_again():
    episodes = Episodes(PLACE, 'released')
    assert run_episode(episodes, StopCode.STARTED, *[START] * 3, DONE).success
    for evidence in ([DONE], [], [AT_TABLE] * 5 + [DONE]):  # in the last, the rule lapses
        assert not run_episode(episodes, StopCode.RESUMED, *evidence).success
    assert run_episode(episodes, StopCode.RESUMED, *[START] * 3, DONE).success


def test_an_episode_that_is_resumed_part_of_the_way_through_has_no_valid_start():
    episodes = Episodes(PLACE, 'released')
    assert run_episode(episodes, StopCode.STARTED, START, AT_TABLE).has_valid_start
    result = run_episode(episodes, StopCode.RESUMED, *[AT_TABLE] * 3, DONE)
    assert result.success and not result.has_valid_start


def test_on_an_image_task_only_the_operator_may_call_a_success_at_once():
    episodes = Episodes(load_task('curtain'), None)
    called, simulated = (
        Verdict(code, 'done') for code in (StopCode.WITNESS_SUCCESS, StopCode.SUCCESS)
    )
    assert not run_episode(episodes, StopCode.STARTED, simulated).success
    assert run_episode(episodes, StopCode.STARTED, called).success
    assert not run_episode(episodes, StopCode.RESUMED, called).success
