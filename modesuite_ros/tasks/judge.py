"""Decides success from what motion capture sees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Scene
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks.task import Task

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Verdict(StopCause):
    """`failed` means that success is no longer possible. Both are final until a reset."""

    @property
    def success(self) -> bool:
        return self.code in (StopCode.SUCCESS, StopCode.WITNESS_SUCCESS)

    @property
    def failed(self) -> bool:
        undecided = StopCode.NOT_JUDGED, StopCode.RULE_UNMET, StopCode.RULE_HOLDING
        return not (self.success or self.code in undecided)


COLLISION = Verdict(StopCode.COLLISION, 'the robot collided with the furniture or itself')


class Progress:
    """One rule's memory of one episode, or of a batch of them. Feed it at the tick rate."""

    def __init__(self, task: Task, rule: str | None = None, batch: tuple[int, ...] = ()) -> None:
        self.rule = rule or task.success.default
        if self.rule not in task.success.rules:
            raise ModesuiteError(
                f"The task '{task.name}' has no success rule '{rule}': "
                f'use {" or ".join(task.success.rules)}.'
            )
        self._task = task
        self.checks = task.success.rules[self.rule].needs
        self.hold_ticks = max(1, round(task.success.rules[self.rule].hold_s * task.rate_hz))
        self._once = np.array([check.when == 'once' for check in self.checks])
        self._always = np.array([check.when == 'always' for check in self.checks])
        self.shortfall = np.zeros((*batch, len(self.checks)))
        self.met = np.zeros_like(self.shortfall, dtype=bool)
        self.held_ticks = np.zeros(batch, dtype=int)
        self.reset()

    def reset(self, chosen: Mask | None = None) -> None:
        """Forget every episode, or the chosen ones."""
        rows = ... if chosen is None else chosen
        self.met[rows], self.held_ticks[rows] = self._always, 0

    def update(self, scene: Scene, before: Scene) -> None:
        for index, check in enumerate(self.checks):
            self.shortfall[..., index] = check.shortfall(self._task, scene, before)
        self.met = ((self.shortfall <= 0) | (self._once & self.met)) & (self.met | ~self._always)
        self.held_ticks = np.where(self.met.all(-1), self.held_ticks + 1, 0)

    @property
    def broken(self) -> Mask:
        """Which `always` checks have been breached, as (..., checks)."""
        return self._always & ~self.met


class Judge:
    """Judges one episode by the task's default rule, or by the one named."""

    def __init__(self, task: Task, rule: str | None = None) -> None:
        self._progress = Progress(task, rule)
        self.rule = self._progress.rule
        self.reset()

    def reset(self) -> None:
        self._progress.reset()
        self._before: Scene | None = None
        self._verdict = Verdict(StopCode.NOT_JUDGED, 'nothing was seen')

    def update(self, scene: Scene) -> Verdict:
        """Take one tick's scene."""
        if not (self._verdict.success or self._verdict.failed):
            self._progress.update(scene, self._before or scene)
            self._before, self._verdict = scene, self._decide()
        return self._verdict

    def _decide(self) -> Verdict:
        progress = self._progress
        if progress.broken.any():
            wish = progress.checks[progress.broken.argmax()].wish()
            return Verdict(StopCode.RULE_BROKEN, f'it broke the rule that needs {wish}')
        if not progress.met.all():
            index = progress.met.argmin()
            wish, short_m = progress.checks[index].wish(), progress.shortfall[index]
            by = f' ({short_m:.2f} m short)' if np.isfinite(short_m) else ''
            return Verdict(StopCode.RULE_UNMET, f'it needs {wish}{by}')
        if progress.held_ticks < progress.hold_ticks:
            return Verdict(StopCode.RULE_HOLDING, 'it has not yet held for long enough')
        return Verdict(StopCode.SUCCESS, progress.checks[0].wish())
