"""The state of an optimisation, from which an interrupted one continues to the same result."""

import io
from pathlib import Path

import torch

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import replacing


def save_checkpoint(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, step_count: int
) -> None:
    state = {
        'network': network.state_dict(),
        'optimiser': optimiser.state_dict(),
        'random_state': torch.get_rng_state(),
        'step_count': step_count,
    }
    # torch reports a full disk as a RuntimeError with no errno, so it writes to memory.
    torch.save(state, buffer := io.BytesIO())
    with replacing(path) as partial:
        partial.write_bytes(buffer.getvalue())


def restore_checkpoint(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> int:
    """Load the saved state, including torch's random state. Return the completed step count."""
    try:
        state = torch.load(path, weights_only=True)
        network.load_state_dict(state['network'])
        optimiser.load_state_dict(state['optimiser'])
        torch.set_rng_state(state['random_state'])
        return int(state['step_count'])
    except Exception as error:  # a damaged file fails in too many ways to list
        raise ModesuiteError(f'The checkpoint {path} is damaged: delete it.') from error
