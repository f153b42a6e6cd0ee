"""From episodes to a decision, and to the claims that the evidence does not support."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.comparison import aggregate, compare
from modesuite_ros.evaluation.contract import STILL, Contract
from modesuite_ros.evaluation.gates import check_stage
from modesuite_ros.evaluation.manifest import (
    FILE_NAME,
    Check,
    Comparison,
    Conditions,
    Decision,
    Manifest,
    Row,
    Stage,
    read_manifest,
)
from modesuite_ros.evaluation.metrics import METRICS
from modesuite_ros.evaluation.promoted import find_promoted
from modesuite_ros.evaluation.qualification import find_unmet_requirement
from modesuite_ros.evaluation.subject import Subject, changes

MAX_REASONS = 10


def stages_of(contract: Contract) -> list[Stage]:
    early: list[Stage] = ['smoke', 'screen'] if contract.evidence == 'simulation' else []
    stages: list[Stage] = [*early, 'matrix']
    if contract.baseline:
        stages.append('paired')
    if early and contract.site_speed and find_unmet_requirement(contract) is None:
        stages.append('site_speed')
    return stages


def judge_stage(
    contract: Contract, stage: Stage, rows: Sequence[Row]
) -> tuple[list[Check], list[Comparison]]:
    if stage == 'paired':
        return [], compare(contract, rows)
    return check_stage(contract, stage, rows), []


def outcome_of(stage: Stage, results: Sequence[Check | Comparison]) -> str:
    if not all(result.passed for result in results):
        return 'failed'
    return 'continue' if stage in ('smoke', 'screen') else 'passed'


def conclude(
    subject: Subject, rows: Sequence[Row], conditions: Conditions, ran: Sequence[Stage] = ()
) -> Manifest:
    """Judge the stages that ran, by default all. Nothing is accepted until every stage has."""
    contract, rows = subject.contract, sorted(rows, key=lambda row: row.key)
    stages = dict.fromkeys(stages_of(contract), 'not run')
    checks, comparisons = [], []
    for stage in ran or list(stages):
        new_checks, new_comparisons = judge_stage(contract, stage, rows)
        stages[stage] = outcome_of(stage, [*new_checks, *new_comparisons])
        checks += new_checks
        comparisons += new_comparisons
    failures = [_failure(check, rows) for check in checks if not check.passed]
    failures += [comparison.summary for comparison in comparisons if not comparison.passed]
    if len(failures) > MAX_REASONS:
        failures[MAX_REASONS:] = [f'and {len(failures) - MAX_REASONS} more']
    decision, reason = _earned(contract, stages, conditions)
    return Manifest(
        decision='rejected' if failures else decision,
        reasons=failures or [reason],
        exclusions=_exclusions(subject, conditions, stages),
        created=datetime.now(UTC).isoformat(timespec='seconds'),
        contract_file=subject.contract_file,
        binding=subject.binding,
        conditions=conditions,
        contract=contract,
        stages=stages,
        comparisons=comparisons,
        aggregates=aggregate(contract, rows),
        checks=checks,
        episodes=list(rows),
    )


def verify(subject: Subject, folder: Path, also_promoted: bool) -> tuple[Path, Manifest]:
    """Return a manifest if its files are unchanged and its episodes give its decision again."""
    path = folder / FILE_NAME
    if not path.exists():
        directories = [folder, *subject.promoted] if also_promoted else [folder]
        copies = [copy for directory in directories for copy in find_promoted(directory)]
        path = max(copies, key=lambda copy: read_manifest(copy).created, default=path)
    manifest = read_manifest(path)
    if changed := changes(manifest.binding, subject.binding):
        raise ModesuiteError(f'{path} was written before {changed}: evaluate again.')
    ran = [stage for stage, outcome in manifest.stages.items() if outcome != 'not run']
    # The smoke stage took the first scenario, and the hash lets the file list them in a new order.
    contract = manifest.contract
    if manifest.version == 1:  # it predates the site_speed stage
        contract = contract.model_copy(update={'site_speed': None})
    as_run = replace(subject, contract=contract)
    decision = conclude(as_run, manifest.episodes, manifest.conditions, ran).decision
    if decision != manifest.decision:
        raise ModesuiteError(
            f'{path} says {manifest.decision}, but its episodes give {decision}: evaluate again.'
        )
    return path, manifest


def _failure(check: Check, rows: Sequence[Row]) -> str:
    cell = check.stage, check.policy, check.scenario, check.seed
    where = '' if check.episode is None else f' in episode {check.episode}'
    found = check.problem or f'it is {check.value:.6g}{where}'
    if check.stage == 'smoke':
        found = next((row.reason for row in rows if row.key[:4] == cell), found)
    return (
        f"{check.policy} fails '{check.gate}' in the {check.stage} stage "
        f'({check.scenario}, seed {check.seed}): {found}'
    )


def _earned(
    contract: Contract, stages: dict[Stage, str], conditions: Conditions
) -> tuple[Decision, str]:
    """Return the decision if nothing has failed."""
    scope = contract.scope
    if waiting := [stage for stage, outcome in stages.items() if outcome == 'not run']:
        return 'candidate', f'nothing has failed, but the {waiting[0]} stage has not been run'
    if scope.earns == 'candidate':
        return 'candidate', 'every gate passed, and the contract earns no more than this'
    if conditions.source != contract.evidence:
        return 'candidate', 'every gate passed, but in a rehearsal and not on the robot'
    decision: Decision = 'parent_accepted' if scope.earns == 'parent' else 'subsystem_accepted'
    return decision, f'every gate passed, for this and no more: {scope.covers}'


def _exclusions(subject: Subject, conditions: Conditions, stages: dict[Stage, str]) -> list[str]:
    contract, source = subject.contract, conditions.source
    gated = {gate.kind for gate in contract.gates}
    ungated = list(dict.fromkeys(m.family for m in METRICS.values() if m.family not in gated))
    unbound = [name for name in contract.candidate if name not in subject.files]
    horizon_s = contract.horizons.full_s or (subject.task.episode_s if subject.task else None)
    compared = stages.get('paired') == 'passed' and contract.versus.needs == 'better'
    filmed = bool(subject.task and subject.task.camera)
    requirement = find_unmet_requirement(contract)
    claims = {
        f'Any speed on a site, because {requirement}.': requirement and source != 'table',
        'Behaviour on a real robot, or full speed on one.': source == 'simulation',
        "A real camera's view of a real room.": source == 'simulation' and filmed,
        "Comparison with the paper's results.": source == 'simulation',
        'How the figures were measured: they were read from a table.': source == 'table',
        'Another lab or calibration.': source == 'lab',
        f"Speeds above {conditions.speed:.0%} of the task's limits.": conditions.speed < 1,
        'The whole system that this is a part of.': contract.scope.earns != 'parent',
        f'Conditions other than {", ".join(contract.scenarios)}.': True,
        f'Episodes longer than {horizon_s or 0:g} s.': horizon_s,
        f'Anything about {" or ".join(ungated)}, which no gate covers.': ungated,
        'The training method: this is one training run.': len(contract.candidate) == 1,
        'Being better than another policy.': not compared or contract.baseline == (STILL,),
        f'Any one file: no file was found for {", ".join(unbound)}.': unbound,
    }
    return [*contract.scope.excludes, *(claim for claim, holds in claims.items() if holds)]
