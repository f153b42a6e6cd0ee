"""What the networks share: the reduction of their tokens, and the way that they learn."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.vision.graph import Graph
from modesuite_ros.vision.training.checkpoint import restore_checkpoint, save_checkpoint
from modesuite_ros.vision.training.frames import Frames, joined
from modesuite_ros.vision.training.recipe import Recipe

SAMPLE_TOKENS = 50_000
WARM_UP = 0.05
CHECKPOINT_INTERVAL = 100  # steps


class Reduction:
    """Keeps the principal components of the patch tokens, or with no grid the class token."""

    def __init__(self, frames: Sequence[Frames], recipe: Recipe) -> None:
        grid, count = recipe.encoder.grid, recipe.encoder.tokens
        self._kept = slice(1, count) if grid else slice(0, 1)
        every = 1 + len(joined(frames, 'weights')) * count // SAMPLE_TOKENS
        some = [
            np.array(item.tokens[index % every :: every, self._kept], np.float32)
            for index, item in enumerate(frames)
        ]
        sample = np.concatenate(some).reshape(-1, some[0].shape[-1])
        self._centre = sample.mean(0)
        sample -= self._centre
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, : recipe.channels if grid else None]
        self._axes = axes / ((sample @ axes).std() + 1e-6)
        self.width = axes.shape[1]

    def __call__(self, frames: Sequence[Frames]) -> Tensor:
        """Return (views, cells, width) values. They can be gigabytes: in float16, and made once."""
        centre, axes = tensor(self._centre), tensor(self._axes)
        counts, cells = [len(item.weights) for item in frames], self._kept.stop - self._kept.start
        reduced = torch.empty(sum(counts), cells, self.width, dtype=torch.half)
        for item, rows in zip(frames, reduced.split(counts), strict=True):
            rows[:] = (torch.tensor(item.tokens[:, self._kept]) - centre) @ axes
        return reduced

    def write(self, g: Graph, tokens: str) -> str:
        cells = g.part(tokens, self._kept.start, self._kept.stop, axis=0)
        return g('MatMul', g('Sub', cells, self._centre), self._axes)


def descend(
    network: nn.Module,
    loss_of_a_batch: Callable[[], Tensor],
    recipe: Recipe,
    report: Callable[[int, int], None],
    checkpoint: Path | None = None,
) -> None:
    """Train `network`. It continues from `checkpoint` if that exists, and saves its state there."""
    optimiser = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    first_step = 0
    if checkpoint and checkpoint.exists():
        first_step = restore_checkpoint(checkpoint, network, optimiser)
    for step in range(first_step, recipe.steps):
        ramp = min((step + 1) / (WARM_UP * recipe.steps), 1 - step / recipe.steps)
        optimiser.param_groups[0]['lr'] = recipe.learning_rate * ramp
        if not (loss := loss_of_a_batch()).isfinite():
            raise ModesuiteError("Training diverged: lower the recipe's learning_rate.")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if checkpoint and ((step + 1) % CHECKPOINT_INTERVAL == 0 or step + 1 == recipe.steps):
            save_checkpoint(checkpoint, network, optimiser, step + 1)
        report(step + 1, recipe.steps)
    network.eval().requires_grad_(False)


def drop_channels(cells: Tensor, share: float, training: bool) -> Tensor:
    """Blank the same channels in every cell of a view, as a change of look would shift them."""
    return cells * nn.functional.dropout(torch.ones(cells[:, :1].shape), share, training)


def write_linear(g: Graph, layer: nn.Linear, rows: str) -> str:
    return g.linear(rows, layer.weight.numpy(), layer.bias.numpy())


def tensor(values: NDArray[np.floating]) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32)
