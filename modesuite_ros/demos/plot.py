"""The figure of `modesuite gap`."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.sparse.linalg import svds

from modesuite_ros.demos.gap import USUAL, Gap
from modesuite_ros.demos.pictures import ImageSet
from modesuite_ros.evaluation.report.plots import COLOURS, STYLE
from modesuite_ros.files import replacing
from modesuite_ros.state import Array

EXAMPLES = {
    'nearest': 0,
    'lower quartile': 0.25,
    'median': 0.5,
    'upper quartile': 0.75,
    'furthest': 1,
}


@matplotlib.rc_context(STYLE)
def plot_gap(gap: Gap, a: ImageSet, b: ImageSet, features: list[Array], path: Path) -> None:
    """Draw the distances, a map of both sets, and images of B above their matches in A."""
    figure = Figure((10, 7), layout='constrained')
    figure.suptitle(f'Gap {gap.ratio:.2f}, from A = {a.name} to B = {b.name}')
    halves = figure.add_gridspec(2, 1, height_ratios=(4, 3))
    top, bottom = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    spread, chart = top.subplots(1, 2)

    unit = np.median(gap.within)
    bins = np.linspace(0, max(gap.within.max(), gap.across.max()) / unit, 40).tolist()
    for label, distances, colour in (
        ("A to A's other episodes", gap.within, COLOURS[0]),
        ('B to A', gap.across, COLOURS[1]),
    ):
        shares = np.full(len(distances), 1 / len(distances))
        spread.hist(distances / unit, bins, weights=shares, color=colour, alpha=0.7, label=label)
    spread.axvline(gap.limit / unit, color='black', linestyle=':', label=f'{USUAL:.0%} of A')
    spread.set(xlabel="Distance to the nearest image, over A's median", ylabel='Share of images')
    spread.margins(y=0.3)  # room for the legend
    spread.legend()

    both = np.vstack(features, dtype=np.float32)
    both -= both.mean(axis=0)
    scores, sizes, _ = svds(both, 2, random_state=0)
    places = np.split((scores * sizes)[:, np.argsort(-sizes)], [len(features[0])])
    for label, rows, colour in zip('AB', places, COLOURS, strict=False):
        chart.scatter(*rows.T, s=9, color=colour, alpha=0.7, label=label)
    chart.set(xlabel='First principal component', ylabel='Second', xticks=[], yticks=[])
    chart.legend()

    ranked, pairs = np.argsort(gap.across), bottom.subplots(2, len(EXAMPLES))
    for (above, below), (title, share) in zip(pairs.T, EXAMPLES.items(), strict=True):
        index = ranked[round(share * (len(ranked) - 1))]
        above.set(title=f'{title}: {gap.across[index] / unit:.2f}')
        for axes, rgb in ((above, b.rgb(index)), (below, a.rgb(gap.nearest[index]))):
            axes.imshow(rgb)
            axes.set(xticks=[], yticks=[], frame_on=False)
    pairs[0, 0].set_ylabel('In B')
    pairs[1, 0].set_ylabel('Its match in A')
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
