"""A floating Spot that holds a rod or a belt, as a DirectRLEnv."""

from typing import Any

import numpy as np
import torch
import warp as wp
from isaaclab.envs import DirectRLEnv
from isaaclab_newton.cloner import newton_builder_world_hook
from isaaclab_newton.physics import NewtonManager
from scipy.spatial.transform import Rotation

from .config import ElasticEnvCfg
from .contacts import Contacts
from .elastic import Elastic
from .spot import carry

ARM, LET_GO = slice(7, 13), 13  # among the actions
SETTLE_S = 0.8
START_ATTEMPTS = 100


class ElasticEnv(DirectRLEnv):
    def __init__(self, cfg: ElasticEnvCfg, render_mode: str | None = None, **_: Any) -> None:
        self._elastic = Elastic(cfg.description)
        with newton_builder_world_hook(self._elastic.build):
            super().__init__(cfg, render_mode)
        self.robot, self.object = self.scene['robot'], self.scene['object']
        links = cfg.description['robot']['links']
        self._arm, _ = self.robot.find_joints([k['joint'] for k in links], preserve_order=True)
        self._limits = np.transpose([link['range'] for link in links])
        self._rng, self._posture = np.random.default_rng(cfg.seed), np.zeros(4)
        self._stride = torch.zeros(self.num_envs, 4, device=self.device)
        self._command = torch.zeros_like(self.actions)
        labels = NewtonManager.get_model().body_label
        bodies = [index for index, label in enumerate(labels) if '/Robot/' in label]
        self._bodies = wp.array(np.reshape(bodies, (self.num_envs, -1)), int, device=self.device)
        NewtonManager.register_state_force_callback(self._carry)
        self.nodes = torch.zeros(self.num_envs, self.object.num_segments + 1, 3, device=self.device)
        self._contacts = Contacts(self.num_envs)
        goal = next(iter(cfg.description['goals'].values()))
        self._goal = self.scene.env_origins + torch.tensor(goal, device=self.device)
        self._sense()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Draw the start that MuJoCo draws from this seed, and let the object settle.

        `options` may hold a `posture`: height, yaw, pitch and roll.
        """
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._posture = np.array((options or {}).get('posture', np.zeros(4)))
        super().reset()
        for _ in range(START_ATTEMPTS):
            self._idle()
            if not (blocked := self.extras['touching'] | self.extras['collided']).any():
                break
            for env in blocked.nonzero().flatten().tolist():
                self._place(env)
        else:
            raise ValueError('the robot or the object starts inside an obstacle: move start.centre')
        for _ in range(round(SETTLE_S / self.step_dt)):
            self._idle()
        return self._get_observations(), self.extras

    def _idle(self) -> None:
        self._apply_action()
        self.scene.write_data_to_sim()
        self.sim.step(render=False)
        self.scene.update(self.physics_dt)
        self._sense()

    def _carry(self, state: Any) -> None:
        robot, model = self.cfg.description['robot'], NewtonManager.get_model()
        ours = self._bodies, wp.from_torch(self._command), wp.from_torch(self._stride, wp.vec4)
        bodies = state.body_q, state.body_qd, model.body_mass, model.body_inertia
        gains = wp.vec2(*robot['push']), wp.vec2(*robot['lift']), robot['height_m'], robot['lag_s']
        inputs = [*ours, *bodies, *gains, NewtonManager.get_solver_dt(), state.body_f]
        wp.launch(carry, self.num_envs, inputs, device=self.device)

    def _reset_idx(self, env_ids: Any) -> None:
        super()._reset_idx(env_ids)
        material = self.cfg.description['material']
        for env in env_ids.tolist():
            stiffness = np.exp(self._rng.uniform(*np.log(material['stiffness'])))
            self._elastic.set_material(env, stiffness, self._rng.uniform(*material['friction']))
            self._rng.random()  # MuJoCo draws the gait's phase here
            self._place(env)
        self._sense()

    def _place(self, env: int) -> None:
        start, draw = self.cfg.description['start'], self._rng.uniform(-1, 1, 9)
        x, y, heading = start['centre'] + start['spread'] * draw[:3]
        arm = (start['arm'] + start['arm_spread_rad'] * draw[3:]).clip(*self._limits)
        rise_m, *lean = self._posture
        origin = self.scene.env_origins[env].cpu().numpy()
        position = np.add(origin, (x, y, self.cfg.description['robot']['height_m'] + rise_m))
        attitude = Rotation.from_euler('ZYX', np.add(lean, (heading, 0, 0))).as_quat()

        def row(values: Any) -> torch.Tensor:
            return torch.tensor(np.array([values]), dtype=torch.float32, device=self.device)

        robot, which = self.robot, {'env_ids': [env]}
        robot.write_root_pose_to_sim_index(root_pose=row([*position, *attitude]), **which)
        robot.write_root_velocity_to_sim_index(root_velocity=row(np.zeros(6)), **which)
        robot.write_joint_state_to_sim_index(
            position=row(arm), velocity=row(0 * arm), joint_ids=self._arm, **which
        )
        self.sim.forward()
        poses = self._elastic.lay(robot.data.body_link_pose_w.torch[env, -1].cpu().numpy(), origin)
        self.object.write_segment_pose_to_sim_index(segment_pose=row(poses), **which)
        self.object.write_segment_velocity_to_sim_index(
            segment_velocity=row(0 * poses[:, :6]), **which
        )
        self._stride[env] = row((0, 0, 0, heading))
        self._command[env] = row((0, 0, 0, *self._posture, *arm, 0))

    def _pre_physics_step(self, actions: torch.Tensor) -> None:
        self._command[:] = actions
        for env in (actions[:, LET_GO] > 0).nonzero().flatten().tolist():
            self._elastic.release(env)

    def _apply_action(self) -> None:
        targets = self.robot.actuators.target_command
        targets.set_position_index(value=self._command[:, ARM].contiguous(), joint_ids=self._arm)

    def _get_dones(self) -> tuple[torch.Tensor, torch.Tensor]:
        self._sense()
        return self.extras['collided'], self.episode_length_buf >= self.max_episode_length

    def _sense(self) -> None:
        poses = self.object.data.segment_pose_w.torch.cpu().numpy()
        self.nodes[:] = torch.from_numpy(self._elastic.trace(poses))
        self.extras['touching'], self.extras['collided'] = self._contacts.read()

    def _get_rewards(self) -> torch.Tensor:
        """How near the object is to the task's first goal. Success is for the judge to say."""
        return -(self.nodes - self._goal[:, None]).norm(dim=-1).amin(1)

    def _get_observations(self) -> dict[str, torch.Tensor]:
        """The body's position and quaternion, the arm's angles, and the object's nodes."""
        data, origins = self.robot.data, self.scene.env_origins
        pose, nodes = data.root_link_pose_w.torch, (self.nodes - origins[:, None]).flatten(1)
        parts = pose[:, :3] - origins, pose[:, 3:], data.joint_pos.torch[:, self._arm], nodes
        return {'policy': torch.cat(parts, 1)}
