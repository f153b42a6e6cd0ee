"""A contract with the files that it names, as they are now."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import STILL, Contract, find_contract, load_contract
from modesuite_ros.evaluation.fitting import check_fit
from modesuite_ros.evaluation.hashes import task_digest
from modesuite_ros.evaluation.manifest import FOLDER_NAME, Binding, Manifest
from modesuite_ros.evaluation.promoted import add_promoted
from modesuite_ros.files import expanded
from modesuite_ros.policy import Policy, make_runner
from modesuite_ros.policy.file import read_bytes
from modesuite_ros.share import SHARE, find
from modesuite_ros.tasks import Judge, Task, load_task
from modesuite_ros.tasks.plugins import hash_plugins


@dataclass(frozen=True)
class Subject:
    contract: Contract
    contract_file: str  # a shipped name, or a path
    task_file: Path | None  # None for a table from another robot or simulator
    task: Task | None
    files: dict[str, Path]  # of each policy that has one
    models: dict[str, bytes]
    binding: Binding
    folder: Path = Path()  # the contract's, in which the files that it names are found

    @property
    def promoted(self) -> list[Path]:
        """The folders in which launch looks for this contract's manifest."""
        files = [self.files[name] for name in self.contract.candidate if name in self.files]
        return sorted({file.parent / FOLDER_NAME / self.contract.name for file in files})


def load_subject(name_or_path: str | Path) -> Subject:
    """Read a contract, and refuse it now if its task or policies could not run."""
    path, contract = find_contract(name_or_path), load_contract(name_or_path)

    def locate(name: str, kind: str, folder: str, suffix: str) -> Path:
        beside = path.parent / expanded(name)
        return beside.resolve() if beside.is_file() else find(kind, name, folder, suffix)

    task_file, task = None, None
    try:
        if contract.evidence == 'table':
            files = {name: path.parent / name for name in contract.policies}
            files = {name: file for name, file in files.items() if file.is_file()}
        else:
            task = load_task(task_file := locate(contract.task, 'task', 'config/tasks', '.yaml'))
            Judge(task, contract.rule)
            built_in = {STILL} if contract.evidence == 'simulation' else set()
            names = [name for name in contract.policies if name not in built_in]
            files = {name: locate(name, 'policy', 'policies', '.onnx') for name in names}
        check_fit(contract, task)
        models = {name: read_bytes(file) for name, file in files.items()}
        if task:
            for name, model in models.items():
                make_runner(Policy(model, files[name]), task)
    except ModesuiteError as error:
        raise ModesuiteError(f'{path}: {error}') from error
    hashes = {name: hashlib.sha256(model).hexdigest() for name, model in models.items()}
    if len({hashes.get(name, name) for name in contract.candidate}) < len(contract.candidate):
        raise ModesuiteError(f'{path}: candidate: two are the same file; list each training once.')
    binding = Binding(
        contract_sha256=contract.sha256,
        task_sha256=task_digest(task) if task else None,
        policy_sha256={name: hashes.get(name) for name in contract.policies},
        plugin_sha256=hash_plugins(task.plugins) if task else (),
    )
    shipped = path.parent == (SHARE / 'config' / 'contracts').resolve()
    name = path.stem if shipped else str(path)
    return Subject(contract, name, task_file, task, files, models, binding, path.parent)


def changes(before: Binding, now: Binding) -> str:
    """Return what differs, as a clause, or ''."""
    changed = ['the contract'] * (before.contract_sha256 != now.contract_sha256)
    changed += ['the task'] * (before.task_sha256 != now.task_sha256)
    if before.plugin_sha256 and before.plugin_sha256 != now.plugin_sha256:
        changed.append('a plugin')
    changed += [
        f'the policy {name}'
        for name, sha256 in now.policy_sha256.items()
        if before.policy_sha256.get(name, sha256) != sha256
    ]
    return f'{" and ".join(changed)} changed' if changed else ''


def promote(manifest: Manifest, subject: Subject) -> list[Path]:
    """Add the manifest, whatever its decision, to those that launch reads for each candidate."""
    if manifest.conditions.source != subject.contract.evidence:
        return []  # a rehearsal is no evidence about the robot
    return [add_promoted(manifest, directory) for directory in subject.promoted]
