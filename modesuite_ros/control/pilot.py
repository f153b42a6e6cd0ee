"""Turns what an operator presses or publishes into a steady stream of teleop commands."""

from math import inf

import numpy as np

from modesuite_ros.control.inverse_kinematics import move_hand
from modesuite_ros.control.mode import COMMAND_LIFETIME_S
from modesuite_ros.spot.body import hand_position
from modesuite_ros.state import Array, Command

BASE_SPEED = np.array((0.3, 0.2, 0.4))  # at a key press or a full stick
# The hand's target never leads the hand by more than this, so that it stops soon after the keys do.
MAX_LEAD_M = 0.06
# How long the arm is led after its target last changed. The guard limits its speed.
SETTLE_S = 0.5


class Pilot:
    """Every wish lapses unless it is repeated. Time is passed in, as Unix seconds."""

    def __init__(self) -> None:
        self.arm: Array | None = None  # as measured
        self.release()

    def release(self) -> None:
        """Forget every wish."""
        self._velocity, self._velocity_s = np.zeros(3), -inf
        self._times_s, self._path = np.array([-inf]), np.zeros((1, 6))
        self._grip: float | None = None
        self._grip_s = -inf
        self._walking = False

    def walk(self, velocity: Array, now_s: float) -> None:
        self._velocity, self._velocity_s = velocity, now_s

    def nudge(self, shift: Array, now_s: float) -> bool:
        """Move the hand by `shift` metres in the body frame. Return False if it cannot go there."""
        if self.arm is None:
            return False
        start = self._path[-1] if self._leading(now_s) else self.arm
        if np.linalg.norm(hand_position(start) - hand_position(self.arm)) > MAX_LEAD_M:
            return True
        target = move_hand(start, shift)
        if target is not None:
            self.follow(np.array([now_s]), target[None])
        return target is not None

    def follow(self, times_s: Array, path: Array) -> None:
        """Lead the arm through (n, 6) angles at these rising times."""
        self._times_s, self._path = times_s, path

    def grip(self, opening: float, now_s: float) -> None:
        self._grip, self._grip_s = opening, now_s

    def command(self, now_s: float) -> tuple[Command, bool] | None:
        """Return the command and whether it leaves the arm alone; or None, with nothing wished."""
        walking = now_s < self._velocity_s + COMMAND_LIFETIME_S
        gripping = now_s < self._grip_s + COMMAND_LIFETIME_S
        leading = self._leading(now_s)
        # One command at rest ends a walk, which tells letting go from a sender that has died.
        if not (walking or gripping or leading or self._walking):
            return None
        self._walking = walking
        arm = np.array([np.interp(now_s, self._times_s, angles) for angles in self._path.T])
        velocity = self._velocity if walking else np.zeros(3)
        return Command(now_s, velocity, arm, self._grip if gripping else None), not leading

    def _leading(self, now_s: float) -> bool:
        return now_s < self._times_s[-1] + SETTLE_S
