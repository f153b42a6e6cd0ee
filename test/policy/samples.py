"""Real rl_games players, and scenes, for the tests of policies."""

import copy
from dataclasses import replace

import numpy as np
import torch
import yaml
from gymnasium.spaces import Box
from rl_games.algos_torch.players import PpoPlayerContinuous, SACPlayer
from scipy.spatial.transform import Rotation

from modesuite_ros.policy.importing import import_policy
from modesuite_ros.spot.body import ARM_READY
from modesuite_ros.state import RobotState, Scene
from sim_bridge.training.torch_compatibility import patch_torch_jit

patch_torch_jit()

DEFAULT = {'name': 'default'}
STANDING = [0.1, 0.9, -1.5, -0.1, 0.9, -1.5, 0.1, 1.1, -1.5, -0.1, 1.1, -1.5]


def ppo_params(mlp=(), mu_activation='None', config=(), env=(), **network):
    space = {
        'mu_activation': mu_activation,
        'sigma_activation': 'None',
        'mu_init': DEFAULT,
        'sigma_init': {'name': 'const_initializer', 'val': 0},
        'fixed_sigma': network.pop('fixed_sigma', True),
    }
    return {
        'env': dict(env),
        'algo': {'name': 'a2c_continuous'},
        'model': {'name': 'continuous_a2c_logstd'},
        'network': {
            'name': 'actor_critic',
            'space': {'continuous': space},
            'mlp': {'units': [16, 12], 'activation': 'elu', 'initializer': DEFAULT, **dict(mlp)},
            **network,
        },
        'config': {'normalize_input': True, 'normalize_value': True, **dict(config)},
    }


def make_player(params, inputs, outputs, bound=1.0):
    params = copy.deepcopy(params)
    spaces = {
        'observation_space': Box(-np.inf, np.inf, (inputs,)),
        'action_space': Box(-bound, bound, (outputs,)),
    }
    params['config'] |= {'env_name': 'none', 'device_name': 'cpu', 'env_info': spaces}
    torch.manual_seed(0)
    player = (SACPlayer if params['algo']['name'] == 'sac' else PpoPlayerContinuous)(params)
    player.reset()
    return player


def scramble(module):
    """Move every weight and statistic off its default, so that none can be dropped unnoticed."""
    for name, tensor in module.state_dict().items():
        if name.endswith(('var', '_std')):
            tensor.uniform_(0.1, 3.0)
        elif tensor.is_floating_point() and tensor.ndim:
            tensor.add_(0.1 * torch.randn_like(tensor))


def play(player, observations):
    tensors = torch.tensor(observations, dtype=torch.float32)
    with torch.no_grad():
        actions = [player.get_action(row, is_deterministic=True) for row in tensors]
    return np.array([action.numpy().ravel() for action in actions])


def save_run(folder, params, content):
    torch.save(content, folder / 'run.pth')
    (folder / 'agent.yaml').write_text(yaml.safe_dump({'params': params}))
    return folder / 'run.pth', folder / 'agent.yaml'


def make_policy(folder, interface, width, observations=None, task=None, **settings):
    """Import an untrained player, whose own normaliser has seen `observations`."""
    params = ppo_params(**settings)
    player = make_player(params, width, 9)
    if observations is not None:
        player.model.running_mean_std.train()
        for _ in range(100):
            player.model.running_mean_std(torch.tensor(observations))
    run = save_run(folder, params, {'model': player.model.state_dict()})
    (folder / 'policy.onnx').unlink(missing_ok=True)
    return import_policy(*run, interface, folder / 'policy.onnx', task=task)


def make_scene(x=-0.8, y=-0.3, yaw=0.5):
    """A robot that holds a rod out in front."""
    ahead, base = np.array([np.cos(yaw), np.sin(yaw), 0]), np.array([x, y, 0.52])
    points = base + np.outer([1.05, 1.23, 1.47, 1.77], ahead)
    points[:, 2] = [0.78, 0.77, 0.74, 0.68]
    return Scene(7.0, base, np.array([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]), points)


def make_robot(arm=ARM_READY):
    joints = np.array([*STANDING, *arm, 0.0])
    return RobotState(7.0, joints, np.zeros(19), np.zeros(3), np.zeros(3), np.eye(4)[0])


def reframed(scene, factor=1.0, tilt=0.0, yaw=0.0):
    """The scene as a lab with other units or axes would report it."""
    tilted, turned = Rotation.from_euler('x', tilt), Rotation.from_euler('z', yaw)
    body = turned * tilted * Rotation.from_quat(np.roll(scene.base_quat_wxyz, -1)) * tilted.inv()
    base, *points = factor * (turned * tilted).apply([scene.base_position, *scene.points])
    return Scene(scene.stamp_s, base, np.roll(body.as_quat(), 1), np.array(points))


def _swap_shoulder_and_elbow(scene, robot):
    order = [*range(13), 14, 13, *range(15, 19)]
    return scene, replace(robot, joint_position=robot.joint_position[order])


# What a refusal must say, and the mistake that is made in a scene and a robot's state.
IN_THE_LAB = {
    'arm0_sh1 and arm0_el0 look swapped': _swap_shoulder_and_elbow,
    'quaternion order': lambda s, r: (replace(s, base_quat_wxyz=np.roll(s.base_quat_wxyz, -1)), r),
    'millimetres': lambda s, r: (reframed(s, 1000), r),
    'centimetres': lambda s, r: (reframed(s, 100), r),
    'points look reversed': lambda s, r: (replace(s, points=s.points[::-1]), r),
    'Y up': lambda s, r: (reframed(s, tilt=-np.pi / 2), r),
    'frame looks wrong, turned': lambda s, r: (reframed(s, yaw=np.pi), r),
}
