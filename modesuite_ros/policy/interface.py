"""What a network's inputs and outputs mean: everything that its checkpoint does not say."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from modesuite_ros.settings import AnyCase, Positive, Settings, Vector3, read_settings
from modesuite_ros.share import find
from modesuite_ros.spot.body import ARM_JOINTS, JOINTS


def _known_joints(given: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip().lower().replace('.', '_') for name in given)
    for name in names:
        if name not in JOINTS:
            raise ValueError(f"Spot has no joint '{name}'; use {', '.join(JOINTS)}")
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is listed twice; keep one")
    return names


def _not_zero(scale: float) -> float:
    if scale == 0:
        raise ValueError('a scale of 0 would blank the term; remove it for a scale of 1')
    return scale


JointNames = Annotated[tuple[str, ...], AfterValidator(_known_joints)]
Vector6 = tuple[float, float, float, float, float, float]


class TermUse(BaseModel):
    """A registered term's name, a factor on its values, and the term's own options."""

    model_config = ConfigDict(frozen=True, extra='allow', allow_inf_nan=False, defer_build=True)

    term: Annotated[str, AnyCase]
    scale: Annotated[float, AfterValidator(_not_zero)] = 1.0
    # Dropped at import, if the network's input width leaves no room for it.
    optional: bool = False

    @model_validator(mode='before')
    @classmethod
    def _bare_name(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {str(key).strip().lower(): value for key, value in given.items()}
        return {'term': given} if isinstance(given, str) else given

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class ActionMapping(Settings):
    """Nine outputs: forward, left and turn speed, then one for each of `arm_joints`.

    The arm's target is `arm_scale_rad * output`, added to the previous target (`increment`) or to
    `arm_offset_rad` (`absolute`). Outputs are clipped to `clip`; one beyond `fault` stops the run.
    """

    base_scale: Vector3
    arm_mode: Literal['increment', 'absolute']
    arm_scale_rad: Positive
    arm_joints: JointNames = ARM_JOINTS
    arm_offset_rad: Vector6 = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    clip: Positive = 1.0
    fault: Positive = 10.0

    @model_validator(mode='after')
    def _is_consistent(self) -> Self:
        if sorted(self.arm_joints) != sorted(ARM_JOINTS):
            raise ValueError(f'arm_joints must be {", ".join(ARM_JOINTS)}, in any order')
        if self.arm_mode == 'increment' and any(self.arm_offset_rad):
            raise ValueError('arm_offset_rad is for absolute targets; remove it')
        if self.fault < self.clip:
            raise ValueError(f'fault must be at least clip, which is {self.clip:g}')
        return self


class Interface(Settings):
    """The observation layout and action mapping of one policy."""

    format: Literal[1] = 1
    name: str = 'custom'
    # The control rate that the action mapping is meant for, and the training rate if it differs.
    rate_hz: Positive
    training_rate_hz: Positive | None = None
    # The order in which joint terms list their values.
    joints: Annotated[JointNames, Field(min_length=1)] = ARM_JOINTS
    # Added after `joints` at import, if the network's input width calls for them.
    optional_joints: JointNames = ()
    quaternion_order: Literal['wxyz', 'xyzw'] = 'wxyz'
    # Where the task frame's origin lay in the training world: added to `frame: task` positions.
    task_origin_m: Vector3 = (0.0, 0.0, 0.0)
    observation: Annotated[tuple[TermUse, ...], Field(min_length=1)]
    action: ActionMapping

    @model_validator(mode='after')
    def _joints_differ(self) -> Self:
        _known_joints(self.joints + self.optional_joints)
        return self


def load_interface(name_or_path: str | Path) -> Interface:
    """Read an interface file, or the preset of that name."""
    return read_settings(Interface, find('interface', name_or_path, 'config/interfaces', '.yaml'))
