"""Thirty minutes of unbroken control: `python -m benchmarks.soak FOLDER`, which gets the bags."""

import sys
import time
from pathlib import Path

import psutil
from rig import Command

from benchmarks.graph import creeping_task

EPISODES = 3  # of the longest that a task allows, ten minutes

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
with Command(
    'run', creeping_task(folder), '--episodes', EPISODES, '--record', folder, '--json'
) as run:
    nodes = {name: psutil.Process(pid) for name, pid in run.ready()['pids'].items()}
    samples = []
    while len(run.episodes) < EPISODES and run.process.poll() is None:
        samples.append({name: node.memory_info().rss / 1e6 for name, node in nodes.items()})
        time.sleep(20)
print(*(line for line in run.lines if ' | ' not in line), sep='')
steps, missed = (sum(each[key] for each in run.episodes) for key in ('steps', 'missed_ticks'))
print(f'{missed} of {steps + missed} ticks were missed.')
for name in nodes:
    print(name, 'MB, every 5 minutes:', *(f'{sample[name]:.1f}' for sample in samples[3::15]))
