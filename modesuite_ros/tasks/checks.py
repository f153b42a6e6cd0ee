"""The checks that a rule of success is made of, and the decorator that adds one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from modesuite_ros.control.limits import Fence
from modesuite_ros.settings import Positive, Settings
from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks.cloth import WrongObjectError, cloth_of

if TYPE_CHECKING:
    from modesuite_ros.tasks.task import Task

Points = Annotated[tuple[int, ...], Field(min_length=1)]
Part = Literal['body', 'handle'] | Points


class Check(Settings):
    """One condition. Its fields are its options in the task file.

    It must hold `at_end`, or `once` on the way, or `always`, when one breach fails the episode.
    """

    check: str
    when: Literal['at_end', 'once', 'always'] = 'at_end'

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        """Return how far the condition is from holding, in metres. Zero or less means it holds.

        `before` is the scene one tick earlier. Both may carry leading batch axes.
        """
        raise NotImplementedError

    def wish(self) -> str:
        """Return the condition in words, to follow 'needs'."""
        return self.check


CHECKS: dict[str, type[Check]] = {}


def success_check[C: type[Check]](name: str) -> Callable[[C], C]:
    """Register a subclass of Check under the name that task files call it by."""

    def register(kind: C) -> C:
        if name in CHECKS and CHECKS[name].__module__.startswith(__package__):
            raise ValueError(f"'{name}' is a built-in check; choose another name")
        CHECKS[name] = kind
        return kind

    return register


def position(scene: Scene, part: Part) -> Array:
    """Return the body's position, the handle's, or the mean of some of the object's points."""
    if part == 'handle':
        return cloth_of(scene).handle
    return scene.base_position if part == 'body' else scene.points[..., part, :].mean(-2)


def _name(part: Part) -> str:
    if isinstance(part, str):
        return f'the {part}'
    return 'the tip' if part == (-1,) else f'point {" and ".join(map(str, part))}'


@success_check('near_goal')
class NearGoal(Check):
    """The body, or the mean of some points, is near a goal."""

    goal: str
    of: Part = (-1,)
    within_m: Positive
    measure: Literal['space', 'plan', 'plan_l1'] = 'space'

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        offset = position(scene, self.of) - task.goals[self.goal]
        offset = offset if self.measure == 'space' else offset[..., :2]
        return np.linalg.norm(offset, 1 if self.measure == 'plan_l1' else 2, -1) - self.within_m

    def wish(self) -> str:
        return f"{_name(self.of)} within {self.within_m:g} m of the goal '{self.goal}'"


@success_check('inside_box')
class InsideBox(Check, Fence):
    """All of some points, or `at_least` so many of them, are inside a box."""

    of: Points
    at_least: PositiveInt | None = None

    @model_validator(mode='after')
    def _can_hold(self) -> InsideBox:
        if (self.at_least or 0) > len(self.of):
            raise ValueError(
                f"at_least is more than the {len(self.of)} points under 'of'; lower it"
            )
        return self

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        points = scene.points[..., self.of, :]
        beyond = np.maximum(self.lower - points, points - self.upper).max(-1)
        return np.sort(beyond)[..., (self.at_least or len(self.of)) - 1]

    def wish(self) -> str:
        some = f'{self.at_least} of ' if self.at_least else ''
        return f'{some}{_name(self.of)} between {self.lower} and {self.upper}'


@success_check('outside_box')
class OutsideBox(InsideBox):
    """The opposite of `inside_box`."""

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        return -super().shortfall(task, scene, before)

    def wish(self) -> str:
        return f'not to have {super().wish()}'


@success_check('rests_on')
class RestsOn(Check):
    """The tip lies on top of an obstacle, clear of its edges."""

    obstacle: str
    edge_m: Positive = 0.1
    gap_m: Positive = 0.015

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        obstacle, tip = task.obstacles[self.obstacle], scene.points[..., -1, :]
        gap = np.abs(tip[..., 2] - obstacle.top_m - task.material.radius_m)
        return np.maximum(self.edge_m - obstacle.inset(tip), gap - self.gap_m)

    def wish(self) -> str:
        return f'the tip resting on the {self.obstacle}'


@success_check('still')
class Still(Check):
    """The body, or the mean of some points, has all but stopped."""

    of: Part = (-1,)
    below_m_s: Positive = 0.15

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        moved = np.linalg.norm(position(scene, self.of) - position(before, self.of), axis=-1)
        return moved - self.below_m_s / task.rate_hz

    def wish(self) -> str:
        return f'{_name(self.of)} slower than {self.below_m_s:g} m/s'


@success_check('stretched')
class Stretched(Check):
    """The object is longer than at rest by a ratio."""

    ratio: Annotated[float, Field(gt=1)]

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        if task.material.sheet:
            raise WrongObjectError('a rod or belt')
        length = np.linalg.norm(np.diff(scene.points, axis=-2), axis=-1).sum(-1)
        return self.ratio * sum(task.object.spacing_m) - length

    def wish(self) -> str:
        return f'the object stretched to {self.ratio:g} times its length'


@success_check('outside_obstacles')
class OutsideObstacles(Check):
    """No point is inside any obstacle."""

    when: Literal['at_end', 'once', 'always'] = 'always'
    depth_m: Positive = 0.03

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        deepest = np.zeros(scene.points.shape[:-2])
        for obstacle in task.obstacles.values():
            deepest = np.maximum(deepest, obstacle.depth(scene.points).max(-1))
        return deepest - self.depth_m

    def wish(self) -> str:
        return 'the object outside every obstacle'


@success_check('never_through')
class NeverThrough(Check):
    """The object crosses an obstacle's upright axis only above its top.

    It compares sides from tick to tick, so it also catches a cut that no single frame shows.
    """

    when: Literal['at_end', 'once', 'always'] = 'always'
    obstacle: str
    # The line between two markers runs below an object that is draped over the top.
    depth_m: Positive = 0.03

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        obstacle = task.obstacles[self.obstacle]
        winding, height = _passing(scene.points, obstacle.centre)
        earlier_winding, earlier_height = _passing(before.points, obstacle.centre)
        crossed = np.abs(winding - earlier_winding) > np.pi
        below = obstacle.top_m - self.depth_m - np.maximum(height, earlier_height)
        return np.where(crossed, below, 0.0)

    def wish(self) -> str:
        return f'the object to pass over the {self.obstacle}, not through it'


def _passing(points: Array, axis: tuple[float, float]) -> tuple[Array, Array]:
    """Return the angle that a chain winds round an upright axis, and its height where nearest."""
    plan = points[..., 0] - axis[0] + 1j * (points[..., 1] - axis[1])
    start, step = plan[..., :-1], np.diff(plan)
    along = np.clip(-(start * step.conj()).real / (np.abs(step) ** 2 + 1e-12), 0, 1)
    nearest = np.abs(start + along * step).argmin(-1)[..., None]
    heights = points[..., :-1, 2] + along * np.diff(points[..., 2])
    winding = np.angle(plan[..., 1:] * start.conj()).sum(-1)
    return winding, np.take_along_axis(heights, nearest, -1)[..., 0]
