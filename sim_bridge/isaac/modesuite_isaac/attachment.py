"""Any Isaac Lab environment, made to behave like a robot in a room."""

from time import perf_counter, process_time
from typing import Any

import numpy as np
import torch

from . import versions
from .misfit import MappingError
from .protocol import Message

# What an environment may put in its `extras`, each as one flag for each environment.
FLAGS = ('touching', 'collided')


class Attachment:
    """Reads and drives environment 0. Each public method answers the request of its name."""

    def __init__(self, env: Any, mapping: Message, identity: np.ndarray) -> None:
        self._env, self._mapping, self._identity = env, mapping, identity
        self._origin = versions.first(env.scene.env_origins) + mapping['origin']
        self._robot, self._deformable = self._find('robot', 'joint_names'), self._find('deformable')
        if mapping['camera']:
            self._find('camera', 'image_shape')
        self._actions = torch.zeros(env.action_space.shape, device=env.device)
        self._markers = self._choose_markers(mapping['markers'])
        self._targets: tuple[torch.Tensor, list[int]] | None = None

        # The last thing before each physics step, in direct and in manager-based environments.
        # Our targets replace those that the environment made from its actions, scaling and all.
        write = env.scene.write_data_to_sim

        def write_our_targets() -> None:
            if self._targets:
                versions.set_targets(self._robot, *self._targets)
            write()

        env.scene.write_data_to_sim = write_our_targets

    def _find(self, field: str, needed: str = '') -> Any:
        """Some environments keep an asset as an attribute, and leave it out of their scene."""
        name, known = self._mapping[field], self._env.scene.keys()
        found = self._env.scene[name] if name in known else getattr(self._env, name, None)
        if found is None:
            raise MappingError.unknown(field, name, known)
        if needed and not hasattr(found, needed):
            raise MappingError(f"{field}: '{name}' is a {type(found).__name__}; name the {field}")
        return found

    def _choose_markers(self, markers: list[Any]) -> Any:
        deformable = self._deformable
        try:
            rest = versions.nodes_of(deformable, self._origin, at_rest=True)
        except AttributeError as error:
            raise MappingError(
                f'deformable: a {type(deformable).__name__} has no nodes; name the rod or belt'
            ) from error
        nodes = [
            marker if isinstance(marker, int) else np.linalg.norm(rest - marker, axis=1).argmin()
            for marker in markers
        ]
        if max(nodes, default=0) >= len(rest):
            raise MappingError(f'markers: there is no node {max(nodes)}; use 0 to {len(rest) - 1}')
        if len(set(nodes)) < len(nodes):
            raise MappingError('markers: two of them fall on the same node; move one')
        return nodes or slice(None)

    def describe(self) -> Message:
        return {
            'step_s': self._env.step_dt,
            'actions': self._actions.shape[-1],
            'joints': list(self._robot.joint_names),
        }

    def reset(self, seed: int, options: Message | None) -> Message:
        self._targets = None
        versions.restore(self._deformable)  # first, so that the environment may move it
        self._env.reset(seed=seed, options=options)
        return self._state()

    def step(self, action: np.ndarray, joints: Any = (), targets: Any = ()) -> Message:
        env = self._env
        self._actions.copy_(torch.from_numpy(action))
        if joints:
            angles = torch.tensor(targets, dtype=torch.float32, device=env.device)
            self._targets = angles.repeat(env.num_envs, 1), joints
        # A real robot is not put back at its start when the episode runs out.
        env._reset_idx = lambda *_, **__: None
        began_s, began_cpu_s = perf_counter(), process_time()
        env.step(self._actions)
        spent_s = perf_counter() - began_s, process_time() - began_cpu_s
        del env._reset_idx
        return self._state() | {'spent_s': spent_s}

    def expire(self) -> Message:
        self._env.episode_length_buf[:] = self._env.max_episode_length - 1
        return {}

    def view(self) -> Message:
        if not self._mapping['camera']:
            raise MappingError("camera: none is named; give the camera's name in the scene")
        rgb = versions.first(self._find('camera').data.output['rgb'])
        return {'rgb': rgb[..., :3].astype(np.uint8)}

    def _state(self) -> Message:
        extras = self._env.extras
        return {
            **versions.body_state(self._robot, self._origin, self._identity),
            'nodes': versions.nodes_of(self._deformable, self._origin)[self._markers],
            **{flag: extras[flag].tolist()[0] for flag in FLAGS if flag in extras},
        }
