"""The one description of the graph, which `modesuite run` and the launch files both start."""

import hashlib
import os
import re
import secrets
import shutil
import signal
import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt

from modesuite_ros import clock
from modesuite_ros.control.limits import Fence
from modesuite_ros.errors import ModesuiteError, require, sentence
from modesuite_ros.evaluation.contract import MUJOCO
from modesuite_ros.evaluation.promotion import Permit, permit
from modesuite_ros.files import expanded
from modesuite_ros.launching import choose_simulator, compute_site_digest, find_policy, slowed
from modesuite_ros.mocap.calibration import Calibration, describe_missing_steps, load_calibration
from modesuite_ros.run import Run, RunFolder
from modesuite_ros.settings import Settings
from modesuite_ros.site import (
    LOGIN_VARIABLES,
    Site,
    discovery_environment,
    load_site,
    virtual_login,
    virtual_site,
)
from modesuite_ros.tasks import Judge, Task, load_task
from modesuite_ros.tasks.plugins import hash_plugins

NODES = {
    'sim_bridge': 'sim_bridge.node:SimBridgeNode',
    'spot': 'modesuite_ros.nodes.spot:SpotNode',
    'judge': 'modesuite_ros.nodes.judge:JudgeNode',
    'policy': 'modesuite_ros.nodes.policy:PolicyNode',
    'mocap': 'modesuite_ros.nodes.mocap:MocapNode',
    'camera': 'modesuite_ros.nodes.camera:CameraNode',
    'teleop': 'modesuite_ros.nodes.teleop:TeleopNode',
}
SIMULATED_SITE_OVERRIDES = {
    'connect_timeout_s': 30.0,  # the virtual lab shares its computer with the graph
    'unstamped_cmd_vel': True,
}
# After a node dies in simulation, the rest run on until the episode's bag shows the stop.
GRACE_S = 3.5
# Sitting down, or drawing the animation, may take this long after Ctrl-C.
SHUTDOWN_S = 60.0


class Options(Settings):
    task: str
    site: Path | None = None
    policy: str | None = None
    sim: str | None = None
    lockstep: bool = False
    record: Path = Path('runs')
    shadow: bool = False
    episodes: NonNegativeInt | None = None  # by default 1 in simulation, and no limit on a site
    seed: NonNegativeInt | None = None
    rule: str | None = None
    namespace: str | None = None
    take_lease: bool = False
    hold_estop: bool = False
    faults: tuple[str, ...] = ()
    animation: Path | None = None
    json_lines: bool = False
    label: str = ''
    speed: Annotated[float, Field(ge=0.01, le=1)] = 1.0
    full_speed: str | None = None
    demonstrate: bool = False  # no policy runs, and each episode is driven by teleop


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    environment: dict[str, str]


class Graph:
    """Checks the options and prepares a run, but starts nothing. `close` it afterwards."""

    def __init__(self, options: Options) -> None:
        check_options(options)
        require('ros', 'rclpy')
        task = load_task(options.task)
        Judge(task, options.rule)
        simulator = None if options.site else choose_simulator(task, options.sim)
        policy = None if options.demonstrate else find_policy(task, options.policy)
        if policy and task.camera:
            _prepare_encoder(policy, task)
        site = options.site and _load_site(options.site, task)
        calibration = load_calibration(site.calibration if site else None)
        site_sha256, allowed = None, Permit(1.0, '')
        if options.site and site:
            site_sha256 = compute_site_digest(options.site, site, task, calibration)
            if policy and not options.shadow:  # only then can a policy move a real robot
                _check_calibration(options.site, task, calibration)
                allowed = _permit(options, policy, task, site_sha256)
        if options.speed < allowed.speed:
            allowed = Permit(options.speed, f'Speed is held to {options.speed:.0%}, as you asked.')
        task = slowed(task, allowed.speed)
        if site and site.fence:
            task = task.model_copy(update={'fence': _overlap(task.fence, site.fence, options)})
        record = _writable(options.record)
        namespace, self._claim = _claim_namespace(options)
        self.folder = RunFolder(Path(tempfile.mkdtemp(prefix='modesuite_')))
        self.login = _login(options)
        lockstep = options.lockstep or simulator not in (None, MUJOCO)
        self.run = Run(
            task=task,
            site=site or virtual_site(self.folder.path).model_copy(update=SIMULATED_SITE_OVERRIDES),
            calibration=calibration,
            policy=policy,
            policy_sha256=hashlib.sha256(policy.read_bytes()).hexdigest() if policy else '',
            simulator=simulator,
            clock=clock.create(self.folder.path / 'clock') if lockstep else None,
            namespace=namespace,
            record=record,
            rule=options.rule,
            shadow=options.shadow,
            take_lease=options.take_lease,
            hold_estop=options.hold_estop,
            episodes=1 if options.episodes is None and not site else options.episodes or None,
            seed=secrets.randbelow(10**6) if options.seed is None else options.seed,
            faults=options.faults,
            animation=options.animation and options.animation.resolve(),
            json_lines=options.json_lines,
            label=options.label,
            speed=allowed.speed,
            speed_reason=allowed.reason,
            site_sha256=site_sha256,
            plugin_sha256=hash_plugins(task.plugins),
        )
        self.folder.write(self.run)

    def close(self) -> None:
        shutil.rmtree(self.folder.path, ignore_errors=True)
        self._claim.close()

    @property
    def processes(self) -> list[Process]:
        environment = {
            **{key: value for key, value in os.environ.items() if key not in LOGIN_VARIABLES},
            **discovery_environment(self.run.site),
            'OPENBLAS_NUM_THREADS': '1',
            'OMP_NUM_THREADS': '1',
            # We draw with OSMesa. GLFW would start a process as it loads, that may outlive us.
            'MUJOCO_GL': 'disable',
        }
        return [
            Process(
                name,
                [sys.executable, '-m', 'modesuite_ros.nodes', NODES[name], str(self.folder.path)],
                {**environment, **self.login} if name in ('spot', 'sim_bridge') else environment,
            )
            for name in self.run.nodes
        ]

    def after_exit(self, name: str, code: int) -> tuple[str, float | None]:
        """Return why a node ended ('' if its work was done), and how long the rest go on.

        On a site the robot stays up for teleop, without limit, unless the spot node itself is gone.
        """
        if code == 0 and name == 'judge':
            return '', 0.0
        cause = self.error_of(name) or sentence(
            f'The {name} node was killed by {signal.Signals(-code).name}'
            if code < 0
            else f'The {name} node ended with status {code}'
        )
        if not self.folder.ready.exists() or (self.error_of(name) and self.run.simulator):
            return cause, 0.0
        if self.run.simulator or name == 'spot':
            return cause, GRACE_S
        return f'{cause} The policy cannot run; teleop and Ctrl-C still work.', None

    def error_of(self, name: str) -> str:
        path = self.folder.error_file(NODES[name])
        error = path.read_text() if path.exists() else ''
        return error[:1].upper() + error[1:]


def check_options(options: Options) -> None:
    simulated = {
        'sim': options.sim,
        'lockstep': options.lockstep,
        'fault': options.faults,
        'animation': options.animation,
    }
    if options.site and (given := [name for name, value in simulated.items() if value]):
        raise ModesuiteError(
            f'A site is a real lab, and {given[0]} is for a simulated one: drop one.'
        )
    if options.animation and options.animation.suffix.lower() != '.gif':
        raise ModesuiteError(
            f'The animation is a GIF, not {options.animation}: end its name in .gif.'
        )


def _prepare_encoder(policy: Path, task: Task) -> None:
    """Its first use downloads and converts the weights, which no node should have to wait for."""
    from modesuite_ros.policy import load_policy, make_runner

    make_runner(load_policy(policy), task)


def _load_site(path: Path, task: Task) -> Site:
    site = load_site(path)
    if getattr(site, task.sensor) is None:
        raise ModesuiteError(
            f'{path}: {task.sensor}: the task {task.name} needs this section; add it, as in '
            'config/site.example.yaml.'
        )
    return site


def _check_calibration(site_path: Path, task: Task, calibration: Calibration) -> None:
    """Without both transforms, the policy's inputs, the fence and the obstacles are misplaced."""
    if not task.camera and (missing := describe_missing_steps(calibration)):
        cause, remedy = missing
        raise ModesuiteError(
            f'{site_path}: calibration: {cause}, so a policy can run only with --shadow; {remedy}.'
        )


def _permit(options: Options, policy: Path, task: Task, site_sha256: str) -> Permit:
    if reason := (options.full_speed or '').strip():
        return Permit(1.0, f'Full speed, on the word of the operator: {sentence(reason)}')
    return permit(policy, task, site_sha256, options.rule)


def _login(options: Options) -> dict[str, str]:
    """A simulated run never sees the real robot's login."""
    if options.site:
        return {name: os.environ.get(name, '') for name in LOGIN_VARIABLES}
    return virtual_login()


def _overlap(task: Fence, site: Fence, options: Options) -> Fence:
    lower, upper = tuple(map(max, task.lower, site.lower)), tuple(map(min, task.upper, site.upper))
    try:
        return Fence.model_validate({'lower': lower, 'upper': upper})
    except ValueError:
        raise ModesuiteError(
            f"{options.site}: fence: it misses the task's fence; give it in the task frame."
        ) from None


def _writable(folder: Path) -> Path:
    try:
        folder = expanded(folder).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ModesuiteError(
            f'Cannot record to {folder} ({error.strerror}): choose another folder.'
        ) from error
    return folder


def _claim_namespace(options: Options) -> tuple[str, socket.socket]:
    """Keep other graphs on this computer out of ours, so that none can command another's robot."""
    names = ['robot'] if options.site else ['sim', *(f'sim{number}' for number in range(2, 100))]
    if options.namespace:
        names = [options.namespace.strip('/')]
        if not re.fullmatch(r'[A-Za-z]\w{0,29}(/[A-Za-z]\w{0,29})?', names[0], re.ASCII):
            raise ModesuiteError(
                f"'{options.namespace}' is no ROS namespace: use a word, such as lab1."
            )
    claim = socket.socket(socket.AF_UNIX)
    for name in names:
        try:
            claim.bind(f'\0modesuite_ros/{os.environ.get("ROS_DOMAIN_ID") or 0}/{name}')
            return f'/{name}', claim
        except OSError:
            continue
    claim.close()
    raise ModesuiteError(
        f'A graph already runs in /{names[0]}: stop it, or choose another namespace.'
    )
