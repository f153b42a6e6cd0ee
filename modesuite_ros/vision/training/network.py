"""The network that is cloned from demonstrations: in torch to learn, and as ONNX to run.

With a grid, every cell is scored by the same small layers, and each score map is reduced to the
place where it peaks. Such places say where things are and little of how they look.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from modesuite_ros.state import Array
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

CELL_WIDTH, STATE_WIDTH = 48, 64
# If some demonstrations lack the hand, it is hidden as often in the rest, so that its absence does
# not become a sign of one scene.
MAX_HIDDEN_SHARE = 0.3
HUBER = 0.1


class Network(nn.Module):
    def __init__(self, frames: Sequence[Frames], reduction: Reduction, recipe: Recipe) -> None:
        super().__init__()
        self._reduction, self._recipe = reduction, recipe
        hand = np.ma.masked_invalid(joined(frames, 'hand') * (1 if recipe.hand else np.nan))
        self._hand_mean, self._hand_std = hand.mean(0).filled(0), hand.std(0).filled(1) + 0.01
        self.knows = hand.count(0) > 0  # for each of the hand's values

        width = reduction.width
        if grid := recipe.encoder.grid:
            across = np.meshgrid(*(np.linspace(-2, 2, count) for count in grid))
            self._places = tensor(np.stack(across, -1).reshape(-1, 2))
            self.cell = nn.Linear(width, CELL_WIDTH)
            self.scores = nn.Linear(CELL_WIDTH, recipe.keypoints)
            self.maps = nn.Linear(CELL_WIDTH, recipe.maps)
            width = 3 * recipe.keypoints + recipe.maps * len(self._places)
        self.from_image = nn.Linear(width, recipe.hidden)
        self.from_hand = nn.Linear(2 * len(self.knows), recipe.hidden)
        self.middle = nn.Linear(recipe.hidden, recipe.hidden)
        self.state = nn.Linear(recipe.hidden, STATE_WIDTH)
        self.head = nn.Linear(STATE_WIDTH, frames[0].labels.shape[1])

    def forward(self, cells: Tensor, hand: Tensor) -> Tensor:
        """Return the state, from which `head` gives the action. An unknown hand value is NaN."""
        image = drop_channels(cells, self._recipe.dropout, self.training)
        if self._recipe.encoder.grid:
            image = self.cell(image).relu()
            scores = self.scores(image).mT
            maps = functional.dropout(self.maps(image), self._recipe.dropout, self.training)
            parts = (scores.softmax(-1) @ self._places, scores.max(-1).values, maps)
            image = torch.cat([part.flatten(1) for part in parts], 1)
        hand = torch.cat([hand.nan_to_num(), hand.isfinite()], 1)
        hidden = (self.from_image(image.flatten(1)) + self.from_hand(hand)).relu()
        return self.state(self.middle(hidden).relu())

    def write_state(self, g: Graph, cells: str, hand: str) -> str:
        """Add `forward` to a graph, for one view."""
        image = cells
        if self._recipe.encoder.grid:
            image = g('Relu', write_linear(g, self.cell, image))
            scores = g('Transpose', write_linear(g, self.scores, image))
            places = g('MatMul', g('Softmax', scores), self._places.numpy())
            parts = (places, g('ReduceMax', scores, axes=[1]), write_linear(g, self.maps, image))
            image = g('Concat', *(g('Flatten', part, axis=0) for part in parts), axis=1)
        hand = g('Mul', g('Sub', hand, self._hand_mean), self.knows / self._hand_std)
        hand = write_linear(g, self.from_hand, g('Concat', hand, 1.0 * self.knows[None], axis=1))
        hidden = g('Relu', g('Add', write_linear(g, self.from_image, image), hand))
        return write_linear(g, self.state, g('Relu', write_linear(g, self.middle, hidden)))

    def learn(
        self,
        frames: Sequence[Frames],
        report: Callable[[int, int], None],
        checkpoint: Path | None = None,
    ) -> None:
        recipe, (cells, hand) = self._recipe, self._inputs(frames)
        labels, weights = tensor(joined(frames, 'labels')), tensor(joined(frames, 'weights'))
        lacking = hand[:, torch.tensor(self.knows)].isnan().any(1)
        hidden_share = min(float(weights[lacking].sum() / weights.sum()), MAX_HIDDEN_SHARE)

        def loss() -> Tensor:
            rows = torch.multinomial(weights, recipe.batch, replacement=True)
            hidden = torch.rand(recipe.batch, 1) < hidden_share
            output = self.head(self(cells[rows], hand[rows].masked_fill(hidden, torch.nan)))
            if recipe.actions == 'discrete':
                return functional.cross_entropy(output, labels[rows])
            # Nearly the median, which takes one of two ways where the mean takes neither.
            return functional.smooth_l1_loss(output, labels[rows], beta=HUBER)

        descend(self, loss, recipe, report, checkpoint)

    def states(self, frames: Sequence[Frames]) -> Array:
        return np.concatenate([self(*self._inputs([item])).numpy() for item in frames])

    def _inputs(self, frames: Sequence[Frames]) -> tuple[Tensor, Tensor]:
        hand = (joined(frames, 'hand') - self._hand_mean) / self._hand_std
        return self._reduction(frames), tensor(np.where(self.knows, hand, np.nan))
