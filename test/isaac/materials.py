"""Measures a world's rod and belt. Each function returns the measurement, then the theory."""

import numpy as np

from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import ARM, ARM_READY, hand_position
from sim_bridge.robot import LINKS

STEP_S = 1 / 60


def stiffness(task, seed):
    return np.exp(np.random.default_rng(seed).uniform(*np.log(task.material.stiffness)))


def run(world, seconds, velocity=(0, 0, 0), arm=ARM_READY):
    world.drive(np.array(velocity), arm, 0.3)
    for _ in range(round(seconds / STEP_S)):
        world.step(STEP_S)


def in_body(world):
    scene = world.scene()
    return turn(scene.points - scene.base_position, -yaw_of(scene.base_quat_wxyz))


def sag(world, seed):
    """A level cantilever under its own weight drops by w L^4 / 8 E I."""
    world.reset(seed)
    run(world, 2.0)
    arm, material = world.robot().joint_position[ARM], world.task.material
    straight = hand_position(arm, (0.19557 + material.length_m, 0, 0))
    theory = 9.81 * material.mass_kg * material.length_m**3 / (8 * stiffness(world.task, seed))
    return straight[2] - in_body(world)[-1, 2], theory


def slide(world, seed):
    """Drop the rod at speed. Once it has stopped bouncing, it slows by mu g."""
    world.reset(seed)
    run(world, 0.9, (-4, 0, 0))
    world.grip(1.0)
    run(world, 0.65)

    def speed():
        before = world.scene().points.mean(0)
        run(world, 2 * STEP_S)
        return np.linalg.norm((world.scene().points.mean(0) - before)[:2]) / (2 * STEP_S)

    first, began_s = speed(), world.time_s
    run(world, 0.1)
    slowing = (first - speed()) / (world.time_s - began_s)
    draw = np.random.default_rng(seed).random(2)[1]
    return slowing / 9.81, np.interp(draw, (0, 1), world.task.material.friction)


def pull(world, seed):
    """Back away until the belt is taut. The arm's servos give way in proportion to its force."""
    world.reset(seed)
    run(world, 1.5, (-0.35, -0.2, 0))
    run(world, 1.5)
    arm, scene, material = world.robot().joint_position[ARM], world.scene(), world.task.material
    heading, hand = yaw_of(scene.base_quat_wxyz), hand_position(arm)
    jacobian = [(hand_position(arm + 1e-6 * joint) - hand) / 1e-6 for joint in np.eye(6)]
    torque = (arm - ARM_READY) * [link.stiffness for link in LINKS]
    force = np.linalg.lstsq(jacobian, torque, rcond=None)[0]
    span = turn(material.fixed_ends[0] - scene.base_position, -heading) - hand
    length_m = np.linalg.norm(span)
    return force @ span / length_m, stiffness(world.task, seed) * (length_m - material.length_m)
