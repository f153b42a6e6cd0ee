"""What the parts of a model's XML have in common."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

# Collision groups, as bits. Furniture stops the robot and the object.
ROBOT, OBJECT, HAND = 1, 2, 4
FURNITURE = ROBOT | OBJECT


class Handled(Protocol):
    """The XML of the object: bodies in the hand, bodies in the world, and whole sections."""

    in_hand: str
    in_world: str
    sections: str


def numbers(values: ArrayLike) -> str:
    return ' '.join(f'{value:.9g}' for value in np.ravel(values))


SLIDES = ''.join(f'<joint type="slide" axis="{numbers(axis)}"/>' for axis in np.eye(3))
