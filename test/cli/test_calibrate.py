from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import typer
import yaml
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from modesuite_ros.cli.calibrate import calibrate
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import (
    Calibration,
    Transform,
    load_calibration,
    save_calibration,
)
from modesuite_ros.preflight import examine
from modesuite_ros.site import load_site
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

LANDMARKS = [[0, 0, 0.01], [2, 0, 0.01], [0, 1.2, 0.01], [1.0, 1.1, 0.84]]
ORIGIN, MOUNT = [0.7, -1.1, 0.03, 1, -1.5, 115], [-0.21, 0.04, 0.12, 3, -6, -70]
# Height, roll, pitch and yaw, as the tablet's sticks give them in Stand mode.
POSTURES = [sign * np.eye(4)[axis] * 0.2 for axis in (1, 2, 3) for sign in (1, -1)]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with VirtualLab(load_task('place'), tmp_path) as lab:
        for name, value in lab.login.environment.items():
            monkeypatch.setenv(name, value)
        site = yaml.safe_load(lab.site_file.read_text())
        site['mocap']['landmarks'] = LANDMARKS
        Path(site.pop('calibration')).unlink()
        lab.site_file.write_text(yaml.safe_dump(site))
        for fault in (f'mocap_offset={ORIGIN}', f'marker_body_offset={MOUNT}', 'ghosts=3'):
            lab.inject(fault)
        lab.inject(f'landmarks={LANDMARKS}')
        yield lab


def invoke(lab, *arguments):
    app = typer.Typer()
    app.command()(calibrate)
    arguments = ['--site', str(lab.site_file), *arguments]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def errors(found, hidden):
    turn = Rotation.from_quat(np.roll(found.quat_wxyz, -1))
    angle = (turn.inv() * Rotation.from_euler('xyz', hidden[3:], degrees=True)).magnitude()
    return np.linalg.norm(np.subtract(found.position, hidden[:3])), np.degrees(angle)


def test_it_recovers_hidden_offsets_while_the_operator_poses_the_robot(lab, monkeypatch):
    postures, echo, asked = cycle(POSTURES), typer.echo, []

    def operator(line):
        """Move on to the next posture when one is taken."""
        echo(line)
        if 'taken' in line:
            with lab.spot.lock:
                lab.spot.motion.stand(next(postures))
                asked.append(lab.spot.motion.record[-1])

    monkeypatch.setattr(typer, 'echo', operator)
    lab.inject('lease_taken')
    before = len(lab.spot.motion.record)
    printed = invoke(lab, '--timeout', '150')
    assert len(lab.spot.motion.record) == before + len(asked)

    saved = load_calibration(lab.site_file.with_name('calibration.yaml'))
    for found, hidden in ((saved.task_from_mocap, ORIGIN), (saved.body_from_marker_body, MOUNT)):
        error_m, error_deg = errors(found, hidden)
        print(f'{1000 * error_m:.2f} mm, {error_deg:.3f} degrees')
        assert error_m < 0.005
        assert error_deg < 0.5
    assert saved.sha256[:12] in printed
    assert 'posture_rms_mm' in printed
    assert printed.endswith('calibration: calibration.yaml\n')


def test_the_virtual_tablet_lets_it_be_rehearsed(lab):
    lab.inject('tablet_poses')
    invoke(lab, '--timeout', '150')
    saved = load_calibration(lab.site_file.with_name('calibration.yaml'))
    assert errors(saved.body_from_marker_body, MOUNT)[0] < 0.005


def test_the_frame_alone_keeps_the_saved_mounting(lab):
    path = lab.site_file.with_name('calibration.yaml')
    before = Calibration(body_from_marker_body=Transform(position=(0, 0, 0.2)))
    save_calibration(before, path)
    assert 'kept as calibration.1.yaml' in invoke(lab, '--only', 'frame')
    saved = load_calibration(path)
    assert saved.body_from_marker_body == before.body_from_marker_body
    assert errors(saved.task_from_mocap, ORIGIN)[0] < 0.005


def test_a_step_that_was_never_made_is_told(lab):
    assert 'Not measured yet: the marker mount' in invoke(lab, '--only', 'frame')


def test_doctor_fails_until_both_steps_are_measured(lab):
    def get_finding():
        findings = examine(load_site(lab.site_file), None, None, lab.site_file.parent, 0.1)
        with closing(findings):
            return next(finding for finding in findings if finding.name == 'calibration')

    assert get_finding().status == 'fail'
    invoke(lab, '--only', 'frame')
    lab.site_file.write_text(f'{lab.site_file.read_text()}calibration: calibration.yaml\n')
    finding = get_finding()
    assert (finding.status, finding.fix) == ('fail', 'run modesuite calibrate --only body')


@pytest.mark.parametrize(
    ('fault', 'words'),
    [
        ('landmarks=[]', 'not among'),
        ('z_up', 'up_axis'),
        ('playback', 'Live mode'),
        ('body_lost', 'saw Spot hold 0'),
        ('ghosts=0', '8 different postures are needed'),
    ],
)
def test_a_refusal_saves_nothing(lab, fault, words):
    lab.inject(fault)
    with pytest.raises(ModesuiteError, match=words):
        invoke(lab, '--timeout', '1')
    assert not list(lab.site_file.parent.glob('*calibration*'))
