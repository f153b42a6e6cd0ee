"""Which policy and simulator a run takes, on which site, and how fast it may go."""

import socket
from pathlib import Path

from modesuite_ros.errors import ModesuiteError, require
from modesuite_ros.evaluation.contract import ISAAC, MUJOCO
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.files import expanded
from modesuite_ros.mocap.calibration import Calibration
from modesuite_ros.share import find
from modesuite_ros.site import Site
from modesuite_ros.tasks import Task

SIMULATORS = (MUJOCO, ISAAC)


def find_policy(task: Task, name: str | None) -> Path:
    if not (name or task.policy):
        raise ModesuiteError(f"The task '{task.name}' names no policy: give one with --policy.")
    return find('policy', name or task.policy, 'policies', '.onnx')


def slowed(task: Task, speed: float) -> Task:
    """Return the task with this fraction of its speed limits, and more time to match."""
    names = 'forward_m_s', 'sideways_m_s', 'turn_rad_s', 'arm_rad_s', 'least_pace'
    limits = task.limits.model_copy(
        update={name: speed * getattr(task.limits, name) for name in names}
    )
    episode_s = min(task.episode_s / speed, 600)
    return task.model_copy(update={'limits': limits, 'episode_s': episode_s})


def compute_site_digest(path: Path, site: Site, task: Task, calibration: Calibration) -> str:
    """Return the identity to which lab evidence is tied.

    A measured calibration is unique to its room and marker mount. An image task has none, and two
    labs' site files can be equal, so the computer's name and the file's `path` count instead.
    """
    if not (task.camera and site.camera):
        return calibration.digest()
    return digest(
        {
            'hostname': socket.gethostname(),
            'path': str(path.resolve()),
            'spot': site.spot.host,
            'camera': site.camera.model_dump(mode='json', exclude_defaults=True),
        }
    )


def choose_simulator(task: Task, name: str | None) -> str:
    """Return mujoco, isaac or the path of a mapping file, if it can be started."""
    name = name or MUJOCO
    mapping = None if name.lower() in SIMULATORS else expanded(name).resolve()
    if mapping and not mapping.is_file():
        raise ModesuiteError(
            f"There is no simulator '{name}': use {' or '.join(SIMULATORS)}, or the mapping file "
            'of an Isaac Lab environment.'
        )
    require('sim', 'mujoco', 'cryptography')
    if name.lower() != MUJOCO:
        from sim_bridge.isaac import check_ready

        check_ready(task, mapping)
    return str(mapping or name.lower())
