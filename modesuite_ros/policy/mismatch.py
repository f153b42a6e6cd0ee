"""Compares an observation with what training saw, and names the cause where that is evident."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.policy import causes
from modesuite_ros.policy.causes import DOUBTFUL, Cause, Evidence
from modesuite_ros.policy.file import Manifest
from modesuite_ros.policy.layout import Layout
from modesuite_ros.policy.terms import Tick
from modesuite_ros.state import Array

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

# Distances from the training mean, in spreads.
UNUSUAL = 6.0  # a warning
GROSS = 10.0  # a refusal
# A cause must remove this much, and this share, of the squared distance on the inputs it changes.
LEAST_GAIN, LEAST_SHARE = 45.0, 0.75
FITTED_WEIGHT = 0.8
# The least spread that is assumed, as an input may never have varied in simulation.
SLACK = {'m': 0.03, 'rad': 0.1, 'm/s': 0.15, 'rad/s': 0.5}
OTHER_SLACK = 0.1
GOAL_TOLERANCE_M = 0.01

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Finding:
    sentence: str
    gross: bool


class Comparison:
    """The training statistics of one policy, laid over its layout on one task."""

    def __init__(self, layout: Layout, manifest: Manifest, task: 'Task') -> None:
        self._layout, self._statistics, self._task = layout, manifest.statistics, task
        self._clip = manifest.input_clip or math.inf
        self._goals_recorded = manifest.task is not None
        self._moved_goals = _find_moved_goals(layout, manifest)
        # A recorded goal's move is known exactly, so its inputs are no evidence of anything else.
        self._is_evidence = np.ones(layout.width, dtype=bool)
        for _, inputs in self._moved_goals:
            self._is_evidence &= ~inputs
        goals = [] if self._goals_recorded else [causes.moved_goal]
        self._if_unusual = (*goals, *causes.IF_UNUSUAL)
        if self._statistics:
            slack = np.array([SLACK.get(unit, OTHER_SLACK) for unit in layout.units])
            for block in layout.blocks:
                slack[block.span] = block.term.slack or slack[block.span]
            self._mean = np.array(self._statistics.fitting(layout.width).mean)
            self._std = np.array(self._statistics.std)
            self._spread = np.maximum(self._std, np.abs(layout.scales) * slack)

    def findings(self, tick: Tick, observation: Array) -> list[Finding]:
        """Return what is amiss, the best explained first. Most observations give nothing."""
        if not self._statistics or not np.isfinite(observation).all():
            return [Finding(sentence, False) for sentence, _ in self._moved_goals]
        distance = self._distance(observation)
        moved = [
            Finding(sentence, _is_gross(distance[inputs])) for sentence, inputs in self._moved_goals
        ]
        distance = np.where(self._is_evidence, distance, 0)
        found = []
        explained, gross = np.zeros((2, len(observation)), dtype=bool)
        for cause, changed in self._rank_causes(tick, observation, distance):
            if (changed & explained).any():
                continue
            if cause.shown or not cause.ambiguous:
                explained |= changed
                found.append(self._finding(cause, np.where(changed, distance, 0)))
            else:
                gross |= changed & _is_gross(distance[changed])
        return found + self._outliers(observation, np.where(explained, 0, distance), gross) + moved

    def _rank_causes(
        self, tick: Tick, observation: Array, distance: Array
    ) -> list[tuple[Cause, Mask]]:
        """Return each plausible cause with the inputs that it changes, the largest gain first."""
        seen = Evidence(
            self._layout,
            tick,
            observation,
            self._mean,
            self._std,
            self._spread,
            self._task,
            self._goals_recorded,
        )
        makers = (
            *causes.ALWAYS,
            *(causes.IF_DOUBTFUL if distance.max() > DOUBTFUL else ()),
            *(self._if_unusual if distance.max() > UNUSUAL else ()),
        )
        scored = [
            (gain, cause, changed)
            for make in makers
            for cause in make(seen)
            for changed in [(np.abs(cause.observation - observation) > 1e-9) & self._is_evidence]
            if (gain := self._gain(cause, distance, changed)) > 0
        ]
        scored.sort(key=lambda entry: -round(entry[0], 6))
        return [(cause, changed) for _, cause, changed in scored]

    def _distance(self, observation: Array) -> Array:
        # The statistics were gathered after the trainer's clip.
        return np.abs(observation.clip(-self._clip, self._clip) - self._mean) / self._spread

    def _gain(self, cause: Cause, distance: Array, changed: Mask) -> float:
        """Return how much of the squared distance a cause removes, or 0 if it is not believed."""
        if not changed.any():
            return 0.0
        before, after = distance[changed], self._distance(cause.observation)[changed]
        gain = float(before @ before - after @ after)
        believed = (
            before.max() > (UNUSUAL if cause.fitted else DOUBTFUL)
            and after.max() < UNUSUAL
            and gain > max(LEAST_GAIN, LEAST_SHARE * float(before @ before))
        )
        if not (believed or cause.shown):
            return 0.0
        return max(gain, 1.0) * (FITTED_WEIGHT if cause.fitted else 1)

    def _finding(self, cause: Cause, distance: Array) -> Finding:
        worst = distance >= min(distance.max(), DOUBTFUL)
        terms = dict.fromkeys(b.use.term for b in self._layout.blocks if worst[b.span].any())
        gross = not cause.fitted or np.linalg.norm(distance) > GROSS
        return Finding(f'{", ".join(terms)}: {cause.advice}.', bool(gross))

    def _outliers(self, observation: Array, distance: Array, gross: Mask) -> list[Finding]:
        found = []
        for block in self._layout.blocks:
            index = block.span.start + int(distance[block.span].argmax())
            if distance[index] > UNUSUAL:
                unit = self._layout.units[index]
                value, mean, spread = (
                    values[index] / block.use.scale
                    for values in (observation, self._mean, self._spread)
                )
                sentence = (
                    f'{self._layout.labels[index]} is {f"{value:.3g} {unit}".strip()}, and '
                    f'training saw {mean:.3g} +/- {abs(spread):.2g}; compare the pose and the '
                    'interface with modesuite inspect.'
                )
                # A robot that is about to start is at rest, however fast it went in training.
                is_gross = (distance[index] > GROSS or gross[index]) and '/s' not in unit
                found.append(Finding(sentence, bool(is_gross)))
        return found


def _is_gross(distance: Array) -> bool:
    return bool(distance.max() > UNUSUAL and np.linalg.norm(distance) > GROSS)


def _find_moved_goals(layout: Layout, manifest: Manifest) -> list[tuple[str, Mask]]:
    """Return a sentence and the inputs for each goal that differs from the recorded one."""
    if not manifest.task:
        return []
    trained, found = manifest.task.goals, []
    for name, place in layout.setup.goals.items():
        suffixes = tuple(f'.{name}.{axis}' for axis in 'xyz')
        inputs = np.array([label.endswith(suffixes) for label in layout.labels])
        if not inputs.any():
            continue
        if name not in trained:
            problem = f"is new, as training on '{manifest.task.name}' had {', '.join(trained)}"
        elif (distance := math.dist(place, trained[name])) > GOAL_TOLERANCE_M:
            was = causes.format_vector(np.array(trained[name]))
            problem = f'has moved {distance:.2f} m from {was}, where it was in training'
        else:
            continue
        found.append((f"goals: the goal '{name}' {problem}; rehearse in simulation.", inputs))
    return found
