from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from modesuite_ros.mocap.motive_csv import read_take
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.tracker import MAX_MARKERS, Tracker
from sim_bridge.ropes.takes import CLEAN, HARD, Motion, film, motions

SHAPE = ObjectShape(spacing_m=(0.2, 0.3, 0.4))
STEP_S = 1 / 120
seeds = st.integers(0, 2**32 - 1)


def arc(seconds, spacing=SHAPE.spacing_m, pace=1.0):
    """A rod that turns, bends and is carried about: written here, so no network has seen it."""
    times_s = np.arange(0, seconds, STEP_S)
    t, along = pace * times_s[:, None], np.cumsum([0, *spacing])
    curvature, heading = 0.9 + 0.7 * np.sin(2.3 * t), 0.7 * np.sin(1.7 * t)
    x = (np.sin(heading + curvature * along) - np.sin(heading)) / curvature + 0.2 * np.sin(2 * t)
    y = (np.cos(heading) - np.cos(heading + curvature * along)) / curvature
    z = 1 + 0.15 * np.sin(3 * t) + 0 * along
    return Motion(times_s, np.stack([x, y, z], 2), np.array(spacing))


def filmed(motion, profile=CLEAN, seed=0):
    return film(motion, np.random.default_rng(seed), profile)


def run(frames, shape=SHAPE):
    tracker = Tracker(shape)
    return [tracker.update(*frame) for frame in frames]


def judge(tracks, truth):
    """Return which frames are valid, and which of those are wrong."""
    valid = np.array([track.valid for track in tracks])
    errors = np.linalg.norm([track.points for track in tracks] - truth, axis=2)
    return valid, valid & (errors.max(1) > 0.1)


def without(frames, point, start, stop):
    return [
        (time_s, markers[ids != point], ids[ids != point]) if start <= n < stop else frames[n]
        for n, (time_s, markers, ids) in enumerate(frames)
    ]


def plus(frames, places):
    """Add markers at `places(frame number)`."""
    added = [np.reshape(places(n), (-1, 3)) for n in range(len(frames))]
    return [
        (time_s, np.vstack([markers, more]), np.append(ids, 900 + np.arange(len(more))))
        for (time_s, markers, ids), more in zip(frames, added, strict=True)
    ]


@pytest.mark.parametrize(
    'spacing', [(0.2, 0.4), (0.2, 0.3, 0.4), (0.4, 0.3, 0.2), (0.1, 0.15, 0.2, 0.25, 0.3, 0.35)]
)
def test_clean_markers_are_ordered_from_the_first_frame(spacing):
    motion = arc(1, spacing)
    tracks = run(filmed(motion), ObjectShape(spacing_m=spacing))
    assert all(track.valid and track.measured.all() and not track.age_s.any() for track in tracks)
    np.testing.assert_allclose([track.points for track in tracks], motion.points, atol=0.003)


def test_twelve_points_are_tracked_through_the_hard_profile():
    spacing = tuple(np.linspace(0.1, 0.25, 11))
    motion = arc(8, spacing, pace=0.6)
    valid, wrong = judge(run(filmed(motion, HARD), ObjectShape(spacing_m=spacing)), motion.points)
    assert valid.mean() > 0.8
    assert not wrong.any()


@pytest.mark.parametrize(('family', 'stretch'), [('skip', 1), ('plumb', 1), ('tug', 2)])
def test_motion_that_was_never_fitted_meets_the_hard_profile(family, stretch):
    results = [
        judge(
            run(filmed(motion, HARD, n), ObjectShape(spacing_m=motion.spacing_m, stretch=stretch)),
            motion.points,
        )
        for n, motion in enumerate(islice(motions(family, np.random.default_rng(7), 10), 4))
    ]
    valid, wrong = np.concatenate(results, 1)
    assert valid.mean() >= 0.9
    assert wrong.sum() <= 0.002 * valid.sum()


@pytest.mark.parametrize('point', range(4))
def test_a_short_gap_is_bridged_and_reported(point):
    motion = arc(1.5)
    tracks = run(without(filmed(motion), point, 100, 124))
    valid, wrong = judge(tracks, motion.points)
    assert valid.all()
    assert not wrong.any()
    assert tracks[123].measured.tolist() == [n != point for n in range(4)]
    assert tracks[123].age_s == pytest.approx(np.eye(4)[point] * 24 * STEP_S)
    assert np.linalg.norm(tracks[123].points - motion.points[123]) < 0.03
    assert tracks[130].measured.all()


@pytest.mark.parametrize('pace', [0, 1])
def test_a_long_gap_is_lost_and_then_recovered(pace):
    motion = arc(6, pace=pace)
    tracks = run(without(filmed(motion), 3, 60, 600))
    valid, wrong = judge(tracks, motion.points)
    assert not valid[110:600].any()
    assert 'point 3' in tracks[300].reason
    assert valid[640:].all()
    assert not wrong.any()


def test_a_flickering_reflection_is_not_taken_for_the_point_that_hides_beside_it():
    motion = arc(2, pace=0)
    beside = motion.points[0, 3] + [-0.03, 0.02, 0.1]
    frames = plus(without(filmed(motion), 3, 100, 240), lambda n: [beside] * (n % 60 >= 25))
    assert not any(track.measured[3] for track in run(frames)[100:])


def test_a_still_object_is_found_among_reflections():
    motion = arc(1.5, pace=0)
    profile = replace(HARD, reflections=3)
    results = [judge(run(filmed(motion, profile, seed)), motion.points) for seed in range(10)]
    assert sum(valid[-1] for valid, _ in results) >= 8
    assert not any(wrong.any() for _, wrong in results)


def test_markers_that_ride_on_the_robot_are_rejected():
    motion = arc(5)
    profile = replace(HARD, riders=4, flicker=0.1)
    valid, wrong = judge(run(filmed(motion, profile)), motion.points)
    assert valid.mean() > 0.85
    assert not wrong.any()


@pytest.mark.parametrize('end', [0, -1])
@pytest.mark.parametrize('held', [True, False])
def test_an_anchor_tells_the_ends_of_an_even_chain(end, held):
    motion = arc(0.3, (0.3, 0.3, 0.3), pace=0.3)
    near = motion.points[0, end] + 0.05
    tracker = Tracker(ObjectShape(spacing_m=(0.3,) * 3, anchor='gripper' if held else tuple(near)))
    tracks = [tracker.update(*frame, near if held else None) for frame in filmed(motion)]
    valid, wrong = judge(tracks, motion.points[:, ::-1] if end else motion.points)
    assert valid.all()
    assert not wrong.any()


def test_an_even_chain_is_lost_until_the_gripper_is_known():
    shape = ObjectShape(spacing_m=(0.3,) * 3, anchor='gripper')
    assert not any(track.valid for track in run(filmed(arc(2, shape.spacing_m)), shape))


def test_two_objects_alike_are_ambiguous():
    motion = arc(1)
    tracks = run(plus(filmed(motion), lambda n: motion.points[n] + [0, 0, 1]))
    assert not any(track.valid for track in tracks)
    assert 'more than one way' in tracks[-1].reason


@pytest.mark.parametrize('spacing', [(0.1, 0.15, 0.2), (0.8, 1.2, 1.6)])
def test_another_object_is_not_taken_for_this_one(spacing):
    assert not any(track.valid for track in run(filmed(arc(2)), ObjectShape(spacing_m=spacing)))


@pytest.mark.parametrize('keep_ids', [True, False])
@pytest.mark.parametrize('turn', [0, 1])
def test_a_teleported_object_is_found_again_and_never_reported_at_its_old_place(keep_ids, turn):
    motion = arc(2)
    pivot = motion.points[120, 0]
    turned = Rotation.from_euler('z', 2).apply((motion.points[120:] - pivot).reshape(-1, 3))
    motion.points[120:] = pivot + turned.reshape(-1, 4, 3) if turn else motion.points[120:] + 0.3
    valid, wrong = judge(run([f[: 2 + keep_ids] for f in filmed(motion)]), motion.points)
    assert valid[135:].all()
    assert not wrong.any()


def test_dropped_frames_and_a_restarted_clock_are_survived():
    motion = arc(3)
    rows = [*(n for n in range(300) if n % 7 not in (2, 3)), *range(100)]
    frames = filmed(motion)
    valid, wrong = judge(run([frames[n] for n in rows]), motion.points[rows])
    assert valid.all()
    assert not wrong.any()


def test_labelled_points_are_bridged_and_checked():
    motion, tracker = arc(2), Tracker(SHAPE)
    points = motion.points.copy()
    points[:5, 0] = points[60:80, 1] = points[100:180, 2] = np.nan
    points[200:210] = points[200:210, [0, 3, 2, 1]]
    tracks = list(map(tracker.update_labelled, motion.times_s, points))
    valid, wrong = judge(tracks, motion.points)
    assert valid[np.r_[5:120, 180:200, 210:240]].all()
    assert not valid[np.r_[:5, 150:180, 200:210]].any()
    assert tracks[79].measured.tolist() == [True, False, True, True]
    assert not wrong.any()


def test_a_flood_of_markers_is_refused():
    track = Tracker(SHAPE).update(0, np.zeros((MAX_MARKERS + 1, 3)))
    assert not track.valid
    assert 'mask' in track.reason


def test_a_long_run_outlasts_the_history():
    motion = arc(40)
    valid, wrong = judge(run(filmed(motion, replace(CLEAN, hidden=0.05))), motion.points)
    assert valid.mean() > 0.99
    assert not wrong.any()


def test_reset_gives_the_same_answers_again():
    frames, tracker = filmed(arc(1), HARD), Tracker(SHAPE)
    first = [tracker.update(*frame) for frame in frames]
    tracker.reset()
    assert_same(first, [tracker.update(*frame) for frame in frames], atol=0)


def assert_same(these, those, move=lambda points: points, atol=1e-4):
    assert [track.valid for track in these] == [track.valid for track in those]
    for this, that in zip(these, those, strict=True):
        if this.valid:
            np.testing.assert_allclose(move(this.points), that.points, rtol=0, atol=atol)


@settings(max_examples=10)
@given(seeds)
def test_marker_order_and_id_values_do_not_matter(seed):
    frames, rng = filmed(arc(1.5), HARD, seed), np.random.default_rng(seed)
    orders = [rng.permutation(len(ids)) for _, _, ids in frames]
    others = [(t, m[o], seed - 3 * ids[o]) for (t, m, ids), o in zip(frames, orders, strict=True)]
    assert_same(run(frames), run(others))


@settings(max_examples=10)
@given(seeds, arrays(float, 3, elements=st.floats(-50, 50)))
def test_the_result_moves_with_the_scene(seed, shift):
    frames, turn = filmed(arc(1.5), HARD, seed), Rotation.random(random_state=seed).as_matrix()

    def move(points):
        return points @ turn + shift

    assert_same(run(frames), run([(t, move(markers), ids) for t, markers, ids in frames]), move)


@pytest.mark.parametrize('ids', [lambda n: None, np.arange, lambda n: np.zeros(n, int)])
def test_absent_or_meaningless_ids_do_no_harm(ids):
    motion = arc(5)
    frames = [(time_s, markers, ids(len(markers))) for time_s, markers, _ in filmed(motion, HARD)]
    valid, wrong = judge(run(frames), motion.points)
    assert valid.mean() > 0.93
    assert not wrong.any()


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([-1, 0, 1e-6, STEP_S, STEP_S, STEP_S, 0.3, 9]),
            st.integers(0, 4),
            arrays(float, st.tuples(st.integers(0, 5), st.just(3)), elements=st.floats()),
        ),
        max_size=20,
    )
)
def test_any_frames_give_finite_points_or_a_reason(steps):
    free, labelled, time_s, rod = Tracker(SHAPE), Tracker(SHAPE), 0.0, arc(STEP_S).points[0]
    for step_s, hidden, junk in [(STEP_S, 0, np.empty((0, 3))), *steps]:
        time_s += step_s
        markers = np.vstack([rod[hidden:], junk])
        points = np.vstack([junk, np.full((4, 3), np.nan)])[:4]
        points[hidden:] = rod[hidden:]
        ids = np.arange(len(markers))
        for track in free.update(time_s, markers, ids), labelled.update_labelled(time_s, points):
            assert track.valid != bool(track.reason)
            assert np.isfinite(track.points).all()


def test_a_real_thrown_body_is_labelled_as_motive_labelled_it(shared_data):
    take = read_take(shared_data / 'motive_csv' / 'gliderstudio' / 'V4_throw_003.csv')
    tracker, order = Tracker(ObjectShape(spacing_m=(0.056, 0.102, 0.153))), [4, 0, 3, 1]
    valid = 0
    for _, time_s, markers, ids in take.exposures:
        track = tracker.update(time_s, markers, ids)
        if track.valid:
            valid += 1
            for point in np.flatnonzero(track.measured):
                assert track.points[point].tolist() == markers[ids == order[point]][0].tolist()
    assert valid > 60


def test_a_rope_is_followed_among_the_markers_of_a_real_room(shared_data):
    take = read_take(next((shared_data / 'motive_csv' / 'motive-file-converter').glob('*.csv')))
    room = [exposure.markers - [0.4, 1.4, 0.6] for exposure in take.exposures[::3]]
    motion = arc(3.7)
    frames = [frame[:2] for frame in plus(filmed(motion, HARD), room.__getitem__)]
    valid, wrong = judge(run(frames), motion.points)
    assert valid.mean() > 0.85
    assert not wrong.any()


@pytest.mark.parametrize('after_s', [0.1, 0.3, 1.5])
def test_an_object_that_leaves_the_gripper_is_lost_and_not_a_crash(after_s):
    tracker = Tracker(ObjectShape(spacing_m=SHAPE.spacing_m, anchor='gripper'))
    motion, valid = arc(after_s + 3, pace=0.2), []
    for time_s, points in zip(motion.times_s, motion.points, strict=True):
        hand = points[0] + (0, 0, 5 * (time_s > after_s))
        valid.append(tracker.update(time_s, points, None, hand).valid)
    assert any(valid) and not valid[-1]
