"""The task file."""

import difflib
import re
from contextvars import ContextVar
from math import degrees, pi, remainder
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from modesuite_ros.control.limits import Fence, Limits
from modesuite_ros.files import expanded
from modesuite_ros.geometry import yaw_of
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.settings import Settings, Vector3, read_settings
from modesuite_ros.share import find
from modesuite_ros.spot.body import ARM_JOINTS, ARM_LOWER, ARM_READY, ARM_UPPER
from modesuite_ros.state import Scene
from modesuite_ros.tasks.camera import Camera
from modesuite_ros.tasks.checks import CHECKS, Check, Part, position
from modesuite_ros.tasks.cloth import ClothScene, WrongObjectError, flat_cloth
from modesuite_ros.tasks.furniture import Material, Obstacle
from modesuite_ros.tasks.plugins import import_plugin

# Standing up and raising the arm shift the body a little from where it was put.
START_SLACK = 0.05
# The `object` of a cloth task, which tracks no markers.
UNMARKED = ObjectShape(spacing_m=(1e-3,), anchor='gripper')
EXPERT_GOALS = {'curtain': 'doorway', 'cover': 'handle', 'uncover': 'far_side'}

_folder: ContextVar[Path] = ContextVar('folder')


class Start(Settings):
    """Where an episode may begin: within `spread` of `centre`, as x, y and heading."""

    centre: Vector3
    spread: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (0.2, 0.2, 0.2)
    arm: Annotated[tuple[float, ...], Field(min_length=6, max_length=6)] = tuple(ARM_READY.tolist())
    arm_spread_rad: Annotated[float, Field(ge=0, le=0.5)] = 0.08

    @field_validator('arm')
    @classmethod
    def _is_reachable(cls, arm: tuple[float, ...]) -> tuple[float, ...]:
        for name, angle, low, high in zip(ARM_JOINTS, arm, ARM_LOWER, ARM_UPPER, strict=True):
            if not low <= angle <= high:
                raise ValueError(f'{name} must be from {low:.2f} to {high:.2f} rad, not {angle:g}')
        return arm

    def contains(self, scene: Scene) -> bool:
        x, y, _ = scene.base_position
        return self.contains_pose(x, y, float(yaw_of(scene.base_quat_wxyz)))

    def contains_pose(self, x: float, y: float, yaw: float) -> bool:
        heading = remainder(yaw - self.centre[2], 2 * pi)
        offset = np.abs((x - self.centre[0], y - self.centre[1], heading))
        return bool((offset <= np.add(self.spread, START_SLACK)).all())

    def describe_miss(self, x: float, y: float, yaw: float) -> str:
        """Return the message for a robot whose pose is outside the region."""
        return (
            f'the robot is outside the start region, at x = {x:.2f} m, y = {y:.2f} m, heading '
            f'{degrees(remainder(yaw, 2 * pi)):.0f} degrees; drive it to x = {self.centre[0]:g} m, '
            f'y = {self.centre[1]:g} m, heading {degrees(self.centre[2]):.0f} degrees'
        )


def _registered(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    name = str({str(key).strip().lower(): given[key] for key in given}.get('check'))
    if name not in CHECKS:
        near = difflib.get_close_matches(name, CHECKS, 1) or CHECKS
        raise ValueError(
            f"there is no check '{name}'; use {' or '.join(near)}, or list its file under plugins"
        )
    return CHECKS[name].model_validate(given)


Checks = tuple[Annotated[SerializeAsAny[Check], BeforeValidator(_registered)], ...]


class Rule(Settings):
    """Success is all of these checks at once, for `hold_s`."""

    needs: Annotated[Checks, Field(min_length=1)]
    hold_s: Annotated[float, Field(ge=0, le=60)] = 0.5


class Success(Settings):
    """The named rules that can judge the task."""

    default: str
    rules: dict[str, Rule]

    @model_validator(mode='after')
    def _has_default(self) -> Self:
        if self.default not in self.rules:
            raise ValueError(f"default is '{self.default}'; use {' or '.join(self.rules)}")
        return self


class Route(Settings):
    """A line that training rewards the body, or the mean of some points, for following."""

    of: Part = (-1,)
    through: Annotated[tuple[Vector3, ...], Field(min_length=1, max_length=50)]


class Training(Settings):
    """Hints for `modesuite train`. They have no part in judging."""

    routes: tuple[Route, ...] = ()
    margins: Checks = ()  # every tick on which one does not hold is penalised
    late_share: Annotated[float, Field(ge=0, le=1)] = 0.0  # of robots, with a tick more of delay
    ppo_steps: PositiveInt = 1_000_000
    sac_steps: PositiveInt = 200_000
    expert: Literal['curtain', 'cover', 'uncover'] | None = None  # the script that demonstrates


class Task(Settings):
    """Everything about one task. Positions are in the task frame: metres, Z up from the floor."""

    version: Literal[1] = 1
    # Fields are validated in order, and `success` needs what the plugins register.
    plugins: tuple[str, ...] = ()
    name: str
    rate_hz: Annotated[float, Field(ge=5, le=60)] = 10.0
    episode_s: Annotated[float, Field(ge=1, le=600)] = 20.0
    policy: str = ''
    camera: Camera | None = None
    object: ObjectShape = UNMARKED
    material: Material
    goals: Annotated[dict[str, Vector3], Field(min_length=1, max_length=20)]
    obstacles: Annotated[dict[str, Obstacle], Field(max_length=50)] = Field(default_factory=dict)
    start: Start
    success: Success
    limits: Limits = Limits()
    fence: Fence
    obstacle_padding_m: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    training: Training = Training()

    @property
    def sensor(self) -> str:
        """The node whose frames trigger the ticks."""
        return 'camera' if self.camera else 'mocap'

    @field_validator('name')
    @classmethod
    def _suits_a_file_name(cls, name: str) -> str:
        if not re.fullmatch(r'[A-Za-z][A-Za-z0-9_-]{0,59}', name):
            raise ValueError(
                'it names files, so use a letter, then up to 59 of A-Z, a-z, 0-9, _ and -'
            )
        return name

    @field_validator('plugins')
    @classmethod
    def _import(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(import_plugin(name, _folder.get(Path())) for name in names)

    @field_validator('policy')
    @classmethod
    def _beside_the_file(cls, name: str) -> str:
        is_file = name.lower().endswith('.onnx')
        return str(_folder.get(Path()) / expanded(name)) if is_file else name

    @model_validator(mode='after')
    def _fits_together(self) -> Self:
        if bool(self.camera) != bool(self.material.sheet):
            raise ValueError('a cloth task needs a camera, and a rod or belt task takes none')
        if bool(self.camera) != (self.object == UNMARKED):
            raise ValueError('object: this is required for a rod or belt, and a cloth takes none')
        if (goal := EXPERT_GOALS.get(self.training.expert or '')) and goal not in self.goals:
            raise ValueError(f"training.expert needs the goal '{goal}'; add it under goals")
        last_m = self.material.first_marker_m + sum(self.object.spacing_m)
        if last_m > self.material.length_m + 1e-9:
            raise ValueError(
                f'the last marker is {last_m:g} m along an object of {self.material.length_m:g} m; '
                'correct object.spacing_m or material'
            )
        if not all(
            self.fence.lower[i] < self.start.centre[i] < self.fence.upper[i] for i in (0, 1)
        ):
            raise ValueError('start.centre is outside the fence; move one of them')
        self._try_references()
        return self

    def _try_references(self) -> None:
        """Run every check once, so that a wrong name is refused now and not beside the robot."""
        scene = Scene(0.0, np.zeros(3), np.eye(4)[0], np.zeros((self.object.count, 3)))
        if self.material.sheet:
            cloth = flat_cloth(self.material)
            scene = ClothScene(0.0, np.zeros(3), np.eye(4)[0], cloth, np.zeros(3), False)
        where = 'training.routes'
        try:
            for route in self.training.routes:
                position(scene, route.of)
            rules = {f'success.rules.{name}': r.needs for name, r in self.success.rules.items()}
            for field, checks in (rules | {'training.margins': self.training.margins}).items():
                for check in checks:
                    where = f"{field}: '{check.check}'"
                    float(check.shortfall(self, scene, scene))
        except KeyError as error:
            known = ', '.join([*self.goals, *self.obstacles])
            raise ValueError(f'{where} names {error}; the task has {known}') from error
        except IndexError as error:
            last = len(scene.points) - 1
            raise ValueError(f'{where} needs a point that is missing; use 0 to {last}') from error
        except WrongObjectError as error:
            raise ValueError(f'{where} needs {error}; remove it, or change it') from error
        except Exception as error:  # a plugin's check may raise anything
            raise ValueError(f'{where} raised {error!r}; correct its shortfall()') from error


def load_task(name_or_path: str | Path) -> Task:
    """Read a task file, or the shipped task of that name, and import its plugins."""
    path = find('task', name_or_path, 'config/tasks', '.yaml')
    token = _folder.set(path.parent)
    try:
        return read_settings(Task, path)
    finally:
        _folder.reset(token)
