"""The mapping file, which attaches someone's own Isaac Lab environment."""

import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, field_validator

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import expanded
from modesuite_ros.settings import Settings, Vector3, read_settings
from modesuite_ros.spot.body import ARM_JOINTS, JOINTS
from modesuite_ros.tasks import Task
from sim_bridge.isaac.install import installed_python
from sim_bridge.isaac.modesuite_isaac.misfit import MappingError

Timeout = Annotated[float, Field(gt=0, le=86_400)]


class Base(Settings):
    """Which actions are forward, left and turn, and the speed that an action of 1 asks for."""

    actions: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] = (0, 1, 2)
    scale: Vector3

    @field_validator('actions')
    @classmethod
    def _differ(cls, actions: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(actions)) < 3:
            raise ValueError('forward, left and turn need an action each; give three numbers')
        return actions

    @field_validator('scale')
    @classmethod
    def _moves(cls, scale: Vector3) -> Vector3:
        if not all(scale):
            raise ValueError('it cannot be 0; give the speed that an action of 1 asks for')
        return scale


class Mapping(Settings):
    version: Literal[1] = 1
    gym_id: str
    module: str  # importing it registers the gym id
    python: str = ''  # a command; by default, what `modesuite isaac install` installed
    folder: Path = Path()  # where it runs and looks for the module
    device: str = 'cuda:0'
    config: dict[str, Any] = Field(default_factory=dict)  # by dotted path into the env's config
    robot: str = 'robot'
    deformable: str
    markers: Annotated[tuple[NonNegativeInt | Vector3, ...], Field(max_length=100)]
    camera: str = ''
    base: Base
    joints: dict[str, str] = Field(default_factory=dict)  # ours: theirs, where they differ
    origin: Vector3 = (0.0, 0.0, 0.0)  # of the task frame, in the environment
    start_timeout_s: Timeout = 900.0
    step_timeout_s: Timeout = 30.0

    @field_validator('device')
    @classmethod
    def _is_torchs(cls, device: str) -> str:
        if not re.fullmatch(r'cpu|cuda(:[0-9]+)?', device.lower()):
            raise ValueError(f"there is no device '{device}'; use cpu or cuda:0")
        return device.lower()

    @field_validator('joints')
    @classmethod
    def _are_spots(cls, joints: dict[str, str]) -> dict[str, str]:
        if unknown := [name for name in joints if name not in JOINTS]:
            raise ValueError(f"Spot has no joint '{unknown[0]}'; use {', '.join(JOINTS)}")
        names = [joints.get(name, name) for name in JOINTS]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' stands for two of Spot's joints; correct one")
        return joints

    def command(self) -> list[str]:
        return shlex.split(self.python) or [str(installed_python()), '-s']


# Our own environments. The worker registers the gym id, and they give every node.
OURS = {
    'gym_id': '',
    'module': '',
    'device': 'cpu',
    'deformable': 'nodes',
    'markers': (),
    'camera': 'camera',
    'base': {'scale': (1, 1, 1)},
}


def load_mapping(path: Path, task: Task) -> Mapping:
    """Paths in the file are relative to it."""
    path = expanded(path)
    mapping = read_settings(Mapping, path)
    if len(mapping.markers) != task.object.count:
        raise ModesuiteError(
            f"{path}: markers: the task '{task.name}' has {task.object.count}, and "
            f'{len(mapping.markers)} are given; give one for each, in order along the object.'
        )
    here = path.absolute().parent
    folder = here / expanded(mapping.folder)
    if not folder.is_dir():
        raise ModesuiteError(f'{path}: folder: there is no folder {folder}; correct it.')
    return mapping.model_copy(update={'folder': folder, 'python': _command(mapping.python, path)})


def match_joints(mapping: Mapping, theirs: list[str]) -> dict[str, int]:
    """Return where Spot's joints are among the environment's. Legs and gripper may be absent."""
    found = {}
    for ours in JOINTS:
        if (name := mapping.joints.get(ours, ours)) in theirs:
            found[ours] = theirs.index(name)
        elif ours in ARM_JOINTS or ours in mapping.joints:
            raise MappingError.unknown(f'joints.{ours}', name, theirs)
    return found


def _command(python: str, path: Path) -> str:
    try:  # a path with spaces needs no quotes, if no argument follows it
        words = [python] if (path.parent / expanded(python)).is_file() else shlex.split(python)
    except ValueError as error:
        raise ModesuiteError(f'{path}: python: a quotation is not closed; close it.') from error
    if not words:
        return ''
    program = path.absolute().parent / expanded(words[0]) if '/' in words[0] else words[0]
    if not (found := shutil.which(program)):
        raise ModesuiteError(
            f"{path}: python: there is no program {program}; name your Isaac Lab's Python."
        )
    return shlex.join([str(found), *words[1:]])
