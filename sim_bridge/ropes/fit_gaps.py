"""Fits the network that places a hidden point."""

import numpy as np
from numpy.random import Generator

from modesuite_ros.errors import extra
from modesuite_ros.mocap import gaps
from modesuite_ros.state import Array
from sim_bridge.ropes.takes import Motion, hide
from sim_bridge.ropes.variety import varied_motions

with extra('train'):
    import torch

GAPS_PER_ROPE = 80
BATCH = 512
WIDTH = 128


def fit_gaps(ropes: int = 13_500, steps: int = 40_000) -> dict[str, Array]:
    return fit(examples(np.random.default_rng(0), ropes), steps)


def examples(rng: Generator, ropes: int) -> list[torch.Tensor]:
    """Return the network's inputs and the true shifts."""
    parts = [_gaps(rng, motion) for motion in varied_motions(rng, ropes)]
    return [torch.cat(column) for column in zip(*parts, strict=True)]


def _gaps(rng: Generator, motion: Motion) -> list[torch.Tensor]:
    """Film one rope at a random quality, and hide its points."""
    times_s, truth, count = motion.times_s, motion.points, motion.points.shape[1]
    noise = rng.normal(0, rng.choice([1e-4, 5e-4, 5e-4, 7e-4, 1.5e-3]), truth.shape)
    # A real marker steps by millimetres when a camera gains or loses sight of it.
    steps = rng.random((*truth.shape[:2], 1)) < rng.choice([0, 0, 0.01, 0.04])
    noise += (steps * rng.normal(0, 1e-3, truth.shape)).cumsum(0) / 2
    seen = ~hide(rng, times_s, count, rng.choice([0.03, 0.1, 0.1, 0.2]).item())
    seen[[0, -1]] = True
    past = np.zeros((len(times_s), count, 4))
    for point, shown in enumerate(seen.T):
        for axis, values in enumerate((truth + noise)[shown, point].T):
            past[:, point, axis] = np.interp(times_s, times_s[shown], values)
    before = np.maximum.accumulate(np.where(seen, times_s[:, None], 0))
    after = np.minimum.accumulate(np.where(seen, times_s[:, None], np.inf)[::-1])[::-1]
    past[..., 3] = np.minimum(times_s[:, None] - before, after - times_s[:, None])

    longest = round(gaps.LONGEST_GAP_S / times_s[1])
    start, point = rng.choice(np.argwhere(seen[:-longest]), GAPS_PER_ROPE).T
    end = start + np.ceil(rng.triangular(0, 0.4, 1, len(start)) * longest).astype(int)
    groups, layouts = gaps.neighbourhoods(motion.spacing_m)
    groups, layouts = groups[point], layouts[point]
    last_s = before[end[:, None], groups]
    last_s[:, 0] = times_s[start]
    young = rng.random((len(start), 1)) < 0.06
    first_s = np.minimum(last_s, last_s[:, :1]) - np.where(young, rng.random(last_s.shape) ** 2, 9)
    known_s = np.stack([np.maximum(first_s, 0), last_s], 1)
    inputs = gaps.describe(times_s, past, groups, known_s, layouts, times_s[end] - times_s[start])
    shift = truth[end, point] - past[start, point, :3]
    return [torch.tensor(values, dtype=torch.float16) for values in (*inputs, shift)]


def fit(data: list[torch.Tensor], steps: int) -> dict[str, Array]:
    """Return the weights that make the true shifts most likely."""
    torch.manual_seed(0)
    vectors, scalars, mixes = data[0].shape[1], data[1].shape[1], 40
    sizes = {
        'read': (144 + mixes + scalars, WIDTH),
        'think': (WIDTH, WIDTH),
        'weigh': (WIDTH, vectors),
        'check': (WIDTH + 6, 64),
        'answer': (64, 5),
    }
    raw = {'mix': torch.randn(mixes, vectors) / vectors**0.5}
    for name, (inputs, outputs) in sizes.items():
        gain = 0.02 if name in ('weigh', 'answer') else 1
        raw[name] = gain * torch.randn(inputs, outputs) / inputs**0.5
        raw[name + '_bias'] = torch.zeros(outputs)
    # Successive velocities are nearly equal: whitening lets the fit reach their differences.
    sample = data[0][torch.randint(len(data[0]), (20_000,))].float().clamp(-3, 3)
    power, axes = torch.linalg.eigh(torch.einsum('bik,bjk->ij', sample, sample) / len(sample))
    whiten = axes / (power + 1e-3).sqrt() @ axes.T

    def weights() -> dict[str, torch.Tensor]:
        gains = {'mix': 1, 'weigh': 0.05, 'weigh_bias': 0.05}
        return raw | {name: gain * raw[name] @ whiten for name, gain in gains.items()}

    optimiser = torch.optim.AdamW([w.requires_grad_() for w in raw.values()], weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.1)
    for _ in range(steps):
        rows = torch.randint(len(data[0]), (BATCH,))
        *given, truth = (column[rows].float() for column in data)
        shift, log_spread, log_odds = gaps.infer(torch, weights(), *given)
        error = ((shift - truth) ** 2).sum(1)
        student = 3 * log_spread + 3.5 * torch.log1p(error / (4 * torch.exp(2 * log_spread)))
        missed = (error > gaps.TOLERANCE_M**2).float()
        risk = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, missed)
        loss = student.mean() + 3 * risk + 2 * torch.log1p(error / 0.05**2).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(raw.values(), 3)
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in weights().items()}
