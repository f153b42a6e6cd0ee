"""What the virtual lab asks of a physics engine, and the choice among them."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from modesuite_ros.state import Array, Pixels, RobotState, Scene
from modesuite_ros.tasks import Task, Verdict

if TYPE_CHECKING:
    from sim_bridge.cloth.faults import CameraFaults
    from sim_bridge.mujoco import Physics


class World(Protocol):
    """One robot, one object and the task's furniture. Stamps are seconds since the last reset."""

    task: Task
    time_s: float
    # The only length of step that it takes, and so of a camera's frame. None: any length.
    step_s: float | None

    @property
    def holding(self) -> bool:
        """Whether the object is in the gripper."""

    def reset(self, seed: int) -> None:
        """Draw a start and a material. The posture is kept."""

    def drive(self, base_velocity: Array, arm_position: Array, arm_time_s: float) -> None:
        """Walk at this velocity until the next call, and reach the arm target in `arm_time_s`."""

    def grip(self, open_fraction: float) -> None:
        """Open or close the gripper. Opening it lets go of the object."""

    def pose(self, height_offset_m: float, roll: float, pitch: float, yaw: float) -> None:
        """Set the body's posture over its feet. Sitting is a negative offset."""

    def step(self, dt_s: float) -> None:
        """Let time pass."""

    def scene(self) -> Scene:
        """Return the true base pose and marker positions, in the task frame."""

    def robot(self) -> RobotState:
        """Return the robot's own readings."""

    def succeeded(self) -> bool:
        """Return the ground truth, which also knows of contacts that markers do not show."""

    def collided(self) -> bool:
        """Return whether the robot has touched furniture, or itself, since the reset."""

    def snapshot(self) -> Array:
        """Return a small array from which this moment can be drawn."""

    def close(self) -> None:
        """Free the renderer, or end the worker."""


class FilmedWorld(World, Protocol):
    """The world of a task with a camera. No markers are tracked, so it judges the episode."""

    faults: 'CameraFaults'

    def view(self) -> Pixels:
        """Return what the body camera sees, at the task's `camera.size`."""

    def verdict(self) -> Verdict:
        """Return how the episode stands by the task's rule, on the ground truth."""


def open_world(
    task: Task, simulator: str = 'mujoco', physics: 'Physics | None' = None, rule: str | None = None
) -> World:
    """`simulator` is mujoco, isaac, or the mapping file of an Isaac Lab environment."""
    if simulator != 'mujoco':
        from sim_bridge.isaac import IsaacWorld

        return IsaacWorld(task, None if simulator == 'isaac' else Path(simulator), rule)
    if task.material.kind == 'cloth':
        from sim_bridge.cloth import ClothWorld

        return ClothWorld(task, physics, rule)
    from sim_bridge.mujoco import MujocoWorld

    return MujocoWorld(task, physics=physics, rule=rule)
