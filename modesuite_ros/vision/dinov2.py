"""Builds DINOv2's graph for one image size straight from its published weights, without torch.

Whatever does not depend on the image is done here, once: the pixels' normalisation, the position
embedding, and the gains of every layer norm and layer scale are folded into the matrices.
"""

import json
from math import isqrt, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.image_interface import EncoderSettings
from modesuite_ros.state import Array
from modesuite_ros.vision.graph import Graph
from modesuite_ros.vision.weights import CONFIG, WEIGHTS

# ImageNet's, for pixels from 0 to 255.
PIXEL_MEAN = 255 * np.array((0.485, 0.456, 0.406))
PIXEL_STD = 255 * np.array((0.229, 0.224, 0.225))
MID_GREY = 128.0


def export(folder: Path, settings: EncoderSettings) -> bytes:
    """Return an ONNX model from (height, width, 3) pixels, 0 to 255, to (1, tokens, channels)."""
    try:
        return _Builder(folder, settings).build()
    except (SafetensorError, LookupError, ValueError, TypeError) as error:
        raise ModesuiteError(
            f'{folder} does not hold a whole DINOv2 in float32 or float16 ({error!r:.80}): '
            f'fetch its {CONFIG} and {WEIGHTS} again.'
        ) from error


class _Builder:
    def __init__(self, folder: Path, settings: EncoderSettings) -> None:
        self._config = config = json.loads((folder / CONFIG).read_bytes())
        if config['model_type'] != 'dinov2' or config['use_swiglu_ffn']:
            raise ModesuiteError(f'{folder} is another model: use DINOv2 small, base or large.')
        self._patch, self._channels = config['patch_size'], config['hidden_size']
        if any(side % self._patch for side in settings.size):
            raise ModesuiteError(
                f"The encoder's size is {settings.size}: use multiples of {self._patch} pixels."
            )
        self._weights: dict[str, Any] = {
            name.removeprefix('dinov2.'): values.astype(np.float32, copy=False)
            for name, values in load_file(folder / WEIGHTS).items()
        }
        self._columns, self._rows = (side // self._patch for side in settings.size)
        self._settings, self._graph = settings, Graph()

    def build(self) -> bytes:
        g, grid, layers = self._graph, self._settings.grid, self._config['num_hidden_layers']
        tokens = self._embed('pixels')
        for index in range(layers):
            # In the last layer, patches that are not asked for matter only as keys and values.
            class_only = index == layers - 1 and not grid
            tokens = self._attend(tokens, f'encoder.layer.{index}.', class_only)
            tokens = self._feed_forward(tokens, f'encoder.layer.{index}.')
        tokens = self._normalise(tokens, *self._pair('layernorm'))
        if grid and grid != (self._columns, self._rows):
            pool = np.eye(self._settings.tokens, 1 + self._columns * self._rows)
            pool[1:, 1:] = np.kron(_means(self._rows, grid[1]), _means(self._columns, grid[0]))
            tokens = g('MatMul', pool, tokens)
        inputs = {'pixels': (*self._settings.size[::-1], 3)}
        shape = (1, self._settings.tokens, self._channels)
        return g.model(inputs, tokens, shape).SerializeToString()

    def _embed(self, pixels: str) -> str:
        g, patch, rows, columns = self._graph, self._patch, self._rows, self._columns
        kernel, bias = self._pair('embeddings.patch_embeddings.projection')
        kernel = kernel.transpose(0, 2, 3, 1) / PIXEL_STD
        bias = bias + (kernel * (MID_GREY - PIXEL_MEAN)).sum((1, 2, 3))
        places = self._weights['embeddings.position_embeddings'][0]
        side = isqrt(len(places) - 1)
        bias = bias + np.kron(_bicubic(side, rows), _bicubic(side, columns)) @ places[1:]
        # Centred whole numbers are exact in bfloat16, and leave no large sum to be cancelled.
        patches = g('Reshape', g('Sub', pixels, MID_GREY), [rows, patch, columns, patch * 3])
        patches = g('Reshape', g('Transpose', patches, perm=[0, 2, 1, 3]), [1, rows * columns, -1])
        patches = g.linear(patches, kernel.reshape(self._channels, -1), bias)
        return g('Concat', self._weights['embeddings.cls_token'] + places[0], patches, axis=1)

    def _attend(self, tokens: str, layer: str, class_only: bool) -> str:
        g, heads = self._graph, self._config['num_attention_heads']
        depth = self._channels // heads

        def project(rows: str, name: str, order: list[int], gain: float = 1.0) -> str:
            weight, bias = self._after(layer + 'norm1', f'{layer}attention.attention.{name}')
            split = g('Reshape', g.linear(rows, gain * weight, gain * bias), [1, -1, heads, depth])
            return g('Transpose', split, perm=order)

        asking = normal = self._normalise(tokens)
        if class_only:
            asking, tokens = g.part(normal, 0, 1, axis=1), g.part(tokens, 0, 1, axis=1)
        queries = project(asking, 'query', [0, 2, 1, 3], 1 / sqrt(depth))
        shares = g('Softmax', g('MatMul', queries, project(normal, 'key', [0, 2, 3, 1])), axis=-1)
        mixed = g('MatMul', shares, project(normal, 'value', [0, 2, 1, 3]))
        mixed = g('Reshape', g('Transpose', mixed, perm=[0, 2, 1, 3]), [1, -1, self._channels])
        output = self._before(layer + 'layer_scale1', layer + 'attention.output.dense')
        return g('Add', tokens, g.linear(mixed, *output))

    def _feed_forward(self, tokens: str, layer: str) -> str:
        g = self._graph
        wide = g.linear(self._normalise(tokens), *self._after(layer + 'norm2', layer + 'mlp.fc1'))
        # GELU, in the form that both runtimes fuse into the product before it.
        wide = g('Mul', g('Mul', wide, g('Add', g('Erf', g('Div', wide, sqrt(2))), 1.0)), 0.5)
        output = self._before(layer + 'layer_scale2', layer + 'mlp.fc2')
        return g('Add', tokens, g.linear(wide, *output))

    def _normalise(self, tokens: str, *affine: Array) -> str:
        affine = affine or (np.ones(self._channels),)
        epsilon = self._config['layer_norm_eps']
        return self._graph('LayerNormalization', tokens, *affine, epsilon=epsilon)

    def _after(self, norm: str, linear: str) -> tuple[Array, Array]:
        (gain, shift), (weight, bias) = self._pair(norm), self._pair(linear)
        return weight * gain, bias + weight @ shift

    def _before(self, scale: str, linear: str) -> tuple[Array, Array]:
        gain, (weight, bias) = self._weights[scale + '.lambda1'], self._pair(linear)
        return weight * gain[:, None], bias * gain

    def _pair(self, name: str) -> tuple[Array, Array]:
        return self._weights[name + '.weight'], self._weights[name + '.bias']


def _bicubic(before: int, after: int) -> Array:
    """Return the (after, before) matrix of Keys' cubic resampling, with torch's a = -0.75."""
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = abs(taps - centres)
    shares = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    return np.einsum('at,atb->ab', shares, np.eye(before)[taps.clip(0, before - 1)])


def _means(before: int, after: int) -> Array:
    """Return the (after, before) matrix that averages the patches which each cell touches."""
    cell, patch = np.ogrid[:after, :before]
    touches = ((patch + 1) * after > cell * before) & (patch * after < (cell + 1) * before)
    return touches / touches.sum(1, keepdims=True)
