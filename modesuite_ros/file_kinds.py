"""Identifies a file that was given in place of another kind, for the error message."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import yaml

from modesuite_ros.errors import ModesuiteError

MAX_HEAD_BYTES = 1_000_000
EXPORT_TO_ONNX = 'export the network to ONNX, with its normaliser, and import that'
EXPORT_TO_CSV = 'export the take from Motive as CSV, for modesuite track'
USE_AS_CONFIG = 'give it to modesuite import as --config, with the checkpoint of the same run'


class FileKind(Enum):
    """Each value is a description, and what to do with such a file."""

    TASK = 'a task file', 'give it as TASK or --task'
    SITE = 'a site file', 'give it as --site'
    CONTRACT = 'an evaluation contract', 'give it to modesuite evaluate or trials'
    INTERFACE = 'an interface file', 'give it as --interface'
    CALIBRATION = 'a calibration', "name it under the site file's calibration key"
    RECIPE = 'a training recipe', 'give it to modesuite train as --recipe'
    STATISTICS = 'a file of input statistics', 'give it to modesuite import as --statistics'
    ISAAC_MAPPING = 'an Isaac Lab mapping', 'see docs/isaac.md for its use'
    MANIFEST = 'an evaluation manifest', 'give it to modesuite report'
    BAG = 'a ROS 2 bag', 'give it to modesuite replay, report or demos convert'
    BAG_METADATA = "a bag's metadata file", 'give its directory to modesuite replay or report'
    ROS1_BAG = 'a ROS 1 bag', 'only ROS 2 bags of a modesuite graph can be read'
    DEMONSTRATION = 'a demonstration', 'give it to modesuite train as --demos'
    POINT_TABLE = 'an output of modesuite track', 'give the take that it was computed from'
    ONNX = 'an ONNX policy or network', 'give a policy as --policy, and import a bare network'
    CHECKPOINT = 'a torch checkpoint', 'convert it to a policy with modesuite import'
    TORCHSCRIPT = (
        'a TorchScript export',
        "import the trainer's checkpoint, or the policy.onnx that Isaac Lab exports beside it",
    )
    PICKLE = (
        'a Python pickle or a checkpoint from before torch 1.6',
        'opening it could run code, so save its tensors again with a current torch.save',
    )
    STABLE_BASELINES = (
        'a Stable-Baselines3 model',
        'its pickles could run code, so export it to ONNX with the recipe in docs/policies.md',
    )
    RL_GAMES_CONFIG = 'an rl_games configuration', USE_AS_CONFIG
    RSL_RL_CONFIG = 'an rsl_rl configuration', USE_AS_CONFIG
    SKRL_CONFIG = 'a skrl configuration', EXPORT_TO_ONNX
    ENVIRONMENT_CONFIG = (
        "Isaac Lab's environment configuration",
        'modesuite import takes the agent.yaml beside it as --config',
    )
    MOTIVE_CSV = 'a CSV export from Motive', 'give it to modesuite track'
    MOTIVE_TAKE = "a take in Motive's binary format", EXPORT_TO_CSV
    C3D = 'a C3D motion capture file', EXPORT_TO_CSV
    WORKBOOK = 'an Excel workbook', 'if it holds a take, save it as CSV for modesuite track'
    LFS_POINTER = 'a Git LFS pointer', 'run git lfs pull to download the file'

    def __init__(self, description: str, usage: str) -> None:
        self.description, self.usage = description, usage


# A YAML or JSON file is of a kind if it has all of these top-level keys.
KEY_SIGNATURES = (
    ({'start', 'success'}, FileKind.TASK),
    ({'spot'}, FileKind.SITE),
    ({'candidate', 'scope'}, FileKind.CONTRACT),
    ({'observation', 'action'}, FileKind.INTERFACE),
    ({'task_from_mocap'}, FileKind.CALIBRATION),
    ({'encoder'}, FileKind.RECIPE),
    ({'mean', 'std'}, FileKind.STATISTICS),
    ({'gym_id'}, FileKind.ISAAC_MAPPING),
    ({'decision', 'sha256'}, FileKind.MANIFEST),
    ({'rosbag2_bagfile_information'}, FileKind.BAG_METADATA),
    ({'params'}, FileKind.RL_GAMES_CONFIG),
    ({'task', 'train'}, FileKind.RL_GAMES_CONFIG),
    ({'num_steps_per_env'}, FileKind.RSL_RL_CONFIG),
    ({'empirical_normalization'}, FileKind.RSL_RL_CONFIG),
    ({'models', 'agent'}, FileKind.SKRL_CONFIG),
    ({'sim', 'decimation'}, FileKind.ENVIRONMENT_CONFIG),
)
# The first match counts: a TorchScript archive also has a data.pkl.
ZIP_MEMBERS = {
    'constants.pkl': FileKind.TORCHSCRIPT,
    'data.pkl': FileKind.CHECKPOINT,
    'policy.pth': FileKind.STABLE_BASELINES,
    'jpeg_sizes.npy': FileKind.DEMONSTRATION,
    'workbook.xml': FileKind.WORKBOOK,
}
PREFIX_PATTERNS = {
    rb'\x89MCAP': FileKind.BAG,
    rb'SQLite format 3\x00.*CREATE TABLE topics': FileKind.BAG,
    rb'#ROSBAG': FileKind.ROS1_BAG,
    rb'\x80[\x02-\x05]': FileKind.PICKLE,
    rb'\x08[\x01-\x1f][\x12\x3a]': FileKind.ONNX,  # ir_version, then producer_name or graph
    rb'version https://git-lfs': FileKind.LFS_POINTER,
    rb'frame,time_s,valid,': FileKind.POINT_TABLE,
    rb'\W*(Format Version|comment,.*\ninfo,)': FileKind.MOTIVE_CSV,
}
SUFFIXES = {'.tak': FileKind.MOTIVE_TAKE, '.c3d': FileKind.C3D}


def require_file_kind(path: Path, expected: FileKind) -> None:
    """Raise if `path` is identified as another kind. An unidentified file passes."""
    kind = identify_file(path)
    if kind and kind is not expected:
        raise ModesuiteError(
            f'{path} is {kind.description}, not {expected.description}: {kind.usage}.'
        )


@contextmanager
def expect_file_kind(path: Path, expected: FileKind | None) -> Iterator[None]:
    """Replace the error of a failed read with the file's actual kind, if that is another."""
    try:
        yield
    except ModesuiteError:
        if expected:
            require_file_kind(path, expected)
        raise


def identify_file(path: Path) -> FileKind | None:
    """Return the kind of a file or directory, if it is certain. Nothing is unpickled."""
    try:
        if not path.is_file():
            return FileKind.BAG if any(path.glob('*.mcap')) or any(path.glob('*.db3')) else None
        with path.open('rb') as file:
            head = file.read(MAX_HEAD_BYTES)
        if head.startswith(b'PK\x03\x04'):
            with zipfile.ZipFile(path) as archive:
                names = {name.rpartition('/')[2] for name in archive.namelist()}
            return next((kind for name, kind in ZIP_MEMBERS.items() if name in names), None)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return None
    for pattern, kind in PREFIX_PATTERNS.items():
        if re.match(pattern, head, re.DOTALL):
            return kind
    return identify_keys(_read_top_level_keys(head)) or SUFFIXES.get(path.suffix.lower())


def identify_keys(keys: Collection[str]) -> FileKind | None:
    """Return the kind of a file with these top-level keys, if exactly one matches."""
    kinds = {kind for signature, kind in KEY_SIGNATURES if signature.issubset(keys)}
    return kinds.pop() if len(kinds) == 1 else None


def _read_top_level_keys(text: bytes) -> list[str]:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return []
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return [key.value.lower() for key, _ in pairs if isinstance(key, yaml.ScalarNode)]
