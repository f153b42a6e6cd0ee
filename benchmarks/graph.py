"""Our graph, the conventional stack and the floor, in turn, in front of the same virtual lab.

Latency is taken in the lab's process: from a NatNet packet leaving, to the arrival at the virtual
Spot of the command made from it. A command's expiry tells which frame that was.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path

import numpy as np
import psutil
import yaml
from geometry_msgs.msg import TwistStamped
from rig import Command, Probe, until

from modesuite_ros.control.mode import COMMAND_LIFETIME_S
from modesuite_ros.launching import slowed
from modesuite_ros.nodes.messages import stamped
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

NODES = ('mocap', 'policy', 'spot')
ROUNDS, SECONDS = 2, 28  # four sweeps of the baseline's timer in each round
TAKEOVERS, TAKEOVER_LIMIT_MS = 20, 20
UNITS = {'latency_p50': 'ms', 'latency_p99': 'ms', 'graph_cpu': '% of a core', 'graph_memory': 'MB'}
# A stamp lies just before its packet (ours: exposure) or just after it (the baseline's: arrival).
STAMP_SLACK_S = 0.003


def creeping_task(folder):
    """Place, with limits so low that the shipped policy, like the baseline's, never arrives."""
    task = folder / 'creeping.yaml'
    values = slowed(load_task('place'), 0.001).model_dump(mode='json')
    values['start']['arm_spread_rad'] = 0  # so slow an arm would never reach the ready pose
    task.write_text(yaml.safe_dump(values))
    return task


@contextmanager
def ours(lab, folder, takeovers_ms):
    options = (
        '--site',
        lab.site_file,
        '--record',
        folder,
        '--take-lease',
        '--full-speed',
        'benchmark',
        '--json',
    )
    with Command('run', creeping_task(folder), *options, environment=lab.login.environment) as run:
        ready = run.ready()
        with Probe(ready['namespace']) as probe:
            probe.start('resume')
        yield [ready['pids'][name] for name in NODES]
        assert not run.episodes, run.text
        with Probe(ready['namespace']) as probe:
            takeovers_ms += _take_over(lab, probe)


def _take_over(lab, probe):
    """Time a velocity message, through the teleop node, to its command's arrival at the robot."""
    publisher, record = probe.publisher(TwistStamped, 'cmd_vel_stamped'), lab.spot.motion.record
    mark = -0.0001234
    for _ in range(TAKEOVERS // ROUNDS):
        time.sleep(0.3 + 0.1 * random.random())
        record.clear()
        message = stamped(TwistStamped, time.time())
        message.twist.angular.z = mark
        sent_s = time.time()
        publisher.publish(message)
        time.sleep(0.7)
        walks = (order for order in record.copy() if order.end_s < inf)
        yield 1e3 * (next(o.time_s for o in walks if o.base_velocity[2] == mark) - sent_s)
        probe.start('resume')


@contextmanager
def programs(lab, *commands):
    """Run Python with each of these lists of arguments."""
    with ExitStack() as stack:
        pids = []
        for command in commands:
            process = subprocess.Popen(
                [sys.executable, *command],
                env={**os.environ, **lab.login.environment, 'OMP_NUM_THREADS': '1'},
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            pids.append(process.pid)
        yield pids


def _watch(lab, pids):
    """Return the latencies in ms, the share of one core in percent, and the memory in MB."""
    record, sent_s = lab.spot.motion.record, []
    lab.motive.on_sent = sent_s.append
    record.clear()
    until(lambda: sum(order.end_s < inf for order in record.copy()) > 20, 60)
    processes = [psutil.Process(pid) for pid in pids]
    record.clear()
    before_s = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(SECONDS)
    used_s = sum(sum(process.cpu_times()[:2]) for process in processes) - before_s
    arrived_s, end_s = np.transpose([(o.time_s, o.end_s) for o in record.copy() if o.end_s < inf])
    frames = np.searchsorted(sent_s, end_s - COMMAND_LIFETIME_S + STAMP_SLACK_S) - 1
    memory = sum(process.memory_info().rss for process in processes)
    return 1e3 * (arrived_s - np.take(sent_s, frames)), 100 * used_s / SECONDS, memory / 1e6


def _compare(lab, folder, takeovers_ms, suffix=''):
    """Return the figures of all three stacks."""
    stacks = {
        'ours': lambda: ours(lab, folder, takeovers_ms),
        'baseline': lambda: programs(
            lab, *(('-m', 'benchmarks.conventional', name, lab.site_file) for name in NODES)
        ),
        'floor': lambda: programs(lab, ('-m', 'benchmarks.floor', lab.site_file)),
    }
    rounds = {side: [] for side in stacks}
    for side in ('ours', 'baseline') * ROUNDS + ('floor',):
        lab.reset(seed=0)
        with stacks[side]() as pids:
            rounds[side].append(_watch(lab, pids))

    figures = {name + suffix: {'unit': unit} for name, unit in UNITS.items()}
    for side, measured in rounds.items():
        latencies_ms, cpu, memory = zip(*measured, strict=True)
        values = *np.percentile(np.concatenate(latencies_ms), (50, 99)), np.mean(cpu), max(memory)
        for figure, value in zip(figures.values(), values, strict=True):
            figure[side] = float(value)
    return figures


def measure():
    takeovers_ms = []
    with tempfile.TemporaryDirectory() as name, VirtualLab(load_task('place'), Path(name)) as lab:
        figures = _compare(lab, Path(name), takeovers_ms)
        with programs(lab, ('-c', 'while True: pass')):
            figures |= _compare(lab, Path(name), takeovers_ms, '_busy')
    takeover = {'ours': max(takeovers_ms), 'baseline': TAKEOVER_LIMIT_MS, 'unit': 'ms, of a limit'}
    return {**figures, 'takeover_worst': takeover}


if __name__ == '__main__':
    print(json.dumps(measure(), indent=2))
