"""An Isaac Lab 3.0 environment such as a user might have, for example.yaml to attach.

It knows nothing of this project. A weightless robot with Spot's joints tows a ribbon. It has its
own joint names and action scales. Every two seconds it resets the robot, and not the ribbon.
"""

import gymnasium
import isaaclab.sim as sim
import torch
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, DeformableObjectCfg
from isaaclab.envs import DirectRLEnv, DirectRLEnvCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.utils import configclass
from isaaclab.utils.math import quat_apply
from isaaclab_newton.physics import FeatherstoneSolverCfg, NewtonCfg
from isaaclab_newton.sim.schemas import NewtonDeformableBodyPropertiesCfg
from isaaclab_newton.sim.spawners.materials import NewtonSurfaceDeformableBodyMaterialCfg
from pxr import UsdGeom, UsdPhysics

# Each limb is a chain from the trunk: a joint's name, its axis, and its place in its parent.
ARM = [
    ('arm_sh0', 'Z', (0.292, 0, 0.188)),
    ('arm_sh1', 'Y', (0, 0, 0)),
    ('arm_el0', 'Y', (0.3385, 0, 0)),
    ('arm_el1', 'X', (0.4033, 0, 0.075)),
    ('arm_wr0', 'Y', (0, 0, 0)),
    ('arm_wr1', 'X', (0, 0, 0)),
    ('arm_f1x', 'Y', (0.1175, 0, 0.015)),
]
HIPS = {'fl': (0.3, 0.06, 0), 'fr': (0.3, -0.06, 0), 'hl': (-0.3, 0.06, 0), 'hr': (-0.3, -0.06, 0)}
LEGS = [
    [(f'{leg}_hx', 'X', hip), (f'{leg}_hy', 'Y', (0, 0, 0)), (f'{leg}_kn', 'Y', (0, 0, -0.32))]
    for leg, hip in HIPS.items()
]
BASE_SCALE, ARM_SCALE = (0.8, 0.5, 1.2), 1.06


@sim.clone
def spawn_robot(path, cfg, translation=None, orientation=None):
    root = sim.create_prim(path, translation=translation, orientation=orientation)
    stage = root.GetStage()

    def link(name, mass):
        prim = UsdGeom.Xform.Define(stage, f'{path}/{name}').GetPrim()
        UsdPhysics.RigidBodyAPI.Apply(prim)
        UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(mass)
        UsdPhysics.MassAPI(prim).CreateDiagonalInertiaAttr((0.2 * mass,) * 3)
        return prim

    trunk = link('trunk', 500.0)
    UsdPhysics.ArticulationRootAPI.Apply(trunk)
    for limb in (ARM, *LEGS):
        parent = trunk
        for name, axis, place in limb:
            child = link(f'{name}_link', 0.5)
            joint = UsdPhysics.RevoluteJoint.Define(stage, f'{path}/{name}')
            joint.CreateBody0Rel().AddTarget(parent.GetPath())
            joint.CreateBody1Rel().AddTarget(child.GetPath())
            joint.CreateLocalPos0Attr(place)
            joint.CreateAxisAttr(axis)
            parent = child
    return root


@configclass
class TowingSceneCfg(InteractiveSceneCfg):
    spot = ArticulationCfg(
        prim_path='{ENV_REGEX_NS}/Spot',
        spawn=sim.SpawnerCfg(func=spawn_robot),
        init_state=ArticulationCfg.InitialStateCfg(
            pos=(-0.8, -0.3, 0.52),
            rot=(0, 0, 0.247404, 0.968912),  # a heading of 0.5 rad
            joint_pos={
                'arm_sh1': -0.9,
                'arm_el0': 1.8,
                'arm_wr0': -0.9,
                '.l_hx': 0.1,
                '.r_hx': -0.1,
                'f._hy': 0.9,
                'h._hy': 1.1,
                '.._kn': -1.5,
            },
        ),
        actuators={'all': ImplicitActuatorCfg(joint_names_expr=['.*'], stiffness=400, damping=40)},
    )
    ribbon = DeformableObjectCfg(
        prim_path='{ENV_REGEX_NS}/Ribbon',
        spawn=sim.MeshRectangleCfg(
            size=(0.85, 0.3),
            edge_refinement=16,
            deformable_props=NewtonDeformableBodyPropertiesCfg(),
            physics_material=NewtonSurfaceDeformableBodyMaterialCfg(
                density=20.0, tri_ke=50.0, tri_ka=50.0, tri_kd=0.1, edge_ke=0.0, edge_kd=0.0
            ),
        ),
        init_state=DeformableObjectCfg.InitialStateCfg(
            pos=(0.5, 0.41, 0.7), rot=(0, 0, 0.247404, 0.968912)
        ),
    )


@configclass
class TowingEnvCfg(DirectRLEnvCfg):
    sim = sim.SimulationCfg(
        dt=0.01,
        gravity=(0, 0, 0),
        physics=NewtonCfg(solver_cfg=FeatherstoneSolverCfg(), num_substeps=5),
    )
    scene = TowingSceneCfg(num_envs=64, env_spacing=6.0)
    decimation = 2
    episode_length_s = 2.0
    action_space = 9  # six arm joints, then forward, left and turn
    observation_space = 19


class TowingEnv(DirectRLEnv):
    def __init__(self, cfg, **kwargs):
        super().__init__(cfg, **kwargs)
        self.spot, self.ribbon = self.scene['spot'], self.scene['ribbon']
        self.arm, _ = self.spot.find_joints([name for name, *_ in ARM[:6]], preserve_order=True)
        self.hand = self.spot.find_bodies('arm_f1x_link')[0][0]
        rest = self.ribbon.data.default_nodal_state_w.torch[0, :, :3]
        reach = (rest - self.spot.data.root_pos_w.torch[0]).norm(dim=-1)
        self.held = reach.argsort()[:2]

    def _pre_physics_step(self, actions):
        self.actions = actions.clamp(-1, 1)

    def _apply_action(self):
        targets = self.spot.data.default_joint_pos.torch.clone()
        targets[:, self.arm] = ARM_SCALE * self.actions[:, :6]
        self.spot.actuators.target_command.set_position_index(value=targets)

        speeds = self.actions[:, 6:] * self.actions.new_tensor(BASE_SCALE)
        velocity = self.actions.new_zeros(self.num_envs, 6)
        velocity[:, :2], velocity[:, 5] = speeds[:, :2], speeds[:, 2]
        velocity[:, :3] = quat_apply(self.spot.data.root_quat_w.torch, velocity[:, :3])
        self.spot.write_root_velocity_to_sim_index(root_velocity=velocity)

        nodes = self.ribbon.data.nodal_state_w.torch.clone()
        nodes[..., 3:] *= 0.99  # air
        nodes[:, self.held, 3:] = self.spot.data.body_lin_vel_w.torch[:, self.hand, None]
        self.ribbon.write_nodal_state_to_sim_index(nodes)

    def _get_observations(self):
        return {'policy': self.spot.data.joint_pos.torch.clone()}

    def _get_rewards(self):
        return torch.zeros(self.num_envs, device=self.device)

    def _get_dones(self):
        over = self.episode_length_buf >= self.max_episode_length
        return torch.zeros_like(over), over

    def _reset_idx(self, env_ids):
        super()._reset_idx(env_ids)
        data, which = self.spot.data, {'env_ids': env_ids}
        pose = data.default_root_pose.torch[env_ids].clone()
        pose[:, :3] += self.scene.env_origins[env_ids]
        angles = data.default_joint_pos.torch[env_ids]
        self.spot.write_root_pose_to_sim_index(root_pose=pose, **which)
        self.spot.write_root_velocity_to_sim_index(root_velocity=0 * pose[:, :6], **which)
        self.spot.write_joint_state_to_sim_index(position=angles, velocity=0 * angles, **which)


gymnasium.register(
    'Example-Towing-v0',
    entry_point=TowingEnv,
    disable_env_checker=True,
    kwargs={'env_cfg_entry_point': f'{__name__}:TowingEnvCfg'},
)
