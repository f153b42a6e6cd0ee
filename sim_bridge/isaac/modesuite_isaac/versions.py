"""All that differs between Isaac Lab 1.4, 2.x and 3.x, and the conversion to our conventions.

| | 1.4 | 2.x | 3.x |
|---|---|---|---|
| Package | omni.isaac.lab | isaaclab | isaaclab |
| Launch | AppLauncher, before any other import | the same | launch_simulation, with the config |
| Quaternions | w, x, y, z | w, x, y, z | x, y, z, w |
| Data | torch | torch | ProxyArray |
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from .misfit import MappingError


class Lab:
    """The Isaac Lab that is installed in this Python."""

    def __init__(self) -> None:
        self.package = 'isaaclab' if find_spec('isaaclab') else 'omni.isaac.lab'
        try:
            self._app = import_module(f'{self.package}.app')
        except ModuleNotFoundError as error:
            raise MappingError(
                f"python: {sys.executable} has no Isaac Lab (it lacks '{error.name}'); "
                "name your Isaac Lab's Python"
            ) from error
        self.version = getattr(import_module(self.package), '__version__', 'unknown')

    @contextmanager
    def launch(self, configure: Callable[[], Any], device: str, cameras: bool) -> Iterator[Any]:
        """Yield what `configure` returns. It imports the environment's module."""
        if not hasattr(self._app, 'launch_simulation'):
            launcher = self._app.AppLauncher(headless=True, device=device, enable_cameras=cameras)
            yield configure()
            launcher.app.close()
            return
        config = configure()
        with self._app.launch_simulation(config, {'device': device}):
            yield config

    def identity(self) -> np.ndarray:
        """Return the quaternion of no turn, which shows the order. Call it after the launch."""
        zero = import_module('torch').zeros(1)
        maths = import_module(f'{self.package}.utils.math')
        return first(maths.quat_from_euler_xyz(zero, zero, zero))


def settle_presets(config: Any) -> Any:
    """A 3.x config may offer presets, such as one for each back end. Take their defaults."""
    resolve = getattr(sys.modules.get('isaaclab_tasks.utils'), 'resolve_presets', None)
    return resolve(config) if resolve else config


def first(batch: Any) -> np.ndarray:
    """Return a copy of environment 0's part. Isaac Lab's own array changes with the next step."""
    tensor = getattr(batch, 'torch', batch)
    return tensor.numpy(force=True)[0].astype(float)


def to_wxyz(quat: np.ndarray, identity: np.ndarray) -> np.ndarray:
    return quat if identity[0] else quat[[3, 0, 1, 2]]


def body_state(robot: Any, origin: np.ndarray, identity: np.ndarray) -> dict[str, np.ndarray]:
    """`body` is a position from the origin, a quaternion, and velocity and spin in world axes."""
    data = robot.data
    pose = first(data.root_pos_w) - origin, to_wxyz(first(data.root_quat_w), identity)
    return {
        'body': np.concatenate((*pose, first(data.root_lin_vel_w), first(data.root_ang_vel_w))),
        'joints': np.array((first(data.joint_pos), first(data.joint_vel))),
    }


def nodes_of(deformable: Any, origin: np.ndarray, at_rest: bool = False) -> np.ndarray:
    """Read a DeformableObject, a 3.x CableObject, or an (environments, nodes, 3) buffer."""
    if hasattr(deformable, 'num_segments'):
        data = deformable.data
        deformable = data.default_segment_pose_w if at_rest else data.segment_pose_w
    elif not hasattr(deformable, 'shape'):
        data = deformable.data
        deformable = data.default_nodal_state_w if at_rest else data.nodal_pos_w
    return first(deformable)[:, :3] - origin


def restore(deformable: Any) -> None:
    """Isaac Lab's own reset leaves a DeformableObject where it lies."""
    for name in ('write_nodal_state_to_sim_index', 'write_nodal_state_to_sim'):
        if write := getattr(deformable, name, None):
            rest = deformable.data.default_nodal_state_w
            write(getattr(rest, 'torch', rest))
            return


def set_targets(robot: Any, angles: Any, joints: list[int]) -> None:
    if command := getattr(robot.actuators, 'target_command', None):
        command.set_position_index(value=angles, joint_ids=joints)
    else:
        robot.set_joint_position_target(angles, joint_ids=joints)
