"""The mocap node's and the camera node's part in a lockstep run."""

from dataclasses import dataclass
from random import Random

from modesuite_ros.camera.checks import Lens
from modesuite_ros.control.arbiter import Arbiter
from modesuite_ros.evaluation.episode import Episode
from modesuite_ros.mocap.scene import SceneEstimator, Ticker
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.spot.body import ARM
from modesuite_ros.state import Array, RobotState, Scene, View
from modesuite_ros.stop_codes import StopCause
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.motive.cameras import BODY_ID, Cameras
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.world import FilmedWorld, World

# What the image encoder adds to a command's delay. It is fixed, so that a run repeats exactly.
ENCODER_S = 0.04
# Between two views the world stops this often, to take up a command that has arrived.
STEPS_PER_VIEW = 5


@dataclass(frozen=True, slots=True)
class Reading:
    """One tick's frame."""

    truth: Scene  # at its exposure
    arrival_s: float
    seen: Scene | View | None
    error: StopCause | None = None  # holds the robot
    warning: str = ''  # why mocap sees nothing, which at first only pauses it
    base: tuple[Array, Array] | None = None


class Mocap:
    """Shuffled, noisy markers, through the tracker."""

    name = 'mocap'

    def __init__(self, world: World, faults: MotiveFaults, seed: int) -> None:
        if world.step_s:
            faults = faults.model_copy(update={'rate_hz': 1 / world.step_s})
        self._world, self._faults, self.step_s = world, faults, world.step_s or 1 / faults.rate_hz
        self._cameras, self._network = Cameras(faults, seed), Random(seed)
        self._arriving = (1 - faults.packet_loss) * (1 - faults.malformed) * (not faults.silent)
        settings = MocapSettings(host='none', body_id=BODY_ID, up_axis='z' if faults.z_up else 'y')
        self._estimator = SceneEstimator(world.task.object, settings)
        self._ticker = Ticker(world.task.rate_hz)

    def read(self, robot: RobotState) -> Reading | None:
        now_s, truth, faults = self._world.time_s, self._world.scene(), self._faults
        frame = self._cameras.frame(truth.base_position, truth.base_quat_wxyz, truth.points)
        if self._network.random() >= self._arriving:
            return None
        sighting = self._estimator.update(frame, now_s, robot.joint_position[ARM])
        if not self._ticker.due(now_s):
            return None
        arrival_s = now_s + faults.delay_s + self._network.uniform(0, faults.jitter_s)
        return Reading(truth, arrival_s, sighting.scene, None, sighting.problem, sighting.base)

    def tell(self, arbiter: Arbiter, reading: Reading) -> None:
        arbiter.hear_mocap(reading.truth.stamp_s, reading.base, reading.seen is not None)

    def judge(self, episode: Episode, reading: Reading) -> None:
        if isinstance(reading.seen, Scene):
            episode.hear_scene(reading.seen, reading.arrival_s)


class Camera:
    """The body camera, through the checks for a black or frozen picture."""

    name = 'camera'

    def __init__(self, world: FilmedWorld, faults: CameraFaults) -> None:
        self._world, self._silent, world.faults = world, faults.camera_silent, faults
        self.step_s = world.step_s or 1 / (STEPS_PER_VIEW * world.task.rate_hz)
        self._lens, self._ticker = Lens(world.task.camera), Ticker(world.task.rate_hz)

    def read(self, robot: RobotState) -> Reading | None:
        world, now_s = self._world, self._world.time_s
        if self._silent or not self._ticker.due(now_s):
            return None
        self._lens.hear_robot(robot)
        error = self._lens.check_image(rgb := world.view(), now_s)
        view = None if error else View.of(now_s, rgb)
        return Reading(world.scene(), now_s + ENCODER_S, view, error)

    def tell(self, arbiter: Arbiter, reading: Reading) -> None:
        if reading.seen:
            arbiter.hear_view(reading.seen.stamp_s)

    def judge(self, episode: Episode, reading: Reading) -> None:
        episode.hear_verdict(self._world.verdict(), reading.arrival_s)
