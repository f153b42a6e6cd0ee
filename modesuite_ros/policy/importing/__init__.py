"""Turns a trainer's checkpoint into a policy file that is provably the same, or refuses."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.file_kinds import EXPORT_TO_ONNX, FileKind, expect_file_kind, require_file_kind
from modesuite_ros.files import expanded, write_exclusive
from modesuite_ros.policy.controller import ACTION_WIDTH
from modesuite_ros.policy.file import MANIFEST_KEY, Manifest, Policy, Statistics, read_bytes
from modesuite_ros.policy.fitting import fit_layout, summarise
from modesuite_ros.policy.importing.agent_file import AgentFile
from modesuite_ros.policy.importing.onnx_network import OnnxNetwork
from modesuite_ros.policy.interface import Interface, load_interface
from modesuite_ros.settings import read_settings

if TYPE_CHECKING:
    from modesuite_ros.policy.importing.network import Network
    from modesuite_ros.tasks import Task

TEST_STEPS = 12
# A skrl checkpoint has the key 'policy', and one or more of these.
SKRL_KEYS = {'value', 'critic', 'critic_1', 'state_preprocessor', 'observation_preprocessor'}


def import_policy(
    checkpoint: str | Path,
    config: str | Path | None,
    interface: Interface | str | Path | None,
    output: str | Path,
    provenance: Mapping[str, Any] | None = None,
    task: 'Task | None' = None,
    statistics: str | Path | None = None,
) -> Policy:
    """Write the policy file `output`, which is never replaced, and return it loaded.

    Give `task`, the one it was trained on, wherever it is known: the file then names its inputs
    exactly and notices a moved goal. `statistics` is a file of input means and deviations, for a
    checkpoint that holds none.
    """
    checkpoint, output = expanded(checkpoint), expanded(output)
    if output.suffix.lower() != '.onnx' or output.resolve() == checkpoint.resolve():
        raise ModesuiteError(f'Cannot write the policy to {output}: give a new .onnx file.')
    content = convert_checkpoint(checkpoint, config, interface, provenance, task, statistics)
    policy = Policy(content, output)
    if not write_exclusive(output, content) and read_bytes(output) != content:
        raise ModesuiteError(f'{output} already exists: remove it, or give another --output.')
    return policy


def convert_checkpoint(
    checkpoint: Path,
    config: str | Path | None,
    interface: Interface | str | Path | None,
    provenance: Mapping[str, Any] | None = None,
    task: 'Task | None' = None,
    statistics: str | Path | None = None,
) -> bytes:
    """Return the content of the policy file. The parameters are those of `import_policy`."""
    if isinstance(interface, str | Path):
        interface = load_interface(interface)
    supplied = read_settings(Statistics, Path(statistics)) if statistics else None
    digest = hashlib.sha256(read_bytes(checkpoint)).hexdigest()
    network = _read_network(checkpoint, config, supplied)
    if supplied:
        if network.statistics not in (None, supplied):
            raise ModesuiteError(f'{checkpoint} holds its own statistics: leave out --statistics.')
        network.statistics = supplied.fitting(network.input_width)

    observations = _test_observations(network.input_width, network.statistics)
    actions = network.compute(observations)
    if not np.isfinite(actions).all():
        raise ModesuiteError(f'{checkpoint} gives actions that are not finite: import another.')
    trained = summarise(task) if task else None
    if interface:
        interface = fit_layout(interface, network.input_width, trained).setup.interface
        if actions.shape[1] != ACTION_WIDTH:
            raise ModesuiteError(
                f'{checkpoint} has {actions.shape[1]} outputs, and an interface maps '
                f'{ACTION_WIDTH} (three for the base, six for the arm): leave out --interface.'
            )
    manifest = Manifest(
        interface=interface,
        task=trained,
        statistics=network.statistics,
        input_clip=network.input_clip,
        output_clip=network.output_clip,
        provenance={
            'trainer': network.trainer,
            'checkpoint': checkpoint.name,
            'checkpoint_sha256': digest,
            **network.provenance,
            **(provenance or {}),
        },
        test_observations=observations.tolist(),
        test_actions=actions.tolist(),
    )
    model = network.export(actions.shape[1])
    model.metadata_props.add(key=MANIFEST_KEY, value=manifest.model_dump_json())
    return model.SerializeToString()


def _read_network(
    path: Path, config: str | Path | None, supplied: Statistics | None
) -> 'Network | OnnxNetwork':
    if path.suffix.lower() == '.onnx':
        with expect_file_kind(path, FileKind.ONNX):
            return OnnxNetwork(path)
    # Checked before loading, because torch prints a warning for a TorchScript archive.
    require_file_kind(path, FileKind.CHECKPOINT)
    with extra('train'):
        from modesuite_ros.policy.importing.checkpoint import read_checkpoint
        from modesuite_ros.policy.importing.rl_games import read_rl_games
        from modesuite_ros.policy.importing.rsl_rl import read_rsl_rl
    content = read_checkpoint(path)
    if content.keys() & {'model', 'actor'}:
        read, config_kind = read_rl_games, FileKind.RL_GAMES_CONFIG
    elif content.keys() & {'model_state_dict', 'actor_state_dict'}:
        read, config_kind = read_rsl_rl, FileKind.RSL_RL_CONFIG
    elif 'policy' in content and content.keys() & SKRL_KEYS:
        raise ModesuiteError(
            f'{path} is a skrl checkpoint, and only those of rl_games and rsl_rl can be imported: '
            f'{EXPORT_TO_ONNX}.'
        )
    else:
        raise ModesuiteError(f'{path} is from neither rl_games nor rsl_rl: {EXPORT_TO_ONNX}.')
    if config is None:
        raise ModesuiteError(
            f'{path} does not say which activation and clips it was trained with: give the '
            "run's agent.yaml or config.yaml with --config."
        )
    with expect_file_kind(expanded(config), config_kind):
        return read(path, content, AgentFile(expanded(config)), supplied)


def _test_observations(width: int, statistics: Statistics | None) -> np.ndarray:
    """Mostly ordinary inputs, and one far enough out to reach the network's clips."""
    observations = np.random.default_rng(0).normal(size=(TEST_STEPS, width))
    if statistics:
        observations[-1] *= 4
        observations = observations * statistics.std + statistics.mean
    return observations.round(6)
