"""Checks of this computer: room for the bags, and time for the policy."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import Policy, load_policy, make_runner
from modesuite_ros.preflight.finding import Finding, failed, judged
from modesuite_ros.state import RobotState, View
from modesuite_ros.tasks import Task
from modesuite_ros.vision.encoder import Encoder
from modesuite_ros.vision.runner import ImageRunner

MIN_FREE_GB = 2.0
INFERENCES = 20
TICK_SHARE = 0.5  # of the period; the rest is for the wire
IMAGE_TICK_SHARE = 0.9  # an encoder has only to keep up


def check_disk(folder: Path) -> Finding:
    folder = folder.resolve()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free_gb = shutil.disk_usage(existing).free / 1e9
    return judged(
        'disk space',
        free_gb >= MIN_FREE_GB,
        f'{free_gb:.1f} GB free in {existing} (at least {MIN_FREE_GB:g} is needed)',
        'free some, or record to another disk',
    )


def check_policy(
    task: Task | None, name: str | None, view: View | None = None, robot: RobotState | None = None
) -> Iterator[Finding]:
    """Time the policy. An image policy is also asked whether it knows the camera's view."""
    name = name or (task.policy if task else '')
    if not name:
        yield Finding('inference', 'skipped', 'give --policy to time one')
        return
    try:
        policy = load_policy(name)
        runner = make_runner(policy, task) if task else None
        yield _timed(policy, task, runner.encoder if isinstance(runner, ImageRunner) else None)
    except ModesuiteError as error:
        yield failed('inference', error)
        return
    if view and robot and isinstance(runner, ImageRunner):
        try:
            runner.check(view, robot)
            yield Finding('view', 'ok', 'like those of the demonstrations')
        except ModesuiteError as error:  # the robot may yet be sitting, or facing elsewhere
            yield failed('view', error)._replace(status='warn')


def _timed(policy: Policy, task: Task | None, encoder: Encoder | None) -> Finding:
    image = policy.manifest.image
    encoder = encoder or (Encoder(image.encoder) if image else None)
    times_s = []
    for _ in range(INFERENCES):
        start_s = time.perf_counter()
        if image and encoder:
            encoder(np.zeros((*image.camera_size[::-1], 3), np.uint8))
        policy.infer(np.zeros(policy.input_width))
        times_s.append(time.perf_counter() - start_s)
    share = IMAGE_TICK_SHARE if image else TICK_SHARE
    limit_s = share / (task.rate_hz if task else Task.model_fields['rate_hz'].default)
    return judged(
        'inference',
        median(times_s) <= limit_s,
        f'{policy.path.stem} takes {1000 * median(times_s):.2f} ms (limit {1000 * limit_s:.0f})',
        'close other programs, plug in the power, or use a smaller policy',
    )
