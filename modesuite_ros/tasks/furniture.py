"""The physical things of a task: its obstacles, and the rod, belt or cloth."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from modesuite_ros.settings import Positive, Settings, Vector3
from modesuite_ros.state import Array

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=3, le=21)]


class Obstacle(Settings):
    """An upright box or cylinder. A `table` is drawn with legs, and is as solid as a box."""

    shape: Literal['box', 'table', 'cylinder'] = 'box'
    centre: tuple[float, float]
    size: tuple[Positive, Positive, Positive]  # along x and y, and from the floor to the top
    colour: tuple[Share, Share, Share] | None = (
        None  # as a camera sees it; None varies with the look
    )

    @model_validator(mode='after')
    def _is_round(self) -> Self:
        if self.shape == 'cylinder' and self.size[0] != self.size[1]:
            raise ValueError("a cylinder's first two sizes are both its diameter; make them equal")
        return self

    @property
    def top_m(self) -> float:
        return self.size[2]

    def inset(self, points: Array) -> Array:
        """Return how far (..., 3) points are inside the outline seen from above."""
        offset = np.abs(points[..., :2] - self.centre)
        if self.shape == 'cylinder':
            return self.size[0] / 2 - np.hypot(offset[..., 0], offset[..., 1])
        return np.minimum(self.size[0] / 2 - offset[..., 0], self.size[1] / 2 - offset[..., 1])

    def depth(self, points: Array) -> Array:
        """Return how far (..., 3) points are inside the solid. Outside it is negative."""
        return np.minimum(self.inset(points), self.top_m - points[..., 2])


class Sheet(Settings):
    """How a cloth starts. Its length runs along y, and its width along x, or down if it hangs.

    One that hangs slides on rings along a rail. One that lies has a handle in the middle of its
    right-hand edge.
    """

    width_m: Annotated[float, Field(ge=0.2, le=3)]
    centre: Vector3
    hangs: bool = False
    grid: tuple[Count, Count] = (9, 5)  # vertices along its length and across its width
    spread_m: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # how far a reset may shift it

    @model_validator(mode='after')
    def _has_a_middle(self) -> Self:
        if not all(count % 2 for count in self.grid):
            raise ValueError('grid places rings and handle on its vertices; use odd numbers')
        return self

    @property
    def handle(self) -> int:
        """The vertex under the handle, or a curtain's leading ring."""
        return 0 if self.hangs else self.grid[1] // 2 * self.grid[0]


class Material(Settings):
    """The rod, belt or cloth. Distances along it run in the order of the markers.

    A rod is held at its start. A belt starts at `fixed_ends[0]`; it is held at its far end, or in
    the middle if that end is fixed too.
    """

    kind: Literal['rod', 'belt', 'cloth']
    length_m: Annotated[float, Field(ge=0.2, le=4)]
    first_marker_m: Annotated[float, Field(ge=0)] = 0.0
    radius_m: Annotated[float, Field(ge=0.005, le=0.1)] = 0.03
    mass_kg: Annotated[float, Field(ge=0.01, le=3)] = 0.1
    # The simulator draws from these ranges: a rod's EI in N m², or N/m for a belt or cloth.
    stiffness: tuple[Positive, Positive]
    friction: tuple[Positive, Positive] = (0.3, 0.7)
    fixed_ends: Annotated[tuple[Vector3, ...], Field(max_length=2)] = ()
    sheet: Sheet | None = None

    @model_validator(mode='after')
    def _is_consistent(self) -> Self:
        if bool(self.fixed_ends) != (self.kind == 'belt'):
            raise ValueError('a belt needs one or two fixed_ends, and nothing else takes any')
        if bool(self.sheet) != (self.kind == 'cloth'):
            raise ValueError('a cloth needs a sheet, and nothing else takes one')
        for name, (low, high) in (('stiffness', self.stiffness), ('friction', self.friction)):
            if low > high:
                raise ValueError(f'{name} is a range; put the lower value first')
        return self
