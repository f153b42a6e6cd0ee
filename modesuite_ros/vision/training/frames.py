"""Demonstrations as rows to learn from, with their features cached on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from modesuite_ros.camera.frame import middle
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array
from modesuite_ros.vision.actions import DISCRETE, GRIP, GRIP_THRESHOLD, HAND_LABELS, IDLE
from modesuite_ros.vision.cache import cached, key_of
from modesuite_ros.vision.demo import Demo
from modesuite_ros.vision.encoder import Encoder, pixels_of
from modesuite_ros.vision.training.recipe import Recipe

# A grasp is one tick in a hundred, and the task fails without it.
GRIP_WEIGHT = 3.0
VECTORS = np.array(list(DISCRETE.values()))


@dataclass(frozen=True)
class Frames:
    """The ticks of one demonstration that are learnt from."""

    path: Path  # of the features, in the cache
    hand: Array  # (n, 4) as HAND_LABELS; NaN where the demonstration does not say
    labels: Array  # (n, 7) actions, or (n, 14) shares of the discrete actions
    weights: Array  # (n,)

    @property
    def tokens(self) -> NDArray[np.float16]:
        """(n, tokens, channels). Mapped at each use, as every mapping holds a file open."""
        try:
            return np.load(self.path, mmap_mode='r')
        except (OSError, ValueError, EOFError) as error:
            raise ModesuiteError(f'{self.path} is damaged: delete it and train again.') from error

    @property
    def class_tokens(self) -> Array:
        return np.array(self.tokens[:, 0], float)


def frames_of(demo: Demo, encoder: Encoder, size: tuple[int, int], recipe: Recipe) -> Frames | None:
    """Return None for a demonstration in which nothing is done."""
    switches = _grip_switches(demo)
    actions = demo.actions.copy()
    if recipe.actions == 'discrete':
        # One action at a time: a grip that is merely kept up must not crowd out the motion.
        actions[:, GRIP] = np.where(switches, np.sign(actions[:, GRIP]), 0)
        actions[switches, :GRIP] = 0
    busy = switches | (abs(actions[:, :GRIP]).max(1) > IDLE)
    if not busy.any():
        return None
    # A person's pauses would teach the robot to freeze, and no discrete action means waiting.
    useful = busy | (demo.source == 'scripted' and recipe.actions == 'continuous')
    ticks = np.flatnonzero(useful)

    labels = actions[ticks]
    if recipe.actions == 'discrete':
        labels = (labels @ VECTORS.T).clip(0)
        labels /= labels.sum(1, keepdims=True)
    hand = np.full((len(demo), len(HAND_LABELS)), np.nan)
    if demo.hand is not None:
        hand[:, :3] = demo.hand
    if demo.grip_open is not None:
        hand[:, 3] = demo.grip_open
    weights = np.where(switches[ticks], GRIP_WEIGHT, 1.0)
    return Frames(_encoded(demo, ticks.tolist(), encoder, size), hand[ticks], labels, weights)


def joined(frames: Sequence[Frames], field: str) -> Array:
    return np.concatenate([getattr(item, field) for item in frames])


def _grip_switches(demo: Demo) -> NDArray[np.bool_]:
    """Return the ticks whose action changes the grip."""
    asks = np.flatnonzero(abs(demo.actions[:, GRIP]) > GRIP_THRESHOLD)
    opens = demo.actions[asks, GRIP] < 0
    if demo.grip_open is None:
        changes = np.diff(opens, prepend=~opens[:1])
    else:
        changes = opens != (demo.grip_open[asks] > 0.5)
    return np.isin(np.arange(len(demo)), asks[changes])


def _encoded(demo: Demo, ticks: list[int], encoder: Encoder, size: tuple[int, int]) -> Path:
    views = [demo.views[tick] for tick in ticks]

    def encode(path: Path) -> None:
        # Views of another size, such as imported ones, are cut as the camera node would cut them.
        pictures = (middle(Image.fromarray(pixels_of(view)), size) for view in views)
        features = np.array([encoder(rgb) for rgb in pictures], np.float16)
        np.save(path, features.reshape(len(views), encoder.settings.tokens, -1))

    digest = sha256(b''.join(view.jpeg for view in views)).hexdigest()
    return cached('features', f'{key_of(encoder.key, size, digest)}.npy', encode)
