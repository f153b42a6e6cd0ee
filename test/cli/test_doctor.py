import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from math import inf
from types import SimpleNamespace

import pytest
import typer
import yaml
from typer.testing import CliRunner

from modesuite_ros import preflight
from modesuite_ros.camera import feed
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.cli.doctor import doctor
from modesuite_ros.preflight import computer, cpu, middleware, stream
from modesuite_ros.site import load_site, virtual_site
from modesuite_ros.tasks import load_task
from sim_bridge.camera import lone_camera
from sim_bridge.lab import VirtualLab
from sim_bridge.motive import MotiveFaults
from sim_bridge.spot.faults import SpotFaults

TASK = load_task('place')
LANDMARKS = [[0, 0, 0], [2, 0, 0], [0, 1.2, 0], [1.0, 1.1, 0.84]]
# A busy computer can really fail these.
TIMED = {'Spot link', 'Spot clock', 'mocap delay', 'inference', 'CPU'}

# Each fault, the check that must name it, and words that must be in its finding.
STEADY = {
    'lease_taken': ('lease', 'release control'),
    'estop': ('E-stop', 'release the E-stop'),
    'no_estop': ('E-stop', 'nobody'),
    'behavior_fault': ('faults', 'behaviour fault'),
    'system_fault': ('faults', 'motor_driver'),
    'call_delay_s=0.06': ('Spot link', 'cable'),
    'call_loss=0.5': ('Spot link', ''),
    'battery_percent=9': ('battery', '9%'),
    'noise_m=0.003': ('marker noise', 'calibrate'),
    'occlusion=0.15': ('occlusion', 'hidden most'),
    'ghosts=3': ('ghosts', 'exposure'),
    'reflections=2': ('reflections', '2, at'),
    'id_changes': ('marker ids', 'changed'),
    'labelled': ('marker count', '[131073, 131074, 131075, 131076]'),
    'landmarks=[[3, 2, 1]]': ('reflections', '(3.00, 2.00, 1.00)'),
    'object_lost': ('marker count', 'uncover'),
    'body_lost': ('rigid body', 'uncover'),
    'jump_m=5': ('position', 'outside the fence'),
    'delay_s=0.1': ('mocap delay', 'switch'),
    'jitter_s=0.2': ('mocap delay', 'jitter'),
    'packet_loss=0.2': ('mocap packets', 'cable'),
    'malformed=0.2': ('mocap packets', 'malformed'),
    'silent': ('Motive link', 'start Motive'),
    'version=2.7': ('Motive link', 'NatNet 2.7'),
    'version=2.10': ('mocap clock', 'no echo'),
    'playback': ('live mode', 'Live'),
    'z_up': ('up axis', 'up_axis to z'),
    'scale=1000': ('units', 'Scale to 1'),
    'scale=1.1': ('marker spacing', 'Scale is 1'),
    'rate_hz=60': ('mocap rate', '60 Hz'),
    'mocap_offset=[0, 0, 0, 5, 0, 0]': ('level', 'calibrate'),
    'marker_body_offset=[0, 0, 0.1, 0, 8, 0]': ('level', 'calibrate'),
}
# Markers that move by their noise, or come back from a gap, may pass for ghosts.
ALSO = {'marker noise': ['ghosts'], 'occlusion': ['ghosts']}
SUDDEN = {
    'silent': ('mocap delay', 'longest gap'),
    'clock_jump_s=2': ('Spot clock', 'jumped'),
    'jump_m=0.3': ('rigid body', 'jumps'),
}


@contextmanager
def lab_with(folder, monkeypatch, *faults, detect_starvation=False, **mocap):
    if not detect_starvation:  # the lab's threads, and other tests, compete for this CPU
        monkeypatch.setattr(cpu, 'MIN_CPU_FRACTION', 0)
        monkeypatch.setattr(cpu, 'MAX_STALL_S', inf)
    with VirtualLab(TASK, folder) as lab:
        for name, value in lab.login.environment.items():
            monkeypatch.setenv(name, value)
        site = yaml.safe_load(lab.site_file.read_text())
        site['mocap'] |= mocap
        lab.site_file.write_text(yaml.safe_dump({**site, 'connect_timeout_s': 1}))
        for fault in faults:
            lab.inject(fault)
        yield lab


def complaints(lab, task=TASK, seconds=0.6):
    findings = preflight.examine(load_site(lab.site_file), task, None, lab.site_file, seconds)
    found = {finding.name: finding for finding in findings if finding.status in ('warn', 'fail')}
    assert all(finding.detail and finding.fix for finding in found.values())
    return {name: f'{finding.detail}; {finding.fix}' for name, finding in found.items()}


def invoke(lab, *arguments):
    app = typer.Typer()
    app.command()(doctor)
    return CliRunner().invoke(app, ['--site', str(lab.site_file), '--seconds', '0.6', *arguments])


def test_every_fault_of_the_virtual_lab_is_tried():
    tried = {fault.partition('=')[0] for fault in STEADY | SUDDEN}
    harmless = {'tablet_stands', 'tablet_poses'}
    assert tried == {*SpotFaults.model_fields, *MotiveFaults.model_fields} - harmless


@pytest.mark.parametrize('fault', STEADY)
def test_it_names_the_fault(fault, tmp_path, monkeypatch):
    name, words = STEADY[fault]
    with lab_with(tmp_path, monkeypatch, fault) as lab:
        found = complaints(lab, seconds=4 if name in ('occlusion', 'marker ids') else 0.5)
    assert name in found, found
    assert words in found[name]
    assert found.keys() <= {name, 'calibration', *TIMED, *ALSO.get(name, ())}, found


@pytest.mark.parametrize('fault', SUDDEN)
def test_it_names_a_jump_that_happens_while_it_watches(fault, tmp_path, monkeypatch):
    name, words = SUDDEN[fault]

    def record(client, duration_s):
        threading.Timer(duration_s / 2, lab.inject, [fault]).start()
        return stream.record(client, duration_s)

    monkeypatch.setattr(preflight, 'record', record)
    with lab_with(tmp_path, monkeypatch) as lab:
        assert words in complaints(lab, seconds=1.5)[name]


def test_a_sound_lab_passes_and_the_robot_is_left_alone(tmp_path, monkeypatch):
    with lab_with(tmp_path, monkeypatch, f'landmarks={LANDMARKS}', landmarks=LANDMARKS) as lab:
        orders = len(lab.spot.motion.record)
        result = invoke(lab, 'place', '--json')
        assert (lab.spot.powered, len(lab.spot.motion.record)) == (False, orders)
    *checks, summary = map(json.loads, result.stdout.splitlines())
    assert {check['name'] for check in checks if check['status'] != 'ok'} <= TIMED, checks
    assert result.exit_code == (not summary['ok'])
    listed = 'lease,E-stop,battery,faults,mocap rate,up axis,units,marker count,marker spacing'
    assert {*listed.split(','), 'landmarks', 'RMW', 'disk space', *TIMED} <= {
        c['name'] for c in checks
    }


def test_a_failure_prints_its_fix_and_the_other_checks_go_on(tmp_path, monkeypatch):
    with lab_with(tmp_path, monkeypatch, 'ghosts=3') as lab:
        monkeypatch.setenv('BOSDYN_CLIENT_PASSWORD', 'wrong')
        result = invoke(lab, '--policy', 'absent')
    assert result.exit_code == 1
    for words in ('fix: correct BOSDYN', 'ok      up axis', 'warn    markers steady', 'no policy'):
        assert words in result.stdout


def test_a_stall_of_this_process_is_not_blamed_on_motive(tmp_path, monkeypatch):
    read_frames = stream.NatNetClient.frames

    def read_frames_with_stall(client, duration_s):
        for index, received in enumerate(read_frames(client, duration_s)):
            yield received
            if index == 10:
                time.sleep(duration_s)

    monkeypatch.setattr(stream.NatNetClient, 'frames', read_frames_with_stall)
    with lab_with(tmp_path, monkeypatch, detect_starvation=True) as lab:
        finding = complaints(lab, seconds=1)['mocap delay']
    assert 'this process was stalled' in finding
    assert 'Motive' not in finding


@contextmanager
def starve_cpu():
    """Share one core between the calling thread and three busy processes."""
    affinity = os.sched_getaffinity(0)
    with ExitStack() as stack:
        os.sched_setaffinity(0, {min(affinity)})
        stack.callback(os.sched_setaffinity, 0, affinity)
        for _ in range(3):
            process = stack.enter_context(subprocess.Popen(['sh', '-c', 'while :; do :; done']))
            stack.callback(process.kill)
        yield


def test_a_starved_cpu_is_not_blamed_on_a_device(tmp_path, monkeypatch):
    faults = 'delay_s=0.1', 'call_delay_s=0.06'
    with lab_with(tmp_path, monkeypatch, *faults, detect_starvation=True) as lab, starve_cpu():
        findings = complaints(lab)
        assert cpu.check_cpu().status == 'warn'
    for name in ('mocap delay', 'Spot link'):
        assert findings[name].endswith(cpu.CPU_FIX)


def test_a_slow_spot_link_is_not_blamed_on_motive(tmp_path, monkeypatch):
    with lab_with(tmp_path, monkeypatch, 'call_delay_s=0.3') as lab:
        findings = complaints(lab)
    assert 'cable' in findings['Spot link']
    assert findings.keys() <= {'calibration', *TIMED}


def test_a_long_mocap_delay_is_reported_with_its_size(tmp_path, monkeypatch):
    with lab_with(tmp_path, monkeypatch, 'delay_s=3') as lab:
        site = load_site(lab.site_file).model_copy(update={'connect_timeout_s': 20})
        findings = {each.name: each for each in preflight.examine(site, TASK, None, tmp_path, 0.6)}
    delay = findings['mocap delay']
    assert delay.status == 'fail'
    assert float(delay.detail.split()[0]) >= 2900
    assert findings['Spot link'].detail.startswith('round trip')


DROPPED_CONNECTION = """
import os, sys, threading
from contextlib import suppress
from pathlib import Path
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.spot.link import Link
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab
with VirtualLab(load_task('place'), Path(sys.argv[1])) as lab:
    os.environ.update(lab.login.environment)
    with Link(lab.site.spot, 20) as link, suppress(ModesuiteError):
        lab.inject('call_delay_s=1')
        threading.Timer(0.5, lab.server.close).start()  # during a call
        while True:
            link.read()
"""


def test_grpc_logs_nothing_when_spot_closes_the_connection(tmp_path, monkeypatch):
    monkeypatch.delenv('GRPC_VERBOSITY', raising=False)
    command = [sys.executable, '-c', DROPPED_CONNECTION, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (result.returncode, result.stdout, result.stderr) == (0, '', '')


def test_an_rmw_that_cannot_be_loaded_fails_on_a_subnet(tmp_path, monkeypatch):
    monkeypatch.setenv('RMW_IMPLEMENTATION', 'rmw_absent_cpp')
    site = virtual_site(tmp_path).model_copy(update={'discovery': 'subnet'})
    finding = middleware.check_middleware(site)
    assert finding.status == 'fail'
    assert finding.detail.startswith('rmw_absent_cpp cannot start a node')


def test_a_moved_origin_shows_at_the_landmarks(tmp_path, monkeypatch):
    faults = f'landmarks={LANDMARKS}', 'mocap_offset=[0.05, 0, 0, 0, 0, 0]'
    with lab_with(tmp_path, monkeypatch, *faults, landmarks=LANDMARKS) as lab:
        assert '50 mm' in complaints(lab)['landmarks']


def test_the_up_axis_is_found_when_motive_does_not_tell_it(tmp_path, monkeypatch):
    monkeypatch.setattr(stream.NatNetClient, 'ask', lambda *_: None)
    with lab_with(tmp_path, monkeypatch, 'z_up') as lab:
        assert 'Z is up, by where the robot is' in complaints(lab)['up axis']


def test_another_object_gives_the_distances_that_are_seen(tmp_path, monkeypatch):
    other = TASK.object.model_copy(update={'spacing_m': (0.05, 0.07, 0.1)})
    with lab_with(tmp_path, monkeypatch) as lab:
        found = complaints(lab, TASK.model_copy(update={'object': other}))
    assert 'apart, and the task has 0.050, 0.070, 0.100 m' in found['marker spacing']


def test_a_full_disk_and_a_slow_policy_fail(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: SimpleNamespace(free=1e8))
    assert computer.check_disk(tmp_path / 'not' / 'made').status == 'fail'
    hasty = TASK.model_copy(update={'rate_hz': 1e9})
    assert next(computer.check_policy(hasty, None)).status == 'fail'


def camera_findings(folder, monkeypatch, *faults, **changes):
    """Examine a lab whose site file has no mocap."""
    task, topic = load_task('curtain'), '/doctored/image'
    lab = VirtualLab(task, folder)
    with lone_camera(topic) as lab.on_image, lab:
        for name, value in lab.login.environment.items():
            monkeypatch.setenv(name, value)
        for fault in ('look=plain', *faults):
            lab.inject(fault)
        camera = {'mocap': None, 'camera': CameraSettings(topic=topic), 'connect_timeout_s': 3}
        site = lab.site.model_copy(update=camera | changes)
        return {each.name: each for each in preflight.examine(site, task, None, folder, 0.6)}


def test_an_image_task_needs_a_camera_and_no_mocap(tmp_path, monkeypatch):
    # On a busy computer the virtual camera can stall, which is not under test here.
    monkeypatch.setattr(feed, 'MAX_AGE_S', 30)
    monkeypatch.setattr(feed, 'is_fresh', lambda *_: True)
    found = camera_findings(tmp_path, monkeypatch, connect_timeout_s=30)
    assert not found.keys() & {'calibration', 'Motive link'}
    assert found['camera'].status == 'ok', found
    assert found.keys() >= {'camera rate', 'camera delay', 'view'}


@pytest.mark.parametrize(
    ('faults', 'changes', 'words'),
    [
        (['lens_covered'], {}, 'black'),
        (['camera_silent'], {}, 'no images come'),
        ([], {'camera': None}, 'no camera section'),
        ([], {'camera': CameraSettings(serial='0'), 'connect_timeout_s': 0.2}, 'not plugged in'),
    ],
)
def test_it_names_a_fault_of_the_camera(faults, changes, words, tmp_path, monkeypatch):
    found = camera_findings(tmp_path, monkeypatch, *faults, **changes)['camera']
    assert (found.status, bool(found.fix)) == ('fail', True)
    assert words in found.detail
