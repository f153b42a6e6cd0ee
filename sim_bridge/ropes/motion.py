"""Families of rope motion, many ropes at a time. Arrays are (frames, ropes, nodes, 3) metres."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from modesuite_ros.state import Array

NODES = 17
RATE_HZ = 300
SUBSTEPS = 2
SETTLE_S = 1.5
GRAVITY = np.array([0, 0, -9.81])

Range = tuple[float, float]


@dataclass(frozen=True)
class Family:
    """Ranges from which each rope's properties are drawn."""

    span: Range | None = None  # mean distance between held ends / length; None frees the far end
    far_hand: float = 1.0  # how much the far end moves, relative to the near one
    bending: Range = (1e-4, 0.1)  # flexural rigidity / mass per length, m^4/s^2
    wave_speed: Range = (25, 40)  # of stretch, m/s
    tempo_hz: Range = (0.25, 1.3)
    speed: Range = (0.15, 1.0)  # of the hands, m/s
    pitch: Range = (-1.5, 0.3)  # at which the near hand holds the rope, rad
    floor: Range | None = None  # depth below the hand / length
    tip_mass: float = 1.0  # relative to another node's
    circling: bool = False

    @property
    def elastic(self) -> bool:
        return self.wave_speed[1] <= 20


FAMILIES = {
    'swing': Family(),
    'whip': Family(bending=(1e-4, 0.02), tempo_hz=(1.0, 2.5), speed=(0.2, 0.9)),
    'rod': Family(bending=(0.3, 30), pitch=(-0.8, 0.8)),
    'fold': Family(span=(0.2, 0.7), speed=(0.3, 1.3)),
    'cable': Family(span=(0.4, 0.85), bending=(0.02, 2), pitch=(-1, 1), speed=(0.2, 1.2)),
    'tied': Family(span=(0.4, 0.85), far_hand=0, speed=(0.3, 1.3)),
    'drag': Family(floor=(0.2, 0.7), speed=(0.3, 1.3)),
    'belt': Family(span=(1.1, 1.7), far_hand=0.3, wave_speed=(4, 20), speed=(0.3, 1.3)),
    'skip': Family(span=(0.5, 0.85), tempo_hz=(0.8, 1.6), speed=(0.1, 0.5), circling=True),
    'plumb': Family(tip_mass=15, tempo_hz=(0.3, 1.0)),
    'sling': Family(span=(1.2, 1.6), far_hand=0, wave_speed=(4, 12), circling=True),
    'leash': Family(span=(0.9, 1.7), far_hand=0, wave_speed=(4, 20), speed=(0.2, 1.3)),
    'tug': Family(span=(1.1, 1.4), wave_speed=(6, 15), tempo_hz=(0.2, 0.6), speed=(0.5, 1.3)),
}
HELD_OUT = ('skip', 'plumb', 'tug')  # never fitted or tuned on


def move(family: str, rng: Generator, ropes: int, seconds: float) -> tuple[Array, Array]:
    """Return the nodes of `ropes` ropes over time, and each rope's rest length."""
    length = _draw(rng, (0.5, 1.8), ropes)
    if family == 'snake':
        return _snake(rng, length, seconds), length
    return _simulate(FAMILIES[family], rng, length, seconds), length


def mark(nodes: Array, places: Array, times_s: Array) -> Array:
    """Return (times, places, 3) markers of one rope, at fractions of its length."""
    return _between(_between(nodes, times_s * RATE_HZ, 0), places * (NODES - 1), 1)


def _between(values: Array, index: Array, axis: int) -> Array:
    low = np.minimum(index.astype(int), values.shape[axis] - 2)
    part = (index - low).reshape(-1, *[1] * (2 - axis))
    return values.take(low, axis) * (1 - part) + values.take(low + 1, axis) * part


def _draw(rng: Generator, bounds: Range, count: int) -> Array:
    return np.exp(rng.uniform(np.log(bounds[0]), np.log(bounds[1]), count))


def _wander(rng: Generator, times_s: Array, tempo_hz: Array, circling: bool = False) -> Array:
    """Return (times, ropes, 3) paths of about unit speed: swaying, or reaching and pausing."""
    paths = []
    for tempo in tempo_hz:
        style = rng.random()
        if circling:
            phase = 2 * np.pi * tempo * times_s + np.sin(times_s + 6 * style)
            path = np.stack([np.sin(phase / 2), np.cos(phase), np.sin(phase)], 1) / (6.3 * tempo)
        elif style < 0.55:
            rates = 2 * np.pi * tempo * np.exp(rng.normal(-0.2, 0.6, (rng.integers(1, 6), 3)))
            waves = np.sin(times_s[:, None, None] * rates + rng.uniform(0, 7, rates.shape))
            path = (waves / np.maximum(rates, 4 * tempo)).sum(1) / np.sqrt(len(rates))
        else:
            knots = np.cumsum(rng.uniform(0.25, 1.0, int(4 * tempo * times_s[-1]) + 3)) / tempo
            leg, part = np.divmod(np.interp(times_s, knots - knots[0], range(len(knots))), 1)
            part = np.minimum(part / rng.uniform(0.6, 1), 1)[:, None]
            ease = part**3 * (10 - 15 * part + 6 * part**2)
            ease = ease if style < 0.85 else part**2 * (3 - 2 * part)
            stops = rng.normal(0, 0.13 / tempo, (len(knots) + 1, 3))
            path = stops[leg.astype(int)] * (1 - ease) + stops[leg.astype(int) + 1] * ease
        paths.append(path * (1 if circling else rng.uniform(0.4, 1.3, 3)))
    return np.stack(paths, 1)


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum('...i,...i', vectors, vectors) + 1e-12)[..., None]


def _hands(family: Family, rng: Generator, length: Array, times_s: Array) -> Array:
    """Return where the first two and the last two nodes are held: (times, ropes, 4, 3)."""
    ropes, size = len(length), length[:, None]
    tempo, speed = _draw(rng, family.tempo_hz, ropes), _draw(rng, family.speed, ropes)[:, None]
    ease_in = np.minimum(times_s, 1)[:, None, None] ** 2
    near, far, *turns = (
        _wander(rng, times_s, tempo, family.circling) * speed * ease_in for _ in range(4)
    )
    least, most = family.span or (1, 1)
    span = rng.uniform(least, most, (ropes, 1))
    apart = (far * family.far_hand - near) / size + span * [1, 0, 0]
    limit = 2 if family.elastic else 0.97
    apart /= (1 + (np.linalg.norm(apart, axis=2, keepdims=True) / limit) ** 12) ** (1 / 12)
    far = far * family.far_hand + span * size * [1, 0, 0]
    near = far - apart * size if family.span else near
    pitch = rng.uniform(*family.pitch, ropes)
    aim = np.stack([np.cos(pitch), 0 * pitch, np.sin(pitch)], 1)
    wrist = rng.uniform(0, 2.5, (ropes, 1))
    first = _unit(aim + wrist * turns[0]) * size / (NODES - 1)
    last = _unit(aim * [-1, 1, 1] + wrist * turns[1] * family.far_hand) * size / (NODES - 1)
    return np.stack([near, near + first, far + last, far], 2)


def _simulate(family: Family, rng: Generator, length: Array, seconds: float) -> Array:
    """Step chains of masses by projective dynamics, which is stable however stiff they are."""
    ropes, step_s = len(length), 1 / (RATE_HZ * SUBSTEPS)
    times_s = np.arange(round((seconds + SETTLE_S) / step_s), dtype=float) * step_s
    hands = _hands(family, rng, length, times_s)
    link = (length / (NODES - 1))[:, None, None]
    edge, bend = np.diff(np.eye(NODES), axis=0), np.diff(np.eye(NODES), 2, axis=0)
    pull = (_draw(rng, family.wave_speed, ropes)[:, None, None] * step_s / link) ** 2
    flex = _draw(rng, family.bending, ropes)[:, None, None] * step_s**2 / link**4
    held = np.eye(NODES)[[0, 1, -2, -1]]
    clamped = (rng.random(ropes) < 0.6) * (not family.elastic) | (family.bending[0] > 0.01)
    both = np.full(ropes, family.span is not None)
    grip = 1e3 * np.stack([np.ones(ropes), clamped, clamped * both, both], 1)[:, :, None] * held
    mass = np.diag([1.0] * (NODES - 1) + [family.tip_mass])
    inverse = np.linalg.inv(mass + pull * (edge.T @ edge) + flex * (bend.T @ bend) + held.T @ grip)
    solve = inverse @ np.concatenate(
        [np.tile(mass, (ropes, 1, 1)), pull * link * edge.T, grip.transpose(0, 2, 1)], 2
    )
    along = np.linspace(0, 1, NODES)[:, None]
    start, reach = hands[0, :, :1], hands[0, :, 3:] - hands[0, :, :1]
    if family.span is None:
        reach = (hands[0, :, 1:2] - start) * (NODES - 1)
    slack = np.sqrt(np.maximum(length**2 - (reach**2).sum((1, 2)), 0))[:, None, None]
    nodes = start + along * reach + slack * np.sin(np.pi * along) * [0, 0.02, -0.5]
    least, most = family.floor or (0, 0)
    floor = -length[:, None] * rng.uniform(least, most, (ropes, 1))
    if family.floor:
        hands[..., 2] = np.maximum(hands[..., 2], floor)
    drag = _draw(rng, (0.2, 3), ropes)[:, None, None]
    moved, frames = np.zeros_like(nodes), []
    for step, time_s in enumerate(times_s):
        kept = 1 - step_s * (drag + 12 * (time_s < 0.6))
        free = nodes + moved * kept + GRAVITY * step_s**2
        if family.floor:
            sunk = np.maximum(floor - free[..., 2], 0)
            slide = np.linalg.norm(moved[..., :2], axis=2) + 1e-12
            free[..., :2] -= moved[..., :2] * np.minimum(0.5 * sunk / slide, 1)[..., None]
            free[..., 2] += sunk
        placed = solve @ np.concatenate([free, _unit(np.diff(free, axis=1)), hands[step]], 1)
        nodes, moved = placed, placed - nodes
        if time_s >= SETTLE_S and step % SUBSTEPS == 0:
            frames.append(nodes)
    return np.array(frames)


def _snake(rng: Generator, length: Array, seconds: float) -> Array:
    """Bend ropes by waves that obey no physics, so that a fit cannot lean on one simulator."""
    times_s, ropes = np.arange(round(seconds * RATE_HZ)) / RATE_HZ, len(length)
    tempo = _draw(rng, (0.15, 0.9), ropes)
    along = np.linspace(0, 1, NODES - 1)[:, None]
    heading = rng.normal(size=(ropes, 1, 3)) * rng.uniform(0.3, 1, (ropes, 1, 1))
    heading = _unit(heading) * 1.5
    for order in range(4):
        wave = _wander(rng, times_s, tempo) * (tempo * rng.uniform(0, 5, ropes))[:, None]
        heading = heading + wave[:, :, None] * np.cos(order * 2 * along + rng.uniform(0, 7))
    links = _unit(heading) * (length / (NODES - 1))[:, None, None]
    hand = _wander(rng, times_s, tempo) * rng.uniform(0, 0.8, (ropes, 1))
    return np.concatenate([hand[:, :, None], links], 2).cumsum(2)
