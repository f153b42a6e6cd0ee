"""Demonstrations by the scripted experts."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from modesuite_ros.spot.body import ARM_HORIZON_S
from modesuite_ros.state import Array, View
from modesuite_ros.tasks import Task
from modesuite_ros.vision.actions import GRIP, ActionMap, grip_open_of
from modesuite_ros.vision.demo import Demo
from sim_bridge.cloth.experts import CLOSE, OPEN, Situation, expert_of
from sim_bridge.cloth.faults import LookName
from sim_bridge.cloth.world import ClothWorld

DELAY_S = 0.08  # from a picture until the robot acts on it
LATEST = 0.8  # of a tick: at a high rate, a command still acts before the next picture
NOISE_S = 1.0  # how long a push lasts
NOISE = np.array((0.3, 0.45, 0.3, 0.25, 0.25, 0.15, 0.5))  # its largest deviation, by channel
# The chance, on each tick just short of the handle, that the gripper closes, and for how long.
FUMBLE, FUMBLE_S = 0.15, 0.7
# An episode that outlasts this and half of its task's time is cut, as it would only repeat itself.
STALE_S = 14.0


class Step(NamedTuple):
    stamp_s: float
    snapshot: Array
    hand: Array
    grip_open: float
    action: Array  # the expert's, before the noise


def perform(world: ClothWorld, seed: int, noise: float = 0.0) -> Iterator[Step]:
    """Play an episode. `noise`, from 0 to 1, pushes the robot about, so that it shows recovery."""
    task, rng = world.task, np.random.default_rng((seed, 2))
    expert, actions, dt_s = expert_of(task), ActionMap(task), 1 / task.rate_hz
    world.reset(seed)
    actions.reset(world.robot())
    deviation, memory = noise * rng.uniform() * NOISE, np.exp(-dt_s / NOISE_S)
    push = rng.normal(0, deviation)
    slips, fumbled_s = np.random.default_rng((seed, 4)), -np.inf
    delay_s, stale_s = min(DELAY_S, LATEST * dt_s), max(STALE_S, task.episode_s / 2)
    while world.time_s < stale_s and not (world.verdict().success or world.verdict().failed):
        opening = grip_open_of(world.robot())
        action = expert(Situation(task, world.scene(), actions.hand, opening > 0.5))
        yield Step(world.time_s, world.snapshot(), actions.hand, opening, action)
        push = memory * push + np.sqrt(1 - memory**2) * rng.normal(0, deviation)
        done = action + push
        # A miss that is put right at once would hardly ever be among the frames.
        if OPEN < action[GRIP] < 0 and not world.holding and slips.uniform() < noise * FUMBLE:
            fumbled_s = world.time_s
        if world.time_s < fumbled_s + FUMBLE_S:
            done[GRIP] = CLOSE
        command = actions.command(done, world.time_s)
        world.step(delay_s)
        world.drive(command.base_velocity, command.arm_position, ARM_HORIZON_S)
        if command.gripper_open is not None:
            world.grip(command.gripper_open)
        world.step(dt_s - delay_s)


def demonstrate(
    task: Task,
    seeds: Iterable[int],
    look: LookName = 'varied',
    noise: float = 1.0,
    every: int = 3,
) -> Iterator[Demo]:
    """Return one demonstration for each seed, of one tick in `every`.

    Each varied frame has a look of its own. A frame is labelled with what the expert would do
    there, so it teaches even if the noise spoils its episode.
    """
    with closing(ClothWorld(task)) as world:
        studio = world.studio
        for seed in seeds:
            steps = list(perform(world, seed, noise))
            steps = steps[seed % min(every, len(steps)) :: every]
            # No episode's own look, which comes from its seed alone, is among these.
            looks = np.random.default_rng((seed, 3)).integers(2**40, 2**62, len(steps)).tolist()
            views = tuple(
                View.of(step.stamp_s, studio.picture(step.snapshot, studio.look(look, number)))
                for step, number in zip(steps, looks, strict=True)
            )
            _, _, hand, grip_open, actions = map(np.array, zip(*steps, strict=True))
            yield Demo(task.name, 'scripted', look, views, actions, hand, grip_open)
