"""What one run of the graph was started with. Each node reads it, and each bag holds it."""

import fcntl
import os
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from modesuite_ros.mocap.calibration import Calibration
from modesuite_ros.settings import Settings
from modesuite_ros.site import Site
from modesuite_ros.tasks import Task


class Run(Settings):
    """It holds no login: that travels in the environment of the nodes that need it."""

    version: Literal[1] = 1
    task: Task
    site: Site
    calibration: Calibration
    policy: Path | None  # None records demonstrations by teleop
    policy_sha256: str
    simulator: str | None  # mujoco, isaac or a mapping file; None on a real site
    clock: Path | None = None  # the simulator's, in lockstep
    namespace: str
    record: Path
    rule: str | None
    shadow: bool
    take_lease: bool
    hold_estop: bool
    episodes: int | None  # None goes on until Ctrl-C, and leaves every start to the operator
    seed: int
    faults: tuple[str, ...]
    animation: Path | None
    json_lines: bool
    label: str = ''
    speed: float = 1.0  # the fraction of the task file's speed limits that `task` keeps
    speed_reason: str = ''
    site_sha256: str | None = None  # see `compute_site_digest`; None in simulation
    plugin_sha256: tuple[str, ...] = ()

    @model_validator(mode='after')
    def _keeps_real_time(self) -> Self:
        if self.clock and not self.simulator:
            raise ValueError('a real robot cannot run on simulated time; drop the clock')
        return self

    @property
    def demonstrate(self) -> bool:
        return self.policy is None

    @property
    def nodes(self) -> list[str]:
        bridge, policy = ['sim_bridge'] * bool(self.simulator), ['policy'] * bool(self.policy)
        return [*bridge, 'spot', 'judge', *policy, self.task.sensor, 'teleop']


class RunFolder:
    """The private folder through which the launcher and its nodes reach each other without ROS."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lab_up = path / 'lab_up'  # exists once the simulator has started
        self.ready = path / 'ready'  # exists once every node has been heard

    def write(self, run: Run) -> None:
        (self.path / 'run.json').write_text(run.model_dump_json())
        (self.path / 'launcher').write_text(str(os.getpid()))

    def read(self) -> Run:
        return Run.model_validate_json((self.path / 'run.json').read_bytes())

    @property
    def launcher_pid(self) -> int:
        return int((self.path / 'launcher').read_text())

    def error_file(self, node: str) -> Path:
        return self.path / f'{node}.error'

    @property
    def first_error(self) -> str:
        """Why a node has given up, if one has."""
        files = sorted(self.path.glob('*.error'), key=os.path.getmtime)
        return files[0].read_text() if files else ''

    def claim_robot(self) -> None:
        """Mark this process, for as long as it lives, as the one that may command the robot."""
        fcntl.flock(os.open(self.path, os.O_RDONLY), fcntl.LOCK_EX)

    @property
    def robot_claimed(self) -> bool:
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False
