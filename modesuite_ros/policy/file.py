"""The policy file: one ONNX network, with a manifest in its metadata.

The graph's first input is the raw observation and its first output the trainer's deterministic
action. Any further inputs are memory, fed from the further outputs in the same order.
"""

import hashlib
import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.file_kinds import FileKind, expect_file_kind
from modesuite_ros.files import read_whole
from modesuite_ros.policy.image_interface import ImageInterface
from modesuite_ros.policy.interface import Interface
from modesuite_ros.settings import Settings, Vector3, parse_settings
from modesuite_ros.share import find

FORMAT = 1
MANIFEST_KEY = 'modesuite'
MAX_BYTES = 1_000_000_000
# Relative to the largest action. Another processor rounds differently; damage costs far more.
TOLERANCE = 1e-4

Floats = NDArray[np.float32]
Rows = Annotated[list[list[float]], Field(min_length=1)]


class Statistics(Settings):
    """The mean and standard deviation of each raw input over training."""

    mean: list[float]
    std: list[NonNegativeFloat]

    @model_validator(mode='after')
    def _pair_up(self) -> Self:
        if len(self.mean) != len(self.std):
            raise ValueError(f'give as many std as mean, not {len(self.std)} and {len(self.mean)}')
        return self

    def fitting(self, width: int) -> 'Statistics':
        """Return these statistics, if they are for a network of `width` inputs."""
        if len(self.mean) != width:
            raise ModesuiteError(
                f'The statistics hold {len(self.mean)} means, and the network has {width} inputs: '
                'give one mean and one std for each.'
            )
        return self


class TrainedTask(Settings):
    """What the observation took from the task that the policy was trained on."""

    name: str
    point_count: PositiveInt
    goals: dict[str, Vector3]


class Manifest(Settings):
    """All that the file holds beside the network."""

    format: Literal[1] = 1
    interface: Interface | None = None
    image: ImageInterface | None = None  # an image policy has this in place of an interface
    task: TrainedTask | None = None
    statistics: Statistics | None = None
    # The bounds that the network itself puts on its raw inputs and on its outputs.
    input_clip: float | None = None
    output_clip: float | None = None
    provenance: dict[str, Any] = Field(default_factory=dict)
    # One sequence from empty memory, and the actions that the importer computed for it.
    test_observations: Rows
    test_actions: Rows


def import_onnxruntime() -> Any:
    """Return the library, with its telemetry off."""
    os.environ['ORT_DISABLE_TELEMETRY'] = '1'  # read once, as the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open_session(model: bytes) -> Any:
    """Return an onnxruntime session that runs on the caller's thread alone."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    # For one row, the unpacked kernel sums in lanes as torch does, and so rounds less.
    options.add_session_config_entry('session.disable_prepacking', '1')
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=['CPUExecutionProvider'])


class Evaluator:
    """Runs an ONNX network one step at a time, and carries its memory."""

    def __init__(self, model: bytes, path: Path) -> None:
        self.path = path
        try:
            self._session = _open_session(model)
            inputs = {port.name: _zeros(port) for port in self._session.get_inputs()}
            names = [port.name for port in self._session.get_outputs()]
            outputs = dict(zip(names, self._session.run(names, inputs), strict=True))
            # Buffers that are bound once save a quarter of each call.
            self._binding = binding = self._session.io_binding()
            for bind, ports in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
                for name, array in ports.items():
                    bind(name, 'cpu', 0, np.float32, array.shape, array.ctypes.data)
            self._input, *before = (array.reshape(-1) for array in inputs.values())
            self._output, *after = (array.reshape(-1) for array in outputs.values())
            self._memory = list(zip(before, after, strict=True))
        except Exception as error:  # onnxruntime's errors share no other base
            raise ModesuiteError(
                f'{path} is not an ONNX network that runs on its own: make a policy with '
                'modesuite import.'
            ) from error
        self.input_width, self.output_width = self._input.size, self._output.size
        self.recurrent = bool(self._memory)

    def reset(self) -> None:
        """Clear the memory of a recurrent network."""
        for before, _ in self._memory:
            before.fill(0)

    def infer(self, observation: ArrayLike) -> Floats:
        """Return the trainer's deterministic action for one raw observation vector."""
        vector = np.asarray(observation)
        if vector.shape != self._input.shape:
            raise ModesuiteError(
                f'{self.path} takes a vector of {self.input_width} values, not {vector.shape}.'
            )
        # The network's clips would turn an infinite input into an ordinary action.
        if not math.isfinite(sum(vector.tolist())):
            index = int(np.isfinite(vector).argmin())
            raise ModesuiteError(f'Input {index} of {self.path} is {vector[index]}, not finite.')
        self._input[:] = vector
        self._session.run_with_iobinding(self._binding)
        for before, after in self._memory:
            before[:] = after
        return self._output.copy()

    def infer_sequence(self, observations: Iterable[ArrayLike]) -> Floats:
        """Return the actions for consecutive observations, from empty memory and back to it."""
        self.reset()
        actions = np.array([self.infer(observation) for observation in observations])
        self.reset()
        return actions


class Policy(Evaluator):
    """A network that has reproduced its own test vectors."""

    def __init__(self, model: bytes, path: Path) -> None:
        super().__init__(model, path)
        self.sha256 = hashlib.sha256(model).hexdigest()
        self.manifest = _read_manifest(self._session.get_modelmeta().custom_metadata_map, path)
        self.interface, self.statistics = self.manifest.interface, self.manifest.statistics
        self.provenance = self.manifest.provenance
        try:
            expected = np.array(self.manifest.test_actions)
            error = np.abs(self.infer_sequence(self.manifest.test_observations) - expected).max()
        except (ModesuiteError, ValueError) as fault:
            raise ModesuiteError(
                f'{path} cannot run its own test vectors: import it again.'
            ) from fault
        if not error <= TOLERANCE * max(1.0, np.abs(expected).max()):
            raise ModesuiteError(
                f'{path} misses its own test vectors by {error:.2g}, so its network was '
                'changed or damaged: import it again.'
            )


def load_policy(path_or_name: str | Path) -> Policy:
    """Open a policy file, or the shipped policy of that name, and check its test vectors."""
    path = find('policy', path_or_name, 'policies', '.onnx')
    with expect_file_kind(path, FileKind.ONNX):
        return Policy(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    """Return the content of a policy or checkpoint file."""
    return read_whole(path, MAX_BYTES)


def _zeros(port: Any) -> Floats:
    return np.zeros([size if isinstance(size, int) else 1 for size in port.shape], np.float32)


def _read_manifest(metadata: dict[str, str], path: Path) -> Manifest:
    if MANIFEST_KEY not in metadata:
        raise ModesuiteError(
            f'{path} is a bare ONNX network: make it a policy with '
            f'modesuite import {path.name} --interface FILE -o POLICY.onnx.'
        )
    try:
        values = json.loads(metadata[MANIFEST_KEY])
        version = values['format']
    except (ValueError, TypeError, KeyError) as error:
        raise ModesuiteError(f'{path} has a damaged manifest: import it again.') from error
    if version != FORMAT:
        raise ModesuiteError(
            f'{path} has policy format {version}, and this release reads {FORMAT}: '
            'update modesuite_ros, or import the checkpoint again.'
        )
    return parse_settings(Manifest, values, path)
