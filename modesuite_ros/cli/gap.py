"""`modesuite gap`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modesuite_ros.cli.run import JsonLines
from modesuite_ros.console import emit
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import MATPLOTLIB_SIGNATURE, expanded, require_replaceable

PLOTS = ('.png', '.svg', '.pdf')


def gap(
    a: Annotated[Path, Argument(help='For training: demonstrations, bags or pictures.')],
    b: Annotated[Path, Argument(help='From the target scene, in any of those forms.')],
    output: Annotated[Path, Option('--output', '-o', help='The plot.')] = Path('gap.png'),
    policy: Annotated[
        str | None, Option(help="Use this image policy's encoder, not DINOv2's class token.")
    ] = None,
    images: Annotated[int, Option(min=10, max=3000, help='The most to take from each set.')] = 200,
    json_lines: JsonLines = False,
) -> None:
    """Measure and plot the visual gap between two sets of images."""
    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from modesuite_ros.demos.gap import USUAL, measure_gap
    from modesuite_ros.demos.pictures import read_images
    from modesuite_ros.demos.plot import plot_gap
    from modesuite_ros.policy import load_policy
    from modesuite_ros.vision.encoder import Encoder

    if output.suffix.lower() not in PLOTS:
        raise ModesuiteError(f'Cannot draw {output}: end its name in {" or ".join(PLOTS)}.')
    require_replaceable(expanded(output), MATPLOTLIB_SIGNATURE)
    interface = load_policy(policy).manifest.image if policy else None
    if policy and not interface:
        raise ModesuiteError(f'{policy} is no image policy, so it has no encoder: drop --policy.')
    size = interface.camera_size if interface else None
    first, second = read_images(a, images, size), read_images(b, images, size)
    files = {path.resolve() for path in first.pictures + second.pictures if isinstance(path, Path)}
    if expanded(output).resolve() in files:
        raise ModesuiteError(f'{output} is one of the input images: give another output path.')
    encoder, features = Encoder(interface.encoder if interface else None, threads=0), []
    for each in (first, second):
        indices = track(range(len(each.pictures)), 'Encoding', console=Console(stderr=True))
        rows = np.array([encoder(each.rgb(index)) for index in indices], float)
        features.append(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    found = measure_gap(features[0], first.episodes, features[1])
    plot_gap(found, first, second, features, expanded(output))
    counts = [len(rows) for rows in features]
    if json_lines:
        return emit('gap', gap=found.ratio, outside=found.outside, images=counts, plot=output)
    print(
        f'Gap: {found.ratio:.2f} (1 is no gap), from {counts[0]} and {counts[1]} images.\n'
        f'Outside what A usually shows: {found.outside:.0%} of B ({1 - USUAL:.0%} with no gap).\n'
        f'Plot: {output}'
    )
