"""The `success` and `false_success` metrics of simulated episodes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from evidence import write_contract
from rig import scripted_policy

from modesuite_ros.evaluation.ladder import climb
from modesuite_ros.evaluation.subject import load_subject
from modesuite_ros.tasks import load_task
from sim_bridge.scenarios import check_scenarios, play

# With Motive's origin 0.5 m too low, the judge and the safety filter see the robot 0.5 m too high.
RAISED = {'mocap_offset': [0, 0, -0.5, 0, 0, 0]}
WALL_BEFORE_THE_HAND = {'wall': {'centre': [1.4, 0], 'size': [0.1, 0.6, 0.8]}}


@pytest.mark.parametrize(
    ('goal', 'within_m', 'obstacles', 'mocap', 'expected'),
    [
        pytest.param([0.5, 0, 0.5], 0.2, {}, {}, (1, 0, 0), id='success'),
        pytest.param([0.5, 0, 1], 0.2, {}, RAISED, (0, 1, 0), id='only the markers succeed'),
        pytest.param([0, 0, 0.5], 2, {}, {}, (0, 0, 0), id='the rule holds at reset'),
        pytest.param([3, 0, 0.75], 2.42, WALL_BEFORE_THE_HAND, RAISED, (0, 0, 1), id='collision'),
    ],
)
def test_success_needs_the_ground_truth_a_valid_start_and_no_collision(
    tmp_path, goal, within_m, obstacles, mocap, expected
):
    scripted_policy(tmp_path / 'walk.onnx', [1] + [0] * 8)
    check = {'check': 'near_goal', 'goal': 'table', 'of': 'body'}
    rule = {'hold_s': 0, 'needs': [check | {'within_m': within_m}]}
    task = load_task('place').model_dump(mode='json', exclude={'training'}) | {
        'episode_s': 3,
        'goals': {'table': goal},
        'obstacles': obstacles,
        'start': {'centre': [0, 0, 0], 'spread': [0, 0, 0]},
        'success': {'default': 'arrive', 'rules': {'arrive': rule}},
    }
    (tmp_path / 'task.yaml').write_text(yaml.safe_dump(task))
    values = {'task': 'task.yaml', 'candidate': 'walk.onnx', 'scenarios': {'a': {'mocap': mocap}}}
    subject = load_subject(write_contract(tmp_path, episodes=1, **values))
    with ThreadPoolExecutor(1) as executor:
        software = check_scenarios(subject)
        manifest = climb(subject, tmp_path, executor, play, software, keep_going=True)
    [row] = [row for row in manifest.episodes if row.stage == 'matrix']
    metrics = tuple(row.metrics[name] for name in ('success', 'false_success', 'collided'))
    assert metrics == expected, row.reason
