"""Writes an ONNX graph one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, TensorProto, helper, numpy_helper

OPSET, IR_VERSION = 17, 8


class Graph:
    """Values are named by strings. Any other operand is a constant: float32, or int64 if whole."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        """Add an operator, and return its output."""
        return self.several(1, operator, *operands, **attributes)[0]

    def several(
        self, count: int, operator: str, *operands: str | ArrayLike, **attributes: Any
    ) -> list[str]:
        """Add an operator with `count` outputs."""
        inputs = [item if isinstance(item, str) else self._constant(item) for item in operands]
        outputs = [f'{operator}{len(self._nodes)}_{index}' for index in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def linear(self, rows: str, weight: ArrayLike, bias: ArrayLike) -> str:
        """`weight` is (outputs, inputs), as torch keeps it."""
        return self('Add', self('MatMul', rows, np.transpose(weight)), bias)

    def part(self, value: str, start: int, stop: int, axis: int) -> str:
        return self('Slice', value, [start], [stop], [axis])

    def model(
        self, inputs: Mapping[str, Sequence[int]], output: str, shape: Sequence[int]
    ) -> ModelProto:
        ports = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, size)
            for name, size in {**inputs, output: shape}.items()
        ]
        graph = helper.make_graph(self._nodes, 'graph', ports[:-1], ports[-1:], self._constants)
        opsets = [helper.make_opsetid('', OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _constant(self, value: ArrayLike) -> str:
        """A float16 array is stored as it is, at half the size, and widened as the graph loads."""
        array, name = np.asarray(value), f'constant{len(self._constants)}'
        if array.dtype != np.float16:
            array = array.astype(np.float32 if array.dtype.kind == 'f' else np.int64)
        self._constants.append(numpy_helper.from_array(array, name))
        return self('Cast', name, to=TensorProto.FLOAT) if array.dtype == np.float16 else name
