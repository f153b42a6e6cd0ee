"""The rod and the belt. Each is a chain of nodes, one of which hangs from the hand.

That node is joined to the hand by stiff springs and nothing else, so it is free once they are
slackened. The integrator treats springs implicitly, which makes this cheaper than a weld.
"""

from math import ceil

import numpy as np
from mujoco.batch import Batch

from modesuite_ros.state import Array
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.furniture import Material
from modesuite_ros.tasks.judge import Mask
from sim_bridge.mujoco.mjcf import OBJECT, SLIDES, numbers

# The object's joints follow the robot's.
FIRST_JOINT = 13
GRIP_N_M = 1e5
DAMPING_S = 0.03  # damping / stiffness


class Rod:
    """Capsules with two springy hinges between each pair."""

    in_world = sections = ''

    def __init__(self, material: Material) -> None:
        self.segments = int(np.clip(ceil(material.length_m / 0.2), 5, 8))
        self._length_m = length = material.length_m / self.segments
        self.in_hand = f'<site name="node{self.segments}" pos="{length} 0 0"/>'
        for index in reversed(range(self.segments)):
            where, joints = f'pos="{length} 0 0"', '<joint axis="0 1 0"/><joint axis="0 0 1"/>'
            if not index:
                where, joints = 'name="object"', f'{SLIDES}<joint type="ball"/>'
            self.in_hand = f"""
            <body {where}>{joints}<site name="node{index}"/>
              <geom name="segment{index}" type="capsule" fromto="0 0 0 {length} 0 0" priority="1"
                    size="{material.radius_m}" mass="{material.mass_kg / self.segments}"
                    contype="{OBJECT}"/>
              {self.in_hand}
            </body>"""

    def set_material(self, batch: Batch, chosen: Mask, stiffness: Array, friction: Array) -> None:
        hinge = stiffness[:, None] / self._length_m
        springs, dampers = batch.expand('jnt_stiffness'), batch.expand('dof_damping')
        springs[chosen, FIRST_JOINT:], dampers[chosen, FIRST_JOINT:] = hinge, DAMPING_S * hinge
        # The first joint stands for half a segment's length of rod.
        springs[chosen, FIRST_JOINT + 3] *= 2
        _close_grip(batch, chosen)
        first = batch.model.geom('segment0').id
        batch.expand('geom_friction')[chosen, first : first + self.segments, 0] = friction[:, None]

    def lay(self, batch: Batch, chosen: Mask) -> None:
        """A rod starts straight out of the hand, which is the model's own pose."""

    def release(self, batch: Batch) -> None:
        batch.expand('jnt_stiffness')[:, FIRST_JOINT : FIRST_JOINT + 4] = 0
        batch.expand('dof_damping')[:, FIRST_JOINT : FIRST_JOINT + 6] = 0


class Belt:
    """Point masses, joined by tendons that only pull, inside a skin that collides."""

    segments = 8

    def __init__(self, material: Material) -> None:
        self._ends = dict(zip((0, self.segments), material.fixed_ends, strict=False))
        self._held = self.segments // len(self._ends)
        nodes = range(self.segments + 1)
        self._loose = [n for n in nodes if n not in self._ends and n != self._held]
        mass, rest_m = material.mass_kg / self.segments, material.length_m / self.segments
        inertia = f'<inertial pos="0 0 0" mass="{mass}" diaginertia="1e-6 1e-6 1e-6"/>'
        names = ['object' if n == self._held else f'node{n}' for n in nodes]
        bodies = [
            f'<body name="{names[n]}" pos="{numbers(self._ends.get(n, (0, 0, 0)))}">'
            f'{"" if n in self._ends else SLIDES + inertia}<site name="node{n}"/></body>'
            for n in nodes
        ]
        self.in_hand = bodies.pop(self._held)
        self.in_world = ''.join(bodies)
        tendons = ''.join(
            f'<spatial stiffness="1" damping="0.1" springlength="0 {rest_m}">'
            f'<site site="node{n}"/><site site="node{n + 1}"/></spatial>'
            for n in nodes[:-1]
        )
        edges = numbers([(n, n + 1) for n in nodes[:-1]])
        self.sections = f"""
        <tendon>{tendons}</tendon>
        <deformable>
          <flex name="skin" dim="1" radius="{material.radius_m}" body="{' '.join(names)}"
                element="{edges}" vertex="{numbers(np.zeros((len(nodes), 3)))}">
            <contact contype="{OBJECT}" conaffinity="0" selfcollide="none" priority="1"
                     solimp="0.99 0.999 0.001"/>
          </flex>
        </deformable>
        <!-- Never active. Without it MuJoCo warns that nothing holds the skin together. -->
        <equality><flex flex="skin" active="false"/></equality>"""

    def set_material(self, batch: Batch, chosen: Mask, stiffness: Array, friction: Array) -> None:
        spring = stiffness[:, None] * self.segments
        batch.expand('tendon_stiffness')[chosen] = spring
        # A tendon's damper also acts when it is slack, so it is kept weak.
        batch.expand('tendon_damping')[chosen] = 0.1 * DAMPING_S * spring
        batch.expand('dof_damping')[chosen, FIRST_JOINT:] = 0.02  # air
        batch.expand('flex_friction')[chosen, 0, 0] = friction
        _close_grip(batch, chosen)

    def lay(self, batch: Batch, chosen: Mask) -> None:
        """Run the belt in straight lines between the hand and its fixed ends."""
        hand = batch.site('hand').xpos[chosen]
        for order, node in enumerate(self._loose, 1):
            end = 0 if node < self._held else self.segments
            share = (node - end) / (self._held - end)
            first = FIRST_JOINT + 3 * order
            batch.qpos[chosen, first : first + 3] = self._ends[end] + share * (
                hand - self._ends[end]
            )

    def release(self, batch: Batch) -> None:
        batch.expand('jnt_stiffness')[:, FIRST_JOINT : FIRST_JOINT + 3] = 0
        batch.expand('dof_damping')[:, FIRST_JOINT : FIRST_JOINT + 3] = 0


def marker_weights(task: Task, segments: int) -> Array:
    """Return the (markers, nodes) matrix that places the markers between the nodes."""
    along_m = task.material.first_marker_m + np.cumsum([0, *task.object.spacing_m])
    places = along_m[:, None] / task.material.length_m * segments
    return np.maximum(1 - np.abs(places - np.arange(segments + 1)), 0)


def _close_grip(batch: Batch, chosen: Mask) -> None:
    batch.expand('jnt_stiffness')[chosen, FIRST_JOINT : FIRST_JOINT + 3] = GRIP_N_M
    batch.expand('dof_damping')[chosen, FIRST_JOINT : FIRST_JOINT + 3] = GRIP_N_M * DAMPING_S
