"""The fitted weights of the tracker's two networks."""

from functools import cache
from pathlib import Path

import numpy as np

from modesuite_ros.share import SHARE
from modesuite_ros.state import Array

VERSION = 1  # of the networks' inputs and layers


def weights_file(name: str) -> Path:
    return SHARE / 'config' / 'tracker' / f'{name}_v{VERSION}.npz'


@cache
def load_weights(name: str) -> dict[str, Array]:
    with np.load(weights_file(name)) as stored:
        return dict(stored)
