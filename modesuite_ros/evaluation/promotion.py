"""How fast a policy may move a real robot, going by the manifests promoted beside it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import REHEARSED_SPEED, UNPROVEN_SPEED, load_contract
from modesuite_ros.evaluation.hashes import task_digest
from modesuite_ros.evaluation.manifest import FOLDER_NAME, Manifest, read_manifest
from modesuite_ros.evaluation.promoted import find_promoted
from modesuite_ros.evaluation.qualification import find_unmet_requirement
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.plugins import hash_plugins

EVALUATE = 'pass a contract with modesuite evaluate CONTRACT --promote'
TRY = 'pass a lab contract with modesuite trials CONTRACT --site FILE --full-speed REASON --promote'
RECTIFY = f'correct the policy, the task or the site, then {TRY}'


@dataclass(frozen=True)
class Permit:
    speed: float  # a fraction of the task's speed limits
    reason: str


class Rank(IntEnum):
    """A rejection overrides every acceptance of the same or a lower rank, whatever its date."""

    UNRELATED = 0  # a table, or a simulation of another task
    SIMULATION = 1
    OTHER_LAB = 2  # a real robot, but on another site or with another task
    THIS_LAB = 3


@dataclass(frozen=True)
class _Record:
    """A promoted manifest in which the policy file is a candidate."""

    path: Path
    manifest: Manifest
    candidate: str  # the contract's name for the policy file
    rank: Rank

    @property
    def is_rejection(self) -> bool:
        """A lost comparison, or another candidate's failure, is no failure of this file."""
        checks = self.manifest.checks
        return any(check.policy == self.candidate and not check.passed for check in checks)


def permit(policy: Path, task: Task, site_sha256: str, rule: str | None = None) -> Permit:
    """Return the highest speed that was tested and accepted, and that no rejection overrides."""
    try:
        records, stale_paths = _read_records(policy, task, site_sha256)
    except OSError as error:
        return _unproven(f'{policy} cannot be read ({error.strerror})')
    except _UnreadableManifestError as error:
        return _unproven(
            f'{error.args[0]} is edited or damaged, and may hold a rejection', 'restore that file'
        )
    records.sort(key=lambda record: (record.rank, record.manifest.created), reverse=True)
    permits = []
    if rejection := next((each for each in records if each.rank and each.is_rejection), None):
        permits.append(_describe_rejection(rejection, policy))
        records = [record for record in records if record.rank > rejection.rank]
    permits += [_get_earned(each, policy, task, rule or task.success.default) for each in records]
    permits += [
        _unproven(f'{policy.name} has changed since {path} was written') for path in stale_paths
    ]
    missing = _unproven(f'{policy.name} has no promoted manifest in {policy.parent / FOLDER_NAME}')
    return max(permits, key=lambda each: each.speed, default=missing)


class _UnreadableManifestError(Exception):
    """Its argument is the manifest's path."""


def _read_records(policy: Path, task: Task, site_sha256: str) -> tuple[list[_Record], list[Path]]:
    """Return the policy file's records, and the manifests of other files of the same name."""
    policy_sha256 = hashlib.sha256(policy.read_bytes()).hexdigest()
    records, stale_paths = [], []
    directories = sorted(policy.parent.glob(f'{FOLDER_NAME}/*/'))
    for path in (path for directory in directories for path in find_promoted(directory)):
        try:
            manifest = read_manifest(path)
        except ModesuiteError as error:
            raise _UnreadableManifestError(path) from error
        names = {manifest.binding.policy_sha256.get(n): n for n in manifest.contract.candidate}
        if candidate := names.get(policy_sha256):
            records.append(
                _Record(path, manifest, candidate, _compute_rank(manifest, task, site_sha256))
            )
        elif policy.stem in {Path(name).stem for name in manifest.contract.candidate}:
            stale_paths.append(path)
    return records, stale_paths


def _compute_rank(manifest: Manifest, task: Task, site_sha256: str) -> Rank:
    binding, source = manifest.binding, manifest.conditions.source
    # Version 1 recorded no plugin hashes, so its rejections apply to any version of a plugin.
    same_plugins = binding.plugin_sha256 in ((), hash_plugins(task.plugins))
    same_task = binding.task_sha256 == task_digest(task) and same_plugins
    if source == 'lab':
        same_site = site_sha256 in manifest.conditions.site_digests
        return Rank.THIS_LAB if same_task and same_site else Rank.OTHER_LAB
    return Rank.SIMULATION if same_task and source == 'simulation' else Rank.UNRELATED


def _describe_rejection(record: _Record, policy: Path) -> Permit:
    where, remedy = {
        Rank.SIMULATION: ('in simulation', f'correct the policy or the task, or {TRY}'),
        Rank.OTHER_LAB: ('in a lab, with another site, calibration or task,', TRY),
        Rank.THIS_LAB: ('in this lab', RECTIFY),
    }[record.rank]
    return _unproven(f'{policy.name} was rejected {where} by {record.path}', remedy)


def _get_earned(record: _Record, policy: Path, task: Task, rule: str) -> Permit:
    manifest, contract = record.manifest, f"the contract '{record.manifest.contract.name}'"
    if manifest.binding.task_sha256 != task_digest(task):
        return _unproven(f'{record.path} is for another task, or the task has changed')
    if manifest.binding.plugin_sha256 != hash_plugins(task.plugins):
        return _unproven(f"{record.path} does not hold the present hashes of the task's plugins")
    if _contract_changed(manifest):
        return _unproven(f'{contract} was edited after {policy.name} was evaluated')
    if not manifest.decision.endswith('_accepted'):
        outcome = 'was rejected' if manifest.decision == 'rejected' else 'is only a candidate'
        return _unproven(f'{policy.name} {outcome} under {contract}')
    passed = f'{policy.name} passed {contract}'
    if requirement := find_unmet_requirement(manifest.contract):
        return _unproven(f'{passed}, but {requirement}')
    if manifest.conditions.rule != rule:
        return _unproven(f"{passed}, but by the rule '{manifest.conditions.rule}', not '{rule}'")
    if manifest.conditions.source == 'lab':
        return _get_lab_permit(record, passed)
    speed = manifest.contract.site_speed
    if speed is None or manifest.stages.get('site_speed') != 'passed':
        return _unproven(f"{passed}, but was not simulated at a site's speed")
    return _limited(speed, f'{passed} at that speed, but only in simulation', TRY)


def _get_lab_permit(record: _Record, passed: str) -> Permit:
    manifest = record.manifest
    if record.rank is not Rank.THIS_LAB or len(manifest.conditions.site_digests) > 1:
        return _unproven(f'{passed}, but on another site or with another calibration', TRY)
    rows = [row for row in manifest.episodes if row.policy == record.candidate and not row.void]
    speeds = {speed for row in rows if (speed := row.metrics.get('speed'))}
    if len(speeds) != 1:
        return _unproven(f'{passed}, but its trials did not all run at one speed', TRY)
    [speed] = speeds
    if manifest.decision != 'parent_accepted' and speed > REHEARSED_SPEED:
        cause = f'that covers only a subsystem and ran above {REHEARSED_SPEED:.0%} speed'
        return _unproven(f'{passed}, but {cause}', TRY)
    if speed < 1:
        return _limited(speed, f'{passed}, but only at {speed:.0%} speed', TRY)
    return Permit(1.0, f'Full speed: {passed} in this lab.')


def _contract_changed(manifest: Manifest) -> bool:
    """The manifest holds a copy of the contract, which stands where the file is not at hand."""
    name = manifest.contract_file
    with suppress(ModesuiteError):
        return load_contract(name).sha256 != manifest.binding.contract_sha256
    return Path(name).is_file()


def _unproven(cause: str, remedy: str = EVALUATE) -> Permit:
    reason = _limited(UNPROVEN_SPEED, cause, remedy).reason
    return Permit(UNPROVEN_SPEED, f'{reason} This is a default limit, not a tested speed.')


def _limited(speed: float, cause: str, remedy: str) -> Permit:
    return Permit(speed, f'Speed is held to {speed:.0%} because {cause}; to earn more, {remedy}.')
