"""`modesuite sim`."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from select import select
from typing import TYPE_CHECKING, Annotated

from typer import Option

from modesuite_ros.cli.run import Faults, JsonLines, TaskName
from modesuite_ros.console import STOP_SIGNALS, emit, say
from modesuite_ros.errors import ModesuiteError, extra

if TYPE_CHECKING:
    from sim_bridge.lab import VirtualLab

Port = Annotated[int, Option(min=0, max=65535, help='By default, a free one.')]


def sim(
    task: TaskName,
    seed: Annotated[int, Option(min=0, help='It draws the start and the material.')] = 0,
    spot_port: Port = 0,
    natnet_port: Port = 0,
    faults: Faults = None,
    json_lines: JsonLines = False,
) -> None:
    """Serve the virtual lab alone, on loopback, for any Spot or NatNet client."""
    from modesuite_ros.site import discovery_environment, virtual_addresses, virtual_site
    from modesuite_ros.tasks import load_task

    os.environ.update(discovery_environment(None))
    loaded = load_task(task)
    with extra('sim'):
        from sim_bridge.lab import VirtualLab

    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    with tempfile.TemporaryDirectory(prefix='modesuite_') as folder, ExitStack() as stack:
        topic = f'/virtual_{os.getpid()}/camera/image'
        site = virtual_site(Path(folder), spot_port, natnet_port, topic)
        lab = VirtualLab(loaded, Path(folder), seed, site)
        sensor = f'Motive: {site.motive.host} port {site.motive.command_port}'
        if loaded.camera:
            with extra('ros'):
                from sim_bridge.camera import lone_camera
            lab.on_image, sensor = stack.enter_context(lone_camera(topic)), f'Camera: {topic}'
        with lab:
            for fault in faults or ():
                lab.inject(fault)
            login = lab.login.environment
            if json_lines:
                addresses = virtual_addresses(site, login)
                emit('ready', **addresses, site=lab.site_file, pids={'sim_bridge': os.getpid()})
            else:
                say(
                    f'Spot:   {site.spot.host} port {site.spot.port}, '
                    f'certificate {site.spot.certificate}\n'
                    f'{sensor}\n'
                    'To rehearse with it as a site, in another terminal:\n'
                    f'  export {" ".join(f"{name}={value}" for name, value in login.items())}\n'
                    f'  modesuite doctor {task} --site {lab.site_file}\n'
                    f'  modesuite run {task} --site {lab.site_file}\n'
                    'Here, Enter lays out a new start, a typed fault such as tablet_stands or '
                    'occlusion=0.1 sets it, and Ctrl-C ends.'
                )
            _attend(lab, count(seed + 1), stop)


def _attend(lab: 'VirtualLab', seeds: Iterator[int], stop: threading.Event) -> None:
    """Be the lab's crew, as told from the terminal."""
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # in the background, a read fails instead
    terminal = [0] if os.isatty(0) else []
    while not stop.is_set():
        if lab.error:
            raise ModesuiteError(f'The simulator failed: {lab.error}.')
        with suppress(OSError):
            if select(terminal, [], [], 0.2)[0] and (line := os.read(0, 4096)):
                say(_obey(lab, line.decode(errors='replace').strip(), seeds))


def _obey(lab: 'VirtualLab', fault: str, seeds: Iterator[int]) -> str:
    if not fault:
        lab.reset(seed := next(seeds))
        return f'Robot and object are at the start of seed {seed}.'
    try:
        lab.inject(fault)
    except ModesuiteError as error:
        return str(error)
    return f'Set {fault}.'
