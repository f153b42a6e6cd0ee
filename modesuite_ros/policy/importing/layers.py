"""Layers, each of which can write ONNX and, separately, compute in torch.

The torch side gives the test vectors, so a mistake in the exported graph cannot confirm itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

# The ONNX operator and the torch function of each activation. Swish has no operator of its own.
ACTIVATIONS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    'relu': ('Relu', functional.relu),
    'tanh': ('Tanh', torch.tanh),
    'sigmoid': ('Sigmoid', torch.sigmoid),
    'elu': ('Elu', functional.elu),
    'selu': ('Selu', functional.selu),
    'crelu': ('Celu', functional.celu),
    'swish': ('Sigmoid', functional.silu),
    'gelu': ('Gelu', functional.gelu),
    'softplus': ('Softplus', functional.softplus),
    'lrelu': ('LeakyRelu', functional.leaky_relu),
    'mish': ('Mish', functional.mish),
    'identity': ('Identity', torch.clone),
}


class Graph:
    """Collects ONNX nodes. An input is a value's name, or a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.memory: list[tuple[str, str, int]] = []
        self.kept: dict[str, str] = {}

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        names = [f'{operator.lower()}{len(self.nodes)}_{index}' for index in range(outputs)]
        sources = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, sources, names, **attributes))
        return names[0] if outputs == 1 else names

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == 'i' else np.float32)
        self.constants.append(numpy_helper.from_array(array, f'constant{len(self.constants)}'))
        return self.constants[-1].name


class Layer(Protocol):
    def export(self, graph: Graph, x: str) -> str:
        """Add the nodes for one step of shape (1, width), and return the result's name."""

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        """Compute a whole (steps, width) sequence, from empty memory."""


@dataclass
class Clip:
    bound: float

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('Clip', x, -float(self.bound), float(self.bound))

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return x.clamp(-self.bound, self.bound)


@dataclass
class Scale:
    factor: float

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('Mul', x, float(self.factor))

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return x * self.factor


@dataclass
class Normalise:
    mean: Tensor
    divisor: Tensor

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('Div', graph.add('Sub', x, self.mean.numpy()), self.divisor.numpy())

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return (x - self.mean) / self.divisor


@dataclass
class Linear:
    weight: Tensor
    bias: Tensor

    def first_half(self) -> 'Linear':
        """Keep the mean of a head whose second half is the spread."""
        return Linear(self.weight.chunk(2)[0], self.bias.chunk(2)[0])

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('Gemm', x, self.weight.numpy(), self.bias.numpy(), transB=1)

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


@dataclass
class Activation:
    name: str

    def export(self, graph: Graph, x: str) -> str:
        y = graph.add(ACTIVATIONS[self.name][0], x)
        return graph.add('Mul', x, y) if self.name == 'swish' else y

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return ACTIVATIONS[self.name][1](x)


@dataclass
class LayerNorm:
    weight: Tensor
    bias: Tensor

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('LayerNormalization', x, self.weight.numpy(), self.bias.numpy())

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias)


@dataclass
class Keep:
    """Names the current value, for a later `Append`."""

    name: str

    def export(self, graph: Graph, x: str) -> str:
        graph.kept[self.name] = x
        return x

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        kept[self.name] = x
        return x


@dataclass
class Append:
    name: str

    def export(self, graph: Graph, x: str) -> str:
        return graph.add('Concat', x, graph.kept[self.name], axis=1)

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        return torch.cat([x, kept[self.name]], dim=1)


@dataclass
class Recurrent:
    """One LSTM or GRU layer, with torch's names for its weights."""

    kind: str
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor
    bias_hh: Tensor

    def export(self, graph: Graph, x: str) -> str:
        # torch orders the gates i, f, g, o and r, z, n; ONNX orders them i, o, f, g and z, r, n.
        order, states = ([0, 3, 1, 2], 2) if self.kind == 'lstm' else ([1, 0, 2], 1)
        w, r, bias_w, bias_r = (
            torch.cat([weights.chunk(len(order))[gate] for gate in order])[None].numpy()
            for weights in (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        )
        units = self.weight_hh.shape[1]
        before = [f'memory{len(graph.memory) + index}' for index in range(states)]
        _, *after = graph.add(
            self.kind.upper(),
            *(graph.add('Unsqueeze', x, [0]), w, r, np.hstack([bias_w, bias_r]), '', *before),
            outputs=1 + states,
            hidden_size=units,
            linear_before_reset=1 if self.kind == 'gru' else None,
        )
        graph.memory += [(old, new, units) for old, new in zip(before, after, strict=True)]
        return graph.add('Squeeze', after[0], [0])

    def compute(self, x: Tensor, kept: dict[str, Tensor]) -> Tensor:
        kind = torch.nn.LSTM if self.kind == 'lstm' else torch.nn.GRU
        module = kind(x.shape[1], self.weight_hh.shape[1], device='meta')
        names = ('weight_ih', 'weight_hh', 'bias_ih', 'bias_hh')
        module.load_state_dict({f'{name}_l0': getattr(self, name) for name in names}, assign=True)
        return module(x)[0]
