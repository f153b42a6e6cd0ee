"""The hashes that tie evidence to what it is about, and that outlast a new release."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from modesuite_ros.tasks import Check, Task

# The optional fields that a task's hash has always covered, so that a new default for one of them
# makes old evidence stale. Any field added since counts only away from its default: never add here.
# A new class gets an empty entry.
ALWAYS_HASHED = {
    'Task': 'version plugins rate_hz episode_s obstacles limits obstacle_padding_m',
    'ObjectShape': 'stretch anchor anchor_distance_m',
    'Material': 'radius_m mass_kg friction fixed_ends',
    'Obstacle': 'shape',
    'Start': 'spread arm arm_spread_rad',
    'Success': '',
    'Rule': 'hold_s',
    'Limits': 'forward_m_s sideways_m_s turn_rad_s acceleration_m_s2 turn_acceleration_rad_s2 '
    'arm_rad_s arm_acceleration_rad_s2 tilt_rad',
    'Camera': 'size field_of_view_rad position pitch_rad yaw_rad',
    'Sheet': 'hangs grid spread_m',
    'Check': 'when',
    'NearGoal': 'when of measure',
    'InsideBox': 'when at_least',
    'OutsideBox': 'when at_least',
    'RestsOn': 'when edge_m gap_m',
    'Still': 'when of below_m_s',
    'Stretched': 'when',
    'OutsideObstacles': 'when depth_m',
    'NeverThrough': 'when depth_m',
    'Past': 'when',
    'BodyOffCloth': 'when margin_m',
    'Covered': 'when at_least at_most',
    'LetGo': 'when',
}


def digest(values: Any) -> str:
    """Return the SHA-256 of plain data, which neither layout nor the order of keys changes."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def task_digest(task: Task) -> str:
    """Leaves out what has no part in an episode, and the fence, which each site narrows."""
    values = task.model_dump(mode='json', exclude={'policy', 'training', 'fence'})
    _drop_later_defaults(task, values)
    return digest({**values, 'plugins': [Path(name).name for name in task.plugins]})


def _drop_later_defaults(given: Any, dumped: Any) -> None:
    """Remove from `dumped` each field of `given` that is of a later release and at its default."""
    if isinstance(given, BaseModel):
        changed = given.model_dump(exclude_defaults=True)
        for name in _find_later_fields(type(given)) - changed.keys():
            dumped.pop(name, None)
        given = dict(given)
    if isinstance(given, dict):
        for name, values in dumped.items():
            _drop_later_defaults(given[name], values)
    elif isinstance(given, tuple):
        for item, values in zip(given, dumped, strict=True):
            _drop_later_defaults(item, values)


def _find_later_fields(model: type[BaseModel]) -> set[str]:
    """A plugin's check always hashes its own fields, and inherits the rest from a built-in one."""
    for base in model.__mro__:
        is_plugin = issubclass(base, Check) and not base.__module__.startswith('modesuite_ros.')
        if issubclass(base, BaseModel) and base.__name__ in ALWAYS_HASHED and not is_plugin:
            return base.model_fields.keys() - ALWAYS_HASHED[base.__name__].split()
    return set()
