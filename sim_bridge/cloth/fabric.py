"""The cloth's part of the model: a membrane that stretches little and bends freely."""

import numpy as np
from mujoco.batch import Batch

from modesuite_ros.state import Array
from modesuite_ros.tasks.cloth import HANDLE_M, flat_cloth, sheet_of, triangles, weave
from modesuite_ros.tasks.furniture import Material
from sim_bridge.mujoco.elastic import FIRST_JOINT
from sim_bridge.mujoco.mjcf import OBJECT, ROBOT, SLIDES, numbers

THICKNESS_M = 0.001
SHEAR = 0.01  # of its stiffness along the threads: woven cloth gives on the bias
VISCOSITY = 0.02  # stands for the drag of a sheet, as the air acts on its vertices alone
RING_FRICTION = 0.12  # of the weight that a ring carries
RING_GAP_M = 0.03
PLEAT_M = 0.06  # a flat curtain would not know which way to fold


class Fabric:
    """Point masses under a flex. Every other vertex of a curtain's top row is a ring."""

    # The model counts the contacts of what hangs from the hand. A cloth is not part of it.
    in_hand = '<body name="object"/>'

    def __init__(self, material: Material) -> None:
        self._sheet = sheet = sheet_of(material)
        places, columns = flat_cloth(material), sheet.grid[0]
        self.rings = range(0, columns, 2) if sheet.hangs else range(0)
        if sheet.hangs:
            places[:, 0] += PLEAT_M * np.resize(np.resize([0, 1, 0, -1], columns), len(places))
        self._mass = material.mass_kg / len(places)
        self._ring_n = RING_FRICTION * 9.81 * material.mass_kg / max(len(self.rings), 1)
        self.in_world = ''.join(self._vertex(*vertex) for vertex in enumerate(places))
        pitch_m = 2 * material.length_m / (columns - 1)
        spacers = ''.join(
            f'<fixed range="{RING_GAP_M - pitch_m} 1"><joint joint="ring{ring}" coef="1"/>'
            f'<joint joint="ring{ring - 2}" coef="-1"/></fixed>'
            for ring in self.rings[1:]
        )
        self.sections = f"""
        <size memory="16M"/>
        <option tolerance="1e-7" viscosity="{VISCOSITY}"/>
        <tendon>{spacers}</tendon>
        <deformable>
          <flex name="cloth" radius="{material.radius_m}" element="{numbers(triangles(sheet))}"
                texcoord="{numbers(weave(material))}"
                body="{' '.join(f'vertex{index}' for index in range(len(places)))}">
            <elasticity young="{1 / THICKNESS_M}" poisson="0.2" thickness="{THICKNESS_M}"
                        shear="{SHEAR / THICKNESS_M}" damping="0.01" elastic2d="stretch"/>
            <contact contype="{OBJECT}" conaffinity="{ROBOT}" selfcollide="none" priority="1"/>
          </flex>
        </deformable>
        <equality><connect site1="hand" site2="handle" active="false" solref="0.05 1"
                           solimp="0.999 0.9999 0.001"/></equality>
        """

    def _vertex(self, index: int, place: Array) -> str:
        joints = SLIDES
        if index in self.rings:
            stop = 'range="-0.01 0.01"' if index == self.rings[-1] else ''
            joints = f"""<joint name="ring{index}" type="slide" axis="0 1 0" {stop}
                         frictionloss="{self._ring_n}" solimpfriction="0.999 0.9999 0.001"/>"""
        height_m = 0 if self._sheet.hangs else HANDLE_M
        return f"""
        <body name="vertex{index}" pos="{numbers(place)}">
          {joints}
          <inertial pos="0 0 0" mass="{self._mass}" diaginertia="1e-6 1e-6 1e-6"/>
          {f'<site name="handle" pos="0 0 {height_m}"/>' if index == self._sheet.handle else ''}
        </body>"""

    def set_material(self, batch: Batch, stiffness: float, friction: float) -> None:
        """The model is compiled at 1 N/m."""
        batch.expand('flex_stiffness')[:] = stiffness * batch.model.flex_stiffness
        batch.expand('flex_friction')[:, 0, 0] = friction

    def lay(self, batch: Batch, rng: np.random.Generator) -> None:
        """Shift a cloth that lies. One that hangs starts where its rail holds it."""
        if not self._sheet.hangs:
            shift = self._sheet.spread_m * rng.uniform(-1, 1, 3) * (1, 1, 0)
            batch.qpos[0, FIRST_JOINT:] = np.resize(shift, batch.model.nq - FIRST_JOINT)
