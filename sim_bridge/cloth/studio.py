"""Draws what the body camera sees of a snapshot, in any look."""

from collections.abc import Iterator
from functools import lru_cache, partial

import mujoco
import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qmult

from modesuite_ros.state import Array, Pixels
from modesuite_ros.tasks import Camera, Task
from sim_bridge.cloth import rooms, textures
from sim_bridge.cloth.faults import LookName
from sim_bridge.cloth.look import CEILING_M, SURFACES, Look, Prop, varied
from sim_bridge.mujoco.canvas import Canvas
from sim_bridge.mujoco.looks import cloth_looks, draw_cloth, robot_looks, table_parts

# MuJoCo's cameras look along -z with y up, and the body's along x with z up.
_FORWARD = mat2quat(np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]))
_UPRIGHT_X = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
_UPRIGHT_Y = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def look_of(task: Task, name: LookName, seed: int) -> Look:
    if name in ('varied', 'empty'):
        return varied(task, seed, staged=name == 'varied')
    return getattr(rooms, name)(task)


class Studio:
    """It may be used from any thread, by one at a time."""

    def __init__(self, task: Task) -> None:
        self._task, self._mounting = task, task.camera or Camera()
        self._model = _build(task, self._mounting)
        self._canvas, self._camera = Canvas(self._model), mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._look: Look | None = None
        self.look = lru_cache(1)(partial(look_of, task))

    def close(self) -> None:
        self._canvas.close()

    def picture(self, snapshot: Array, look: Look) -> Pixels:
        canvas, joints = self._canvas, self._model.nq
        if look is not self._look:
            self._dress(look)
        if look.staged:
            draw_cloth(canvas, self._task, snapshot, self._camera)
        else:
            canvas.begin(snapshot[:joints], self._camera)
        # The walls come last, so that what they lie behind is shaded only once.
        for prop in (*(_furniture(self._task) if look.staged else ()), *look.props):
            cos, sin = np.cos(prop.yaw), np.sin(prop.yaw)
            self._draw(prop, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ _UPRIGHT_X)
        for wall, axes in _walls(look):
            self._draw(wall, axes)
        return np.asarray(canvas.picture())

    def _draw(self, prop: Prop, axes: Array) -> None:
        """A texture is laid along a shape's own z axis, so `axes` turns that to face the viewer."""
        size = np.array(prop.size, float)
        if prop.shape == 'cylinder':
            axes = np.eye(3)
        else:
            size = size[np.abs(_UPRIGHT_X if prop.yaw else axes).argmax(0)]
        material = SURFACES.index(prop.surface) if prop.surface else -1
        self._canvas.shape(
            prop.shape, prop.centre, size, axes, (*np.ravel(prop.colour), 1), material
        )

    def _dress(self, look: Look) -> None:
        model, mounting, self._look = self._model, self._mounting, look
        for name, surface in look.surfaces.items():
            index = SURFACES.index(name)
            model.mat_texrepeat[index] = surface.repeats
            self._canvas.set_texture(index, surface.texture)
        ways, model.light_diffuse = np.hsplit(np.array(look.lights), 2)
        model.light_dir = ways / np.linalg.norm(ways, axis=1, keepdims=True)
        model.light_ambient[0] = look.ambient
        model.cam_pos[0] = np.add(mounting.position, look.camera_shift_m)
        angles = np.add((0, mounting.pitch_rad, mounting.yaw_rad), look.camera_tilt_rad)
        model.cam_quat[0] = qmult(euler2quat(*angles), _FORWARD)


def _furniture(task: Task) -> Iterator[Prop]:
    for obstacle in task.obstacles.values():
        colour, surface = obstacle.colour or (1, 1, 1), '' if obstacle.colour else 'furniture'
        if obstacle.shape == 'table':
            yield from (Prop('box', *part, colour, surface) for part in table_parts(obstacle))
        else:
            size = np.divide(obstacle.size, 2)
            yield Prop(obstacle.shape, (*obstacle.centre, size[2]), size, colour, surface)


def _walls(look: Look) -> Iterator[tuple[Prop, Array]]:
    (x, y), (a, b), c = (look.lower + look.upper) / 2, (look.upper - look.lower) / 2, CEILING_M / 2
    for sign in (-1, 1):
        yield Prop('box', (x + sign * a, y, c), (0.01, b, c), surface='wall'), _UPRIGHT_X
        yield Prop('box', (x, y + sign * b, c), (a, 0.01, c), surface='side_wall'), _UPRIGHT_Y
    yield Prop('box', (x, y, -0.01), (a, b, 0.01), surface='floor'), np.eye(3)
    yield Prop('box', (x, y, CEILING_M), (a, b, 0.01)), np.eye(3)


def _build(task: Task, mounting: Camera) -> mujoco.MjModel:
    assets = ''.join(
        f'<texture name="{name}" type="2d" builtin="flat" width="{textures.SIDE}" '
        f'height="{textures.SIDE}" colorspace="linear"/>'
        f'<material name="{name}" texture="{name}" texuniform="{str(name != "cloth").lower()}" '
        'specular="0"/>'
        for name in SURFACES
    )
    lens = f'<camera pos="1 1 1" fovy="{np.degrees(mounting.field_of_view_rad)}"/>'
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <statistic extent="1"/>
      <visual>
        <global offwidth="{mounting.size[0]}" offheight="{mounting.size[1]}"/>
        <quality shadowsize="0" offsamples="0" numslices="10" numstacks="6" numquads="1"/>
        <headlight active="0"/>
        <map znear="0.05" zfar="30"/>
      </visual>
      <asset>{assets}</asset>
      <worldbody>
        {2 * '<light type="directional" castshadow="false" specular="0 0 0"/>'}
        {robot_looks(lens)}
      </worldbody>
      {cloth_looks(task, 'material="cloth"')}
    </mujoco>""")
