"""A cloth as a mesh, and the scene that holds one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks.furniture import Material, Sheet

HANDLE_M = 0.07  # how far a handle stands above its cloth


@dataclass(frozen=True, slots=True)
class ClothScene(Scene):
    """A simulator's ground truth. `points` are the cloth's vertices, in `flat_cloth`'s order."""

    handle: Array  # (3,) for a cloth that hangs, its leading ring
    held: bool


class WrongObjectError(ValueError):
    """Its message is the kind of object that is needed."""


def cloth_of(scene: Scene) -> ClothScene:
    if not isinstance(scene, ClothScene):
        raise WrongObjectError('a cloth')
    return scene


def sheet_of(material: Material) -> Sheet:
    if material.sheet is None:
        raise WrongObjectError('a cloth')
    return material.sheet


def flat_cloth(material: Material) -> Array:
    """Return the (vertices, 3) start: rows from right to left, the near or top row first."""
    sheet = sheet_of(material)
    along, across = np.meshgrid(*(np.linspace(-0.5, 0.5, count) for count in sheet.grid))
    width = np.multiply(sheet.width_m, (0, 0, -1) if sheet.hangs else (1, 0, 0))
    return sheet.centre + np.outer(along, (0, material.length_m, 0)) + np.outer(across, width)


def weave(material: Material) -> Array:
    """Return the (vertices, 2) distances along its threads, in metres."""
    flat = flat_cloth(material)
    return (flat - flat[0])[:, (1, 2 if sheet_of(material).hangs else 0)]


def triangles(sheet: Sheet) -> NDArray[np.int_]:
    """Return the (triangles, 3) indices of the mesh's vertices."""
    index = np.arange(sheet.grid[0] * sheet.grid[1]).reshape(sheet.grid[::-1])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
