"""The fixed looks. `held_out` and `other_room` are tests: change nothing in them to gain a result.

Their texture families and furniture never occur in a varied look. The held-out room's light is
also warmer than any varied one, and its camera further from its mounting.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from modesuite_ros.state import Array
from modesuite_ros.tasks import Task
from sim_bridge.cloth import textures
from sim_bridge.cloth.look import Look, Prop, Surface, stage_of

Colour = tuple[float, float, float]
DARK, STEEL = (0.1, 0.1, 0.11), (0.6, 0.62, 0.66)


def plain(task: Task) -> Look:
    """An empty room, as a simulator shows it by default."""
    near, far = stage_of(task)
    surfaces = {
        'floor': _surface(textures.checks, (0.5, 0.52, 0.56), (0.42, 0.44, 0.48), 0.5),
        'wall': _surface(textures.flat, (0.85, 0.85, 0.85)),
        'side_wall': _surface(textures.flat, (0.8, 0.8, 0.8)),
        'cloth': _surface(textures.flat, (0.15, 0.35, 0.8)),
        'furniture': _surface(textures.flat, (0.7, 0.55, 0.35)),
    }
    return Look(surfaces, near - 2, far + 2)


def held_out(task: Task) -> Look:
    """A lab with a wooden floor, brick walls, shelves, desks and chairs."""
    near, far = stage_of(task)
    lower, upper = near - 1.4, far + 1.5
    surfaces = {
        'floor': _surface(textures.planks, (0.72, 0.56, 0.38), (0.3, 0.2, 0.12), 1.2),
        'wall': _surface(textures.bricks, (0.6, 0.3, 0.24), (0.85, 0.83, 0.8), 1.1),
        'side_wall': _surface(textures.bricks, (0.85, 0.85, 0.82), (0.55, 0.55, 0.55), 0.8),
        'cloth': _surface(textures.tartan, (0.12, 0.4, 0.3), (0.9, 0.88, 0.7), 2),
        'furniture': _surface(textures.planks, (0.85, 0.8, 0.7), (0.5, 0.42, 0.3)),
    }
    back = upper[0] - 0.35
    props = [
        *_shelves(np.array((back, 1.0))),
        *_desk(np.array((back - 0.05, -1.0))),
        *_chair(np.array((back - 0.7, -1.3))),
        *_desk(np.array((2.9, upper[1] - 0.7))),
        *_chair(np.array((2.2, upper[1] - 0.8))),
        *_shelves(np.array((3.0, lower[1] + 0.6))),
    ]
    lights = (0.3, -1, -0.5, 0.66, 0.54, 0.36), (1, 0.4, 0.3, 0.2, 0.17, 0.11)
    shift_m, tilt_rad = (-0.025, 0.025, 0.025), (0.03, -0.03, 0.03)
    return Look(surfaces, lower, upper, props, (0.5, 0.42, 0.3), lights, shift_m, tilt_rad)


def held_out_aligned(task: Task) -> Look:
    """The same lab with the camera on its mounting, which tells the two causes of failure apart."""
    return replace(held_out(task), camera_shift_m=(0, 0, 0), camera_tilt_rad=(0, 0, 0))


def other_room(task: Task) -> Look:
    """An office, with none of the task's things in it."""
    near, far = stage_of(task)
    surfaces = {
        'floor': _surface(textures.cells, (0.3, 0.33, 0.4), (0.5, 0.52, 0.55), 1.5),
        'wall': _surface(textures.chevrons, (0.75, 0.82, 0.75), (0.65, 0.74, 0.68), 1.5),
        'side_wall': _surface(textures.cells, (0.9, 0.88, 0.8), (0.8, 0.76, 0.7)),
    }
    props = [
        *_shelves(np.array((far[0] + 0.6, -0.7))),
        *_desk(np.array((far[0] + 0.5, 0.8))),
        *_chair(np.array((far[0] - 0.1, 1.2))),
        *_chair(np.array((1.9, near[1] - 0.3))),
    ]
    return Look(surfaces, near - 0.8, far + 1, props, (0.45, 0.48, 0.52), staged=False)


def _surface(
    family: textures.Family, first: Colour, second: Colour = DARK, repeats: float = 1.0
) -> Surface:
    blend = family(np.random.default_rng(0))
    return Surface(textures.paint(blend, np.array(first), np.array(second)), repeats)


def _box(place: Array, offset: Colour, size: Colour, colour: Colour) -> Prop:
    return Prop('box', np.add((*place, 0), offset), size, colour)


def _shelves(place: Array) -> Iterator[Prop]:
    rng = np.random.default_rng(0)
    for side in (-0.5, 0.5):
        yield _box(place, (0, side, 0.95), (0.2, 0.015, 0.95), STEEL)
    for height in (0.1, 0.7, 1.3):
        yield _box(place, (0, 0, height), (0.2, 0.5, 0.015), STEEL)
        for side in (-0.3, 0.0, 0.3):
            half, (red, green, blue) = rng.uniform(0.08, 0.2), rng.uniform(0.1, 0.9, 3)
            yield _box(place, (0, side, height + half), (0.15, 0.11, half), (red, green, blue))


def _desk(place: Array) -> Iterator[Prop]:
    yield _box(place, (0, 0, 0.73), (0.35, 0.65, 0.015), (0.92, 0.92, 0.9))
    yield _box(place, (0.1, 0, 1.05), (0.015, 0.28, 0.17), DARK)
    yield _box(place, (0.12, 0, 0.82), (0.02, 0.03, 0.08), DARK)
    for side in (-0.6, 0.6):
        yield _box(place, (0, side, 0.36), (0.3, 0.02, 0.36), STEEL)


def _chair(place: Array) -> Iterator[Prop]:
    yield _box(place, (0, 0, 0.46), (0.22, 0.22, 0.035), (0.15, 0.2, 0.45))
    yield _box(place, (-0.22, 0, 0.78), (0.03, 0.2, 0.22), (0.15, 0.2, 0.45))
    yield Prop('cylinder', (*place, 0.22), (0.025, 0.025, 0.22), STEEL)
    yield Prop('cylinder', (*place, 0.04), (0.27, 0.27, 0.02), DARK)
