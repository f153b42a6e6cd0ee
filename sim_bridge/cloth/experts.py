"""Scripted experts. Each reads the ground truth and keeps no memory, so it can label any state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import STAND_HEIGHT_M
from modesuite_ros.state import Array
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.cloth import HANDLE_M, ClothScene, flat_cloth, sheet_of
from modesuite_ros.vision.actions import SCALE

# Speed for each metre or radian of error.
WALK_GAIN, TURN_GAIN, HAND_GAIN = 1.5, 1.5, 3.0
OPEN, KEEP, CLOSE = -1.0, 0.0, 1.0
REACH_M = 1.0  # how far ahead of the body's centre the hand works
SWEEP_M = 0.34

Place = Sequence[float] | Array


@dataclass(frozen=True)
class Situation:
    task: Task
    scene: ClothScene
    hand: Array  # as commanded, in the body frame
    grip_open: bool

    @property
    def yaw(self) -> float:
        return float(yaw_of(self.scene.base_quat_wxyz))

    @property
    def hand_in_task(self) -> Array:
        return self.scene.base_position + turn(self.hand, self.yaw)

    def act(self, station: Place, hand: Place, grip: float = KEEP) -> Array:
        """Walk to a place in the task frame, facing +x, and move the hand in the body frame.

        The robot lines up before it closes in: it keeps back by as much as it is out of line.
        """
        ahead, left = np.subtract(station, self.scene.base_position[:2])
        astray = max(abs(left) + 0.8 * abs(self.yaw) - 0.08, 0.0) * (not self.scene.held)
        error = np.array((min(ahead - astray, max(0.5 - astray, 0.1)), left))
        speeds = (*WALK_GAIN * turn(error, -self.yaw), -TURN_GAIN * self.yaw)
        return (np.array((*speeds, *HAND_GAIN * np.subtract(hand, self.hand), grip)) / SCALE).clip(
            -1, 1
        )


def _ramp(value: float, zero: float, one: float) -> float:
    return float(np.clip((value - zero) / (one - zero), 0, 1))


def curtain(now: Situation) -> Array:
    """Reach past the free edge, sweep it along the rail, lower the hand and walk through."""
    scene, start, hand = now.scene, flat_cloth(now.task.material), now.hand_in_task
    (plane, edge, top), far_edge = start[0], start[-1, 1]
    x, lane = scene.base_position[0], now.task.goals['doorway'][1] - 0.15
    stand, height = plane - REACH_M + 0.17, top - 0.27 - STAND_HEIGHT_M
    # The arm sweeps from -SWEEP_M to SWEEP_M, and the body side-steps for the rest.
    first, last = edge - 0.08 + SWEEP_M, far_edge - 0.2 - SWEEP_M
    gathered = scene.points[scene.points[:, 2] < top / 2, 1].min() > lane + 0.25
    finished = now.hand[1] > SWEEP_M - 0.05 or now.hand[2] < height - 0.04
    if x > stand + 0.35 or (gathered and finished):
        withdrawn = _ramp(now.hand[1], SWEEP_M - 0.08, SWEEP_M - 0.22)
        return now.act((max(x, stand) + 0.4 * withdrawn, lane), (REACH_M - 0.05, 0, height - 0.2))
    begun = _ramp(now.hand[1], 0.05 - SWEEP_M, 0.15 - SWEEP_M)
    if hand[1] > scene.handle[1] + 0.25 or hand[0] < plane - 0.03:  # it has no hold on the edge
        return now.act((stand - 0.4 * begun, first), (REACH_M, -SWEEP_M, height))
    urge = max(begun, _ramp(hand[0], plane + 0.06, plane + 0.15))
    station = stand, first + (last - first) * _ramp(now.hand[1], -SWEEP_M, SWEEP_M - 0.1)
    return now.act(station, (REACH_M, urge * (2 * SWEEP_M + 0.03) - SWEEP_M, height))


def _fetch(now: Situation, side_m: float) -> Array:
    """Walk the open gripper, held out to one side, onto the handle, and close it."""
    handle = now.scene.handle
    hand = np.array((REACH_M, side_m, _handle_at_rest(now.task)[2] - STAND_HEIGHT_M + 0.01))
    miss_m = float(np.linalg.norm(now.hand_in_task - handle))
    grip = 2 * _ramp(miss_m, 0.14, 0.02) - 1 if now.grip_open else OPEN
    return now.act(handle[:2] - hand[:2], hand, grip)


def _handle_at_rest(task: Task) -> Array:
    return np.add(sheet_of(task.material).centre, (0, -task.material.length_m / 2, HANDLE_M))


def cover(now: Situation) -> Array:
    """Fetch the handle, swing it across the gap with the arm, and let go."""
    rest, goal = _handle_at_rest(now.task), np.array(now.task.goals['handle'])
    side_m = (rest[1] - goal[1]) / 2
    station = rest[0] - REACH_M, rest[1] - side_m
    hand = REACH_M, -side_m - 0.08, goal[2] - STAND_HEIGHT_M + 0.03
    if now.scene.held:
        return now.act(station, hand, 2 * _ramp(now.hand[1], -0.06 - side_m, 0.04 - side_m) - 1)
    if np.linalg.norm(now.scene.handle - goal) < 0.15:
        return now.act(station, hand, OPEN)
    return _fetch(now, side_m)


def uncover(now: Situation) -> Array:
    """Fetch the handle, lift it, and carry it to the left with the arm and then the body."""
    if not now.scene.held:
        return _fetch(now, 0.1)
    rest, goal = _handle_at_rest(now.task), now.task.goals['far_side']
    hand = REACH_M - 0.05, 0.4, goal[2] - STAND_HEIGHT_M
    return now.act((rest[0] - REACH_M, max(goal[1] - 0.1, now.scene.base_position[1])), hand, CLOSE)


def expert_of(task: Task) -> Callable[[Situation], Array]:
    if task.training.expert is None:
        raise ModesuiteError(
            f"The task '{task.name}' has no scripted expert: set training.expert in its file, "
            'or record demonstrations by teleop.'
        )
    return {'curtain': curtain, 'cover': cover, 'uncover': uncover}[task.training.expert]
