"""The class token of one 224 x 224 image, against transformers in float32, each on one thread."""

import json
import time
from collections.abc import Callable

import numpy as np
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

from modesuite_ros.state import Pixels
from modesuite_ros.vision.encoder import Encoder, EncoderSettings, fit_image
from modesuite_ros.vision.weights import find_weights

ROUNDS = 25
MIN_COSINE = 0.999


def reference(model: str) -> Callable[[Pixels], np.ndarray]:
    """Return a function from pixels, which it does not resize, to transformers' tokens."""
    folder = find_weights(model)  # first, as it turns the hub's telemetry off
    from transformers import Dinov2Model
    from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    network = Dinov2Model.from_pretrained(folder, dtype=torch.float32).eval()
    mean, std = torch.tensor(IMAGENET_DEFAULT_MEAN), torch.tensor(IMAGENET_DEFAULT_STD)

    @torch.inference_mode()
    def tokens(rgb: Pixels) -> np.ndarray:
        pixels = ((torch.tensor(rgb) / 255 - mean) / std).permute(2, 0, 1)[None].contiguous()
        return network(pixels).last_hidden_state[0].numpy()

    return tokens


def photograph() -> Pixels:
    return np.asarray(Image.open(get_sample_data('grace_hopper.jpg', asfileobj=False)))


def _milliseconds(encode: Callable[[Pixels], np.ndarray], rgb: Pixels) -> float:
    start = time.process_time()
    encode(rgb)
    return (time.process_time() - start) * 1e3


def measure() -> dict[str, dict]:
    """Median CPU time. The sides take turns, so that load falls on both."""
    torch.set_num_threads(1)
    rgb, settings = fit_image(photograph(), EncoderSettings()), EncoderSettings(fit='squash')
    baseline = reference(settings.model)
    encoders = {
        'image_encoder': Encoder(settings),
        'image_encoder_float32': Encoder(settings, bfloat16=False),
    }
    wanted = baseline(rgb)[0]
    sides = (baseline, *encoders.values())
    rounds = [[_milliseconds(side, rgb) for side in sides] for _ in range(ROUNDS)]
    theirs, *ours = np.median(rounds, axis=0).tolist()
    figures = {}
    for (name, encoder), cost in zip(encoders.items(), ours, strict=True):
        got = encoder(rgb)
        cosine = float(got @ wanted / np.linalg.norm(got) / np.linalg.norm(wanted))
        np.testing.assert_array_less(MIN_COSINE, cosine)
        figures[name] = {'ours': cost, 'baseline': theirs, 'unit': 'ms', 'cosine': cosine}
    return figures


if __name__ == '__main__':
    print(json.dumps(measure(), indent=2))
