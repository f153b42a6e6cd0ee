"""Frames on their way to a view: decoding, scaling, pacing and every check."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from software_camera import picture

from modesuite_ros.camera.checks import BLACK, FROZEN, Lens
from modesuite_ros.camera.feed import STAMPS_STOPPED, Feed
from modesuite_ros.camera.frame import Frame, fit, read_image
from modesuite_ros.camera.pacer import Pacer
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.settings import read_settings
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.state import RobotState
from modesuite_ros.tasks.camera import Camera

SIZE = (64, 48)
RGB = picture(7, SIZE)
CAMERA = Camera(size=SIZE, position=(-0.3, -0.15, 0.55), pitch_rad=0.2)


def robot(x_m=0.0, yaw_rad=0.0, arm=ARM_READY):
    quat = np.array([np.cos(yaw_rad / 2), 0, 0, np.sin(yaw_rad / 2)])
    joints = np.r_[np.zeros(12), arm, 0]
    return RobotState(0, joints, np.zeros(19), np.zeros(3), np.array([x_m, 0, 0.5]), quat)


def image(encoding='rgb8', padding=0, **changes):
    planes = dict(zip('rgb', np.moveaxis(RGB, 2, 0), strict=True)) | {'a': np.full(SIZE[::-1], 9)}
    rows = np.dstack([planes[letter] for letter in encoding[:-1]]).reshape(SIZE[1], -1)
    rows = np.pad(rows, ((0, 0), (0, padding))).astype(np.uint8)
    fields = {'width': 64, 'height': 48, 'step': rows.shape[1], 'data': rows.tobytes()}
    return SimpleNamespace(**{'encoding': encoding, **fields, **changes})


@pytest.mark.parametrize('padding', [0, 5])
@pytest.mark.parametrize('encoding', ['rgb8', 'bgr8', 'rgba8', 'bgra8'])
def test_every_encoding_gives_the_same_picture(encoding, padding):
    rgb = read_image(image(encoding, padding))
    assert np.array_equal(rgb, RGB)
    assert np.array_equal(fit(rgb, (32, 24)), fit(RGB, (32, 24)))


@pytest.mark.parametrize(
    'changes', [{'data': b''}, {'step': 100}, {'width': 65}, {'height': 0, 'data': b''}]
)
def test_an_image_that_contradicts_itself_is_refused(changes):
    with pytest.raises(ModesuiteError, match="correct the camera's driver"):
        read_image(image(**changes))


def test_scaling_averages_and_cropping_keeps_the_middle():
    stripes = np.zeros((480, 640, 3), np.uint8)
    stripes[:, ::2] = 200
    assert abs(fit(stripes, SIZE).astype(int) - 100).max() <= 3
    wide = np.pad(RGB, ((0, 0), (10, 10), (0, 0)))
    assert np.array_equal(fit(wide, SIZE, crop=True), RGB)


@pytest.mark.parametrize(
    ('size', 'words'), [((32, 24), 'choose a size from'), ((128, 72), 'another shape.*crop')]
)
def test_a_wrong_size_is_named(size, words):
    with pytest.raises(ModesuiteError, match=f'{size[0]}x{size[1]}.*64x48.*{words}'):
        fit(picture(0, size), SIZE)


def ticks(fps, phase_s, jitter_s, seed):
    """Return the stamps of a minute of frames, and those taken for 10 Hz."""
    stamps_s = 1.8e9 + phase_s + np.arange(round(60 * fps)) / fps
    stamps_s += np.random.default_rng(seed).uniform(0, jitter_s, len(stamps_s))
    pacer = Pacer(10)
    return stamps_s, np.array([stamp_s for stamp_s in stamps_s if pacer.due(stamp_s)])


@given(st.sampled_from([6, 9.9, 10, 10.1]), st.floats(0, 1), st.floats(0, 0.055), st.integers(0, 9))
def test_a_source_at_the_tasks_rate_loses_no_tick(fps, phase_s, jitter_s, seed):
    stamps_s, taken_s = ticks(fps, phase_s, jitter_s, seed)
    assert len(taken_s) == len(stamps_s)


@given(st.sampled_from([12, 15, 25, 29.97, 30, 60]), st.floats(0, 1), st.floats(0, 0.004))
def test_a_faster_source_gives_the_tasks_rate_evenly(fps, phase_s, jitter_s):
    _, taken_s = ticks(fps, phase_s, jitter_s, 0)
    assert abs(len(taken_s) - 600) <= 2
    assert abs(np.diff(taken_s[2:]) - 0.1).max() <= 1 / fps + 0.01


def test_ticks_go_on_after_an_outage_and_a_clock_set_back():
    pacer = Pacer(10)
    for start_s in (100, 105, 50):
        assert sum(pacer.due(start_s + number / 30) for number in range(60)) in (20, 21)


def watch(robots, rgb=RGB, camera=CAMERA):
    lens, problems = Lens(camera), []
    for number, state in enumerate(robots):
        lens.hear_robot(state)
        problems.append(lens.check_image(rgb(number) if callable(rgb) else rgb, number / 10))
    return problems


@pytest.mark.parametrize(
    'moving',
    [
        lambda t: robot(x_m=0.3 * t),
        lambda t: robot(yaw_rad=0.3 * t),
        lambda t: robot(arm=ARM_READY + np.array([0.7 * t, 0, 0, 0, 0, 0])),
    ],
)
def test_a_picture_that_stays_as_the_robot_moves_is_frozen_until_it_changes(moving):
    robots = [moving(min(number, 5) / 10) for number in range(31)]
    problems = watch(robots, lambda number: RGB if number < 30 else picture(8, SIZE))
    assert problems[5:] == [FROZEN] * 25 + [None]
    assert not any(watch(robots, lambda number: picture(number, SIZE)))


def test_identical_pictures_are_sound_at_rest_or_with_the_arm_out_of_view():
    assert not any(watch([robot(x_m=0.002 * (number % 2)) for number in range(600)]))
    waving = [robot(arm=ARM_READY + np.eye(6)[0] * number / 50) for number in range(20)]
    assert watch(waving)[-1] == FROZEN
    for away in ({'pitch_rad': 0.7}, {'pitch_rad': -0.4}, {'yaw_rad': -0.6}):
        assert not any(watch(waving, camera=CAMERA.model_copy(update=away)))


def test_a_picture_that_lags_the_robot_is_sound():
    robots = [robot(x_m=0.05 * number) for number in range(20)]
    assert not any(watch(robots, lambda number: picture(number // 3, SIZE)))


def test_plain_cloth_close_up_is_frozen_only_after_a_long_way():
    problems = watch([robot(x_m=0.03 * number) for number in range(30)], np.full_like(RGB, 120))
    assert not any(problems[:20])
    assert problems[-1] == FROZEN


def test_a_covered_lens_is_black_at_once_and_a_dim_room_is_not():
    covered = np.random.default_rng(0).normal(8, 4, RGB.shape).clip(0).astype(np.uint8)
    covered[0, 0] = 255
    assert Lens().check_image(covered, 0) == BLACK
    assert Lens().check_image(RGB // 6, 0) is None


class Script:
    """A source, and the clock, as the test sets them."""

    name, remedy, now_s, frame = 'the script', 'mend it', 100.0, None

    def __init__(self):
        self.feed = Feed(self, CAMERA, 10, False, lambda: self.now_s)

    def read(self, _):
        return self.frame

    def step(self, age_s=0.02, rgb=RGB, **changes):
        self.now_s += 0.1
        self.frame = rgb is not None and replace(Frame(self.now_s - age_s, rgb), **changes)
        return self.feed.step()


@pytest.mark.parametrize(
    ('fault', 'words'),
    [
        ({'rgb': None}, 'no images come from the script; mend it'),
        ({'rgb': RGB * 0}, BLACK.message),
        ({'rgb': RGB[:20]}, '64x20'),
        ({'stamp_s': 100.08}, STAMPS_STOPPED),
        ({'age_s': 3}, '0.25 s old'),
        ({'age_s': -3}, 'in the future'),
    ],
)
def test_a_fault_gives_a_cause_and_no_view_until_it_ends(fault, words):
    script = Script()
    view = script.step(rgb=picture(7))
    assert view.stamp_s == pytest.approx(100.08)
    assert abs(view.rgb.astype(int) - RGB).mean() < 3
    assert [script.step(**fault) for _ in range(4)] == [None] * 4
    assert words in script.feed.error.message
    assert script.step()
    assert script.feed.error is None


@pytest.mark.parametrize(
    ('text', 'result'),
    [
        ('serial: 823112060874', '823112060874'),
        ('serial: 023112060874', '023112060874'),
        ('serial: 023112060774', '023112060774'),
        ('{topic: /a, depth: true}', "'depth' has no effect on a topic"),
        ('{recording: a.db3, fps: 15}', "'fps' has no effect on a recording"),
        ('topic: /camera/image/', 'is no ROS name'),
        ('topic: /cam\N{LATIN SMALL LETTER E WITH ACUTE}ra/image', 'is no ROS name'),
        ('exposure_ms: 150', 'at most 33'),
    ],
)
def test_settings_are_read_as_meant_or_refused(text, result, tmp_path):
    (path := tmp_path / 'camera.yaml').write_text(text)
    try:
        found = read_settings(CameraSettings, path).serial
    except ModesuiteError as error:
        found = str(error)
    assert result in found
