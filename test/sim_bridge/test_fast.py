import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.success import BaseOnly, ZeroActions
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.share import SHARE
from modesuite_ros.spot.body import ARM
from modesuite_ros.state import Command
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task, load_task
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.fast import FastRun, run_fast
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.mujoco import MujocoWorld, Physics

SHIPPED = [
    path.stem
    for path in sorted((SHARE / 'policies').glob('*.onnx'))
    if not load_policy(path).manifest.image
]
PLACE = load_task('place')


def place(seeds=(0,), task=PLACE, policy=None, **options):
    return list(run_fast(task, policy or load_policy('place_ppo'), seeds, **options))


def changed(**fields):
    return Task.model_validate(PLACE.model_dump() | fields)


@pytest.mark.parametrize('name', SHIPPED)
def test_a_shipped_policy_succeeds_and_the_judge_agrees_with_the_truth(name):
    policy = load_policy(name)
    task = load_task(policy.provenance['task'])
    assert policy.provenance['command'].startswith(f'modesuite train {task.name} ')
    for episode in run_fast(task, policy, range(3)):
        assert episode.success and episode.truth and not episode.collided, episode
        assert (episode.stop_cause, episode.rule) == (None, 'paper')


def test_the_published_figures_are_those_of_the_shipped_files():
    published = json.loads((SHARE / 'policies' / 'evaluation.json').read_text())['policies']
    assert {name: entry['sha256'] for name, entry in published.items()} == {
        name: load_policy(name).sha256 for name in SHIPPED
    }


def test_an_episode_depends_on_its_seed_alone():
    faults = MotiveFaults(occlusion=0.05, ghosts=1, packet_loss=0.1, jitter_s=0.02)
    (first, second), (again,) = place([4, 5], faults=faults), place([5], faults=faults)
    np.testing.assert_array_equal(second.snapshots, again.snapshots)
    assert (first.snapshots[0] != second.snapshots[0]).any()


@pytest.mark.parametrize('baseline', [ZeroActions, BaseOnly])
def test_a_still_arm_does_not_place_the_rod(baseline):
    (episode,) = place(task=changed(episode_s=6), policy=baseline(PLACE))
    assert not episode.success and not episode.truth and 'resting on' in episode.reason
    walked = np.linalg.norm(episode.snapshots[-1][:2] - episode.snapshots[0][:2])
    assert (walked > 0.3) == (baseline is BaseOnly)


def test_the_released_rule_is_met_sooner_and_is_named():
    (paper,), (released,) = place(), place(rule='released')
    assert released.rule == 'released' and released.success and released.steps < paper.steps


def test_delay_holds_the_robot_back():
    (prompt,), (late,) = place(delay_s=0), place(delay_s=0.5, task=changed(episode_s=1))
    moved = [np.linalg.norm(e.snapshots[4][:2] - e.snapshots[0][:2]) for e in (prompt, late)]
    assert moved[1] < 0.001 < 0.01 < moved[0]


def test_the_material_can_be_chosen():
    tips = [
        place(task=changed(episode_s=1), physics=Physics(stiffness=(ei, ei)))[0].snapshots[0][-1]
        for ei in (0.4, 1.2)
    ]
    assert tips[0] < tips[1] - 0.08


@pytest.mark.parametrize(
    ('fault', 'words'),
    [('object_lost', 'lost track'), ('body_lost', 'rigid body'), ('silent', 'no fresh frame')],
)
def test_lost_tracking_stops_the_episode(fault, words):
    (episode,) = place(faults=MotiveFaults(**{fault: True}))
    assert words in episode.stop_cause and not episode.success and not episode.steps


def test_the_guard_stops_a_driver_at_the_fence():
    class Backwards(ZeroActions):
        def step(self, scene, robot):
            return Command(scene.stamp_s, np.array([-1.0, 0, 0]), np.array(PLACE.start.arm))

    (episode,) = place(policy=Backwards(PLACE))
    assert 'fence' in episode.stop_cause


def test_an_episode_with_a_collision_is_no_success():
    """The markers show the rod on the table, and the task file does not know of the post."""
    post = {'shape': 'cylinder', 'centre': (0.2, 0.75), 'size': (0.04, 0.04, 0.3)}
    world = MujocoWorld(changed(obstacles={**PLACE.model_dump()['obstacles'], 'post': post}))
    world.task = PLACE
    episode = FastRun(world, make_runner(load_policy('place_ppo'), PLACE), 0).play()
    assert episode.collided and episode.steps < 100 and episode.stop_code is None
    assert (episode.success, episode.reason_code) == (False, StopCode.COLLISION)


def test_a_policy_for_another_task_is_refused():
    with pytest.raises(ModesuiteError, match='trained'):
        place(policy=load_policy('drag_ppo'))


def test_a_marker_hidden_at_the_start_only_delays_it():
    faults = MotiveFaults(occlusion=0.1, ghosts=2, id_changes=True)
    assert all(episode.success for episode in place([100036, 100043], faults=faults))


class Tampered(MujocoWorld):
    """Takes only steps of 20 ms, and hides the object from 0.5 s until `back_s`."""

    step_s = 0.02

    def __init__(self, back_s=0.0):
        super().__init__(PLACE)
        self.back_s, self.driven = back_s, []

    def step(self, dt_s):
        assert dt_s == self.step_s
        super().step(dt_s)

    def drive(self, base_velocity, *arm):
        self.driven.append((self.time_s, base_velocity.any()))
        super().drive(base_velocity, *arm)

    def scene(self):
        scene = super().scene()
        return replace(scene, points=scene.points[:0]) if 0.5 < self.time_s < self.back_s else scene


def tampered(back_s):
    world = Tampered(back_s)
    return FastRun(world, make_runner(load_policy('place_ppo'), PLACE), 0).play(), world


def test_a_short_loss_of_the_markers_pauses_the_robot_and_a_long_one_holds_it():
    episode, world = tampered(back_s=1.2)
    [halt_s] = [time_s for time_s, moving in world.driven if not moving]
    assert 0.5 < halt_s < 1.2 and episode.success
    episode, world = tampered(back_s=9)
    assert 'lost track' in episode.stop_cause and 1.3 < world.time_s < 1.7


def test_frames_that_come_too_late_hold_the_robot_as_in_the_live_graph():
    (slow,), (stale,) = (place(faults=MotiveFaults(delay_s=late_s)) for late_s in (0.05, 0.3))
    assert slow.success and 'no fresh frame' in stale.stop_cause


def test_opening_the_gripper_lets_go_of_the_rod():
    class Opens(ZeroActions):
        def step(self, scene, robot):
            return replace(super().step(scene, robot), gripper_open=1.0)

    world = MujocoWorld(changed(episode_s=1))
    FastRun(world, Opens(PLACE), 0).play()
    assert not world.holding


class Walks:
    def reset(self):
        self.views = []

    def check(self, view, robot):
        self.arm = robot.joint_position[ARM]

    def step(self, view, robot):
        self.views.append(view)
        return Command(view.stamp_s, np.array([0.3, 0, 0]), self.arm)


def curtain(driver, **faults):
    task = load_task('curtain').model_copy(update={'episode_s': 1.5})
    (episode,) = run_fast(task, driver, [0], camera=CameraFaults(look='plain', **faults))
    return episode


def test_an_image_task_gives_its_driver_a_view_at_each_tick():
    episode = curtain(driver := Walks())
    assert episode.stop_cause is None and 'time ran out' in episode.reason
    assert np.diff([view.stamp_s for view in driver.views[1:]]) == pytest.approx(0.1)
    assert driver.views[0].rgb.shape[1::-1] == load_task('curtain').camera.size
    assert driver.views[0].jpeg != driver.views[-1].jpeg


@pytest.mark.parametrize(
    ('fault', 'words'),
    [('lens_covered', 'black'), ('camera_frozen', 'frozen'), ('camera_silent', 'no fresh image')],
)
def test_a_fault_of_the_camera_stops_the_episode(fault, words):
    assert words in curtain(Walks(), **{fault: True}).stop_cause
