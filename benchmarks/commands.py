"""CPU time and peak memory of the offline commands, on a usual input and on ten times that.

python -m benchmarks.commands FOLDER, which keeps the inputs.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from cli.test_track import export
from evidence import write_contract, write_table
from rig import MODESUITE

from sim_bridge.ropes.takes import HARD, Motion

SPACING_M = np.array((0.2, 0.3, 0.4))
# A child begins with its parent's peak memory, so each command gets a small parent.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
user_s, system_s, peak_kb, *_ = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f'{user_s + system_s:.1f} s, {peak_kb / 1e3:.0f} MB')
"""


def cost(*arguments):
    words = [sys.executable, '-c', METER, *MODESUITE, *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout.splitlines()[-1]


def take(path, seconds):
    """A swinging rod under the hard profile. Each reappearance of a marker adds three columns."""
    times_s = np.arange(120 * seconds) / 120
    turn = 0.8 * np.sin(2 * times_s)
    heading = np.stack([np.cos(turn), np.sin(turn), 0.1 * turn], 1)
    points = heading[:, None] * np.cumsum([0, *SPACING_M])[:, None] + 1
    return export(path, Motion(times_s, points, SPACING_M), HARD)


def measure(folder, scale, bag):
    """Yield what was run, and what it cost."""
    folder.mkdir()
    file, spacing = take(folder / 'take.csv', 6 * scale), ','.join(map(str, SPACING_M))
    yield (
        f'track, {6 * scale} s in {file.stat().st_size / 1e6:.0f} MB',
        cost('track', file, '--spacing', spacing, '-o', folder / 'points.csv'),
    )

    episodes, random = 1000 * scale, np.random.default_rng(0)
    rows = [
        {'policy': policy, 'episode': n, 'survived': 1, 'success': int(random.random() < 0.8)}
        for policy in ('new', 'old')
        for n in range(episodes)
    ]
    contract = write_contract(
        folder, evidence='table', candidate='new', baseline='old', episodes=episodes
    )
    table, gated = write_table(folder, rows), folder / 'gated'
    yield (
        f'evaluate --metrics, {len(rows)} rows',
        cost('evaluate', contract, '--metrics', table, '-o', gated),
    )
    yield 'report, their manifest', cost('report', gated, '-o', gated)

    for number in range(40 * scale):
        shutil.copytree(bag, folder / 'bags' / str(number))
    yield f'report, {40 * scale} bags', cost('report', folder / 'bags', '-o', folder)
    yield (
        f'run --fast, {10 * scale} episodes',
        cost('run', 'place', '--fast', '--seed', 0, '--episodes', 10 * scale),
    )


if __name__ == '__main__':
    root = Path(sys.argv[1])
    print('run, one episode:', cost('run', 'place', '--seed', 0, '--record', root / 'run'))
    (recorded,) = (root / 'run').iterdir()
    print('replay, its bag:', cost('replay', recorded))
    for times in (1, 10):
        for name, figure in measure(root / str(times), times, recorded):
            print(f'{name}: {figure}', flush=True)
