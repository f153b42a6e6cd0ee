"""The self-check: moves the simulated robot, and compares what it reads with what it asked."""

from collections.abc import Iterator
from math import pi, remainder

import numpy as np

from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.preflight.finding import Finding, judged
from modesuite_ros.spot.body import ARM, ARM_JOINTS, ARM_LOWER, ARM_UPPER, JOINTS
from modesuite_ros.state import Array
from sim_bridge.isaac.world import IsaacWorld

# Each joint turns by an angle of its own, so that two swapped ones show.
ARM_TURNS_RAD, ARM_SLACK_RAD = np.linspace(0.1, 0.4, 6), 0.05
WALKS = {'forward': (0.25, 0, 0), 'left': (0, 0.25, 0), 'turn': (0, 0, 0.4)}
WALK_SLACK = 0.3  # of the speed: a learned gait follows it loosely
MAX_TRAVEL_M = 3.0
STILL = np.zeros(3)


def examine(world: IsaacWorld) -> Iterator[Finding]:
    world.reset(0)
    yield Finding(
        'install', 'ok', f'Isaac Lab {world.version}, steps of {1e3 * world.step_s:.3g} ms'
    )
    start = world.scene()
    yield from _at_rest(world)
    yield _markers(world)
    yield _arm(world)
    yield from (_walk(world, name) for name in WALKS)
    yield _time_out(world)
    moved_m = np.linalg.norm(world.scene().points - start.points, axis=1).max()
    yield judged(
        'object',
        0.02 < moved_m < MAX_TRAVEL_M,
        f'its markers moved up to {moved_m:.2f} m with the robot',
        'name the deformable that the robot holds, and see that its solver is stable',
    )
    world.reset(0)
    left_m = np.linalg.norm(world.scene().points - start.points, axis=1).max()
    yield judged(
        'reset',
        left_m < 0.01,
        f'the same seed puts the markers back to within {1e3 * left_m:.1f} mm',
        'make the reset depend on its seed alone, and put the object back in _reset_idx',
    )
    if not world.mapping.camera:
        yield Finding('camera', 'skipped', 'the mapping names none')
        return
    rgb = world.view()
    size = f'{rgb.shape[1]} x {rgb.shape[0]} pixels, with a contrast of {rgb.std():.0f} in 255'
    yield judged('camera', rgb.std() > 1, size, 'light the scene, and aim the camera at it')


def _at_rest(world: IsaacWorld) -> Iterator[Finding]:
    scene = world.scene()
    absent = [name for name in JOINTS[: ARM.start] if name not in world.joints]
    yield judged(
        'joints',
        len(absent) in (0, ARM.start),
        f"{len(world.joints)} of Spot's {len(JOINTS)} are in the environment",
        f'name {", ".join(absent)} under joints',
    )
    (x, y, z), quat = scene.base_position, scene.base_quat_wxyz
    yield judged(
        'start',
        world.task.start.contains(scene) and np.hypot(*quat[1:3]) < 0.2,
        f'the body is at ({x:.2f}, {y:.2f}, {z:.2f}), heading {yaw_of(quat):.2f} rad',
        "set origin, or the task's start, so that the robot stands upright in the start region",
    )


def _markers(world: IsaacWorld) -> Finding:
    shape, gaps_m = world.task.object, np.linalg.norm(np.diff(world.scene().points, axis=0), axis=1)
    ratios = gaps_m / shape.spacing_m
    return judged(
        'markers',
        ratios.min() > 0.75 and ratios.max() < 1.1 * shape.stretch,
        f'they are {", ".join(f"{gap:.2f}" for gap in gaps_m)} m apart',
        f"choose nodes at the task's object.spacing_m of {list(shape.spacing_m)}",
    )


def _run(world: IsaacWorld, velocity: Array, arm: Array, seconds: float) -> float:
    """Return how long it really was."""
    began_s = world.time_s
    world.drive(velocity, arm, 0.3)
    while world.time_s - began_s < seconds:
        world.step(world.step_s)
    return world.time_s - began_s


def _angles(world: IsaacWorld) -> Array:
    return world.robot().joint_position[ARM]


def _arm(world: IsaacWorld) -> Finding:
    start = _angles(world)
    target = start + np.where(start < (ARM_LOWER + ARM_UPPER) / 2, 1, -1) * ARM_TURNS_RAD
    _run(world, STILL, target, 1.0)
    error = np.abs(_angles(world) - target)
    return judged(
        'arm',
        error.max() < ARM_SLACK_RAD,
        f'{ARM_JOINTS[error.argmax()]} ends furthest from its target, by {error.max():.3f} rad',
        'give the arm position actuators that are stiff enough to carry it',
    )


def _walk(world: IsaacWorld, name: str) -> Finding:
    asked, arm = np.array(WALKS[name]), _angles(world)
    _run(world, asked, arm, 0.6)
    before = world.scene()
    seconds = _run(world, asked, arm, 0.5)
    after, heading = world.scene(), float(yaw_of(before.base_quat_wxyz))
    went = turn(after.base_position - before.base_position, -heading)
    went[2] = remainder(yaw_of(after.base_quat_wxyz) - heading, 2 * pi)
    return judged(
        name,
        np.abs(went / seconds - asked).max() < WALK_SLACK * asked.max(),
        'asked for ({:.2f}, {:.2f}, {:.2f}), '.format(*asked)
        + 'and went at ({:.2f}, {:.2f}, {:.2f})'.format(*went / seconds),
        'correct base.actions or base.scale',
    )


def _time_out(world: IsaacWorld) -> Finding:
    before = world.scene()
    world.expire()
    seconds = _run(world, STILL, _angles(world), 0.1)
    speed = np.linalg.norm(world.scene().base_position - before.base_position) / seconds
    return judged(
        'time-out',
        speed < 0.5,
        f'the body moves {1e3 * speed * seconds:.0f} mm as the episode runs out',
        'reset the environment only in its _reset_idx, which the bridge holds back',
    )
