"""The input checks on the shipped policies, in simulated episodes. EPISODES sets how many."""

import os
from dataclasses import replace

import numpy as np
import pytest
from policy.samples import IN_THE_LAB

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import PolicyRunner, load_policy
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task
from sim_bridge.fast import run_fast

SHIPPED = sorted(path.stem for path in (SHARE / 'policies').glob('*.onnx'))
SEEDS = range(5000, 5000 + int(os.environ.get('EPISODES', '2')))


class Watched(PolicyRunner):
    """Keeps what it was shown, and the warnings that it gave."""

    def __init__(self, *arguments):
        self.starts, self.moments, self.warned = [], [], []
        super().__init__(*arguments)

    def check(self, scene, robot):
        self.starts.append((scene, robot))

    def step(self, scene, robot):
        command = super().step(scene, robot)
        self.moments.append((scene, robot))
        self.warned += self.warnings
        return command


@pytest.fixture(
    scope='module', params=[name for name in SHIPPED if not load_policy(name).manifest.image]
)
def watched(request):
    policy, task = load_policy(request.param), load_task(request.param.split('_')[0])
    watched = Watched(policy, task)
    assert all(episode.steps for episode in run_fast(task, watched, SEEDS))
    return watched, task


def refusal(runner, scene, robot):
    try:
        PolicyRunner.check(runner, scene, robot)
    except ModesuiteError as error:
        return str(error)
    return ''


def test_no_step_is_warned_of_and_any_may_be_resumed_from(watched):
    runner, _ = watched
    assert runner.warned == []
    for scene, robot in runner.moments:
        held = replace(robot, joint_velocity=np.zeros(19), base_velocity=np.zeros(3))
        assert refusal(runner, scene, held) == ''


# From a few starts, a robot seen with Y up also looks upright and at its proper height.
@pytest.mark.parametrize('name', [name for name in IN_THE_LAB if name != 'Y up'])
def test_a_mistake_is_named_before_the_first_step(watched, name):
    runner, _ = watched
    said = [refusal(runner, *IN_THE_LAB[name](*start)) for start in runner.starts]
    assert [sentence for sentence in said if name not in sentence] == []


def test_a_moved_goal_is_named(watched):
    runner, task = watched
    if not runner.policy.manifest.task:
        pytest.skip('this policy was imported without its task, so its goals are not recorded')
    name, place = next(iter(task.goals.items()))
    goals = task.goals | {name: tuple(np.add(place, (0.2, 0, 0)))}
    moved = PolicyRunner(runner.policy, task.model_copy(update={'goals': goals}))
    moved.step(*runner.starts[0])
    assert f"the goal '{name}' has moved 0.20 m" in moved.warnings[-1]
