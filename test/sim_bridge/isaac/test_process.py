"""The worker's life, with small scripts in the place of Isaac Lab's Python."""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from rig import until

from modesuite_ros.errors import ModesuiteError
from sim_bridge.isaac import process
from sim_bridge.isaac.process import Worker

# Like isaaclab.sh, it runs the worker as a child.
PRELUDE = f"""
import os, signal, socket, subprocess, sys, time
sys.path.append({str(Path(process.__file__).parent)!r})
from modesuite_isaac.protocol import receive, send
child = subprocess.Popen(['sleep', '600'])
link = socket.socket(fileno=int(sys.argv[-1]))
receive(link)
send(link, {{'child': child.pid, 'path': os.environ.get('PYTHONPATH')}})
receive(link)
"""


@pytest.fixture(autouse=True)
def own_logs(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    monkeypatch.setenv('TMPDIR', str(tmp_path))


def python(folder, then):
    (folder / 'worker.py').write_text(PRELUDE + then)
    return [sys.executable, str(folder / 'worker.py')]


def running(pid):
    try:
        return psutil.Process(pid).status() != 'zombie'
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ('then', 'timeout_s', 'cause'),
    [
        ('os.kill(os.getpid(), 9)', 60, r'ended by signal 9 \(Killed\)'),
        ("sys.exit('out of memory')", 60, r'status 1 \(out of memory\)'),
        ('os.kill(os.getpid(), signal.SIGSTOP)', 0.2, 'no answer for 0.2 s'),
        ("send(link, {'error': 'KeyError: rod'})", 60, 'failed with KeyError: rod'),
        ('link.sendall(bytes(12))', 60, 'sent protocol version 0'),
    ],
)
def test_a_failed_worker_gives_its_cause_and_leaves_nothing(tmp_path, then, timeout_s, cause):
    worker = Worker(python(tmp_path, then), tmp_path, 'mine.yaml')
    child = worker.ask({}, 60)['child']
    for _ in range(2):
        with pytest.raises(ModesuiteError, match=cause) as caught:
            worker.ask({}, timeout_s)
    assert str(next(tmp_path.glob('*.log'))) in str(caught.value)
    until(lambda: not running(child) and not running(worker.pid))


def test_a_slow_answer_shows_progress_and_ros_paths_stay_out(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(process, 'PROGRESS_S', 0.05)
    monkeypatch.setenv('PYTHONPATH', '/opt/ros/jazzy/lib/python3.12/site-packages')
    then = "send(link, {'progress': 'compiling'}); time.sleep(1); send(link, {'done': 1})"
    worker = Worker(python(tmp_path, then), tmp_path, 'mine.yaml')
    assert worker.ask({}, 60)['path'] is None
    assert worker.ask({}, 60, 'starting') == {'done': 1}
    worker.close()
    assert 'Isaac Lab: compiling' in capsys.readouterr().err
    assert not list(tmp_path.glob('*.log'))


def test_a_hung_worker_ends_when_the_bridge_is_killed(tmp_path):
    command = python(tmp_path, 'os.kill(os.getpid(), signal.SIGSTOP)')
    script = f"""from sim_bridge.isaac.process import Worker
worker = Worker({command!r}, '.', '')
print(worker.ask({{}}, 60)['child'], worker.pid, flush=True)
worker.ask({{}}, 60)"""
    with subprocess.Popen([sys.executable, '-c', script], stdout=subprocess.PIPE) as bridge:
        pid = int(bridge.stdout.readline().split()[1])
        until(lambda: psutil.Process(pid).status() == 'stopped')
        family = psutil.Process(bridge.pid).children(recursive=True)
        bridge.kill()
    assert len(family) == 3
    until(lambda: not any(running(member.pid) for member in family))


def test_the_real_worker_names_a_python_without_isaac_lab(tmp_path):
    worker = Worker([sys.executable], tmp_path, 'mine.yaml')
    with pytest.raises(ModesuiteError, match=r'mine\.yaml: python: .* has no Isaac Lab'):
        worker.ask({}, 60)
