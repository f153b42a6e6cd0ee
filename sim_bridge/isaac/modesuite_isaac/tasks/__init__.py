"""Our own Isaac Lab environments. They need Isaac Lab 3.0, and run on its Newton back end."""

from typing import Any

import gymnasium


def register(description: dict[str, Any]) -> str:
    """Register the task that `sim_bridge.isaac.description` has described. Return its gym id."""
    from .config import make_config

    gym_id = f'ModeSuite-{description["name"].capitalize()}-v0'
    gymnasium.register(
        gym_id,
        entry_point=f'{__name__}.environment:ElasticEnv',
        disable_env_checker=True,
        kwargs={'env_cfg_entry_point': lambda: make_config(description)},
    )
    return gym_id
