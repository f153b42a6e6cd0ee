"""DINOv2 features of one image: through OpenVINO on the CPU, or onnxruntime where it has CUDA."""

import hashlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.policy.file import Floats, import_onnxruntime
from modesuite_ros.policy.image_interface import EncoderSettings
from modesuite_ros.state import Pixels, View
from modesuite_ros.vision.cache import cached, key_of
from modesuite_ros.vision.weights import CONFIG, FOLDER_VARIABLE, WEIGHTS, find_weights

__all__ = ['Encoder', 'EncoderSettings', 'fit_image', 'pixels_of']

# Part of every cache key: raise it when the exported graph changes.
EXPORT = 1
CROP = 224 / 256
CUDA = 'CUDAExecutionProvider'

Network = Callable[[Floats], Floats]


class Encoder:
    """Call it with an image of any size. `settings` then carries the hash of the weights found.

    The features are one flat vector: the class token, then the grid's cells row by row. With
    `threads` 0 it takes every core, and with `bfloat16` false it keeps to float32.
    """

    def __init__(
        self, settings: EncoderSettings | None = None, threads: int = 1, bfloat16: bool = True
    ) -> None:
        settings = settings or EncoderSettings()
        folder = find_weights(settings.model)
        digest = _sha256(folder / WEIGHTS)
        if settings.sha256 not in ('', digest):
            raise ModesuiteError(
                f'{folder / WEIGHTS} has the SHA-256 {digest[:12]}, and the policy was trained '
                f"with {settings.sha256[:12]} of '{settings.model}': set {FOLDER_VARIABLE} to a "
                'folder with those weights, or train it again.'
            )
        self.settings = settings.model_copy(update={'sha256': digest})
        recipe = (EXPORT, digest, _sha256(folder / CONFIG), settings.size, settings.grid)
        self.key = key_of(recipe, settings.fit)  # equal for encoders that give the same features
        self.path = cached('encoders', f'{key_of(recipe)}.onnx', partial(_export, folder, settings))
        self._network, self.device = _on_cuda(self.path) or _on_cpu(self.path, threads, bfloat16)
        # The first call allocates, and would make the first tick late.
        self.width = len(self(np.zeros((*settings.size[::-1], 3), np.uint8)))

    def __call__(self, rgb: Pixels) -> Floats:
        return self._network(fit_image(rgb, self.settings).astype(np.float32)).ravel()


def pixels_of(view: View) -> Pixels:
    try:
        return view.rgb
    except Exception as error:  # Pillow's errors share no other base
        raise ModesuiteError('A view is not a whole JPEG picture: check its source.') from error


def fit_image(rgb: Pixels, settings: EncoderSettings) -> Pixels:
    """Return the pixels that the network sees."""
    from PIL import Image

    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise ModesuiteError(
            f'The encoder takes (height, width, 3) uint8 pixels, not {rgb.shape} {rgb.dtype}.'
        )
    image, (width, height) = Image.fromarray(rgb), settings.size
    if settings.fit == 'squash':
        return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    scale = max(width / image.width, height / image.height) / CROP
    wide, high = (int(side * scale + 1e-9) for side in image.size)
    left, top = (wide - width) // 2, (high - height) // 2
    scaled = np.asarray(image.resize((wide, high), Image.Resampling.BICUBIC))
    return scaled[top : top + height, left : left + width]


def _export(folder: Path, settings: EncoderSettings, path: Path) -> None:
    with extra('vision'):
        from modesuite_ros.vision.dinov2 import export
    path.write_bytes(export(folder, settings))


def _on_cuda(path: Path) -> tuple[Network, str] | None:
    onnxruntime = import_onnxruntime()
    if CUDA not in onnxruntime.get_available_providers():
        return None
    session = onnxruntime.InferenceSession(path, providers=[CUDA])
    # The GPU build lists CUDA on a computer that has no GPU, too.
    if CUDA not in session.get_providers():
        return None
    return lambda pixels: session.run(None, {'pixels': pixels})[0], 'CUDA'


def _on_cpu(path: Path, threads: int, bfloat16: bool) -> tuple[Network, str]:
    # Importing OpenVINO's model converter reports to Intel. OpenVINO loads without it.
    sys.modules.setdefault('openvino.tools.ovc', None)  # type: ignore[arg-type]
    with extra('vision'):
        import openvino

    options = {'INFERENCE_NUM_THREADS': threads, 'NUM_STREAMS': 1, 'ENABLE_CPU_PINNING': False}
    options |= {} if bfloat16 else {'INFERENCE_PRECISION_HINT': openvino.Type.f32}
    try:
        model = openvino.Core().compile_model(path, 'CPU', options)
    except RuntimeError as error:
        raise ModesuiteError(f'{path} is damaged: delete it, and it is made again.') from error
    request = model.create_infer_request()
    precision = model.get_property('INFERENCE_PRECISION_HINT').get_type_name()
    return lambda pixels: request.infer(pixels)[0], f'CPU, {precision}'


def _sha256(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise ModesuiteError(f'Cannot read {path}: {error.strerror}.') from error
