"""`evaluation_manifest.json`: what was evaluated, the evidence, and the claim that it earns."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import Contract, Evidence
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.evaluation.metrics import Family, Tick, Values
from modesuite_ros.evaluation.statistics import Interval
from modesuite_ros.files import read_whole, write_whole
from modesuite_ros.settings import Settings, parse_settings

FILE_NAME = 'evaluation_manifest.json'
# The default parent of an output directory, and beside a policy the parent of promoted manifests.
FOLDER_NAME = 'evaluations'
MAX_BYTES = 200_000_000

Decision = Literal['rejected', 'candidate', 'subsystem_accepted', 'parent_accepted']
Stage = Literal['smoke', 'screen', 'matrix', 'paired', 'site_speed']


class Trace(Settings):
    """Enough of an episode to draw it."""

    time_s: list[float]
    points: list[list[float]]  # x, y, z of each point in turn
    commands: list[list[float]]
    latency_ms: list[float] = []  # noqa: RUF012 (pydantic copies defaults)

    @classmethod
    def of(cls, ticks: Sequence[Tick], latency_ms: Sequence[float] = ()) -> Self:
        commands = [np.append(t.command.base_velocity, t.command.arm_position) for t in ticks]
        return cls(
            time_s=[round(tick.scene.stamp_s - ticks[0].scene.stamp_s, 3) for tick in ticks],
            points=[tick.scene.points.ravel().round(3).tolist() for tick in ticks],
            commands=np.round(commands, 3).tolist(),
            latency_ms=np.round(latency_ms, 2).tolist(),
        )


class Row(Settings):
    """One episode."""

    stage: Stage
    policy: str  # as the contract names it
    scenario: str
    seed: int
    episode: int
    metrics: Values
    reason: str = ''
    void: str = ''  # the contract's rule by which it does not count
    bag: str = ''
    trace: Trace | None = None

    @property
    def key(self) -> tuple[str, str, str, int, int]:
        return self.stage, self.policy, self.scenario, self.seed, self.episode


class Check(Settings):
    """One gate, on one candidate's episodes of one scenario and seed."""

    stage: Stage
    gate: str
    family: Family
    policy: str
    scenario: str
    seed: int
    value: float | None  # the figure that came nearest to failing
    episode: int | None  # where that figure is from, if it is one episode's
    passed: bool
    problem: str = ''  # what is wrong with the evidence itself


class Comparison(Settings):
    """A gain is in the metric's unit, and is positive when the candidate is the better."""

    candidate: str
    baseline: str
    test: str
    count: int
    candidate_mean: float | None = None
    baseline_mean: float | None = None
    gain_interval: Interval | None = None
    p_value: float | None = None
    passed: bool
    summary: str


class Aggregate(Settings):
    """The success rate across training seeds."""

    role: Literal['candidate', 'baseline']
    rates: dict[str, float]
    interquartile_mean: float
    interval: Interval | None  # None when resampling could tell nothing


class Binding(Settings):
    """What the evidence is about. A change to any of it makes the evidence stale."""

    contract_sha256: str
    task_sha256: str | None
    policy_sha256: dict[str, str | None]  # None for a policy that is no file
    plugin_sha256: tuple[str, ...] = ()  # of each plugin's source; version 1 recorded none


class Conditions(Settings):
    """Where the evidence came from."""

    source: Evidence  # a rehearsed lab day is simulation
    rule: str = ''  # the success rule that judged it
    speed: float = 1.0  # the lowest of any episode, as a fraction of the task's limits
    speed_reasons: tuple[str, ...] = ()
    calibration_sha256: tuple[str, ...] = ()
    site_sha256: tuple[str, ...] = ()  # see `compute_site_digest`; version 1 recorded none
    table_sha256: str | None = None
    software: dict[str, str] = {}  # noqa: RUF012

    @property
    def site_digests(self) -> tuple[str, ...]:
        """Version 1 recorded only the calibration's hash, which is a mocap site's digest."""
        return self.site_sha256 or self.calibration_sha256


class Manifest(Settings):
    version: Literal[1, 2] = 2
    decision: Decision
    reasons: list[str]
    exclusions: list[str]
    created: str
    contract_file: str  # a shipped name, or a path
    binding: Binding
    conditions: Conditions
    contract: Contract
    stages: dict[Stage, str]
    comparisons: list[Comparison]
    aggregates: list[Aggregate]
    checks: list[Check]
    episodes: list[Row]


def write_manifest(manifest: Manifest, folder: Path) -> Path:
    """Write it with a hash of its own, and with a line for each check and episode."""
    values = manifest.model_dump(mode='json', exclude={'episodes'})
    values['episodes'] = [
        row.model_dump(mode='json', exclude_defaults=True) for row in manifest.episodes
    ]
    values = {'sha256': digest(values), **values}
    lines = ',\n'.join(f'"{key}": {_layout(value)}' for key, value in values.items())
    return write_whole(folder / FILE_NAME, f'{{\n{lines}\n}}\n')


def _layout(value: Any) -> str:
    if value and isinstance(value, list):
        return '[\n  ' + ',\n  '.join(map(json.dumps, value)) + '\n]'
    return json.dumps(value)


def read_manifest(path: Path) -> Manifest:
    """Read a manifest, unless it has changed since it was written."""
    try:
        values = json.loads(read_whole(path, MAX_BYTES))
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict) or 'sha256' not in values:
        raise ModesuiteError(f'{path} is not an evaluation manifest: evaluate again.')
    if values.pop('sha256') != digest(values):
        raise ModesuiteError(f'{path} was edited after it was written: evaluate again.')
    return parse_settings(Manifest, values, path)
