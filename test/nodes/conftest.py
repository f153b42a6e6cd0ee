import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from rig import Command, Probe, scripted_policy, until

from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

# Walks at 0.15 m/s, turns a little and swings the arm slowly.
STROLL = [0.3, 0.0, 0.1, 0.1, 0.0, 0.0, 0.0, 0.0, 0.0]


@pytest.fixture(scope='session')
def stroll(tmp_path_factory):
    return scripted_policy(tmp_path_factory.mktemp('policy') / 'stroll.onnx', STROLL)


@pytest.fixture(scope='session')
def site(tmp_path_factory, stroll):
    """Launch the graph on a site that the virtual lab plays, so that its record can be read."""

    @contextmanager
    def launch(*options, policy=stroll, faults=(), full_speed=True):
        tmp_path = tmp_path_factory.mktemp('site')
        with ExitStack() as stack:
            lab = stack.enter_context(VirtualLab(load_task('place'), tmp_path, seed=1))
            for fault in faults:
                lab.inject(fault)
            arguments = ['--site', lab.site_file, '--policy', policy, '--record', tmp_path / 'bags']
            arguments += ['--full-speed', 'a test'] * full_speed
            run = Command(
                'run', 'place', *arguments, '--json', *options, environment=lab.login.environment
            )
            ready = stack.enter_context(run).ready()
            probe = stack.enter_context(Probe(ready['namespace']))
            until(lambda: probe.mode)

            def walking():
                return lab.spot.motion.velocity_at(time.time()).any()

            yield SimpleNamespace(
                lab=lab, run=run, pids=ready['pids'], probe=probe, walking=walking
            )

    return launch
