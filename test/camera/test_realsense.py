import time

import numpy as np
import pyrealsense2 as rs
import pytest
from rig import until
from software_camera import CLOCK, FOCAL, SoftwareCamera, picture

from modesuite_ros.camera import realsense
from modesuite_ros.camera.frame import Intrinsics
from modesuite_ros.camera.realsense import RealSense
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.errors import ModesuiteError

SIZE = (160, 120)


@pytest.fixture(scope='module')
def recording(tmp_path_factory):
    return SoftwareCamera(size=SIZE).record(tmp_path_factory.mktemp('camera') / 'take.db3', 12)


def plugged(*cameras, **settings):
    source = RealSense(CameraSettings(size=SIZE, **settings), [each.device for each in cameras])
    assert source.read(0) is None
    return source


def cause(source):
    try:
        source.read(0.01)
    except ModesuiteError as error:
        return str(error)
    return ''


def test_a_recording_plays_in_a_loop_bit_for_bit_on_our_clock(recording):
    source, numbers = RealSense(CameraSettings(recording=recording, depth=True)), []
    while len(numbers) < 20:
        frame = until(lambda: source.read(0.1))
        numbers.append(int(frame.rgb[0, 0, 2]))
        assert np.array_equal(frame.rgb, picture(numbers[-1], SIZE))
        assert 0 <= time.time() - frame.stamp_s < 60
    assert max(numbers) < 12
    assert frame.intrinsics == Intrinsics(FOCAL, FOCAL + 1, 80, 60, (0,) * 5)
    # The depth sensor sits 5 cm aside, so a wall at 1.5 m shifts by 300 * 0.05 / 1.5 pixels.
    row = frame.depth()[60]
    assert not row[:9].any()
    assert set(row) == {0, 1500}
    assert row[11:].mean() > 1400  # alignment leaves a few holes
    source.close()


def test_the_newest_frame_wins():
    source = plugged(camera := SoftwareCamera(size=SIZE, depth=False))
    for number in range(10):
        camera.send(number, 100 + number / 30)
    assert source.read(1).rgb[0, 0, 2] == 9
    assert source.read(0.01) is None


def test_a_stamp_on_the_hosts_clock_is_kept():
    source = plugged(camera := SoftwareCamera(size=SIZE, depth=False))
    camera.send(1, captured_s := time.time() - 0.08, CLOCK.global_time)
    assert source.read(1).stamp_s == pytest.approx(captured_s, abs=1e-4)


def test_a_late_frame_keeps_its_capture_time_and_a_wrapped_clock_starts_anew():
    source = plugged(camera := SoftwareCamera(size=SIZE, depth=False))
    camera.send(1, 4294.0)
    first = source.read(1)
    time.sleep(0.1)
    camera.send(2, 4294.03)
    assert source.read(1).stamp_s - first.stamp_s == pytest.approx(0.03, abs=1e-4)
    before_s = time.time()
    camera.send(3, 0.02)
    assert before_s - 1e-4 <= source.read(1).stamp_s <= time.time() + 1e-4


@pytest.mark.parametrize(('exposure_ms', 'automatic', 'units'), [(15, 0, 150), (None, 1, 1)])
def test_the_exposure_is_set(exposure_ms, automatic, units):
    camera = SoftwareCamera(size=SIZE)
    camera.colour.set_option(rs.option.enable_auto_exposure, 1 - automatic)
    plugged(camera, exposure_ms=exposure_ms)
    options = rs.option.enable_auto_exposure, rs.option.exposure, rs.option.auto_exposure_priority
    assert [camera.colour.get_option(option) for option in options] == [automatic, units, 0]


def test_it_finds_the_same_camera_again_after_unplugging(monkeypatch):
    monkeypatch.setattr(realsense, 'REOPEN_S', 0.5)
    monkeypatch.setattr(realsense, 'RETRY_S', 0.02)
    source = RealSense(CameraSettings(size=SIZE), usb := [])
    assert 'no RealSense is plugged in' in cause(source)
    for number in (1, 2):
        camera = SoftwareCamera(size=SIZE, depth=False)
        usb[:] = [camera.device]
        until(lambda: not cause(source))
        camera.send(number, 10)
        assert source.read(1).rgb[0, 0, 2] == number
        usb[:] = [SoftwareCamera('999999999999', SIZE).device]
        assert 'RealSense 112233445566 is not plugged in' in until(lambda: cause(source))


@pytest.mark.parametrize(
    ('serials', 'settings', 'words'),
    [
        ('12', {}, 'several RealSenses are plugged in; set camera.serial to 1 or 2'),
        ('1', {'serial': '7'}, '7 is not plugged in; set camera.serial to 1'),
        ('1', {'fps': 60}, 'mode of 160x120 at 60 fps; use a USB 3 port, or 160x120 at 30'),
        ('1', {'depth': True}, 'no z16 depth stream; set camera.depth to false'),
    ],
)
def test_a_camera_that_does_not_fit_is_named(serials, settings, words):
    devices = [SoftwareCamera(serial, SIZE, depth=False).device for serial in serials]
    source = RealSense(CameraSettings(size=SIZE, **settings), devices)
    assert words in cause(source)
    assert words in cause(source)


def test_a_camera_in_use_is_named():
    camera = SoftwareCamera(size=SIZE)
    first = plugged(camera)
    assert 'close other programs' in cause(RealSense(CameraSettings(size=SIZE), [camera.device]))
    first.close()


def test_the_usb_ports_are_really_searched():
    assert 'RealSense 0 is not plugged in' in cause(RealSense(CameraSettings(serial='0')))


def test_a_bad_recording_is_named(tmp_path):
    settings = CameraSettings(recording=tmp_path / 'take.db3')
    assert 'is missing' in cause(RealSense(settings))
    settings.recording.write_text('no database')
    assert 'cannot open the recording' in cause(RealSense(settings))
