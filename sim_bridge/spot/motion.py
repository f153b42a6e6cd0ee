"""What the virtual Spot has been told to do, its record of that, and the world that obeys."""

from collections import deque
from dataclasses import dataclass
from math import inf

import numpy as np

from modesuite_ros.clock import is_simulated, now
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import ARM, ARM_LOWER, ARM_UPPER, GRIPPER_OPEN_RAD
from modesuite_ros.state import Array
from sim_bridge.world import World

TOP_SPEED = np.array((1.6, 1.0, 1.5))
SITTING = np.array((-0.3, 0.0, 0.0, 0.0))  # height, roll, pitch, yaw
POSTURE_RATE = 0.6  # m/s and rad/s
RECORD_LENGTH = 10_000


@dataclass(frozen=True, slots=True)
class Order:
    """One accepted request, or one stop of the robot's own. Times are local Unix seconds."""

    time_s: float
    base_velocity: Array | None = None  # None leaves the base as it was
    end_s: float = inf
    arm_target: Array | None = None


class Motion:
    """Requests arrive on any thread. The caller's lock keeps them apart from `apply`."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.record: deque[Order] = deque(maxlen=RECORD_LENGTH)
        self.posture, self._wanted_posture = SITTING, SITTING
        world.pose(*self.posture)
        self.reset()

    def reset(self) -> None:
        """Take up a world that has just been reset."""
        self.state = self._world.robot()
        self.grip = self._applied_grip = float(self.state.joint_position[-1] / GRIPPER_OPEN_RAD)
        self._applied: tuple[list[float], list[float]] | None = None
        self.stop()

    @property
    def standing(self) -> bool:
        return self._wanted_posture is not SITTING and self.posture[0] >= self._wanted_posture[0]

    @property
    def sitting(self) -> bool:
        return self._wanted_posture is SITTING and self.posture[0] <= SITTING[0]

    @property
    def walking(self) -> bool:
        return now() < self._end_s and bool(self._velocity.any())

    @property
    def arm_arrived(self) -> bool:
        return now() >= self._arm_path[-1][0]

    def walk(
        self, velocity: Array, end_s: float, in_odom: bool = False, received_s: float = 0.0
    ) -> None:
        self._velocity, self._end_s, self._in_odom = velocity, end_s, in_odom
        self.record.append(Order(received_s or now(), velocity, end_s))

    def stand(self, posture: Array) -> None:
        self._wanted_posture = posture
        self.walk(np.zeros(3), inf)

    def sit(self) -> None:
        self.stand(SITTING)

    def reach(self, path: list[tuple[float, Array]], top_rad_s: float) -> None:
        """Follow (time from now, joint angles) points, more slowly where they ask too much.

        An angle that is NaN stays as it is. Unlike a velocity, this never expires.
        """
        now_s = arrival_s = now()
        here = self.state.joint_position[ARM]
        self._arm_path: list[tuple[float, Array]] = []
        for after_s, angles in path:
            target = np.where(np.isnan(angles), here, angles.clip(ARM_LOWER, ARM_UPPER))
            arrival_s = max(now_s + after_s, arrival_s + abs(target - here).max() / top_rad_s)
            self._arm_path.append((arrival_s, here := target))
            if not np.isnan(angles).all():
                self.record.append(Order(now_s, arm_target=angles))

    def stop(self) -> None:
        self.walk(np.zeros(3), inf)
        self.reach([(0.0, np.full(6, np.nan))], 1.0)

    def velocity_at(self, time_s: float) -> Array:
        """Return, from the record, the base velocity command that was in force."""
        for order in reversed(self.record.copy()):
            if order.base_velocity is not None and order.time_s <= time_s:
                return order.base_velocity * (time_s < order.end_s)
        return np.zeros(3)

    def apply(self, dt_s: float) -> None:
        """Pass what is now in force to the world."""
        now_s = now() + dt_s * is_simulated()  # the end of the step, which the wall clock is at
        if self.posture is not self._wanted_posture:
            gap, stride = self._wanted_posture - self.posture, POSTURE_RATE * dt_s
            near = abs(gap).max() <= stride
            self.posture = (
                self._wanted_posture if near else self.posture + gap.clip(-stride, stride)
            )
            self._world.pose(*self.posture)
        if self.grip != self._applied_grip:
            self._applied_grip = self.grip
            self._world.grip(self.grip)

        velocity = self._velocity if now_s < self._end_s and self.standing else np.zeros(3)
        if self._in_odom:
            velocity = turn(velocity, -yaw_of(self.state.odom_quat_wxyz))
        while len(self._arm_path) > 1 and self._arm_path[0][0] <= now_s:
            del self._arm_path[0]
        arrival_s, target = self._arm_path[0]
        wanted = velocity.tolist(), target.tolist()
        if wanted != self._applied:
            self._applied = wanted
            time_left_s = max(arrival_s - now_s + dt_s, dt_s)
            self._world.drive(velocity.clip(-TOP_SPEED, TOP_SPEED), target, time_left_s)
