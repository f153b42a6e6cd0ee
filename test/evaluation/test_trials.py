from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from bosdyn.client import exceptions, robot_command, time_sync
from evidence import modesuite, write_contract

from modesuite_ros.camera.checks import BLACK, FROZEN
from modesuite_ros.control.limits import Fence
from modesuite_ros.control.watchdog import Watchdog
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import load_contract
from modesuite_ros.evaluation.journal import Journal
from modesuite_ros.evaluation.trials.day import Day
from modesuite_ros.evaluation.trials.live import LiveLab
from modesuite_ros.evaluation.trials.outcome import classify_stop
from modesuite_ros.evaluation.trials.schedule import schedule
from modesuite_ros.evaluation.trials.start import start_problem
from modesuite_ros.evaluation.trials.version_1 import infer_stop_code
from modesuite_ros.nodes.judge import SPOT_SILENT
from modesuite_ros.nodes.mocap import SILENT
from modesuite_ros.spot.errors import explained
from modesuite_ros.state import RobotStatus
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import load_task
from sim_bridge.mujoco import MujocoWorld


def test_each_round_has_every_policy_once_in_an_order_that_the_contract_fixes():
    contract = load_contract('place_lab')
    order = [slot.policy for slot in schedule(contract)]
    assert all(set(order[n : n + 2]) == {'place_ppo', 'place_sac'} for n in range(0, 20, 2))
    assert order == [slot.policy for slot in schedule(load_contract('place_lab'))]
    firsts = Counter(
        slot.policy for slot in schedule(contract.model_copy(update={'episodes': 400}))[::2]
    )
    assert min(firsts.values()) > 160


def test_contracts_of_one_hash_have_one_schedule(tmp_path):
    one, other = (
        load_contract(write_contract(tmp_path, scenarios=dict.fromkeys(names)))
        for names in (('dry', 'wet'), ('wet', 'dry'))
    )
    assert one.sha256 == other.sha256
    assert schedule(one) == schedule(other)


def test_a_rehearsal_on_the_virtual_labs_site_file_is_never_resumed_as_a_lab_day(tmp_path):
    (tmp_path / 'spot.pem').touch()
    (tmp_path / 'virtual.yaml').write_text('spot: {host: 127.0.0.1, certificate: spot.pem}')
    (tmp_path / 'real.yaml').write_text('spot: {host: 127.0.0.1}')
    with closing(Journal(tmp_path / 'ledger.jsonl')) as ledger:
        Day(ledger, LiveLab(tmp_path / 'virtual.yaml', []), [])
        with pytest.raises(ModesuiteError, match='would mix a rehearsal with a lab day'):
            Day(ledger, LiveLab(tmp_path / 'real.yaml', []), [])


def test_the_plan_says_what_ten_trials_can_show():
    output = modesuite('trials', 'place_lab', '--plan').output
    assert 'at least 72%' in output
    assert 'had 5 or fewer' in output


@pytest.mark.parametrize('name', ['place', 'drag'])
def test_a_shipped_contract_allows_every_simulated_start(name):
    task, box = load_task(name), load_contract(f'{name}_lab').rules.object_start
    world = MujocoWorld(task)
    for seed in range(20):
        world.reset(seed)
        assert start_problem(task, None, box, world.scene()) == ''


def test_no_start_until_robot_and_object_are_in_place_and_the_task_is_undone():
    task = load_task('place')
    scene, box = MujocoWorld(task).scene(), Fence(lower=(-2, -2, 0.2), upper=(2, 2, 1.2))
    away = replace(scene, base_position=scene.base_position + np.array((0, 1, 0)))
    dropped = replace(scene, points=scene.points * [[1], [1], [1], [0]])
    laid = replace(scene, points=np.linspace((0.9, 1.5, 0.85), (1.5, 1.5, 0.84), 4))
    assert 'does not see' in start_problem(task, None, box, None)
    assert 'robot is outside' in start_problem(task, None, box, away)
    assert 'point 3 is 0.20 m outside its start region along z' in start_problem(
        task, None, box, dropped
    )
    assert 'already done' in start_problem(task, 'released', box, laid)


def test_the_graphs_own_stop_causes_are_told_apart():
    status = RobotStatus(MujocoWorld(load_task('place')).robot(), True, True, 5.0, True, None)
    watchdog = Watchdog(status, 15)

    def classify_next_stop():
        return classify_stop(watchdog.check_policy_inputs(0.0).code)

    assert classify_stop(watchdog.check_link(9.0).code) == 'robot_link'
    assert classify_next_stop() == classify_stop(SPOT_SILENT.code) == 'crash'
    for name in ('mocap', 'policy', 'judge', 'teleop'):
        watchdog.hear_node(name, None, '', 0.0)
    assert classify_next_stop() == classify_stop(SILENT.code) == 'mocap_stream'
    watchdog.hear_frame(0.0, valid=False)
    assert classify_stop(watchdog.check_tracking().code) == classify_next_stop() == 'lost_track'
    watchdog.hear_frame(0.0, valid=True)
    assert classify_next_stop() == 'battery'
    watchdog = Watchdog(status, 15, 'camera')
    for name in ('camera', 'policy', 'judge', 'teleop'):
        watchdog.hear_node(name, None, '', 0.0)
    assert classify_next_stop() == classify_stop(FROZEN.code) == 'camera_stream'
    assert classify_stop(BLACK.code) is None
    assert classify_stop(StopCode.POLICY_TIMEOUT) is None


@pytest.mark.parametrize(
    'sdk_error',
    [
        exceptions.TimedOutError(None, ''),
        exceptions.UnableToConnectToRobotError(None, ''),
        exceptions.RetryableUnavailableError(None, ''),
        robot_command.ExpiredError(None, ''),
        time_sync.TimedOutError(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_failed_call_to_spot_is_a_fault_of_the_link(sdk_error):
    with pytest.raises(ModesuiteError) as raised, explained():
        raise sdk_error
    assert raised.value.code is StopCode.ROBOT_LINK
    assert classify_stop(raised.value.code) == 'robot_link'


@pytest.mark.parametrize(
    ('message', 'expected_fault'),
    [
        ('the judge node is silent; launch again if it has died', 'crash'),
        ("mocap has lost track: Motive has lost the robot's rigid body 1", 'lost_track'),
        ('no frames from Motive; check that it is streaming, and the network', 'mocap_stream'),
        ("the camera's picture is frozen while the robot moves", 'camera_stream'),
        ('no state from Spot; check the link, and that this computer is not stalled', 'robot_link'),
        ("Spot's battery is at 8%; change it", 'battery'),
        ('the hand would leave the fence along x; move it back by teleop', None),
    ],
)
def test_a_version_1_stop_is_classified_as_it_was_on_its_day(message, expected_fault):
    assert classify_stop(infer_stop_code(message)) == expected_fault
