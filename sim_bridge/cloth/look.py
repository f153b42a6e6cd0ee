"""What a room looks like: all that changes the picture and not the task."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from modesuite_ros.state import Array, Pixels
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.cloth import sheet_of
from modesuite_ros.tasks.furniture import Obstacle
from sim_bridge.cloth import textures
from sim_bridge.mujoco.looks import table_parts

SURFACES = ('floor', 'wall', 'side_wall', 'cloth', 'furniture', 'clutter', 'more_clutter')
CEILING_M = 3.0
# The most that a varied look moves the camera along, and turns it about, each axis.
SHIFT_M, TILT_RAD = 0.02, 0.026


class Prop(NamedTuple):
    """A shape that is seen and never touched. Sizes are halves, as in MuJoCo."""

    shape: str
    centre: ArrayLike
    size: ArrayLike
    colour: ArrayLike = (1, 1, 1)
    surface: str = ''  # one of SURFACES, which the colour tints
    yaw: float = 0.0


class Surface(NamedTuple):
    texture: Pixels
    repeats: float = 1.0  # in a metre


@dataclass(frozen=True)
class Look:
    surfaces: dict[str, Surface]
    lower: Array  # (2,) the room's corners
    upper: Array
    props: list[Prop] = field(default_factory=list)
    ambient: ArrayLike = (0.5, 0.5, 0.5)
    lights: ArrayLike = ((0.5, 0.2, -1, 0.5, 0.5, 0.5), (1, -0.5, 0, 0.2, 0.2, 0.2))  # way, colour
    camera_shift_m: ArrayLike = (0, 0, 0)
    camera_tilt_rad: ArrayLike = (0, 0, 0)  # roll, pitch and yaw
    staged: bool = True  # whether the task's cloth and furniture are there


def stage_of(task: Task) -> tuple[Array, Array]:
    """Return the corners of the floor that the task needs, on which no prop stands."""
    reach = np.add(task.start.spread[:2], 0.6)
    corners = [task.start.centre[:2] + sign * reach for sign in (-1, 1)]
    for obstacle in task.obstacles.values():
        corners += [obstacle.centre + sign * np.divide(obstacle.size[:2], 2) for sign in (-1, 1)]
    return np.min(corners, 0) - 0.1, np.max(corners, 0) + 0.1


def varied(task: Task, seed: int, staged: bool = True) -> Look:
    """Draw a look for training."""
    rng = np.random.default_rng((seed, 1))
    near, far = stage_of(task)
    lower, upper = near - rng.uniform(0.4, 3, 2), far + rng.uniform(0.4, 3, 2)
    places = rng.uniform((near[0] + 1, lower[1]), upper, (rng.integers(0, 70), 2))
    room = np.maximum(near - places, places - far).max(-1)
    props = [_prop(rng, *pair) for pair in zip(places, room, strict=True) if pair[1] > 0.05]
    ways = rng.uniform((-0.6, -1, -1), (1, 1, 0), (2, 3))
    glow = rng.uniform(0.8, 1.2, (3, 3)) * rng.uniform((0.25, 0.15, 0), (0.8, 0.8, 0.5))[:, None]
    return Look(
        {name: _surface(rng) for name in SURFACES},
        lower,
        upper,
        props[:30] + ([] if staged else _decoys(task, np.random.default_rng((seed, 5)))),
        glow[0],
        np.hstack((ways, glow[1:])),
        rng.uniform(-SHIFT_M, SHIFT_M, 3),
        rng.uniform(-TILT_RAD, TILT_RAD, 3),
        staged,
    )


def _decoys(task: Task, rng: Generator) -> list[Prop]:
    """Return bare tables and boxes where a cloth would lie, so that none passes for the task."""
    sheet, props = sheet_of(task.material), []
    for _ in range(0 if sheet.hangs else rng.integers(5)):
        x, y = sheet.centre[0] + rng.uniform(0, 1.3), rng.uniform(-1.2, 1.2)
        length, width, height = rng.uniform((0.2, 0.2, 0.2), (0.8, 1.4, 0.9))
        colour, surface = (_colour(rng), '') if rng.integers(2) else (np.ones(3), 'furniture')
        parts = table_parts(Obstacle(centre=(x, y), size=(length, width, height)))
        if not rng.integers(3):
            parts = [((x, y, height / 3), (length / 3, width / 3, height / 3))]
        props += [Prop('box', *part, colour, surface) for part in parts]
    return props


def _colour(rng: Generator) -> Array:
    grey = rng.uniform(0.08, 1)
    return grey + rng.uniform() * (rng.uniform(0, 1, 3) - grey)


def _surface(rng: Generator) -> Surface:
    family = textures.TRAINING[rng.integers(len(textures.TRAINING))]
    first = _colour(rng)
    second = first + rng.uniform(0.2, 1) * (_colour(rng) - first)
    return Surface(textures.paint(family(rng), first, second), float(np.exp(rng.uniform(-1, 1))))


def _prop(rng: Generator, place: Array, room_m: float) -> Prop:
    shape = ('box', 'box', 'box', 'cylinder', 'ellipsoid')[rng.integers(5)]
    size = np.exp(rng.uniform(np.log(0.025), np.log((0.7, 0.7, 1.2))))
    size[:2] = np.minimum(size[0] if shape == 'cylinder' else size[:2], room_m)
    height = size[2] + rng.integers(2) * rng.uniform(0, 1.8)
    surface = ('', '', 'clutter', 'more_clutter')[rng.integers(4)]
    colour = (1, 1, 1) if surface else _colour(rng)
    return Prop(shape, (*place, height), size, colour, surface, rng.integers(2) * rng.normal())
