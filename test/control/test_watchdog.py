"""A timeout is blamed on a device only when the evidence singles it out."""

import numpy as np
import pytest

from modesuite_ros.control.watchdog import HEARTBEAT_LIMIT_S, Watchdog
from modesuite_ros.nodes.mocap import SILENT
from modesuite_ros.state import RobotState, RobotStatus
from modesuite_ros.stop_codes import StopCode

NOW_S = 100.0


def diagnose(robot_age_s=0.03, frame_age_s=0.03, mocap_error=None, wakeup_delay_s=0.0):
    stamp_s, zeros = NOW_S - robot_age_s, np.zeros(19)
    state = RobotState(stamp_s, zeros, zeros, zeros[:3], zeros[:3], np.eye(4)[0])
    watchdog = Watchdog(RobotStatus(state, True, True, 90.0, True, None), 15)
    for name in HEARTBEAT_LIMIT_S:
        watchdog.hear_node(name, mocap_error if name == 'mocap' else None, '', NOW_S)
    watchdog.hear_frame(NOW_S - frame_age_s, valid=True)
    watchdog.expect_wakeup(NOW_S - wakeup_delay_s)
    cause = watchdog.check_link(NOW_S) or watchdog.check_policy_inputs(NOW_S)
    before_wakeup = watchdog.diagnose(cause, NOW_S)
    watchdog.on_wakeup(NOW_S)
    assert watchdog.diagnose(cause, NOW_S) == before_wakeup
    return before_wakeup


@pytest.mark.parametrize(
    ('evidence', 'expected_code', 'blamed'),
    [
        ({'frame_age_s': 0.2, 'mocap_error': SILENT}, StopCode.MOCAP_SILENT, 'Motive'),
        ({'robot_age_s': 0.3}, StopCode.ROBOT_LINK, 'Spot'),
        ({'frame_age_s': 0.3}, StopCode.MOCAP_TIMEOUT, None),
        ({'robot_age_s': 0.3, 'frame_age_s': 0.35}, StopCode.COMPUTER_STALLED, None),
        (
            {'robot_age_s': 0.15, 'frame_age_s': 0.2, 'mocap_error': SILENT},
            StopCode.COMPUTER_STALLED,
            None,
        ),
        ({'robot_age_s': 0.3, 'wakeup_delay_s': 0.25}, StopCode.COMPUTER_STALLED, None),
    ],
)
def test_only_the_device_that_alone_fell_silent_is_named(evidence, expected_code, blamed):
    cause = diagnose(**evidence)
    assert cause.code is expected_code
    assert {name for name in ('Motive', 'Spot') if name in cause.message} == {blamed} - {None}
