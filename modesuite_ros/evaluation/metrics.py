"""What is measured of an episode. The same code measures a simulated one and a bag."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import ARM, hand_position
from modesuite_ros.state import Array, Command, RobotState, Scene

if TYPE_CHECKING:
    from modesuite_ros.policy import Policy

Family = Literal['task', 'safety', 'smoothness', 'tracking', 'timing']
Values = dict[str, float | None]  # None: it was not measured, or was not finite


class Metric(NamedTuple):
    family: Family
    # The way in which it can only move as an episode goes on: 1 up, -1 down, 0 either.
    drift: int = 0
    only_in: Literal['simulation', 'lab', None] = None


METRICS = {
    'success': Metric('task'),
    'steps': Metric('task'),
    'seconds': Metric('task'),
    'by_operator': Metric('task', 0, 'lab'),
    'speed': Metric('task', 0, 'lab'),
    'survived': Metric('safety', -1),
    'stopped': Metric('safety', 1),
    'collided': Metric('safety', 1, 'simulation'),
    'takeover': Metric('safety', 1, 'lab'),
    'max_tilt_rad': Metric('safety', 1),
    'max_base_speed_m_s': Metric('safety', 1),
    'max_arm_speed_rad_s': Metric('safety', 1),
    'saturation': Metric('smoothness'),
    'action_change': Metric('smoothness'),
    'base_acceleration_m_s2': Metric('smoothness'),
    'arm_acceleration_rad_s2': Metric('smoothness'),
    'max_arm_lag_rad': Metric('tracking', 1),
    'max_point_error_m': Metric('tracking', 1, 'simulation'),
    'false_success': Metric('tracking', 0, 'simulation'),
    'missed_ticks': Metric('timing', 1),
    'max_gap_s': Metric('timing', 1),
    'policy_p99_ms': Metric('timing', 0, 'simulation'),
    'latency_p50_ms': Metric('timing', 0, 'lab'),
    'latency_p99_ms': Metric('timing', 0, 'lab'),
}


class Tick(NamedTuple):
    """One command of the policy, with what it was made from."""

    scene: Scene  # on an image task, see `body_and_hand`
    robot: RobotState
    command: Command
    action: Array  # the network's output, as a fraction of its clip


def body_and_hand(stamp_s: float, position: Array, quat_wxyz: Array, robot: RobotState) -> Scene:
    """Return a scene for a task with no markers: its two points are the body and the hand."""
    hand = position + turn(hand_position(robot.joint_position[ARM]), yaw_of(quat_wxyz))
    return Scene(stamp_s, position, quat_wxyz, np.array((position, hand)))


def action_clip(policy: 'Policy') -> float:
    """Return the size at which an output saturates, in the network or after it."""
    mapping_clip = policy.interface.action.clip if policy.interface else 1.0
    return min(mapping_clip, policy.manifest.output_clip or inf)


def measure(ticks: Sequence[Tick], rate_hz: float) -> Values:
    """Return the metrics of the motion. An episode with no command has none."""
    if not ticks:
        return {}
    scenes, robots, commands, actions = zip(*ticks, strict=True)
    gaps_s = np.diff([scene.stamp_s for scene in scenes], prepend=scenes[0].stamp_s - 1 / rate_hz)
    base = np.array([command.base_velocity[:2] for command in commands])
    target = np.array([command.arm_position for command in commands])
    arm = np.array([robot.joint_position[ARM] for robot in robots])
    target_speed = np.diff(target, axis=0, prepend=arm[:1]) * rate_hz
    upright = np.array([1 - 2 * (scene.base_quat_wxyz[1:3] ** 2).sum() for scene in scenes])
    values = {
        'max_tilt_rad': np.arccos(upright.clip(-1, 1)).max(),
        'max_base_speed_m_s': np.max([np.hypot(*robot.base_velocity[:2]) for robot in robots]),
        'max_arm_speed_rad_s': np.abs([robot.joint_velocity[ARM] for robot in robots]).max(),
        'saturation': np.heaviside(np.abs(actions) - 1, 1).mean(),
        'action_change': _rms_change(np.clip(actions, -1, 1)),
        'base_acceleration_m_s2': _rms_change(base) * rate_hz,
        'arm_acceleration_rad_s2': _rms_change(target_speed) * rate_hz,
        'max_arm_lag_rad': np.abs(target[:-1] - arm[1:]).max(initial=0),
        'missed_ticks': (np.round(gaps_s * rate_hz) - 1).clip(0).sum(),
        'max_gap_s': gaps_s.max(),
    }
    return {name: finite(value) for name, value in values.items()}


def finite(value: float) -> float | None:
    """Return a number as it is stored. Digits count, not places, so nothing small becomes zero."""
    return float(f'{value:.6g}') if isfinite(value) else None


def _rms_change(rows: Array) -> float:
    """The root mean square change from each tick to the next, starting from rest."""
    return float(np.sqrt((np.diff(rows, axis=0, prepend=0) ** 2).mean()))
