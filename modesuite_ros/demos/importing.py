"""MoDeSuite's demonstration files: one step of picture, key and action for each 1/40 s."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from modesuite_ros.camera.frame import middle
from modesuite_ros.demos.folder import camera_of
from modesuite_ros.demos.pickled import DAMAGE, MAX_BYTES, read_array, read_objects
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array, Pixels, View
from modesuite_ros.tasks import Task
from modesuite_ros.vision.actions import GRIP
from modesuite_ros.vision.demo import Demo

MAX_STEPS = 20_000
GRIPPER_KEY = 'K'
# Base velocity and hand shift, in our own order and signs; then the hand's rotation.
MOTION, ROTATION = slice(0, 6), slice(6, 9)
WIDTHS = (9, 10)


def import_demo(path: Path, task: Task, look: str) -> Demo:
    """Steps that share a picture become one tick. Each action keeps only its direction."""
    size = camera_of(task).size
    views: list[View] = []
    actions: list[Array] = []
    last: Any = None
    try:
        for rgb, action in _steps(read_objects(path)):
            if np.array_equal(rgb, last):
                actions[-1] = np.where(action, action, actions[-1])
                continue
            views.append(View.of(len(views) / task.rate_hz, middle(Image.fromarray(rgb), size)))
            actions.append(action)
            last = rgb
        return Demo(task.name, 'imported', look, tuple(views), np.array(actions))
    except ModesuiteError as error:
        raise ModesuiteError(f'{path}: {error}') from error
    except OSError as error:
        raise ModesuiteError(f'Cannot read {path}: {error.strerror}.') from error
    except DAMAGE as error:
        raise ModesuiteError(
            f'{path} is damaged, or is no MoDeSuite demonstration: copy or download it again.'
        ) from error


def _steps(steps: list[Any]) -> Iterator[tuple[Pixels, Array]]:
    if not 0 < len(steps) <= MAX_STEPS:
        raise ModesuiteError(f'it has {len(steps):,} steps; give from 1 to {MAX_STEPS:,}.')
    grip, pressed = -1.0, False
    for number, step in enumerate(steps):
        if not (isinstance(step, dict) and step.keys() >= {'obs', 'action'}):
            raise ModesuiteError(f"step {number} needs 'obs' and 'action'; is it the right file?")
        rgb, values = read_array(step['obs']).squeeze(), read_array(step['action']).squeeze()
        if rgb.dtype != np.uint8 or rgb.shape[2:] not in ((3,), (4,)) or not rgb.size:
            raise ModesuiteError(
                f"step {number}: 'obs' is {rgb.dtype} {rgb.shape}; give one uint8 picture of "
                '(height, width, 3).'
            )
        if rgb.size * len(steps) > MAX_BYTES:  # a small file can use one picture over and over
            raise ModesuiteError(f'its pictures are over {MAX_BYTES:,} bytes; split it.')
        if values.shape not in [(n,) for n in WIDTHS] or not np.isfinite(values).all():
            raise ModesuiteError(f"step {number}: 'action' is wrong; give 9 or 10 finite values.")
        if values[ROTATION].any():
            raise ModesuiteError(
                f'step {number} turns the hand, which no image policy can; leave this file out.'
            )
        action = np.append(np.sign(values[MOTION], dtype=float), 0.0)
        # The key is the last one touched, so one press shows on every step until the next key.
        was_pressed, pressed = pressed, step.get('key') == GRIPPER_KEY
        if pressed and not was_pressed:
            action[GRIP] = grip = -grip
        yield rgb[..., :3], action
