"""Procedural textures. Each family returns a (SIDE, SIDE) blend between two colours."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from modesuite_ros.state import Array, Pixels

SIDE = 64
Family = Callable[[Generator], Array]

_U, _V = np.meshgrid(*[np.arange(SIDE) / SIDE] * 2)
_FREQUENCY = np.hypot(*np.meshgrid(np.fft.rfftfreq(SIDE), np.fft.fftfreq(SIDE))) + 1 / SIDE


def paint(blend: Array, first: Array, second: Array) -> Pixels:
    """Colours run from 0 to 1."""
    return (255 * (first + blend[..., None] * (second - first))).astype(np.uint8)


def flat(rng: Generator) -> Array:
    return 0 * _U


def clouds(rng: Generator) -> Array:
    spectrum = np.fft.rfft2(rng.normal(size=_U.shape)) / _FREQUENCY ** rng.uniform(0.3, 2.5)
    noise = np.fft.irfft2(spectrum)
    return (noise - noise.min()) / np.ptp(noise)


def blobs(rng: Generator) -> Array:
    return (clouds(rng) > rng.uniform(0.4, 0.6)).astype(float)


def stripes(rng: Generator) -> Array:
    a, b = rng.permutation([rng.integers(1, 7), rng.integers(-3, 4) * rng.integers(2)])
    wave = np.sin(2 * np.pi * (a * _U + b * _V)) + rng.uniform(-0.9, 0.9)
    return (0.5 + wave * rng.choice((0.5, 5))).clip(0, 1)


def checks(rng: Generator) -> Array:
    a, b = 2 * rng.integers(1, 5, 2)
    return (np.floor(a * _U) + np.floor(b * _V)) % 2


def dots(rng: Generator) -> Array:
    count = rng.integers(1, 7)
    return (np.hypot(count * _U % 1 - 0.5, count * _V % 1 - 0.5) < rng.uniform(0.15, 0.45)).astype(
        float
    )


def patches(rng: Generator) -> Array:
    blend = 0 * _U
    for x, y, width, height in rng.integers(0, SIDE, (rng.integers(3, 25), 4)):
        blend[y : y + height // 2 + 1, x : x + width // 2 + 1] = rng.uniform()
    return blend


TRAINING: tuple[Family, ...] = (flat, flat, clouds, clouds, blobs, stripes, checks, dots, patches)

# Training never draws the families below.


def bricks(rng: Generator) -> Array:
    row = np.floor(8 * _V).astype(int)
    along = 4 * _U + row % 2 / 2
    shade = rng.uniform(0, 0.3, (8, 4))[row, along.astype(int) % 4]
    return np.where((8 * _V % 1 < 0.12) | (along % 1 < 0.06), 1.0, shade)


def planks(rng: Generator) -> Array:
    board = np.floor(4 * _V).astype(int)
    phase, shade = rng.uniform(0, 1, (2, 4))[:, board]
    grain = np.sin(90 * _V + 2 * np.sin(2 * np.pi * (_U + phase)))
    return np.where(4 * _V % 1 < 0.05, 1.0, 0.15 + 0.4 * shade + 0.15 * grain)


def tartan(rng: Generator) -> Array:
    threads = rng.choice((0.0, 0.2, 0.5), 16).repeat(SIDE // 16)
    return threads + threads[:, None]


def chevrons(rng: Generator) -> Array:
    return ((4 * _V + 2 * np.abs(4 * _U % 1 - 0.5)) % 1 < 0.5).astype(float)


def cells(rng: Generator) -> Array:
    x, y, shade = rng.uniform(0, 1, (3, 30, 1, 1))
    distance = np.hypot((_U - x + 0.5) % 1 - 0.5, (_V - y + 0.5) % 1 - 0.5)
    return shade.ravel()[distance.argmin(0)]
