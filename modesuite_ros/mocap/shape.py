"""What is known of the marked object before it is seen."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from modesuite_ros.settings import Positive, Settings, Vector3

MAX_POINTS = 12
MAX_SPACING_M = 5.0
MIN_ASYMMETRY = 1.15  # the least ratio between a distance and its mirror image that tells the ends


class ObjectShape(Settings):
    """A chain of markers on a rod, rope or belt."""

    spacing_m: tuple[Positive, ...]  # rest distances between neighbours, along it from point 0
    stretch: Annotated[float, Field(ge=1, le=4)] = 1.0  # longest length / rest length
    anchor: Literal['gripper'] | Vector3 | None = None  # what point 0 stays near
    anchor_distance_m: Positive = 0.25  # point 0 is never further than this from the anchor

    @property
    def count(self) -> int:
        """The number of points."""
        return len(self.spacing_m) + 1

    @property
    def even(self) -> bool:
        """Whether the spacing reads about the same from either end."""
        mirrored = zip(self.spacing_m, reversed(self.spacing_m), strict=True)
        return max(a / b for a, b in mirrored) < MIN_ASYMMETRY

    @model_validator(mode='after')
    def _check_order(self) -> Self:
        if not 2 <= self.count <= MAX_POINTS:
            raise ValueError(
                f'give 1 to {MAX_POINTS - 1} distances between neighbouring markers, '
                f'not {len(self.spacing_m)}'
            )
        if max(self.spacing_m) > MAX_SPACING_M:
            raise ValueError(f'give the spacing in metres, each at most {MAX_SPACING_M:g}')
        if self.anchor is None and self.even:
            raise ValueError(
                'this spacing reads the same from either end, so point 0 cannot be told from the '
                'last; space the markers unevenly (such as 0.2,0.3,0.4) or give an anchor'
            )
        return self
