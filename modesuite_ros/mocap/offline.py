"""Runs the tracker over a recorded take, and writes, plots and sums up the result."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import Z_UP_FROM
from modesuite_ros.mocap.motive_csv import Take
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.tracker import Tracker
from modesuite_ros.state import Array

BELT_STRETCH = 2.1


@dataclass(frozen=True)
class Result:
    shape: ObjectShape
    frames: NDArray[np.int64]
    times_s: Array
    valid: NDArray[np.bool_]
    points: Array  # (frames, count, 3) metres, Z up; NaN where the frame is not valid
    measured: NDArray[np.bool_]  # (frames, count)
    reasons: Counter[str]  # why frames were not valid

    @property
    def lengths_m(self) -> Array:
        """(frames, count - 1) distances between neighbours."""
        return np.linalg.norm(np.diff(self.points, axis=1), axis=2)


def track_take(take: Take, shape: ObjectShape, up: str, labels: Sequence[str] = ()) -> Result:
    """Track the markers named in `labels`, or else find the object among the rest."""
    tracker, turn = Tracker(shape), Z_UP_FROM[up][:3, :3].T
    point_of = _points_of(take.names, labels)
    # A rigid body's markers are the robot's, unless the take has no others.
    free = ~take.on_body | take.on_body.all()
    tracks = []
    for _, time_s, markers, ids in take.exposures:
        if labels:
            points = np.full((shape.count + 1, 3), np.nan)
            points[point_of[ids]] = markers @ turn
            tracks.append(tracker.update_labelled(time_s, points[:-1]))
        else:
            tracks.append(tracker.update(time_s, markers[free[ids]] @ turn, ids[free[ids]]))
    valid = np.array([track.valid for track in tracks])
    return Result(
        shape,
        np.array([exposure.frame for exposure in take.exposures]),
        np.array([exposure.time_s for exposure in take.exposures]),
        valid,
        np.where(valid[:, None, None], [track.points for track in tracks], np.nan),
        np.array([track.measured for track in tracks]),
        Counter(track.reason for track in tracks if not track.valid),
    )


def track_rope_or_belt(
    take: Take, shape: ObjectShape, up: str, labels: Sequence[str] = ()
) -> Result:
    """Track a rope; or a belt, if that gains frames and in them the object is seen to stretch."""
    rope = track_take(take, shape, up, labels)
    if rope.valid.mean() > 0.99:
        return rope
    belt = track_take(take, shape.model_copy(update={'stretch': BELT_STRETCH}), up, labels)
    gain = belt.valid.mean() - rope.valid.mean()
    stretched = (belt.lengths_m.sum(1) > 1.1 * sum(shape.spacing_m)).mean()
    return belt if gain > 0.01 and stretched > gain / 3 else rope


def _points_of(names: list[str], labels: Sequence[str]) -> NDArray[np.intp]:
    """Return the point that each of the take's markers is, or -1."""
    lowered, point_of = np.array([name.lower() for name in names], str), np.full(len(names), -1)
    for point, label in enumerate(labels):
        if not (named := lowered == label.lower()).any():
            near = ', '.join(difflib.get_close_matches(label, names, 4, 0)) or 'none'
            raise ModesuiteError(f"--markers: the take has no marker '{label}'; nearest: {near}.")
        point_of[named] = point
    return point_of


def write_points(result: Result, path: Path) -> None:
    count = result.shape.count
    header = ['frame', 'time_s', 'valid', *(f'{axis}{n}' for n in range(count) for axis in 'xyz')]
    columns = [result.frames, result.times_s, result.valid, result.points.reshape(-1, 3 * count)]
    formats = ['%d', '%.6f', '%d', *['%.6f'] * 3 * count]
    np.savetxt(path, np.column_stack(columns), formats, ',', header=','.join(header), comments='')


def summarise(result: Result) -> str:
    total, valid, stretch = len(result.valid), result.valid, result.shape.stretch
    kind = f'a belt that stretches up to {stretch:g} times' if stretch > 1 else 'a rope or rod'
    lines = [
        f'{total} frames over {np.ptp(result.times_s):.1f} s, tracked as {kind}.',
        f'Valid: {valid.sum()} frames ({valid.mean():.1%}).',
    ]
    if valid.any():
        shares = ', '.join(f'{share:.1%}' for share in 1 - result.measured[valid].mean(0))
        lengths = result.lengths_m[valid].T
        spans = ', '.join(f'{link.min():.3f} to {link.max():.3f}' for link in lengths)
        lines += [f'Estimated, by point: {shares} of those.', f'Neighbours apart: {spans} m.']
    lost = result.reasons.most_common(4)
    return '\n'.join(lines + [f'Lost for {frames} frames: {reason}.' for reason, frames in lost])


def plot(result: Result, path: Path) -> None:
    """Draw each coordinate and each link against time, with estimates dotted and losses shaded."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 8), layout='constrained')
    panels, times_s = figure.subplots(4, sharex=True), result.times_s
    for axis, panel in enumerate(panels[:3]):
        for point, values in enumerate(result.points[..., axis].T):
            seen = np.where(result.measured[:, point], values, np.nan)
            panel.plot(times_s, values, ':', color=f'C{point}', linewidth=1.2)
            panel.plot(times_s, seen, color=f'C{point}', linewidth=1.2, label=f'point {point}')
        panel.set_ylabel(f'{"xyz"[axis]} (m)')
    for link, rest_m in enumerate(result.shape.spacing_m):
        panels[3].plot(times_s, result.lengths_m[:, link], color=f'C{link}', linewidth=1.2)
        panels[3].axhline(rest_m, color=f'C{link}', linestyle='--', linewidth=0.6)
    panels[3].set(xlabel='time (s)', ylabel='to the next point (m)\ndashed: its spacing')
    for panel in panels:
        shade = {'color': '0.85', 'transform': panel.get_xaxis_transform(), 'label': 'lost'}
        panel.fill_between(times_s, 0, 1, where=~result.valid, **shade)
        panel.margins(x=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc='outside lower center', ncols=7)
    figure.suptitle(f'{result.valid.mean():.1%} of frames valid; dotted lines are estimates')
    figure.savefig(path, dpi=110)
