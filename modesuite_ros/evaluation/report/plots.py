"""The figures of the page, each as an SVG image in a data address."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from modesuite_ros.evaluation.manifest import Row, Trace
from modesuite_ros.spot.body import ARM_JOINTS
from modesuite_ros.tasks import Task

# Told apart with any kind of colour vision.
COLOURS = ('#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00')
MAX_PATHS = 20
STYLE: Any = {
    'svg.fonttype': 'none',
    'svg.hashsalt': 'modesuite',
    'text.parse_math': False,
    'font.size': 9,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'axes.titley': 1.0,  # or it is searched for, at the cost of laying out every tick
    'legend.frameon': False,
}


@matplotlib.rc_context(STYLE)
def paths(sources: Mapping[str, Sequence[Row]], task: Task | None) -> str:
    """Draw the object's points from above and from the side, in one colour for each source."""
    figure = _figure(3.8, right=0.99, bottom=0.2, wspace=0.17)
    handles = []
    for axes, across in zip(figure.subplots(1, 2), (1, 2), strict=True):
        if task:
            _furniture(axes, task, across)
        for colour, (name, rows) in zip(COLOURS, sources.items(), strict=False):
            for style, success in (('-', True), (':', False)):
                alike = [
                    row for row in rows[:MAX_PATHS] if bool(row.metrics.get('success')) == success
                ]
                if traces := [row.trace for row in alike if row.trace]:
                    _paths(axes, traces, across, colour, style)
            if across == 1:
                label = f'{name} (n = {min(len(rows), MAX_PATHS)})'
                handles.append(Line2D([], [], color=colour, label=label))
        axes.set(xlabel='x (m)', ylabel=f'{"xyz"[across]} (m)')
        axes.set_title('From above' if across == 1 else 'From the side', loc='left')
        axes.set_aspect('equal', 'datalim')
    handles.append(Line2D([], [], color='grey', linestyle=':', label='a failure'))
    figure.legend(handles=handles, loc='lower center', ncols=len(handles))
    return _address(figure)


def _paths(axes: Axes, traces: Sequence[Trace], across: int, colour: str, style: str) -> None:
    """The last point is drawn bold, and the object itself as it lay at the end."""
    episodes = [np.reshape(t.points, (len(t.points), -1, 3))[..., [0, across]] for t in traces]
    others = [path for points in episodes for path in points.swapaxes(0, 1)[:-1]]
    for lines, marks, alpha, width in (
        (others, style, 0.3, 0.6),
        ([points[:, -1] for points in episodes], style, 0.8, 1.1),
        ([points[-1] for points in episodes], '.-', 1.0, 0.8),
    ):
        # One line with gaps is far quicker to draw than many.
        x, y = np.vstack([part for line in lines for part in (line, [np.nan] * 2)]).T
        axes.plot(x, y, marks, color=colour, alpha=alpha, linewidth=width, markersize=4)


def _furniture(axes: Axes, task: Task, across: int) -> None:
    for obstacle in task.obstacles.values():
        (x, y), (width, depth, height) = obstacle.centre, obstacle.size
        bottom, tall = (y - depth / 2, depth) if across == 1 else (0, height)
        round_outline = obstacle.shape == 'cylinder' and across == 1
        box = Rectangle((x - width / 2, bottom), width, tall)
        patch = axes.add_patch(Circle((x, y), width / 2) if round_outline else box)
        patch.set(facecolor='#e8e8e8', edgecolor='#bbbbbb')
    for goal in task.goals.values():
        axes.plot(goal[0], goal[across], 'k+', markersize=9, zorder=5)


@matplotlib.rc_context(STYLE)
def commands(trace: Trace) -> str:
    figure = _figure(2.6, right=0.88, bottom=0.17, wspace=0.55)
    base, arm = figure.subplots(1, 2)
    values = np.array(trace.commands)
    base_names = 'forward (m/s)', 'left (m/s)', 'turn (rad/s)'
    for axes, title, names, columns in (
        (base, 'Base velocity', base_names, values[:, :3]),
        (arm, 'Arm target (rad)', ARM_JOINTS, values[:, 3:]),
    ):
        axes.set_prop_cycle(color=COLOURS)
        axes.step(trace.time_s, columns, where='post', label=names, linewidth=1.1)
        axes.set_xlabel('time (s)')
        axes.set_title(title, loc='left')
        axes.legend(loc='center left', bbox_to_anchor=(1, 0.5))
    return _address(figure)


@matplotlib.rc_context(STYLE)
def latency(latency_ms: Sequence[float]) -> str:
    figure = _figure(2.2, right=0.78, bottom=0.21)
    axes = figure.subplots()
    axes.hist(latency_ms, bins=60, range=(min(0, *latency_ms), max(latency_ms)), color=COLOURS[0])
    for share, name, style in ((50, 'median', '-'), (99, '99th percentile', '--')):
        value = float(np.percentile(latency_ms, share))
        axes.axvline(value, color='k', linestyle=style, linewidth=1, label=f'{name} {value:.1f} ms')
    axes.set(xlabel="From the camera's exposure until Spot took the command (ms)", ylabel='ticks')
    axes.legend(loc='center left', bbox_to_anchor=(1, 0.5))
    return _address(figure)


def _figure(height: float, **margins: float) -> Figure:
    """The margins are fixed, as a layout engine takes longer than the drawing."""
    figure = Figure((9.6, height))
    figure.subplots_adjust(left=0.07, top=1 - 0.3 / height, **margins)
    return figure


def _address(figure: Figure) -> str:
    """As an image, an SVG runs no script and fetches nothing."""
    svg = io.BytesIO()
    figure.savefig(svg, format='svg', metadata={'Date': None})
    return f'data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}'
