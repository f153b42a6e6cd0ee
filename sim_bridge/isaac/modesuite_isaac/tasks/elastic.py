"""The rod or belt: a Newton cable, tied to the hand and to its fixed ends."""

from itertools import combinations, pairwise
from typing import Any

import numpy as np
import warp as wp
from isaaclab_newton.physics import NewtonManager
from newton import ModelFlags
from scipy.spatial.transform import Rotation

# Of each joint of a rod. A stiffer one would slow the solver, and soften the bending.
ROD_STRETCH_N_M = 5e3
BELT_BENDING_N_M2 = 1e-4
# A cable's segments lie along their own z. This turns z to x.
ALONG_X = Rotation.from_euler('y', 90, degrees=True)


class Elastic:
    """Everything is indexed by environment first."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._material = material = description['material']
        self._hand = description['robot']['hand']
        self._is_rod = material['kind'] == 'rod'
        self._segments = segments = material['segments']
        self._segment_m = material['length_m'] / segments
        self._ends = dict(zip((0, segments), material['fixed_ends'], strict=False))
        self._held = 0 if self._is_rod else segments // len(self._ends)
        self._ties: list[list[int]] = []  # the grip, then the fixed ends
        self._joints: list[list[int]] = []
        self._rubbing: list[list[int]] = []

    def build(self, builder: Any, world: int, origin: Any, _: Any) -> None:
        """Add the ties, which Isaac Lab has no configuration for, to Newton's model."""

        def named(kind: str, part: str) -> list[int]:
            labels, worlds = getattr(builder, f'{kind}_label'), getattr(builder, f'{kind}_world')
            return [i for i, label in enumerate(labels) if worlds[i] == world and part in label]

        segments, wrist = named('body', '/Object/'), named('body', '/Robot/')[-1]
        self._joints.append(named('joint', '/Object/'))
        anchors = {self._held: (wrist, self._hand)}
        anchors |= {node: (-1, origin + place) for node, place in self._ends.items()}
        self._ties.append([])
        for node, (parent, place) in anchors.items():
            segment = min(node, self._segments - 1)
            tie = builder.add_joint_rod(
                parent,
                segments[segment],
                parent_xform=wp.transform(wp.vec3(*place), wp.quat(*ALONG_X.as_quat())),
                child_xform=wp.transform((0, 0, (node - segment - 0.5) * self._segment_m)),
            )
            self._ties[-1].append(tie)

        skin, robot = named('shape', '/Object/'), named('shape', '/Robot/')
        self._rubbing.append(skin + named('shape', '/Furniture') + named('shape', '/Floor'))
        # As in MuJoCo, the only contact among robot and object is the hand's with the body.
        hull_and_hand = named('shape', '/hull')[0], named('shape', '/capsule')[-1]
        apart = set(combinations(sorted(robot + skin), 2)) - {hull_and_hand}
        for pair in [*apart, *((floor, s) for floor in named('shape', '/Floor') for s in robot)]:
            builder.add_shape_collision_filter_pair(*pair)

    def set_material(self, env: int, stiffness: float, friction: float) -> None:
        """`stiffness` is a rod's EI in N m², or a whole belt's N/m."""
        if self._is_rod:
            stretch, bend = ROD_STRETCH_N_M, stiffness / self._segment_m
            tie = (stretch, stretch, 2 * bend, 2 * bend)
        else:
            stretch, bend = stiffness * self._segments, BELT_BENDING_N_M2 / self._segment_m
            tie = (2 * stretch, 2 * stretch, 0, 0)
        model = NewtonManager.get_model()
        first = wp.to_torch(model.joint_qd_start)
        springs, dampers = wp.to_torch(model.joint_target_ke), wp.to_torch(model.joint_target_kd)
        # As in MuJoCo, stretching is damped a tenth as much as bending.
        damping_s = self._material['damping_s'] * np.array([0.1, 0.1, 1, 1])
        joint = (stretch, stretch, bend, bend)
        # A tie at an end stands for half a segment. A grip amid a belt stands for none.
        grip = (ROD_STRETCH_N_M, ROD_STRETCH_N_M, 0, 0) if len(self._ends) == 2 else tie
        ties = self._ties[env]
        for joints, values in ((self._joints[env], joint), (ties, tie), (ties[:1], grip)):
            for slot, value in enumerate(values):  # stretch, shear, bend, twist
                springs[first[joints] + slot] = value
                dampers[first[joints] + slot] = value * damping_s[slot]
        wp.to_torch(model.shape_material_mu)[self._rubbing[env]] = friction
        wp.to_torch(model.joint_enabled)[ties[0]] = True
        NewtonManager.add_model_change(ModelFlags.JOINT_DOF_PROPERTIES)

    def release(self, env: int) -> None:
        wp.to_torch(NewtonManager.get_model().joint_enabled)[self._ties[env][0]] = False

    def trace(self, poses: np.ndarray) -> np.ndarray:
        """Return the ends of the segments. A stretched belt has gaps, and a node amid each."""
        x, y, z, w = np.moveaxis(poses[..., 3:], -1, 0)
        half = np.stack((x * z + w * y, y * z - w * x, 0.5 - x * x - y * y), -1) * self._segment_m
        near, far = poses[..., :3] - half, poses[..., :3] + half
        return np.concatenate((near[:, :1], (far[:, :-1] + near[:, 1:]) / 2, far[:, -1:]), 1)

    def lay(self, wrist: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Return the segments' poses: straight out of the hand, or from it to the fixed ends."""
        turn = Rotation.from_quat(wrist[3:])
        hand = wrist[:3] + turn.apply(self._hand)
        known = {self._held: hand} | {node: origin + end for node, end in self._ends.items()}
        if self._is_rod:
            known[self._segments] = hand + turn.apply((self._material['length_m'], 0, 0))
        order, every = sorted(known), np.arange(self._segments + 1)
        nodes = np.transpose(
            [np.interp(every, order, [known[n][i] for n in order]) for i in range(3)]
        )
        poses, turn = [], turn * ALONG_X
        for near, far in pairwise(nodes):
            turn = Rotation.align_vectors(far - near, turn.apply((0, 0, 1)))[0] * turn
            poses.append([*(near + far) / 2, *turn.as_quat()])
        return np.array(poses)
