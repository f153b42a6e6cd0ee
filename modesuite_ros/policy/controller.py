"""From sensors to an observation, and from an action to a limited command.

Training and deployment both call this, with and without leading batch axes.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from modesuite_ros.control.limits import limit
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.interface import ActionMapping, Interface
from modesuite_ros.policy.layout import Layout
from modesuite_ros.policy.terms import BASE_CHANNELS, Setup, Tick
from modesuite_ros.spot.body import ARM, ARM_JOINTS
from modesuite_ros.state import Array, Command, RobotState, Scene

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

ACTION_WIDTH = len(BASE_CHANNELS) + len(ARM_JOINTS)


def at_rest(robot: RobotState) -> tuple[Command, Array]:
    """Return the previous command and action of a robot that has not yet been moved."""
    arm = np.array(robot.joint_position[..., ARM], dtype=float)
    batch = arm.shape[:-1]
    return Command(robot.stamp_s, np.zeros((*batch, 3)), arm), np.zeros((*batch, ACTION_WIDTH))


def unheeded(command: Command, robot: RobotState) -> Command:
    """Return the command with its arm target where the arm is."""
    return replace(command, arm_position=robot.joint_position[ARM].copy())


def _scales(mapping: ActionMapping, task: 'Task') -> Array:
    """Return what 1 means for each action, at the pace that the task's limits leave."""
    base, arm = np.array(mapping.base_scale), mapping.arm_scale_rad
    steps = mapping.arm_mode == 'increment'  # else the action is a place, which no pace changes
    pace = task.limits.pace(base * mapping.clip, arm * mapping.clip * task.rate_hz * steps)
    return np.append(base * pace, [arm * pace if steps else arm] * len(ARM_JOINTS))


class Controller:
    """Holds the previous command and action of one robot, or of a batch. Call `reset` first."""

    previous: Command
    last_action: Array

    def __init__(self, interface: Interface, task: 'Task') -> None:
        if interface.rate_hz != task.rate_hz:
            raise ModesuiteError(
                f"The interface '{interface.name}' maps actions for {interface.rate_hz:g} Hz, and "
                f'the task runs at {task.rate_hz:g} Hz: make the two rate_hz agree.'
            )
        self.interface = interface
        self.layout = Layout(Setup(interface, task.object.count, task.goals))
        self.width, self.labels = self.layout.width, self.layout.labels
        mapping = interface.action
        self.action_labels = [*BASE_CHANNELS, *mapping.arm_joints]
        self._limits, self._dt_s = task.limits, 1 / task.rate_hz
        # One product scales the action and puts it in the robot's own order.
        order = [self.action_labels.index(name) for name in (*BASE_CHANNELS, *ARM_JOINTS)]
        self._gain = np.diag(_scales(mapping, task))[:, order]
        self._arm_offset = np.array([0, 0, 0, *mapping.arm_offset_rad])[order[3:]]

    def reset(self, robot: RobotState, ids: ArrayLike | None = None) -> None:
        """Start from the measured arm pose, at rest. `ids` picks rows of the batch `robot`."""
        command, action = at_rest(robot)
        if ids is not None and hasattr(self, 'previous'):
            kept = np.ones(action.shape[:-1], dtype=bool)
            kept[np.asarray(ids) if np.size(ids) else []] = False
            command.arm_position[kept] = self.previous.arm_position[kept]
            command.base_velocity[kept] = self.previous.base_velocity[kept]
            action[kept] = self.last_action[kept]
        self.previous, self.last_action = command, action

    def observe(self, scene: Scene, robot: RobotState) -> Array:
        """Return the (..., width) observation."""
        return self.layout.read(Tick(scene, robot, self.previous, self.last_action))

    def act(self, action: ArrayLike, stamp_s: float) -> Command:
        """Turn a (..., 9) action into the next command, within the task's limits."""
        mapping = self.interface.action
        values = np.array(action, dtype=float)
        if values.shape != self.last_action.shape:
            raise ModesuiteError(
                f'The action has the shape {values.shape}, not {self.last_action.shape}.'
            )
        # On cold caches this costs less than numpy's reductions.
        flat = values.ravel().tolist()
        largest = max(map(abs, flat))
        if largest > mapping.fault or math.isnan(sum(flat)):
            where = tuple(np.argwhere(~(np.abs(values) <= mapping.fault))[0])
            raise ModesuiteError(
                f"The policy's output '{self.action_labels[where[-1]]}' is {values[where]:g}, "
                f'outside the ±{mapping.fault:g} that its interface allows: check its inputs '
                'with modesuite inspect.'
            )
        if largest > mapping.clip:
            values = values.clip(-mapping.clip, mapping.clip)
        scaled = values @ self._gain
        start = self.previous.arm_position if mapping.arm_mode == 'increment' else self._arm_offset
        wanted = Command(stamp_s, scaled[..., :3], start + scaled[..., 3:])
        self.previous = limit(wanted, self.previous, self._limits, self._dt_s)
        self.last_action = values
        return self.previous
