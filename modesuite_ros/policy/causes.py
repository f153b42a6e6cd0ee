"""Wiring mistakes. Each gives the observation as it would be without that mistake."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.geometry import turn
from modesuite_ros.policy.layout import Block, Layout
from modesuite_ros.policy.terms import Tick
from modesuite_ros.spot.body import ARM, ARM_JOINTS, ARM_LOWER, ARM_UPPER, JOINTS, STAND_HEIGHT_M
from modesuite_ros.state import Array

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

# Of each unit: another that it is mistaken for, and how many of those make one.
OTHER_UNITS = {
    'm': (('millimetres', 1000.0), ('centimetres', 100.0)),
    'rad': (('degrees', 180 / np.pi),),
}
DOUBTFUL = 3.0  # spreads from the training mean, from which causes are looked for
SAME_SIZE = 5.0  # the greatest ratio between magnitudes in one unit
STANDING_TILT_RAD, STANDING_SLACK_M = 0.15, 0.1
TILT_NOISE_RAD, ARM_TOLERANCE_RAD = 0.02, 0.2
ZERO_COMPONENT = 0.1  # the mean of a quaternion component counts as 0 below this
CONSTANT_SPREAD_M = 0.02  # a goal with a smaller spread never moved in training
MIN_LINK_RATIO = 1.1  # between the first and last link, for their order to be evidence
MIN_HEIGHT_ERROR_M = 0.15
JOINTS_REMEDY = 'list joints in the interface in the order of training'
ARM_RANGES = dict(
    zip(ARM_JOINTS, zip(ARM_LOWER - 0.05, ARM_UPPER + 0.05, strict=True), strict=True)
)


@dataclass(frozen=True)
class Evidence:
    """One observation, the tick that it came from, and what training saw."""

    layout: Layout
    tick: Tick
    observation: Array
    mean: Array
    std: Array
    spread: Array
    task: 'Task'
    goals_recorded: bool  # whether the policy file holds the goals of training

    def blocks(self, *terms: str) -> list[Block]:
        return [block for block in self.layout.blocks if block.use.term in terms]

    @property
    def is_in_start_region(self) -> bool:
        return self.task.start.contains(self.tick.scene)

    @property
    def is_arm_at_start(self) -> bool:
        """Whether the arm reads the start pose, in any joint order."""
        errors_rad = np.sort(self.tick.robot.joint_position[ARM]) - np.sort(self.task.start.arm)
        return bool(np.abs(errors_rad).max() < self.task.start.arm_spread_rad + ARM_TOLERANCE_RAD)

    def restores_start(self, position: Array, quat_wxyz: Array) -> bool:
        """Return whether this body pose is in the start region, and the measured one is not."""
        scene = replace(self.tick.scene, base_position=position, base_quat_wxyz=quat_wxyz)
        return self.task.start.contains(scene) and not self.is_in_start_region

    def with_values(self, span: slice, values: Array) -> Array:
        observation = self.observation.copy()
        observation[span] = values.ravel()
        return observation

    def with_scene(self, **changes: Any) -> Array:
        tick = self.tick
        scene = replace(tick.scene, **changes)
        return self.layout.read(Tick(scene, tick.robot, tick.previous, tick.last_action))


@dataclass(frozen=True)
class Cause:
    """A `fitted` cause has free parameters, so that it explains a little of anything.

    A `shown` one has evidence of its own, and needs no value to be out of range. An `ambiguous`
    one is named only if it is shown, because a correctly wired lab can give the same observation.
    """

    advice: str
    observation: Array
    fitted: bool = False
    shown: bool = False
    ambiguous: bool = False


def reversed_points(seen: Evidence) -> Iterator[Cause]:
    for block in seen.blocks('object_points'):
        points, usual = (v[block.span].reshape(-1, 3) for v in (seen.observation, seen.mean))
        # In the task frame the robot's walk hides a reversal in each point's spread. The mean
        # line from end to end is free of it, and is long only if its direction seldom changed.
        line, usual_line = points[-1] - points[0], usual[-1] - usual[0]
        length, usual_length = np.linalg.norm(line), np.linalg.norm(usual_line)
        opposed = line @ usual_line < -0.5 * length * usual_length and usual_length > 0.5 * length
        # A belt seen from its other side, or a soft rod that hangs back, keeps its link order.
        ratios = _compute_link_ratio(points), _compute_link_ratio(usual)
        links_are_reversed = min(ratios) < 1 / MIN_LINK_RATIO and max(ratios) > MIN_LINK_RATIO
        links_agree = min(ratios) > MIN_LINK_RATIO or max(ratios) < 1 / MIN_LINK_RATIO
        may_hang_back = links_agree and seen.task.object.anchor == 'gripper'
        ambiguous = may_hang_back or not (links_are_reversed or seen.is_in_start_region)
        yield Cause(
            'the points look reversed, with point 0 at the wrong end; check the order of '
            'object.spacing_m and the anchor in the task',
            seen.with_values(block.span, points[::-1]),
            shown=bool(opposed) and not ambiguous,
            ambiguous=ambiguous,
        )


def _compute_link_ratio(points: Array) -> float:
    """Return the distance between the last two points over that between the first two."""
    if len(points) < 3:
        return 1.0
    first_m, last_m = np.linalg.norm(np.diff(points, axis=0)[[0, -1]], axis=1) + 1e-9
    return float(last_m / first_m)


def wrong_units(seen: Evidence) -> Iterator[Cause]:
    for block in seen.layout.blocks:
        values = seen.observation[block.span]
        usual = np.linalg.norm([seen.mean[block.span], seen.spread[block.span]])
        ratio = np.linalg.norm(values) / usual
        unit = seen.layout.units[block.span.start]
        for name, factor in OTHER_UNITS.get(unit, ()):
            if 1 / SAME_SIZE < ratio / factor < SAME_SIZE:
                advice = f'the values look like {name}, not {unit}; correct their source'
                yield Cause(advice, seen.with_values(block.span, values / factor))
            if 1 / SAME_SIZE < ratio * factor < SAME_SIZE:
                yield Cause(
                    f'training seems to have used {name}, not {unit}; give the term '
                    f'scale: {factor:g} in the interface',
                    seen.with_values(block.span, values * factor),
                    # Zero is often within a few spreads of the mean, so no value stands out.
                    shown=factor == 1000 and block.use.term in ('object_points', 'base_position'),
                )


def mocap_units(seen: Evidence) -> Iterator[Cause]:
    scene = seen.tick.scene
    for name, factor in OTHER_UNITS['m']:
        if 1 / SAME_SIZE < np.linalg.norm(scene.points[-1] - scene.points[0]) / factor < SAME_SIZE:
            yield Cause(
                f'motion capture looks to be in {name}, not metres; correct its units',
                seen.with_scene(
                    points=scene.points / factor, base_position=scene.base_position / factor
                ),
            )


def swapped_joints(seen: Evidence) -> Iterator[Cause]:
    for block in seen.blocks('joint_positions'):
        values, names = seen.observation[block.span], block.term.labels
        beyond = _beyond_reach(seen, block)
        usual = np.abs(values - seen.mean[block.span]) < DOUBTFUL * seen.spread[block.span]
        if usual.all() and not beyond.diagonal().any():
            continue
        # The mistake is in the readings or in the means, so the better of the two counts.
        mended = {
            (a, b): max(beyond[a, a] + beyond[b, b] - beyond[a, b] - beyond[b, a])
            for a, b in combinations(range(len(values)), 2)
        }
        most = max([1, *mended.values()])
        ambiguous = not seen.is_arm_at_start  # any pose within reach may be the true one
        best = [pair for pair in mended if mended[pair] == most]
        for pair in mended:
            swapped = values.copy()
            swapped[list(pair)] = values[list(pair[::-1])]
            first, second = (names[index] for index in pair)
            if pair in best and len(best) > 1:
                first, second = (names[i] for i in sorted(pair, key=lambda i: -beyond[i, i].sum()))
                second = f'another, perhaps {second},'
            advice = f'the joints {first} and {second} look swapped; {JOINTS_REMEDY}'
            yield Cause(
                advice,
                seen.with_values(block.span, swapped),
                shown=pair in best,
                ambiguous=ambiguous,
            )


def joint_order(seen: Evidence) -> Iterator[Cause]:
    for block in seen.blocks('joint_positions'):
        values, mean = seen.observation[block.span], seen.mean[block.span]
        by_rank = np.sort(values)[mean.argsort().argsort()]
        before, after = np.abs([values - mean, by_rank - mean])
        yield Cause(
            f'several joints look swapped, as in another joint order; {JOINTS_REMEDY}',
            seen.with_values(block.span, by_rank),
            fitted=True,
            # Ranking misplaces an arm that starts far from its mean, so it is judged by count.
            shown=bool(np.sum((before > 4 * seen.spread[block.span]) & (after < before / 4)) > 4),
            ambiguous=not seen.is_arm_at_start,
        )


def _beyond_reach(seen: Evidence, block: Block) -> NDArray[np.int64]:
    """Mark, at [i, j], whether joint i could never reach input j's reading, and its mean."""
    names = block.term.labels
    reading = seen.tick.robot.joint_position[[JOINTS.index(name) for name in names]]
    mean = reading + (seen.mean - seen.observation)[block.span] / block.use.scale
    lower, upper = np.array([ARM_RANGES.get(name, (-np.inf, np.inf)) for name in names]).T
    angles = np.stack([reading, mean], -1)
    return ((angles < lower[:, None, None]) | (angles > upper[:, None, None])).astype(np.int64)


def quaternion_order(seen: Evidence) -> Iterator[Cause]:
    order = seen.layout.setup.interface.quaternion_order
    other, shift = ('xyzw', -1) if order == 'wxyz' else ('wxyz', 1)
    for block in seen.blocks('base_quaternion'):
        # The training mean must be an upright body's in the other order, and not in this one.
        mean, other_mean = (
            dict(zip(axes, seen.mean[block.span] / block.use.scale, strict=True))
            for axes in (order, other)
        )
        yield Cause(
            f'the quaternion order looks swapped; if training used {other} and not {order}, set '
            f'quaternion_order: {other} in the interface',
            seen.with_values(block.span, np.roll(seen.observation[block.span], shift)),
            ambiguous=_is_upright_mean(mean) or not _is_upright_mean(other_mean),
        )
    quat = seen.tick.scene.base_quat_wxyz
    reordered = np.roll(quat, 1)
    if _compute_tilt(reordered) < min(STANDING_TILT_RAD, _compute_tilt(quat) + TILT_NOISE_RAD):
        yield Cause(
            "the quaternion order of the body's pose looks swapped; its source must give wxyz",
            seen.with_scene(base_quat_wxyz=reordered),
            shown=_compute_tilt(quat) > 2 * STANDING_TILT_RAD,
            ambiguous=not seen.restores_start(seen.tick.scene.base_position, reordered),
        )


def _is_upright_mean(quat: dict[str, float]) -> bool:
    return bool(np.hypot(quat['x'], quat['y']) < ZERO_COMPONENT < quat['w'])


def _compute_tilt(quat_wxyz: Array) -> float:
    """Return the angle between the body's z axis and the vertical, in radians, if it is small."""
    return float(2 * np.hypot(*quat_wxyz[1:3]))


def term_frame(seen: Evidence) -> Iterator[Cause]:
    setup = seen.layout.setup
    for block in seen.blocks('object_points', 'goals', 'point_to_goals'):
        frame = block.use.options['frame'].strip().lower()
        other = 'task' if frame == 'base' else 'base'
        alone = {'observation': (block.use.model_copy(update={'frame': other}),)}
        layout = Layout(replace(setup, interface=setup.interface.model_copy(update=alone)))
        # Otherwise a goal that was moved can give the same values.
        goals_are_fixed = seen.goals_recorded or (other == 'task' and _is_constant(seen, block))
        yield Cause(
            f'the frame looks wrong, as the values fit training in the {other} frame and not the '
            f'{frame} frame; give the term frame: {other} in the interface',
            seen.with_values(block.span, layout.read(seen.tick)),
            ambiguous=not seen.is_in_start_region
            or (block.use.term != 'object_points' and not goals_are_fixed),
        )


def _is_constant(seen: Evidence, block: Block) -> bool:
    """Return whether a term's horizontal coordinates never varied in training."""
    return bool(
        (
            seen.std[block.span].reshape(-1, 3)[:, :2] < CONSTANT_SPREAD_M * abs(block.use.scale)
        ).all()
    )


def up_axis(seen: Evidence) -> Iterator[Cause]:
    scene, to_z_up = seen.tick.scene, np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    position = scene.base_position @ to_z_up
    quat = np.r_[scene.base_quat_wxyz[0], scene.base_quat_wxyz[1:] @ to_z_up]
    shown = _stands(position, quat) and not _stands(scene.base_position, scene.base_quat_wxyz)
    yield Cause(
        'the frame looks wrong, with Y up and not Z; check the up axis in the site file',
        seen.with_scene(points=scene.points @ to_z_up, base_position=position, base_quat_wxyz=quat),
        shown=shown,
        ambiguous=not (_stands(position, quat) and seen.restores_start(position, quat)),
    )


def _stands(position: Array, quat_wxyz: Array) -> bool:
    upright = _compute_tilt(quat_wxyz) < STANDING_TILT_RAD
    return bool(upright and abs(position[2] - STAND_HEIGHT_M) < STANDING_SLACK_M)


def turned_frame(seen: Evidence) -> Iterator[Cause]:
    scene = seen.tick.scene
    w, x, y, z = scene.base_quat_wxyz
    shape = seen.task.object
    # A fixed end that is measured at its anchor shows that the frame is right.
    is_at_anchor = isinstance(shape.anchor, tuple) and bool(
        np.linalg.norm(scene.points[0] - shape.anchor) < shape.anchor_distance_m
    )
    for degrees in (-150, -120, -90, -60, 60, 90, 120, 150, 180):
        yaw = np.radians(-degrees)
        quat = np.cos(yaw / 2) * scene.base_quat_wxyz + np.sin(yaw / 2) * np.array([-z, -y, x, w])
        position = turn(scene.base_position, yaw)
        yield Cause(
            f'the frame looks wrong, turned by about {degrees} degrees; run modesuite calibrate, '
            'or stand the robot in the start region',
            seen.with_scene(
                points=turn(scene.points, yaw), base_position=position, base_quat_wxyz=quat
            ),
            fitted=True,
            ambiguous=is_at_anchor or not seen.restores_start(position, quat),
        )


def shifted_frame(seen: Evidence) -> Iterator[Cause]:
    scene = seen.tick.scene

    def shifted(by: Array) -> Array:
        return seen.with_scene(points=scene.points - by, base_position=scene.base_position - by)

    slope = np.array([shifted(axis) - shifted(0 * axis) for axis in np.eye(3)]) / seen.spread
    wanted = (seen.mean - seen.observation) / seen.spread
    shift = np.linalg.lstsq(slope.T, wanted, rcond=1e-9)[0].astype(float)
    # The robot can be driven sideways, and goals and object can be moved. Only its height is fixed.
    height_errors_m = [scene.base_position[2] - STAND_HEIGHT_M]
    height_errors_m += [
        (seen.observation - seen.mean)[block.span][2] / block.use.scale
        for block in seen.blocks('base_position')
    ]
    body_is_shifted = any(abs(error_m - shift[2]) < STANDING_SLACK_M for error_m in height_errors_m)
    yield Cause(
        f'the frame looks wrong, with everything about {abs(shift[2]):.2f} m '
        f'{"higher" if shift[2] > 0 else "lower"} than in training; run modesuite calibrate, or '
        'correct task_origin_m in the interface',
        shifted(shift),
        fitted=True,
        ambiguous=not (abs(shift[2]) > MIN_HEIGHT_ERROR_M and body_is_shifted),
    )


def moved_goal(seen: Evidence) -> Iterator[Cause]:
    """Only a goal that was constant in the task frame has a known position in training."""
    for block in seen.blocks('goals', 'point_to_goals'):
        in_task_frame = (
            block.use.term == 'goals' and block.use.options['frame'].strip().lower() == 'task'
        )
        for index in range(0, len(block.term.labels), 3):
            span = slice(block.span.start + index, block.span.start + index + 3)
            distance = np.linalg.norm((seen.observation - seen.mean)[span] / block.use.scale)
            yield Cause(
                f"the goal '{block.term.labels[index][:-2]}' looks moved, by about {distance:.2f} "
                'm; put it back in the task, and move the frame with modesuite calibrate instead',
                seen.with_values(span, seen.mean[span]),
                fitted=True,
                ambiguous=not (in_task_frame and _is_constant(seen, block)),
            )


def format_vector(vector: Array) -> str:
    return f'({", ".join(f"{value:.2f}" for value in vector)})'


# Most observations are ordinary and must cost little, so causes are tried in three rounds.
ALWAYS = (reversed_points, wrong_units, swapped_joints)
IF_DOUBTFUL = (mocap_units, joint_order, quaternion_order, term_frame, up_axis)
IF_UNUSUAL = (turned_frame, shifted_frame)
