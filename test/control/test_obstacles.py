"""The safety filter keeps the robot out of the task's obstacles. MuJoCo is the reference."""

import mujoco
import numpy as np
import pytest

from modesuite_ros.control import obstacles
from modesuite_ros.control.guard import Guard
from modesuite_ros.control.inverse_kinematics import move_hand
from modesuite_ros.control.localization import Pose
from modesuite_ros.errors import UnsafeError
from modesuite_ros.spot.body import ARM, ARM_LOWER, ARM_READY, ARM_UPPER, STAND_HEIGHT_M
from modesuite_ros.state import Command, RobotState
from modesuite_ros.stop_codes import StopCode
from modesuite_ros.tasks import Task, load_task
from modesuite_ros.tasks.furniture import Obstacle
from sim_bridge.fast import run_fast
from sim_bridge.mujoco import model
from sim_bridge.mujoco.elastic import Rod

PLACE = load_task('place')
TABLE_TOP_M = PLACE.obstacles['table'].top_m
# The hand is over the table, which spans 1 to 2 m in x and 1.1 to 1.9 m in y.
AT_THE_TABLE = {'centre': (0.3, 1.5, 0), 'spread': (0, 0, 0), 'arm_spread_rad': 0}
ARM_RAISED = (0, -1.2, 1.2, 0, 0, 0)
ARM_FOLDED = (0, -2.6, 2.0, 0, -1.0, 0)


def make_task(**fields):
    return Task.model_validate(PLACE.model_dump() | {'episode_s': 6} | fields)


class ConstantMotion:
    def __init__(self, velocity=(0, 0, 0), hand_step_m=(0, 0, 0)):
        self.velocity, self.hand_step_m = np.array(velocity, float), np.array(hand_step_m, float)

    def reset(self):
        pass

    def check(self, scene, robot):
        self.arm = robot.joint_position[ARM]

    def step(self, scene, robot):
        self.arm = move_hand(self.arm, self.hand_step_m)
        return Command(scene.stamp_s, self.velocity, self.arm)


POST = {'post': {'shape': 'cylinder', 'centre': (0.3, 2.3), 'size': (0.1, 0.1, 0.4)}}
WIDE_FENCE = {'lower': (-9, -9, 0.1), 'upper': (9, 9, 3)}


@pytest.mark.parametrize(
    ('driver', 'fields', 'part'),
    [
        (ConstantMotion(hand_step_m=(0, 0, -0.03)), {}, 'hand'),
        (ConstantMotion(velocity=(0.5, 0, 0)), {}, 'body'),
        (
            ConstantMotion(velocity=(0, 0.3, 0)),
            {'obstacles': POST | {'table': PLACE.obstacles['table']}},
            'body',
        ),
    ],
)
def test_the_robot_stops_short_of_an_obstacle(driver, fields, part):
    task = make_task(start=AT_THE_TABLE | {'arm': ARM_RAISED}, fence=WIDE_FENCE, **fields)
    (episode,) = run_fast(task, driver, [0])
    assert episode.stop_code is StopCode.OBSTACLE and not episode.collided
    assert episode.stop_cause.startswith(f'the {part} would hit')


def locate(task, x, y, arm, is_measured=True):
    guard, joints, quat = Guard(task), np.zeros(19), np.array([1.0, 0, 0, 0])
    joints[ARM], position = arm, np.array([x, y, STAND_HEIGHT_M])
    robot = RobotState(0, joints, 0 * joints, np.zeros(3), position, quat)
    if is_measured:
        guard.localization.update(position, quat, robot)
    guard.reset(robot)
    return guard, robot


def test_teleop_may_move_out_of_an_obstacle_and_no_further_in():
    guard, robot = locate(PLACE, 0.1, 1.5, ARM_READY)  # the hand is in the table's side
    for forward_m_s, hand_step_m in ((0.1, 0), (0, 0.02)):
        arm = move_hand(ARM_READY, np.array([hand_step_m, 0, 0]))
        with pytest.raises(UnsafeError, match="hand would hit the obstacle 'table'"):
            guard.check(Command(1, np.array([forward_m_s, 0, 0]), arm), robot)
    assert guard.check(Command(1, np.array([-0.1, 0, 0]), ARM_READY), robot).base_velocity[0] < 0


def test_an_arm_that_sags_below_its_target_is_checked_where_it_is():
    sagging = np.add(ARM_RAISED, (0, 0.45, 0, 0, 0, 0))
    guard, robot = locate(PLACE, -0.16, 1.5, sagging)
    guard.ramp_from(np.array(ARM_RAISED, float))
    with pytest.raises(UnsafeError, match="hand would hit the obstacle 'table'"):
        guard.check(Command(1, np.array([0.15, 0, 0]), guard.previous.arm_position), robot)
    guard, robot = locate(PLACE, -0.16, 1.5, ARM_RAISED)
    assert guard.check(Command(1, np.array([0.15, 0, 0]), np.array(ARM_RAISED)), robot)


def test_spot_does_not_sit_down_with_its_hand_over_the_table():
    guard, robot = locate(PLACE, 0.3, 1.5, ARM_RAISED)
    with pytest.raises(UnsafeError, match="hand would hit the obstacle 'table' as Spot sits"):
        guard.check_sitting_down(robot)
    guard, robot = locate(PLACE, -0.3, 1.5, ARM_RAISED)
    assert guard.check_sitting_down(robot) is None


def test_the_elbow_is_checked_where_the_hand_is_clear():
    wall = {'centre': (0.4, 0.55), 'size': (0.6, 0.2, 2.0)}
    task = make_task(obstacles={'table': PLACE.obstacles['table'], 'wall': wall})
    arm = np.array([1.57, -0.2, 3.0, 0, 0, 0])  # the elbow points left, and the hand folds back
    guard, robot = locate(task, 0, 0.05, arm)
    with pytest.raises(UnsafeError, match="elbow would hit the obstacle 'wall'"):
        guard.check(Command(1, np.array([0, 0.1, 0]), arm), robot)


@pytest.mark.parametrize(('spread_m', 'is_rejected'), [(0, True), (0.5, False)])
def test_with_no_mocap_only_a_certain_collision_is_rejected(spread_m, is_rejected):
    start = AT_THE_TABLE | {'centre': (0.44, 1.5, 0), 'spread': (spread_m, 0, 0)}
    guard, robot = locate(make_task(start=start), 7, 7, ARM_FOLDED, is_measured=False)
    forward = Command(1, np.array([0.15, 0, 0]), np.array(ARM_FOLDED))
    if is_rejected:
        with pytest.raises(UnsafeError, match='body would hit'):
            guard.check(forward, robot)
    else:
        assert guard.check(forward, robot).base_velocity[0] == pytest.approx(0.15)


@pytest.mark.parametrize('shape', ['box', 'cylinder'])
def test_depths_agree_with_mujocos_collision_geometry(shape):
    obstacle = Obstacle(shape=shape, centre=(0, 0), size=(0.6, 0.6, 0.9))
    task = PLACE.model_copy(update={'obstacles': {'only': obstacle}})
    scene = model.build_model(task, Rod(task.material))
    data, rng = mujoco.MjData(scene), np.random.default_rng(0)
    (solid,) = np.flatnonzero(scene.geom_bodyid == scene.body('furniture').id)
    links = {'body': ['trunk'], 'elbow': ['arm0_sh1', 'arm0_el0'], 'hand': ['arm0_wr1']}
    contact_counts = dict.fromkeys(links, 0)
    for _ in range(1500):
        base, arm = rng.uniform((-1.2, -1.2, -4), (1.2, 1.2, 4)), rng.uniform(ARM_LOWER, ARM_UPPER)
        data.qpos[model.BASE], data.qpos[model.ARM] = base, arm
        data.qpos[model.POSTURE] = 0, 0, *rng.uniform(-0.2, 0.2, 2) * (rng.random() < 0.5)
        mujoco.mj_kinematics(scene, data)
        pose = Pose.from_quaternion(data.body('trunk').xpos, data.body('trunk').xquat)
        spheres = obstacles.compute_arm_spheres(pose, arm, data.body('trunk').xquat)
        depths = obstacles.compute_depths(obstacle, pose, spheres, 0.0)
        if data.qpos[model.POSTURE].any():
            del depths['body']  # its footprint is that of the feet, which do not lean
        for part, depth_m in depths.items():
            geoms = np.flatnonzero(
                np.isin(scene.geom_bodyid, [scene.body(n).id for n in links[part]])
            )
            gap_m = min(mujoco.mj_geomDistance(scene, data, g, solid, 1.0, None) for g in geoms)
            if gap_m < -0.025:
                contact_counts[part] += 1
                assert depth_m > 0 and obstacles.is_within_reach(obstacle, pose)
            assert depth_m < 0 or gap_m < 0.05
    assert min(contact_counts.values()) > 20
