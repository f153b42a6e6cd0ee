from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from streaming import BASE, POINTS, QUAT, SPACING

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.calibration import Calibration, Transform
from modesuite_ros.mocap.scene import Room, SceneEstimator, Ticker
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.spot.body import ARM_READY, hand_position
from sim_bridge.motive import Cameras, MotiveFaults
from sim_bridge.motive.cameras import BODY_ID, OBJECT_ID

ROD = ObjectShape(spacing_m=SPACING)
ORIGIN, MOUNT = (1, -2, 0.1, 1, -2, 130), (-0.2, 0.05, 0.15, 3, 4, -60)


def settings(**more):
    return MocapSettings(**{'host': 'localhost', 'body_id': BODY_ID, **more})


def transform(offset):
    x, y, z, w = Rotation.from_euler('xyz', offset[3:], degrees=True).as_quat()
    return Transform(position=offset[:3], quat_wxyz=(w, x, y, z))


def watch(estimator, cameras, points=POINTS, arm=None):
    for _ in range(60):
        sighting = estimator.update(cameras.frame(BASE, QUAT, points), 5.0, arm)
    return sighting


def assert_true(scene, points=POINTS):
    np.testing.assert_allclose(scene.base_position, BASE, atol=0.003)
    np.testing.assert_allclose(scene.base_quat_wxyz, QUAT, atol=0.005)
    np.testing.assert_allclose(scene.points, points, atol=0.003)


def test_y_up_is_a_quarter_turn_about_x():
    turned_left_about_y = (1.0, 0.5, -2.0, 0.0, 0.6, 0.0, 0.8)
    base = Room(settings()).base(turned_left_about_y)
    np.testing.assert_allclose(base[:3, 3], (1, 2, 0.5))
    np.testing.assert_allclose(base[:3, :3], Rotation.from_quat((0, 0, 0.6, 0.8)).as_matrix())


@pytest.mark.parametrize('up_axis', ['y', 'z'])
def test_one_calibration_undoes_the_offsets_whichever_axis_is_up(up_axis):
    faults = MotiveFaults(mocap_offset=ORIGIN, marker_body_offset=MOUNT, z_up=up_axis == 'z')
    both = Calibration(task_from_mocap=transform(ORIGIN), body_from_marker_body=transform(MOUNT))
    sighting = watch(SceneEstimator(ROD, settings(up_axis=up_axis), both), Cameras(faults))
    assert (sighting.problem, sighting.scene.stamp_s) == ('', 5.0)
    assert_true(sighting.scene)


@pytest.mark.parametrize('side', [1, -1])
def test_the_hand_tells_the_ends_of_an_even_rod(side):
    shape = ObjectShape(spacing_m=(0.25, 0.25, 0.25), anchor='gripper')
    hand = BASE + Rotation.from_quat(np.roll(QUAT, -1)).apply(hand_position(ARM_READY))
    points = hand + np.outer([0.05, 0.3, 0.55, 0.8], (side, 0, 0))
    calibration = Calibration(body_from_marker_body=transform(MOUNT))
    cameras = Cameras(MotiveFaults(marker_body_offset=MOUNT))
    sighting = watch(SceneEstimator(shape, settings(), calibration), cameras, points, ARM_READY)
    assert_true(sighting.scene, points)


def test_labelled_markers_are_taken_in_the_order_of_their_ids():
    ids = [(OBJECT_ID << 16) + n for n in (1, 2, 3, 4)]
    cameras = Cameras(MotiveFaults(labelled=True, ghosts=5))
    assert_true(watch(SceneEstimator(ROD, settings(marker_ids=ids)), cameras).scene)
    with pytest.raises(ModesuiteError, match='lists 3 markers and the object has 4'):
        SceneEstimator(ROD, settings(marker_ids=ids[:3]))


def test_the_robots_markers_are_dropped_with_or_without_labels():
    room, cameras = Room(settings()), Cameras()
    frame = cameras.frame(BASE, QUAT, POINTS)
    assert len(frame.markers) == 9
    assert len(room.free_markers(frame, frame.pose(BODY_ID))[0]) == 4
    frame.markers['flags'] = natnet.UNLABELLED
    assert len(room.free_markers(frame, frame.pose(BODY_ID))[0]) == 4
    cameras.faults = MotiveFaults(body_lost=True)
    assert len(room.free_markers(cameras.frame(BASE, QUAT, POINTS), None)[0]) == 4


def test_markers_of_other_assets_are_dropped():
    frame = Cameras(MotiveFaults(labelled=True, reflections=1)).frame(BASE, QUAT, POINTS)
    assert len(Room(settings()).free_markers(frame, frame.pose(BODY_ID))[0]) == 1


@pytest.mark.parametrize(
    ('fault', 'words', 'has_base'),
    [
        ('body_lost', 'lost the robot', False),
        ('playback', 'Live', False),
        ('object_lost', '', True),
    ],
)
def test_a_problem_gives_no_scene_until_it_passes(fault, words, has_base):
    estimator, cameras = SceneEstimator(ROD, settings()), Cameras()
    watch(estimator, cameras)
    cameras.faults = MotiveFaults(**{fault: True})
    watch(estimator, cameras)
    sighting = watch(estimator, cameras)
    assert sighting.scene is None
    assert sighting.problem
    assert words in sighting.problem
    assert (sighting.base is not None) == has_base
    cameras.faults = MotiveFaults()
    assert_true(watch(estimator, cameras).scene)


def test_a_wrong_body_id_lists_those_that_are_streamed():
    sighting = watch(SceneEstimator(ROD, settings(body_id=7)), Cameras())
    assert 'no rigid body 7 (it has [1])' in sighting.problem


def test_the_object_is_found_again_when_motives_time_restarts():
    estimator, cameras = SceneEstimator(ROD, settings()), Cameras()
    cameras.time_s = 1000
    watch(estimator, cameras)
    assert_true(watch(estimator, Cameras(), POINTS + 1).scene, POINTS + 1)


@pytest.mark.filterwarnings('ignore::RuntimeWarning')
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2), st.floats(width=32)), max_size=6))
def test_absurd_markers_never_give_a_wrong_scene(damage):
    estimator, cameras = SceneEstimator(ROD, settings()), Cameras()
    watch(estimator, cameras)
    for _ in range(3):
        frame = cameras.frame(BASE, QUAT, POINTS)
        for marker, axis, value in damage:
            frame.markers['position'][marker, axis] = value
        scene = estimator.update(frame, 5.0).scene
        if scene is None:
            assert len({marker for marker, _, _ in damage}) > 1, 'one marker must not lose the rod'
        else:
            assert abs(scene.points - POINTS).max() < 0.1


@pytest.mark.parametrize('camera_hz', [100, 119.88, 120, 360])
@pytest.mark.parametrize('start_s', [0, 1.8e9 + 0.037])
def test_ticks_do_not_drift(camera_hz, start_s):
    ticker = Ticker(10)
    times = start_s + np.arange(round(600 * camera_hz)) / camera_hz
    ticks = [time_s for time_s in times.tolist() if ticker.due(time_s)]
    assert len(ticks) - 6000 in (0, 1)
    assert abs(np.diff(ticks[1:]) - 0.1).max() < 1 / camera_hz


@given(st.lists(st.floats(-0.002, 0.02) | st.floats(0, 2), max_size=100))
def test_neither_a_gap_nor_jitter_makes_a_burst(steps_s):
    ticker = Ticker(10)
    ticks = [time_s for time_s in np.cumsum(steps_s) if ticker.due(time_s)]
    assert all(later - earlier > 0.0499 for earlier, later in pairwise(ticks))


def test_ticks_go_on_when_the_clock_is_set_back():
    ticker = Ticker(10)
    assert [ticker.due(t) for t in (500.0, 500.01, 3.0, 3.05, 3.1)] == [1, 0, 1, 0, 1]
