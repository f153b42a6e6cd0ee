"""One picture from any source, and how it is brought to the task's size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from modesuite_ros.camera.settings import MAX_SIDE
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Pixels

# Bytes in a pixel, and where red, green and blue are among them.
ENCODINGS = {
    'rgb8': (3, slice(0, 3)),
    'bgr8': (3, slice(2, None, -1)),
    'rgba8': (4, slice(0, 3)),
    'bgra8': (4, slice(2, None, -1)),
}
ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class Intrinsics:
    """A pinhole in pixels, with Brown-Conrady distortion."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Frame:
    stamp_s: float  # when it was captured, on our clock
    rgb: Pixels
    intrinsics: Intrinsics | None = None
    # Gives millimetres for each colour pixel, or 0. It is costly, so it is made only on demand.
    depth: Callable[[], NDArray[np.uint16]] | None = None


class Source(Protocol):
    name: str  # for people, as in 'the topic /camera/image'
    remedy: str  # for when it falls silent

    def read(self, timeout_s: float) -> Frame | None:
        """Return the newest frame not yet read. After a ModesuiteError, a later call tries anew."""

    def close(self) -> None:
        """Let go of the camera."""


def read_image(message: Any) -> Pixels:
    """Return the pixels of a sensor_msgs/Image, without copying them."""
    if message.encoding.lower() not in ENCODINGS:
        raise ModesuiteError(
            f"the camera's images are encoded as '{message.encoding[:30]}'; "
            f'have its driver publish {" or ".join(ENCODINGS)}'
        )
    pixel_bytes, colours = ENCODINGS[message.encoding.lower()]
    width, height, step = message.width, message.height, message.step
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < width * pixel_bytes <= step or not 0 < height * step == len(data):
        raise ModesuiteError(
            f'a {width}x{height} {message.encoding} image with rows of {step} bytes came with '
            f"{len(data)} bytes; correct the camera's driver"
        )
    rows = data.reshape(height, step)[:, : width * pixel_bytes]
    return rows.reshape(height, width, pixel_bytes)[..., colours]


def fit(rgb: Pixels, size: tuple[int, int], crop: bool = False) -> Pixels:
    """Scale a picture down to (width, height). Stretching it would misplace all that it shows."""
    height, width = rgb.shape[:2]
    sizes = f"the camera's images are {width}x{height}, and the task's are {size[0]}x{size[1]}"
    if width < size[0] or height < size[1] or max(width, height) > MAX_SIDE:
        raise ModesuiteError(f'{sizes}; choose a size from that up to {MAX_SIDE} a side')
    if not crop and abs(width * size[1] / (height * size[0]) - 1) > ASPECT_TOLERANCE:
        raise ModesuiteError(
            f'{sizes}, another shape; choose a size of that shape, or set camera.crop to true'
        )
    return rgb if (width, height) == size else middle(Image.fromarray(rgb), size)


def middle(image: Image.Image, size: tuple[int, int]) -> Pixels:
    """Return the largest central part of the picture that has the shape of `size`, at `size`."""
    return np.asarray(ImageOps.fit(image, size, Image.Resampling.BILINEAR))
