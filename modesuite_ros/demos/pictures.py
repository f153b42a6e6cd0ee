"""A set of images, from demonstrations, bags or picture files."""

import re
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from modesuite_ros.camera.frame import middle
from modesuite_ros.demos.folder import find_bags
from modesuite_ros.demos.gap import Indices
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.files import expanded
from modesuite_ros.state import Pixels, View
from modesuite_ros.vision.demo import EMPTY, SUFFIX, find_files, load_demo
from modesuite_ros.wire import Name, read_view

PICTURES = ('.png', '.jpg', '.jpeg', '.bmp', '.webp', '.tif', '.tiff')
# A set of just one episode is cut into this many.
PARTS = 5

Picture = View | Path


@dataclass(frozen=True)
class ImageSet:
    name: str
    pictures: list[Picture]
    episodes: Indices  # for each picture
    size: tuple[int, int] | None  # each picture's middle is taken at this size

    def rgb(self, index: int) -> Pixels:
        picture = self.pictures[index]
        try:
            with Image.open(picture if isinstance(picture, Path) else BytesIO(picture.jpeg)) as raw:
                image = ImageOps.exif_transpose(raw).convert('RGB')
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            where = picture if isinstance(picture, Path) else f'A view in {self.name}'
            raise ModesuiteError(f'{where} is damaged, or too large: remove it.') from error
        return middle(image, self.size) if self.size else np.asarray(image)


def read_images(path: Path, most: int, size: tuple[int, int] | None = None) -> ImageSet:
    """Take at most `most` images, evenly spread."""
    path = expanded(path)
    episodes = [episode for episode in _episodes(path) if episode] if path.exists() else []
    if not episodes:
        raise ModesuiteError(
            f'There are no images at {path}: give demonstrations, bags of an image task, or a '
            'folder of pictures.'
        )
    pictures = [picture for episode in episodes for picture in episode]
    numbers = np.repeat(np.arange(len(episodes)), [len(episode) for episode in episodes])
    if len(episodes) == 1:
        numbers = np.arange(len(pictures)) * PARTS // len(pictures)
    chosen = np.linspace(0, len(pictures) - 1, min(most, len(pictures))).round().astype(int)
    return ImageSet(str(path), [pictures[index] for index in chosen], numbers[chosen], size)


def _episodes(path: Path) -> list[list[Picture]]:
    """Only one kind is read, since recorded demonstrations lie beside the bags they came from."""
    if demos := [load_demo(file) for file in find_files(path, SUFFIX)]:
        # The hold's counter-examples would bring a room without the task near to the training set.
        shown = [demo for demo in demos if not demo.has_look(EMPTY)]
        return [list(demo.views) for demo in shown or demos]
    if bags := find_bags(path):
        return [[read_view(view) for *_, view in Bag(bag).messages(Name.VIEW)] for bag in bags]
    pictures = sorted(find_files(path, *PICTURES), key=_in_order)
    return [list(folder) for _, folder in groupby(pictures, lambda file: file.parent)]


def _in_order(file: Path) -> tuple[Path, str]:
    """Put frame2 before frame10."""
    return file.parent, re.sub(r'\d+', lambda digits: digits[0].zfill(20), file.name)
