"""Fits the network that tells the object's chain of markers from every other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modesuite_ros.errors import extra
from modesuite_ros.mocap import chains
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.trails import Trails
from modesuite_ros.state import Array
from sim_bridge.ropes.takes import CLUTTER_ID, Motion, film
from sim_bridge.ropes.variety import varied_motions, varied_profile

with extra('train'):
    import torch

SEARCHES_PER_TAKE = 5
BATCH = 64
WIDTH = 96
# New ropes, then optimiser steps.
ROUNDS = ((550, 600), (1100, 1500), (3300, 6000), (2750, 11_000), (2750, 12_000))

# The distinct steps of a search, and how often each chain takes each. The true chain is first.
Search = tuple[torch.Tensor, torch.Tensor]


def fit_chains(rounds: tuple[tuple[int, int], ...] = ROUNDS) -> dict[str, Array]:
    """Fit in rounds, since the rivals worth learning from are those that the last fit likes."""
    rng = np.random.default_rng(1)
    torch.manual_seed(0)
    sizes = {'read': (chains.INPUTS, WIDTH), 'think': (WIDTH, WIDTH), 'answer': (WIDTH,)}
    weights = {name: rng.normal(0, size[0] ** -0.5, size) for name, size in sizes.items()}
    weights |= {'read_bias': np.zeros(WIDTH), 'think_bias': np.zeros(WIDTH)}
    data: list[Search] = []
    for ropes, steps in rounds:
        data += searches(rng, ropes, weights)
        weights = fit(data, weights, steps)
    return weights


def searches(rng: Generator, ropes: int, weights: dict[str, Array]) -> Iterator[Search]:
    """Yield true chains beside the rivals that `weights` likes best."""
    for whole in varied_motions(rng, ropes):
        for _ in range(3):
            motion = _excerpt(rng, whole)
            shape, count = _declare(rng, motion), motion.points.shape[1]
            anchors = motion.points[:, 0] + rng.normal(size=3) * rng.uniform(0, 0.1)
            frames = len(motion.times_s)
            chosen = {0, frames - 1, *(frames * rng.random(SEARCHES_PER_TAKE - 2)).astype(int)}
            gone = rng.integers(count) if rng.random() < 0.01 else -1  # hidden throughout
            absent = rng.random() < 0.015
            trails = Trails()
            for frame, (time_s, markers, ids) in enumerate(film(motion, rng, varied_profile(rng))):
                kept = (ids >= CLUTTER_ID) | ((ids % count != gone) & (not absent))
                trails.update(time_s, markers[kept], ids[kept])
                if frame in chosen and len(trails.live) >= count:
                    view = chains.View(shape, trails, anchors[frame] if shape.anchor else None)
                    yield from _rivals(view, weights, ids[kept], count)


def _excerpt(rng: Generator, motion: Motion) -> Motion:
    """Cut a short piece, which may be slowed, frozen, or frozen until some moment."""
    frames = int(np.exp(rng.uniform(np.log(0.1), np.log(1.8))) / motion.times_s[1]) + 2
    pace = rng.choice([1, np.exp(rng.uniform(-4, 0)), 0], p=[0.6, 0.2, 0.2])
    rows = np.arange(frames) * pace
    rows = np.maximum(rows - rng.choice([0, rows[-1] * rng.random()], p=[0.9, 0.1]), 0)
    rows += rng.uniform(0, len(motion.times_s) - rows[-1] - 1)
    low, part = rows.astype(int), (rows % 1)[:, None, None]
    points = motion.points[low] * (1 - part) + motion.points[low + 1] * part
    return replace(motion, times_s=motion.times_s[:frames], points=points)


def _declare(rng: Generator, motion: Motion) -> ObjectShape:
    """Describe the object as a user might."""
    spacing_m, stretch = motion.spacing_m, 1.0
    if motion.chords.max() > 1.1 or rng.random() < 0.17:
        # Friction lets one part of a belt stretch more than the next.
        spacing_m = spacing_m * np.exp(
            rng.normal(0, rng.choice([0, 0.05, 0.15, 0.25]), len(spacing_m))
        )
        stretch = max(replace(motion, spacing_m=spacing_m).chords.max(), rng.uniform(1.5, 2.5))
    even = (spacing_m / spacing_m[::-1]).max() < 1.2
    held = even or rng.random() < (0.45 if stretch > 1 else 0.15)
    return ObjectShape(
        spacing_m=tuple(spacing_m), stretch=min(stretch, 4), anchor='gripper' if held else None
    )


def _rivals(
    view: chains.View, weights: dict[str, Array], ids: NDArray[np.int64], count: int
) -> Iterator[Search]:
    truth = np.full(count, -1)
    truth[ids[ids < CLUTTER_ID] % count] = np.flatnonzero(ids < CLUTTER_ID)
    agrees = np.eye(len(ids) + 1, dtype=bool)[truth]
    found, _, loyal = view.search(weights, agrees, np.ones_like(agrees))
    if loyal.any():
        found = found[np.argsort(~loyal, kind='stable')]
        steps, taken = [], []
        for point in range(count):
            _, first, which = np.unique(found[:, : point + 1], True, True, axis=0)
            steps.append(view.describe(found[first], point))
            taken.append(np.eye(len(first), dtype=bool)[which.ravel()])
        yield torch.tensor(np.concatenate(steps)).half(), torch.tensor(np.concatenate(taken, 1))


def fit(data: list[Search], weights: dict[str, Array], steps: int) -> dict[str, Array]:
    """Return the weights under which the true chains are most likely."""
    raw = {name: torch.tensor(values).float().requires_grad_() for name, values in weights.items()}
    optimiser = torch.optim.AdamW(raw.values(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, steps, pct_start=0.1)
    pad = torch.nn.utils.rnn.pad_sequence
    for _ in range(steps):
        batch = [data[row] for row in torch.randint(len(data), (BATCH,)).tolist()]
        scores = chains.score(raw, torch.cat([steps for steps, _ in batch]).float())
        parts = scores.split([len(steps) for steps, _ in batch])
        sums = [taken.float() @ part for (_, taken), part in zip(batch, parts, strict=True)]
        loss = -pad(sums, True, -1e4).log_softmax(1)[:, 0].mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(raw.values(), 1)
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in raw.items()}
