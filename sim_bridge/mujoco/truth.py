"""Ground truth: the task's rule on exact positions, and what markers cannot show."""

from dataclasses import replace

import numpy as np

from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.checks import NeverThrough, OutsideObstacles, RestsOn
from modesuite_ros.tasks.judge import Mask, Progress


class Truth:
    """Follows a batch of episodes. Call `feel` after every step, and `update` on every tick.

    A resting rod's contact flickers, so one touch in a tick is enough for the rule to hold.
    `firm_ticks` counts only ticks that end in contact, which is what training asks for.
    """

    def __init__(self, task: Task, rule: str | None, count: int) -> None:
        self._task = task
        self.progress = Progress(task, rule, (count,))
        checks = self.progress.checks
        self._solid = [c for c in checks if isinstance(c, NeverThrough | OutsideObstacles)]
        self._no_contact_needed = not any(isinstance(check, RestsOn) for check in checks)
        self.failed, self.won, self._touched, self._touching = np.zeros((4, count), dtype=bool)
        self.held_ticks, self.firm_ticks = np.zeros((2, count), dtype=int)

    def reset(self, chosen: Mask, scene: Scene, nodes: Array) -> None:
        self.progress.reset(chosen)
        for values in (self.failed, self.won, self._touched, self.held_ticks, self.firm_ticks):
            values[chosen] = 0
        self._before = scene, nodes

    def feel(self, touching: Mask) -> None:
        """Take whether the object is in contact with the furniture."""
        self._touching = touching | self._no_contact_needed
        self._touched |= self._touching

    def update(self, scene: Scene, nodes: Array, collided: Mask) -> None:
        """`nodes` trace the whole object."""
        (before, nodes_before), self._before = self._before, (scene, nodes)
        progress = self.progress
        progress.update(scene, before)
        self.failed |= collided | progress.broken.any(-1)
        whole = replace(scene, points=nodes), replace(before, points=nodes_before)
        for check in self._solid:
            self.failed |= check.shortfall(self._task, *whole) > 0
        holds = (progress.held_ticks > 0) & ~self.failed
        self.held_ticks = np.where(holds & self._touched, self.held_ticks + 1, 0)
        self.firm_ticks = np.where(holds & self._touching, self.firm_ticks + 1, 0)
        self.won |= self.held_ticks >= progress.hold_ticks
        self._touched[:] = False
