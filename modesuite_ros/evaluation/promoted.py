"""The append-only store of promoted manifests: `evaluations/NAME/promoted.HASH/` by the policy.

Version 1 promoted to `evaluations/NAME/` itself, which can also be an output directory.
"""

from contextlib import suppress
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.evaluation.manifest import (
    FILE_NAME,
    FOLDER_NAME,
    Manifest,
    read_manifest,
    write_manifest,
)

PREFIX = 'promoted.'


def add_promoted(manifest: Manifest, contract_directory: Path) -> Path:
    """Store `manifest` under a hash of its content, so that it replaces no other evidence."""
    content_sha256 = digest(manifest.model_dump(mode='json', exclude={'created'}))
    return write_manifest(manifest, contract_directory / f'{PREFIX}{content_sha256[:12]}')


def find_promoted(contract_directory: Path) -> list[Path]:
    """Return each manifest that is promoted, or that is unreadable and so may have been."""
    paths = sorted(contract_directory.glob(f'{PREFIX}*/{FILE_NAME}'))
    output_path = contract_directory / FILE_NAME
    if not output_path.exists():
        return paths
    with suppress(ModesuiteError):
        if read_manifest(output_path).version > 1:
            return paths
    return [output_path, *paths]


def preserve_promoted(output_directory: Path) -> None:
    """Copy a version-1 rejection or lab result into the store before new output replaces it."""
    if output_directory.resolve().parent.name != FOLDER_NAME:
        return
    try:
        manifest = read_manifest(output_directory / FILE_NAME)
    except ModesuiteError:
        return
    is_decisive = manifest.decision == 'rejected' or manifest.conditions.source == 'lab'
    if manifest.version == 1 and is_decisive:
        add_promoted(manifest, output_directory)
