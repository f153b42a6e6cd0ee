"""The configuration of our environments, made from a task's description."""

from math import pi
from typing import Any

import isaaclab.sim as sim
import numpy as np
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg, CableObjectCfg
from isaaclab.envs import DirectRLEnvCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sensors import CameraCfg
from isaaclab.utils import configclass
from isaaclab_newton.physics import NewtonCfg, NewtonShapeCfg, VBDSolverCfg
from isaaclab_newton.renderers import NewtonWarpRendererCfg

# VBD converges slowly along a rod, and short steps help more than iterations do: with 4 steps of
# 20 iterations a rod sags several times too far. Shorter steps than these are lost to rounding.
STEP_S, SUBSTEPS, ITERATIONS = 1 / 60, 14, 18
# Forward, left, turn; height, yaw, pitch, roll; six arm angles; above 0, the gripper lets go.
ACTIONS = 14
CAMERA_SIZE = (320, 240)


@configclass
class SpotCfg(sim.SpawnerCfg):
    func: str = f'{__package__}.spot:spawn_spot'
    robot: Any = None


@configclass
class ElasticEnvCfg(DirectRLEnvCfg):
    description: Any = None


def make_config(description: dict[str, Any]) -> ElasticEnvCfg:
    robot, material = description['robot'], description['material']
    floor_m = 2 * np.abs([description['fence']['lower'], description['fence']['upper']]).max() + 4
    scene = InteractiveSceneCfg(num_envs=1, env_spacing=float(floor_m))
    scene.floor = _furniture('Floor', 'box', (0, 0, -0.5), (floor_m, floor_m, 1.0), 0.35)
    for index, obstacle in enumerate(description['obstacles'].values()):
        # It reaches below the floor, or an object that is pressed against it could slip underneath.
        size = np.multiply(obstacle['size'], (1, 1, 2))
        solid = _furniture(f'Furniture{index}', obstacle['shape'], (*obstacle['centre'], 0), size)
        setattr(scene, f'furniture{index}', solid)
    scene.robot = _robot(robot)
    scene.object = _cable(material)
    scene.camera = CameraCfg(
        prim_path='{ENV_REGEX_NS}/Robot/body/camera',
        offset=CameraCfg.OffsetCfg(pos=(robot['hull'][0] / 2 + 0.01, 0, 0.1), convention='world'),
        spawn=sim.PinholeCameraCfg(focal_length=15.0),
        width=CAMERA_SIZE[0],
        height=CAMERA_SIZE[1],
        data_types=['rgb'],
        renderer_cfg=NewtonWarpRendererCfg(),
    )
    physics = NewtonCfg(
        solver_cfg=VBDSolverCfg(
            class_type=f'{__package__}.solver:NewtonReplayManager',
            iterations=ITERATIONS,
            rigid_compliant_alm=True,
        ),
        num_substeps=SUBSTEPS,
        use_cuda_graph=False,
        default_shape_cfg=NewtonShapeCfg(ke=2e4, kd=10.0, gap=0.03),
    )
    return ElasticEnvCfg(
        description=description,
        sim=sim.SimulationCfg(dt=STEP_S, device='cpu', physics=physics),
        scene=scene,
        decimation=1,
        episode_length_s=description['episode_s'],
        action_space=ACTIONS,
        observation_space=7 + 6 + 3 * (material['segments'] + 1),
    )


def _furniture(name: str, shape: str, centre: Any, size: Any, grey: float = 0.7) -> AssetBaseCfg:
    x, y, z = map(float, size)
    common = {
        'collision_props': [sim.UsdPhysicsCollisionCfg(collision_enabled=True)],
        'visual_material': sim.PreviewSurfaceCfg(diffuse_color=(grey, grey, grey)),
    }
    return AssetBaseCfg(
        prim_path=f'{{ENV_REGEX_NS}}/{name}',
        init_state=AssetBaseCfg.InitialStateCfg(pos=centre),
        spawn=sim.CylinderCfg(radius=x / 2, height=z, **common)
        if shape == 'cylinder'
        else sim.CuboidCfg(size=(x, y, z), **common),
    )


def _robot(robot: dict[str, Any]) -> ArticulationCfg:
    servos = ImplicitActuatorCfg(
        joint_names_expr=['.*'],
        stiffness={link['joint']: float(link['stiffness']) for link in robot['links']},
        damping={link['joint']: float(link['damping']) for link in robot['links']},
    )
    return ArticulationCfg(
        prim_path='{ENV_REGEX_NS}/Robot',
        spawn=SpotCfg(robot=robot),
        init_state=ArticulationCfg.InitialStateCfg(pos=(0, 0, robot['height_m'])),
        actuators={'arm': servos},
    )


def _cable(material: dict[str, Any]) -> CableObjectCfg:
    """Its stiffness is written at each reset."""
    length_m, radius_m = material['length_m'], material['radius_m']
    along = np.linspace(0, length_m, material['segments'] + 1).tolist()
    return CableObjectCfg(
        prim_path='{ENV_REGEX_NS}/Object',
        spawn=sim.CableCfg(
            positions=[(x, 0.0, 0.0) for x in along],
            physics_material=sim.CableMaterialCfg(
                thickness=2 * radius_m, density=material['mass_kg'] / (pi * radius_m**2 * length_m)
            ),
            collision_props=[sim.UsdPhysicsCollisionCfg(collision_enabled=True)],
            visual_material=sim.PreviewSurfaceCfg(diffuse_color=(0.8, 0.1, 0.1)),
        ),
    )
