"""Opens a torch checkpoint as data, and accounts for every tensor in it."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.importing.layers import Activation, Layer, LayerNorm, Linear, Recurrent


def read_checkpoint(path: Path) -> dict[Any, Any]:
    """Load tensors and plain values. Nothing that the file names is imported or run."""
    # rl_games stores its best reward as a numpy scalar, whose module was renamed in numpy 2.
    scalar = np.float64().__reduce__()[0]
    allowed: list[Any] = [(scalar, f'numpy.{core}.multiarray.scalar') for core in ('core', '_core')]
    allowed += [np.dtype, *(type(np.dtype(kind)) for kind in ('f4', 'f8', 'i4', 'i8'))]
    try:
        with torch.serialization.safe_globals(allowed):
            content = torch.load(path, map_location='cpu', weights_only=True)
    except Exception as error:  # a damaged file fails in too many ways to list
        named = re.search(r'GLOBAL (\S+)', str(error))
        if isinstance(error, pickle.UnpicklingError) and named:
            raise ModesuiteError(
                f'{path} holds a Python object ({named[1]}), and opening it could run code: '
                'save the checkpoint again with only tensors and plain values.'
            ) from error
        raise ModesuiteError(
            f'{path} is not a whole torch checkpoint: give the file that the trainer saved, '
            'or an ONNX export.'
        ) from error
    if not isinstance(content, dict):
        raise ModesuiteError(f"{path} is not a trainer's checkpoint: it holds no named weights.")
    return content


class Weights:
    """A state dictionary whose tensors are taken one by one, so that none is overlooked."""

    def __init__(self, path: Path, tensors: Any) -> None:
        if not isinstance(tensors, Mapping):
            raise ModesuiteError(
                f"{path} is not a trainer's checkpoint: it holds no named weights."
            )
        self.path = path
        # torch.compile and DistributedDataParallel each put a prefix on the names.
        self._left = {
            str(key).replace('_orig_mod.', '').removeprefix('module.'): value
            for key, value in tensors.items()
        }

    def has(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for key in self._left)

    def take(self, key: str, *shape: int | None) -> Tensor:
        """Remove and return a float32 tensor. A size of None matches any."""
        tensor = self._left.pop(key, None)
        if not isinstance(tensor, Tensor):
            raise self.mismatch(f"it has no '{key}'")
        if tensor.ndim != len(shape) or any(
            size not in (None, actual) for size, actual in zip(shape, tensor.shape, strict=True)
        ):
            wanted = ' x '.join(str(size or 'n') for size in shape)
            raise self.mismatch(f"'{key}' is {' x '.join(map(str, tensor.shape))}, not {wanted}")
        tensor = tensor.detach().float()
        if not tensor.isfinite().all():
            raise ModesuiteError(
                f"{self.path}: '{key}' is not finite, so training had diverged: "
                'import an earlier checkpoint.'
            )
        return tensor

    def linear(self, name: str, units: int | None) -> Linear:
        weight = self.take(f'{name}.weight', units, None)
        return Linear(weight, self.take(f'{name}.bias', len(weight)))

    def mlp(self, name: str, units: list[int], activation: Activation) -> list[Layer]:
        """Return the hidden layers of a Sequential in which each has its activation."""
        linears = [self.linear(f'{name}.{2 * index}', size) for index, size in enumerate(units)]
        return [layer for linear in linears for layer in (linear, activation)]

    def layer_norm(self, name: str, units: int) -> LayerNorm:
        return LayerNorm(self.take(f'{name}.weight', units), self.take(f'{name}.bias', units))

    def recurrent(self, name: str, kind: str, units: int, layers: int) -> list[Recurrent]:
        rows = units * (4 if kind == 'lstm' else 3)
        return [
            Recurrent(
                kind,
                self.take(f'{name}.weight_ih_l{layer}', rows, None),
                self.take(f'{name}.weight_hh_l{layer}', rows, units),
                self.take(f'{name}.bias_ih_l{layer}', rows),
                self.take(f'{name}.bias_hh_l{layer}', rows),
            )
            for layer in range(layers)
        ]

    def finish(self, *unused: str) -> None:
        """Refuse any tensor that is left, unless its name starts with one of `unused`."""
        for key in self._left:
            if not key.startswith(unused):
                raise self.mismatch(f"nothing in the configuration accounts for '{key}'")

    def mismatch(self, problem: str) -> ModesuiteError:
        return ModesuiteError(
            f'{self.path} does not match its configuration, as {problem}: give the configuration '
            'of the same run, or export a custom network to ONNX and import that.'
        )
