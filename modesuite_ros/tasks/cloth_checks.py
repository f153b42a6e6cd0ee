"""The checks of the cloth tasks. They read a simulator's ground truth, one scene at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import model_validator

from modesuite_ros.control.limits import Fence
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.settings import Positive
from modesuite_ros.spot.body import BODY_SIZE
from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks.checks import Check, position, success_check
from modesuite_ros.tasks.cloth import cloth_of, sheet_of, triangles
from modesuite_ros.tasks.furniture import Share

if TYPE_CHECKING:
    from modesuite_ros.tasks.task import Task

BACK_M = 0.1  # the top of the body, above its centre
SAMPLES = 8  # along each side of an area


@success_check('past')
class Past(Check):
    """The body or the handle is beyond a goal, going in a direction."""

    of: Literal['body', 'handle']
    goal: str
    towards: Literal['+x', '-x', '+y', '-y']

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        left = (task.goals[self.goal] - position(scene, self.of))[..., 'xy'.index(self.towards[1])]
        return left if self.towards[0] == '+' else -left

    def wish(self) -> str:
        return f"the {self.of} past the goal '{self.goal}'"


@success_check('body_off_cloth')
class BodyOffCloth(Check):
    """Only the arm touches the cloth: no vertex is beside the body and legs, or on the back."""

    when: Literal['at_end', 'once', 'always'] = 'always'
    margin_m: Positive = 0.02

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        offset = turn(cloth_of(scene).points - scene.base_position, -yaw_of(scene.base_quat_wxyz))
        beside = (np.abs(offset[:, :2]) - np.divide(BODY_SIZE, 2)).max(-1)
        return self.margin_m - np.maximum(beside, offset[:, 2] - BACK_M).min()

    def wish(self) -> str:
        return 'the body clear of the cloth'


@success_check('covered')
class Covered(Check, Fence):
    """Seen from above, cloth inside a box hides a share of the box's floor."""

    at_least: Share = 0.0
    at_most: Share = 1.0

    @model_validator(mode='after')
    def _can_hold_and_fail(self) -> Covered:
        if not 0 <= self.at_most - self.at_least < 1:
            raise ValueError('give at_least above 0 or at_most below 1, with at_least the lower')
        return self

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        """Return the share that is missing or too much, times the area's longer side."""
        share = self.share(scene.points[triangles(sheet_of(task.material))])
        side_m = np.subtract(self.upper, self.lower)[:2].max()
        return side_m * max(self.at_least - share, share - self.at_most)

    def share(self, corners: Array) -> float:
        """Return how much of the area these (triangles, 3, 3) hide."""
        heights = corners[..., 2].mean(-1)
        corners = corners[(self.lower[2] <= heights) & (heights <= self.upper[2])]
        steps = (np.arange(SAMPLES) + 0.5) / SAMPLES
        x, y = (self.lower[i] + steps * (self.upper[i] - self.lower[i]) for i in (0, 1))
        rays = corners[..., 0] + 1j * corners[..., 1] - (x + 1j * y[:, None]).reshape(-1, 1, 1)
        sides = (rays.conj() * np.roll(rays, 1, -1)).imag
        return float(((sides >= 0).all(-1) ^ (sides <= 0).all(-1)).any(-1).mean())

    def wish(self) -> str:
        return f'cloth over {self.at_least:.0%} to {self.at_most:.0%} of the area'


@success_check('let_go')
class LetGo(Check):
    """The handle is not in the gripper."""

    def shortfall(self, task: Task, scene: Scene, before: Scene) -> Array:
        return np.array(np.inf if cloth_of(scene).held else 0.0)

    def wish(self) -> str:
        return 'the gripper to let go'
