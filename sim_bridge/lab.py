"""The virtual lab: a physics world behind a virtual Spot, and a virtual Motive or a camera."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self, cast

import yaml

from modesuite_ros import clock
from modesuite_ros.mocap.calibration import STEP_RESIDUALS, Calibration, save_calibration
from modesuite_ros.mocap.scene import Ticker
from modesuite_ros.site import Site, virtual_login, virtual_site
from modesuite_ros.state import Pixels
from modesuite_ros.tasks import Task
from sim_bridge.faults import Faults
from sim_bridge.motive import VirtualMotive
from sim_bridge.spot.login import Login
from sim_bridge.spot.robot import VirtualSpot
from sim_bridge.spot.server import SpotServer
from sim_bridge.world import FilmedWorld, open_world

# Physics that falls further behind the clock than this skips ahead, as a camera drops frames.
MAX_LAG_S = 0.1
# With no markers to stream, the world takes steps of this length.
FILMED_STEP_S = 0.02
# Unless a fault offsets them, the virtual Motive's frames are exactly the task's and the body's.
EXACT_CALIBRATION = Calibration(residuals=dict.fromkeys(STEP_RESIDUALS.values(), 0.0))


class VirtualLab:
    """It writes a site file and its calibration into `folder`.

    While it is entered, it runs in real time in a thread of its own. On a simulated clock it has
    no thread: call `advance` and `sense` in turn.
    """

    def __init__(
        self,
        task: Task,
        folder: Path,
        seed: int = 0,
        site: Site | None = None,
        login: dict[str, str] | None = None,
        simulator: str = 'mujoco',
        rule: str | None = None,
    ) -> None:
        calibration_path = (folder / 'calibration.yaml').resolve()
        save_calibration(EXACT_CALIBRATION, calibration_path)
        site = site or virtual_site(folder)
        self.site = site = site.model_copy(update={'calibration': calibration_path})
        self.login = Login(folder / 'spot.pem', login or virtual_login())
        self.site_file = folder / 'site.yaml'
        self.error: Exception | None = None  # what ended the lab's thread
        self.lock = threading.Lock()  # hold it to touch the world
        self.on_image: Callable[[float, Pixels], None] = lambda *_: None  # with its Unix time
        with ExitStack() as stack:
            self.world = open_world(task, simulator, rule=rule)
            stack.callback(self.world.close)
            self.world.reset(seed)
            self.spot = VirtualSpot(self.world)
            self.server = SpotServer(self.spot, self.login, site.spot.port)
            stack.callback(self.server.close)
            self.motive = VirtualMotive(site.motive.command_port, seed=seed)
            stack.callback(self.motive.close)
            self._devices = stack.pop_all()
        self.filmed = cast(FilmedWorld, self.world) if task.camera else None
        self._shutter, self._elapsed_s = Ticker(task.rate_hz), 0.0
        self._set_faults(Faults())
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.site_file.write_text(yaml.safe_dump(site.model_dump(mode='json', exclude_unset=True)))

    def __enter__(self) -> Self:
        if not clock.is_simulated():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self._devices.close()

    @property
    def step_s(self) -> float:
        return self.world.step_s or (FILMED_STEP_S if self.filmed else 1 / self.motive.rate_hz)

    def reset(self, seed: int) -> None:
        """Put robot and object at a new random start. Power and lease stay as they are."""
        with self.lock:
            self.world.reset(seed)
            with self.spot.lock:
                self.spot.motion.reset()

    def inject(self, fault: str) -> None:
        """Switch a fault on or off, given as `name=value`."""
        with self.lock, self.spot.lock:
            present = self._faults._replace(spot=self.spot.faults, motive=self.motive.faults)
            self._set_faults(present.changed(fault, self.world.task))

    def _set_faults(self, faults: Faults) -> None:
        self._faults, self.motive.faults = faults, faults.motive
        self.spot.set_faults(faults.spot)
        if step_s := self.world.step_s:
            self.motive.faults = faults.motive.model_copy(update={'rate_hz': 1 / step_s})
        if self.filmed:
            self.filmed.faults = faults.camera

    def advance(self) -> None:
        self._elapsed_s += self.step_s
        self.spot.step(self.step_s)

    def sense(self) -> None:
        """Send what the cameras see now."""
        if not self.filmed:
            scene = self.world.scene()
            self.motive.send(scene.base_position, scene.base_quat_wxyz, scene.points)
        elif self._shutter.due(self._elapsed_s) and not self._faults.camera.camera_silent:
            self.on_image(clock.now(), self.filmed.view())

    def _run(self) -> None:
        due_s = time.monotonic()
        try:
            while not self._closing.is_set():
                due_s = max(due_s + self.step_s, time.monotonic() - MAX_LAG_S)
                # Sending comes last, so that the client's work does not compete with the physics.
                time.sleep(max(due_s - time.monotonic(), 0))
                with self.lock:
                    self.advance()
                    self.sense()
        except Exception as error:
            self.error = error
            raise
