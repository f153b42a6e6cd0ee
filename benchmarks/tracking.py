"""The tracker against nearest neighbour, on the same synthetic takes.

`python -m benchmarks.tracking [TAKES]` prints every family of motion, with TAKES takes of each.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from modesuite_ros.mocap.gaps import TOLERANCE_M
from modesuite_ros.mocap.shape import ObjectShape
from modesuite_ros.mocap.tracker import Tracker
from modesuite_ros.state import Array
from sim_bridge.ropes.motion import HELD_OUT
from sim_bridge.ropes.takes import CLEAN, HARD, TOP_SPEED, Frame, Motion, Profile, film, motions

SEED = 2027  # used for nothing but this benchmark
SECONDS = 20
SPACING_ERROR = 0.03
ROPES = ('swing', 'whip', 'rod', 'fold', 'cable', 'tied', 'drag', 'snake', 'skip', 'plumb')
BELTS = ('belt', 'sling', 'leash', 'tug', 'slack belt')
CROWD = replace(HARD, reflections=193, range_m=3.0)


def takes_of(family: str, count: int) -> list[Motion]:
    rng = np.random.default_rng([SEED, *family.encode()])
    if family == 'slack belt':
        swings = (motion.stretched(rng) for motion in motions('swing', rng, SECONDS, 0.8))
        return list(islice((m for m in swings if 1.5 < m.top_speed <= TOP_SPEED), count))
    found = list(islice(motions(family, rng, SECONDS), count))
    if family in BELTS:
        return [replace(m, spacing_m=m.spacing_m * m.chords.max() / 2) for m in found]
    return found


def frozen(motion: Motion) -> Motion:
    return replace(motion, points=np.broadcast_to(motion.points[-1], motion.points.shape))


def nearest_neighbour(start: Array, frames: list[Frame]) -> Iterator[tuple[bool, Array]]:
    """Move each point to the nearest marker within the tolerance, from its true first place."""
    points = start
    for _, markers, _ in frames:
        if len(markers):
            apart = np.linalg.norm(points[:, None] - markers, axis=2)
            near = apart.min(1, keepdims=True) < TOLERANCE_M
            points = np.where(near, markers[apart.argmin(1)], points)
        yield True, points


def tracker(shape: ObjectShape, frames: list[Frame]) -> Iterator[tuple[bool, Array]]:
    update = Tracker(shape).update
    for frame in frames:
        track = update(*frame)
        yield track.valid, track.points


def tally(takes: list[Motion], profile: Profile, stretch: float = 1) -> Array:
    """Return frames, valid frames, wrong frames and CPU seconds: ours, then the baseline's."""
    totals = np.zeros((2, 4))
    for motion in takes:
        rng = np.random.default_rng([SEED, round(1e6 * motion.spacing_m[0])])
        frames = film(motion, rng, profile)
        spacing_m = motion.spacing_m * (1 + rng.uniform(-SPACING_ERROR, SPACING_ERROR, 3))
        shape = ObjectShape(spacing_m=tuple(spacing_m), stretch=stretch)
        methods = tracker(shape, frames), nearest_neighbour(motion.points[0], frames)
        for total, method in zip(totals, methods, strict=True):
            start_s = time.process_time()
            valid, points = zip(*method, strict=True)
            spent_s = time.process_time() - start_s
            off = np.linalg.norm(points - motion.points, axis=2).max(1) > TOLERANCE_M
            total += len(frames), sum(valid), (off & valid).sum(), spent_s
    return totals


def survey(count: int) -> dict[str, dict[str, Array]]:
    takes = {family: takes_of(family, count) for family in ROPES + BELTS}
    swing = takes['swing'][0]
    times_s = np.arange(0, 5, 1 / 360)
    points = np.apply_along_axis(lambda x: np.interp(times_s, swing.times_s, x), 0, swing.points)
    return {
        'rope': {family: tally(takes[family], HARD) for family in ROPES},
        'belt': {family: tally(takes[family], HARD, 2) for family in BELTS},
        'clean': {name: tally(takes[name], CLEAN, 1 + (name in BELTS)) for name in takes},
        'still': {name: tally([frozen(m) for m in takes[name]], HARD) for name in ('rod', 'fold')},
        'crowd': {'200 at 360 Hz': tally([Motion(times_s, points, swing.spacing_m)], CROWD)},
    }


def figures(totals: Array) -> dict[str, tuple[Array, str]]:
    frames, valid, wrong, spent_s = totals.T
    return {
        'lost': (100 - 100 * valid / frames, '% of frames'),
        'wrong': (100 * wrong / np.maximum(valid, 1), '% of valid frames'),
        'time': (1e6 * spent_s / frames, 'us'),
    }


def measure() -> dict[str, dict]:
    """Nearest neighbour never says that it is lost, so both sides' bad frames are summed."""
    results = {}
    for group, families in survey(2).items():
        found = figures(np.sum([*families.values()], 0))
        lost, wrong = found.pop('lost')[0], found['wrong'][0]
        found['lost_or_wrong'] = lost + wrong * (1 - lost / 100), '% of frames'
        for name, ((ours, baseline), unit) in found.items():
            results[f'tracking_{group}_{name}'] = {'ours': ours, 'baseline': baseline, 'unit': unit}
    return results


def main(count: int) -> None:
    print(f'{"":24}{"frames":>8}{"valid %":>9}{"wrong %":>9}{"us":>6}   nearest: wrong %, us')
    for group, families in survey(count).items():
        for name, totals in {**families, 'all': np.sum([*families.values()], 0)}.items():
            (lost, _), (wrong, _), (spent, _) = figures(totals).values()
            label = f'{group} {name}{" (held out)" * (name in HELD_OUT)}'
            print(
                f'{label:24}{totals[0, 0]:8.0f}{100 - lost[0]:9.2f}{wrong[0]:9.3f}{spent[0]:6.0f}'
                f'{wrong[1]:19.1f}{spent[1]:4.0f}'
            )


if __name__ == '__main__':
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
