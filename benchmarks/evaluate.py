"""Wall time of `modesuite evaluate` on Place, from its start to its manifest.

python -m benchmarks.evaluate [--episodes 1000]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer
import yaml

EPISODES = 80


def evaluate(episodes: int, *options: str) -> float:
    """Return the seconds that a matrix of this many episodes takes, in a new folder."""
    contract = {
        'name': 'benchmark',
        'task': 'place',
        'candidate': 'place_ppo',
        'scope': {'earns': 'candidate', 'covers': 'a measurement of speed'},
        'episodes': episodes,
        'gates': [{'metric': 'success', 'of': 'mean', 'min': 0.8}],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'contract.yaml')
        path.write_text(yaml.safe_dump(contract))
        command = [sys.executable, '-m', 'modesuite_ros', 'evaluate', str(path), '-o', folder]
        began_s = time.perf_counter()
        subprocess.run([*command, *options], check=True, stdout=sys.stderr)
        return time.perf_counter() - began_s


def measure() -> dict[str, dict]:
    """Every core against one."""
    ours, baseline = evaluate(EPISODES), evaluate(EPISODES, '--workers', '1')
    return {f'evaluate_{EPISODES}_episodes': {'ours': ours, 'baseline': baseline, 'unit': 's'}}


def main(episodes: int | None = None) -> None:
    """With --episodes, time that many on two cores."""
    if episodes is None:
        return print(json.dumps(measure(), indent=2))
    wall_s = evaluate(episodes, '--workers', '2')
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(json.dumps({'episodes': episodes, 'wall_s': round(wall_s, 1), 'cpu_s': round(cpu_s, 1)}))


if __name__ == '__main__':
    typer.run(main)
