"""The observation terms that an interface may name, and the decorator that adds one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.policy.interface import Interface
from modesuite_ros.settings import AnyCase, Vector3
from modesuite_ros.spot.body import ARM, ARM_JOINTS, JOINTS
from modesuite_ros.state import Array, Command, RobotState, Scene

# `base` has its origin in the body and turns with its heading, but never pitches or rolls.
Frame = Annotated[Literal['base', 'task'], AnyCase]
BASE_CHANNELS = ('forward', 'left', 'turn')
BASE_UNITS = ('m/s', 'm/s', 'rad/s')
# Training dwells near the goal, so its spreads understate how far off a proper start can be.
WALK_SLACK_M, ARM_SLACK_RAD, LEG_SLACK_RAD = (0.4, 0.4, 0.03), 0.3, 0.1


@dataclass(frozen=True)
class Setup:
    """What a term knows before the first tick."""

    interface: Interface
    point_count: int
    goals: Mapping[str, Vector3]


class Tick:
    """What a term reads on each tick. Every array may carry leading batch axes."""

    __slots__ = ('batch', 'heading', 'last_action', 'previous', 'robot', 'scene')

    def __init__(self, scene: Scene, robot: RobotState, previous: Command, last_action: Array):
        self.scene, self.robot = scene, robot
        self.previous, self.last_action = previous, last_action
        quat = scene.base_quat_wxyz
        self.batch = quat.shape[:-1]
        # Python floats cost a fraction of numpy's scalars when the caches are cold.
        w, x, y, z = quat.T if self.batch else quat.tolist()
        cos, sin = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)
        length = (cos * cos + sin * sin) ** 0.5 + 1e-300
        cos, sin, zero = cos / length, sin / length, 0 * length
        # (..., 3, 3), whose columns are the base frame's axes in the task frame.
        self.heading: Array = np.array(
            ((cos, sin, zero), (-sin, cos, zero), (zero, zero, zero + 1))
        ).T

    def in_base_frame(self, points: Array) -> Array:
        """Express (..., n, 3) points of the task frame in the base frame."""
        return (points - self.scene.base_position[..., None, :]) @ self.heading


@dataclass(frozen=True)
class Term:
    """A block of the observation.

    `read` returns one value for each label, after any batch axes, and keeps no state. `slack` is
    the least spread that the check against training assumes; by default it follows the unit.
    """

    labels: Sequence[str]
    units: str | Sequence[str]
    read: Callable[[Tick], Array]
    slack: float | Sequence[float] | None = None


TERMS: dict[str, Callable[..., Term]] = {}


def observation_term[Maker: Callable[..., Term]](make: Maker) -> Maker:
    """Register `make(setup, **options) -> Term` under its own name.

    Options are checked against its annotations. It raises ValueError if the task does not suit it.
    """
    name = make.__name__.lower()
    if name in TERMS and TERMS[name].__module__ == __name__:
        raise ValueError(f"'{name}' is a built-in observation term; choose another name")
    TERMS[name] = make
    return make


@observation_term
def object_points(setup: Setup, frame: Frame, count: int | None = None) -> Term:
    """The object's points, in order along it. `count` is how many the policy needs."""
    if count not in (None, setup.point_count):
        raise ValueError(f'it needs {count} points, and the object has {setup.point_count}')
    labels = _xyz(f'point{index}' for index in range(setup.point_count))
    if frame == 'base':
        return Term(labels, 'm', lambda tick: tick.in_base_frame(tick.scene.points))
    origin = np.array(setup.interface.task_origin_m)
    return Term(
        labels, 'm', lambda tick: tick.scene.points + origin, WALK_SLACK_M * setup.point_count
    )


@observation_term
def goals(setup: Setup, frame: Frame, names: tuple[str, ...] | None = None) -> Term:
    """The task's goals: those in `names`, or all of them in the task's order."""
    labels, places = _chosen_goals(setup, names)
    if frame == 'base':
        return Term(labels, 'm', lambda tick: tick.in_base_frame(places))
    fixed = (places + setup.interface.task_origin_m).ravel()
    # No sensor noise reaches these, and a normaliser scales an input that never varied by 3 mm.
    return Term(labels, 'm', lambda tick: np.zeros((*tick.batch, 1)) + fixed, slack=0.003)


@observation_term
def point_to_goals(
    setup: Setup, frame: Frame, point: int = -1, names: tuple[str, ...] | None = None
) -> Term:
    """The vector from one of the object's points, by default the last, to each goal."""
    if not -setup.point_count <= point < setup.point_count:
        raise ValueError(f'it needs point {point}, and the object has {setup.point_count} points')
    labels, places = _chosen_goals(setup, names)

    def read(tick: Tick) -> Array:
        vectors = places - tick.scene.points[..., point, None, :]
        return vectors @ tick.heading if frame == 'base' else vectors

    return Term(labels, 'm', read)


@observation_term
def base_position(setup: Setup) -> Term:
    """The body's position in the task frame."""
    origin = np.array(setup.interface.task_origin_m)
    return Term(('x', 'y', 'z'), 'm', lambda tick: tick.scene.base_position + origin, WALK_SLACK_M)


@observation_term
def base_quaternion(setup: Setup) -> Term:
    """The body's orientation. Of q and -q, which are one rotation, it is the one with w >= 0."""
    labels = tuple(setup.interface.quaternion_order)
    order = np.array(['wxyz'.index(label) for label in labels])

    def read(tick: Tick) -> Array:
        quat = tick.scene.base_quat_wxyz
        return quat.take(order, -1) * np.copysign(1.0, quat[..., :1])

    return Term(labels, '', read)


@observation_term
def base_yaw(setup: Setup) -> Term:
    """The sine and cosine of the body's heading in the task frame."""
    return Term(('sin', 'cos'), '', lambda tick: tick.heading[..., 1, :2])


@observation_term
def base_velocity(setup: Setup) -> Term:
    """The body's measured forward, left and turn speed."""
    return Term(BASE_CHANNELS, BASE_UNITS, lambda tick: tick.robot.base_velocity)


@observation_term
def joint_positions(setup: Setup, relative_to: Mapping[str, float] | None = None) -> Term:
    """The angles of the interface's joints, less any default angles in `relative_to`."""
    names, index = setup.interface.joints, _joint_index(setup)
    slack = [ARM_SLACK_RAD if name.startswith('arm') else LEG_SLACK_RAD for name in names]
    if not relative_to:
        return Term(names, 'rad', lambda tick: tick.robot.joint_position[..., index], slack)
    if unknown := [name for name in relative_to if name not in names]:
        raise ValueError(f"relative_to names '{unknown[0]}', which is not in joints")
    default = np.array([relative_to.get(name, 0.0) for name in names])
    return Term(names, 'rad', lambda tick: tick.robot.joint_position[..., index] - default, slack)


@observation_term
def joint_velocities(setup: Setup) -> Term:
    """The speeds of the interface's joints."""
    index = _joint_index(setup)
    return Term(setup.interface.joints, 'rad/s', lambda tick: tick.robot.joint_velocity[..., index])


@observation_term
def arm_target_error(setup: Setup) -> Term:
    """The arm's previous target less its measured position, from shoulder to wrist."""

    def read(tick: Tick) -> Array:
        return tick.previous.arm_position - tick.robot.joint_position[..., ARM]

    return Term(ARM_JOINTS, 'rad', read)


@observation_term
def last_action(setup: Setup) -> Term:
    """The policy's previous output, clipped. It is zero after a reset."""
    labels = (*BASE_CHANNELS, *setup.interface.action.arm_joints)
    return Term(labels, '', lambda tick: tick.last_action, slack=setup.interface.action.clip)


def _xyz(names: Iterable[str]) -> list[str]:
    return [f'{name}.{axis}' for name in names for axis in 'xyz']


def _chosen_goals(setup: Setup, names: Sequence[str] | None) -> tuple[list[str], Array]:
    names = names or tuple(setup.goals)
    if unknown := [name for name in names if name not in setup.goals]:
        raise ValueError(f"it needs the goal '{unknown[0]}', not {', '.join(setup.goals)}")
    return _xyz(names), np.array([setup.goals[name] for name in names]).reshape(-1, 3)


def _joint_index(setup: Setup) -> slice | NDArray[np.intp]:
    joints = setup.interface.joints
    return ARM if joints == ARM_JOINTS else np.array([JOINTS.index(name) for name in joints])
