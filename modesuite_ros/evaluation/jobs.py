"""A batch of simulated episodes that any computer can run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from modesuite_ros.evaluation.contract import Scenario
from modesuite_ros.evaluation.manifest import Stage


@dataclass(frozen=True)
class Job:
    """A worker needs no file of ours but a task's plugins and a scenario's mapping file."""

    task: dict[str, Any]  # as plain values, with the stage's horizon
    rule: str | None
    stage: Stage
    policy: str
    model: bytes | None  # None for the baseline that stands still
    scenario_name: str
    scenario: Scenario
    folder: Path  # the contract's
    seed: int
    episodes: tuple[int, ...]
    timed: bool  # measure the policy's CPU time, which differs from run to run
    traced: bool
    software: dict[str, str]  # the versions that the manifest will name
