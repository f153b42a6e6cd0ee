"""A network that is already ONNX, and is taken as it is."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import MANIFEST_KEY, Evaluator, Policy, Statistics


class OnnxNetwork:
    """The first input is the observation, and the first output the action.

    Further inputs are memory, fed from as many of the last outputs. Other outputs are dropped.
    """

    trainer = 'ONNX export'
    statistics: Statistics | None = None
    input_clip: float | None = None
    output_clip: float | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.provenance: dict[str, Any] = {}
        try:
            self._model = onnx.load(path, format='protobuf')
            onnx.checker.check_model(self._model)
        except Exception as error:  # protobuf's, the checker's and the file system's
            raise ModesuiteError(
                f'{path} is not a whole ONNX network: export it again, and keep any .data file '
                'beside it.'
            ) from error
        self._keep_ports()
        content = self._model.SerializeToString()
        self._evaluator = Evaluator(content, path)
        self.input_width = self._evaluator.input_width
        keys = [entry.key for entry in self._model.metadata_props]
        if MANIFEST_KEY in keys:
            # A policy file that is given another interface keeps what is known of its training.
            earlier = Policy(content, path).manifest
            self.statistics, self.provenance = earlier.statistics, earlier.provenance
            self.input_clip, self.output_clip = earlier.input_clip, earlier.output_clip
            del self._model.metadata_props[keys.index(MANIFEST_KEY)]
        else:
            self.statistics = self._leading_normaliser()

    def compute(self, observations: np.ndarray) -> np.ndarray:
        """Return the actions for a sequence of observations."""
        first, second = (self._evaluator.infer_sequence(observations) for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise ModesuiteError(
                f'{self.path} samples its actions: export the deterministic action, the mean.'
            )
        return first

    def export(self, output_width: int) -> onnx.ModelProto:
        return self._model

    def _keep_ports(self) -> None:
        graph = self._model.graph
        weights = {tensor.name for tensor in graph.initializer}
        inputs = [port for port in graph.input if port.name not in weights]
        if not inputs or len(inputs) > len(graph.output):
            raise self._refusal(f'it has {len(inputs)} inputs and {len(graph.output)} outputs')
        del graph.output[1 : len(graph.output) - len(inputs) + 1]
        for port in (*inputs, *graph.output):
            if port.type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
                raise self._refusal(f"'{port.name}' is not float32")
        if sum(size > 1 for size in _sizes(inputs[0])) > 1:
            raise self._refusal(f"'{inputs[0].name}' has the shape {_sizes(inputs[0])}")
        for before, after in zip(inputs[1:], graph.output[1:], strict=True):
            if max(_sizes(after), default=1) not in (1, max(_sizes(before), default=1)):
                raise self._refusal(f"'{after.name}' does not fit '{before.name}'")
        self._observation = inputs[0].name

    def _leading_normaliser(self) -> Statistics | None:
        """Read (x - mean) / std, with which the exports of Isaac Lab and rsl_rl begin."""
        graph = self._model.graph
        constants = {tensor.name: tensor for tensor in graph.initializer}
        constants |= {
            node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == 'Constant'
        }
        value, found = self._observation, []
        for operator in ('Sub', 'Div'):
            users = [node for node in graph.node if value in node.input]
            if [node.op_type for node in users] != [operator] or users[0].input[1] not in constants:
                return None
            found.append(numpy_helper.to_array(constants[users[0].input[1]]).ravel())
            value = users[0].output[0]
        mean, std = found
        if not mean.size == std.size == self.input_width or not np.isfinite(found).all():
            return None
        return Statistics(mean=mean.tolist(), std=np.abs(std).tolist())

    def _refusal(self, problem: str) -> ModesuiteError:
        return ModesuiteError(
            f'{self.path} cannot be a policy, as {problem}: export a network from one float32 '
            'vector to the action, with any memory as the last inputs and outputs, in one order.'
        )


def _sizes(port: onnx.ValueInfoProto) -> list[int]:
    return [axis.dim_value or 1 for axis in port.type.tensor_type.shape.dim]
