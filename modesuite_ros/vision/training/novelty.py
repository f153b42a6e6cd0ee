"""Two measures of how far a view is from the demonstrations. Each is 1 at its limit.

A new look moves DINOv2's class token as far as a new room does. So the plain distance can only
catch what is unlike any of the looks, and a detector learns what the task itself looks like.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from modesuite_ros.vision.graph import Graph
from modesuite_ros.vision.training.frames import Frames, joined
from modesuite_ros.vision.training.learning import (
    Reduction,
    descend,
    drop_channels,
    tensor,
    write_linear,
)
from modesuite_ros.vision.training.recipe import Recipe
from modesuite_ros.vision.training.retrieval import draw, unit

# A limit starts from the worst view of this share of held-out demonstrations.
ORDINARY = 0.98

KEPT_VIEWS = 1500
MARGIN = 1.5
# Below the first, rounding would hold the robot. Beyond the second, two pictures share nothing.
DISTANCE_LIMITS = (0.02, 0.5)

WIDTH = 32
ONE_IN = 5  # demonstrations is held out from the detector
# The detector's limit lies this far from the worst ordinary score towards the usual empty one.
TOWARDS_EMPTY = 0.2
SCORE_SCALE = 10.0
LEARNING = {'steps': 800, 'batch': 48, 'learning_rate': 5e-3, 'weight_decay': 0.1}
DROPOUT = 0.2


def write_distance(g: Graph, tokens: str, frames: Sequence[Frames]) -> str:
    """Add the class token's cosine distance to the nearest of the demonstrations' views."""
    views = [unit(item.class_tokens) for item in frames]
    kept = draw(joined(frames, 'weights'), KEPT_VIEWS)
    bank = np.concatenate(views)[kept]
    owner = np.repeat(range(len(views)), [len(rows) for rows in views])[kept]
    worst = [
        1 - (rows @ bank[owner != index].T).max(1, initial=0).min()
        for index, rows in enumerate(views)
    ]
    limit = np.clip(MARGIN * np.quantile(worst, ORDINARY), *DISTANCE_LIMITS)
    token = g('LpNormalization', g.part(tokens, 0, 1, axis=0))
    nearest = g('ReduceMax', g('MatMul', token, bank.T.astype(np.float16)), axes=[1])
    return g('Div', g('Sub', 1.0, nearest), limit)


class Detector(nn.Module):
    """Scores how surely nothing of the task is in view. One cell that shows it is enough."""

    def __init__(
        self,
        frames: Sequence[Frames],
        empty: Sequence[Frames],
        reduction: Reduction,
        report: Callable[[int, int], None],
        checkpoint: Path | None = None,
    ) -> None:
        super().__init__()
        self.cell = nn.Linear(reduction.width, WIDTH)
        self.middle, self.head = nn.Linear(2 * WIDTH, WIDTH), nn.Linear(WIDTH, 1)
        taught = [item for index, item in enumerate(frames) if index % ONE_IN != 1]
        sides = [(reduction(side), tensor(joined(side, 'weights'))) for side in (taught, empty)]
        recipe = Recipe.model_validate(LEARNING)
        labels = torch.arange(2.0).repeat_interleave(recipe.batch)

        def loss() -> Tensor:
            cells = [
                side[torch.multinomial(weights, recipe.batch, True)] for side, weights in sides
            ]
            return nn.functional.binary_cross_entropy_with_logits(self(torch.cat(cells)), labels)

        descend(self, loss, recipe, report, checkpoint)
        worst = [float(self(reduction([item])).max()) for item in frames[1::ONE_IN]]
        ordinary = max(float(np.quantile(worst, ORDINARY)), 0.0)
        usual = float(self(sides[1][0]).median())
        self._limit = ordinary + TOWARDS_EMPTY * max(usual - ordinary, 0.0)

    def forward(self, cells: Tensor) -> Tensor:
        found = self.cell(drop_channels(cells, DROPOUT, self.training)).relu()
        summary = torch.cat([found.max(1).values, found.mean(1)], 1)
        return self.head(self.middle(summary).relu())[:, 0]

    def write(self, g: Graph, cells: str) -> str:
        found = g('Relu', write_linear(g, self.cell, cells))
        pooled = (g(operator, found, axes=[0]) for operator in ('ReduceMax', 'ReduceMean'))
        hidden = g('Relu', write_linear(g, self.middle, g('Concat', *pooled, axis=1)))
        excess = g('Sub', write_linear(g, self.head, hidden), self._limit)
        return g('Mul', g('Sigmoid', g('Div', excess, SCORE_SCALE)), 2.0)
