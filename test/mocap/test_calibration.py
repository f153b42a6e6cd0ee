import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from modesuite_ros.calibrating.landmarks import fit_task_frame
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import (
    Calibration,
    Transform,
    load_calibration,
    pose_matrix,
    quat_of,
    save_calibration,
)
from modesuite_ros.share import SHARE
from modesuite_ros.site import load_site

MOVED = Calibration(task_from_mocap=Transform(position=(1.25, 0, 1e-7)), residuals={'rms_mm': 2})


@given(st.tuples(*[st.floats(-4, 4)] * 3))
def test_quaternions_agree_with_scipy(turn):
    rotation = Rotation.from_rotvec(turn)
    matrix = pose_matrix(1, 2, 3, *rotation.as_quat())
    np.testing.assert_allclose(matrix[:3, :3], rotation.as_matrix(), atol=1e-12)
    assert abs(quat_of(matrix) @ np.roll(rotation.as_quat(), 1)) == pytest.approx(1)


def test_saving_keeps_every_earlier_file(tmp_path):
    path = tmp_path / 'calibration.yaml'
    kept = [save_calibration(calibration, path) for calibration in (MOVED, Calibration(), MOVED)]
    assert kept == [None, tmp_path / 'calibration.1.yaml', tmp_path / 'calibration.2.yaml']
    assert load_calibration(kept[1]) == load_calibration(path)
    assert load_calibration(path).task_from_mocap == MOVED.task_from_mocap


def test_the_hash_covers_the_values_and_not_their_spelling(tmp_path):
    path = tmp_path / 'calibration.yaml'
    save_calibration(MOVED, path)
    text = path.read_text()
    path.write_bytes(('# bay 2\n' + text.replace('1.25', '1.250')).replace('\n', '\r\n').encode())
    assert load_calibration(path).sha256 == MOVED.digest()
    path.write_text(text.replace('1.25', '1.26'))
    with pytest.raises(ModesuiteError, match='edited or damaged'):
        load_calibration(path)


def test_the_example_site_has_landmarks_that_can_be_calibrated():
    site = load_site(SHARE / 'config' / 'site.example.yaml')
    landmarks = np.array(site.mocap.landmarks)
    np.testing.assert_allclose(fit_task_frame(landmarks, landmarks).errors_m, 0, atol=1e-9)
