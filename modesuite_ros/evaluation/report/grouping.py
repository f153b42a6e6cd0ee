"""Groups recorded episodes so that a row of the report pools only comparable ones."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from modesuite_ros.evaluation.hashes import digest, task_digest
from modesuite_ros.evaluation.report.table import simulator_name
from modesuite_ros.evaluation.trials.recorded import Recorded


class RunKey(NamedTuple):
    """Everything in a run's configuration, but for the policy and seed, that affects outcomes."""

    task_name: str
    rule: str
    evidence: str
    speed: float
    faults: tuple[str, ...]
    clock: str
    task_sha256: str  # with the fence and the plugins
    site_sha256: str  # of the lab, or of the simulator's name or mapping path


class RunGroup(NamedTuple):
    key: RunKey
    qualifiers: list[str]  # its faults, and whatever else tells it from groups of the same name
    episodes: list[Recorded]


def group_runs(episodes: Iterable[Recorded]) -> list[RunGroup]:
    groups = defaultdict(list)
    for episode in episodes:
        groups[_compute_key(episode)].append(episode)
    return [RunGroup(key, _list_qualifiers(key, groups), groups[key]) for key in sorted(groups)]


def _compute_key(episode: Recorded) -> RunKey:
    run = episode.run
    # A later --fault of the same name replaces an earlier one.
    faults = {fault.partition('=')[0]: fault for fault in run.faults}
    injected_faults = (episode.result or {}).get('injected_faults', ())
    site = run.site.model_dump(mode='json', include={'spot', run.task.sensor})
    fence = run.task.fence.model_dump(mode='json')
    return RunKey(
        task_name=run.task.name,
        rule=run.rule or run.task.success.default,
        evidence='lab' if episode.on_robot else simulator_name(run.simulator),
        speed=run.speed,
        faults=(*sorted(faults.values()), *injected_faults),
        clock='lockstep' if run.clock else 'real time',
        task_sha256=digest([task_digest(run.task), fence, run.plugin_sha256]),
        site_sha256=digest(run.simulator or [site, run.site_sha256 or run.calibration.digest()]),
    )


def _list_qualifiers(key: RunKey, keys: Iterable[RunKey]) -> list[str]:
    """The table's own columns show the task's name, the rule, the evidence and the speed."""
    peers = [
        other
        for other in keys
        if (other.task_name, other.rule, other.evidence, other.speed)
        == (key.task_name, key.rule, key.evidence, key.speed)
    ]
    qualifiers = [f'fault {fault}' for fault in key.faults]
    if any(peer.clock != key.clock for peer in peers):
        qualifiers.append(key.clock)
    if any(peer.task_sha256 != key.task_sha256 for peer in peers):
        qualifiers.append(f'task {key.task_sha256[:8]}')
    if any(peer.site_sha256 != key.site_sha256 for peer in peers):
        qualifiers.append(f'site {key.site_sha256[:8]}')
    return qualifiers
