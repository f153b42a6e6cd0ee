"""Everything that can be checked before a run, without taking the lease or moving the robot."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from modesuite_ros.errors import LinkError, ModesuiteError
from modesuite_ros.mocap.calibration import Calibration, describe_missing_steps, load_calibration
from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.preflight.camera import check_camera
from modesuite_ros.preflight.computer import check_disk, check_policy
from modesuite_ros.preflight.finding import Finding, failed
from modesuite_ros.preflight.markers import check_markers
from modesuite_ros.preflight.robot import check_robot
from modesuite_ros.preflight.room import CALIBRATE, check_room
from modesuite_ros.preflight.stream import check_stream, record
from modesuite_ros.site import Site
from modesuite_ros.spot.body import ARM
from modesuite_ros.spot.link import Link
from modesuite_ros.state import RobotState, View
from modesuite_ros.tasks import Task

__all__ = ['Finding', 'examine']


def examine(
    site: Site, task: Task | None, policy: str | None, folder: Path, watch_s: float
) -> Iterator[Finding]:
    """Run the checks. One that fails hides only those that could not be judged without it."""
    with ExitStack() as stack:
        link = robot = None
        try:
            link = stack.enter_context(Link(site.spot, site.connect_timeout_s))
            with suppress(LinkError):  # the checks of the link, below, name it
                robot = link.read().state
        except ModesuiteError as error:
            link = None
            yield failed('Spot link', error)
        # The sensors come between the time sync and its check, so that a clock has time to jump.
        view = yield from _sensors(site, task, robot, watch_s)
        try:
            yield from check_robot(link, site.spot) if link else ()
        except ModesuiteError as error:
            yield failed('Spot link', error)
    yield check_disk(folder)
    yield from check_policy(task, policy, view, robot)


def _sensors(
    site: Site, task: Task | None, robot: RobotState | None, watch_s: float
) -> Generator[Finding, None, View | None]:
    """Check what the task needs, or with no task all that the site has. Return a view, if any."""
    camera = task.camera if task else site.camera
    if not camera or (site.mocap and not task):
        yield from _mocap(site, task, robot, watch_s)
    return (yield from check_camera(site, task, watch_s)) if camera else None


def _mocap(
    site: Site, task: Task | None, robot: RobotState | None, watch_s: float
) -> Iterator[Finding]:
    try:
        calibration = load_calibration(site.calibration)
        yield _calibrated(calibration)
    except ModesuiteError as error:
        calibration = None
        yield Finding('calibration', 'fail', str(error).partition(';')[0].rstrip('.'), CALIBRATE)
    try:
        with NatNetClient(site.motive) as client:
            client.connect(site.connect_timeout_s)
            recording = record(client, watch_s)
            yield from check_stream(client, recording)
    except ModesuiteError as error:
        yield failed('Motive link', error)
        return
    if calibration is None or any(frame.playback for frame in recording.frames):
        return
    fences = [fence for fence in (site.fence, task and task.fence) if fence]
    findings = list(check_room(recording, site.motive, calibration, robot, fences))
    yield from findings
    if any(finding.status == 'fail' for finding in findings):
        yield Finding('marker count', 'skipped', "the robot's place must be right first")
        return
    arm = None if robot is None else robot.joint_position[ARM]
    try:
        shape = task.object if task else None
        yield from check_markers(recording.frames, site.motive, calibration, shape, arm)
    except ModesuiteError as error:
        yield failed('marker spacing', error)


def _calibrated(calibration: Calibration) -> Finding:
    if missing := describe_missing_steps(calibration):
        return Finding('calibration', 'fail', *missing)
    return Finding('calibration', 'ok', f'sha256 {calibration.sha256[:12]}')
