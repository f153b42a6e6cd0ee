"""A step through the bridge, against Isaac Lab's own `env.step` inside that same step.

Run it after `modesuite isaac install`. Without the install it measures nothing.
"""

from contextlib import closing
from time import perf_counter, process_time

import numpy as np
import psutil

from modesuite_ros.console import say
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.tasks import load_task
from sim_bridge.isaac import IsaacWorld
from sim_bridge.isaac.install import is_installed

STEPS = 600


def measure() -> dict[str, dict]:
    if not is_installed():
        say('Isaac Lab is not measured: run modesuite isaac install.')
        return {}
    whole_s, own_s, own_cpu_s = np.zeros((3, STEPS))
    velocity = np.array((0.2, 0.0, 0.5))
    arms = list(ARM_READY + 0.2 * np.sin(np.arange(STEPS) / 30)[:, None])
    with closing(IsaacWorld(load_task('place'))) as world:
        worker = psutil.Process(world.worker.pid)
        cpu_s = -process_time() - sum(worker.cpu_times()[:2])
        for step in range(STEPS):
            began_s = perf_counter()
            world.drive(velocity, arms[step], 0.15)
            world.step(world.step_s)
            world.scene(), world.robot()
            whole_s[step] = perf_counter() - began_s
            own_s[step], own_cpu_s[step] = world.spent_s
        cpu_s += process_time() + sum(worker.cpu_times()[:2])
    figures = {
        'isaac_step': (whole_s.mean(), own_s.mean()),
        'isaac_step_cpu': (cpu_s / STEPS, own_cpu_s.mean()),
    }
    return {
        name: {'ours': 1e3 * float(ours), 'baseline': 1e3 * float(baseline), 'unit': 'ms'}
        for name, (ours, baseline) in figures.items()
    }


if __name__ == '__main__':
    print(measure())
