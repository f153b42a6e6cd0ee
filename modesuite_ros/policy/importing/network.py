"""A trainer's actor as a list of layers."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import onnx
import torch
from onnx import helper
from torch import Tensor

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import Statistics
from modesuite_ros.policy.importing.layers import Graph, Layer, Linear, Recurrent

OPSET, IR_VERSION = 20, 9


@dataclass
class Network:
    """A trainer's deterministic actor, from the raw observation to the action."""

    trainer: str
    input_width: int
    layers: list[Layer]
    statistics: Statistics | None = None
    input_clip: float | None = None
    output_clip: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def around(cls, trainer: str, layers: list[Layer]) -> Self:
        """Return the network of these layers, as wide as the first that has weights."""
        first = next(layer for layer in layers if isinstance(layer, Linear | Recurrent))
        weight = first.weight if isinstance(first, Linear) else first.weight_ih
        return cls(trainer, weight.shape[1], layers)

    def compute(self, observations: np.ndarray) -> np.ndarray:
        """Return the actions for a sequence of observations."""
        x, kept = torch.tensor(observations, dtype=torch.float32), dict[str, Tensor]()
        try:
            with torch.no_grad():
                for layer in self.layers:
                    x = layer.compute(x, kept)
        except RuntimeError as error:
            raise ModesuiteError(
                "The checkpoint's layers do not join up as its configuration says: give the "
                'configuration of the same run.'
            ) from error
        return x.numpy()

    def export(self, output_width: int) -> onnx.ModelProto:
        graph, x = Graph(), 'observation'
        for layer in self.layers:
            x = layer.export(graph, x)
        graph.nodes.append(helper.make_node('Identity', [x], ['action']))
        port = partial(helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
        inputs = [port('observation', shape=[1, self.input_width])]
        outputs = [port('action', shape=[1, output_width])]
        for before, after, units in graph.memory:
            inputs.append(port(before, shape=[1, 1, units]))
            outputs.append(port(after, shape=[1, 1, units]))
        return helper.make_model(
            helper.make_graph(graph.nodes, 'policy', inputs, outputs, graph.constants),
            opset_imports=[helper.make_opsetid('', OPSET)],
            ir_version=IR_VERSION,
            producer_name='modesuite_ros',
        )
