"""A model for drawing only: the robot with its legs, and the furniture as it looks."""

import mujoco
import numpy as np

from modesuite_ros.settings import Vector3
from modesuite_ros.spot import body
from modesuite_ros.state import Array
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.cloth import HANDLE_M, flat_cloth, sheet_of, triangles, weave
from modesuite_ros.tasks.furniture import Obstacle
from sim_bridge.mujoco.canvas import Canvas
from sim_bridge.mujoco.gait import LEG_LINK_M
from sim_bridge.mujoco.mjcf import numbers

FIELD_OF_VIEW_DEG = 28
YELLOW, DARK, WOOD, STONE = '1 .76 .08 1', '.17 .18 .2 1', '.8 .6 .4 1', '.66 .72 .8 1'
# Walls are glassy, so that the robot shows between them.
GLASS = '.55 .65 .8 .3'
BLUE, HANDLE, RAIL = '.05 .5 .95 1', (0.9, 0.08, 0.08, 1.0), (0.3, 0.3, 0.32, 1.0)
RAIL_SPARE_M = 0.37  # how much longer than its curtain the rail is drawn
_HIPS = [(x, y) for x in (0.298, -0.298) for y in (0.166, -0.166)]


def build_looks(task: Task, width: int, height: int) -> mujoco.MjModel:
    """Its qpos is the body's position and quaternion, then `body.JOINTS`."""
    furniture = ''.join(_furniture(obstacle) for obstacle in task.obstacles.values())
    x, y, _ = task.start.centre
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <statistic extent="5" center="{x + 2} {y} 0"/>
      <visual>
        <global offwidth="{width}" offheight="{height}" fovy="{FIELD_OF_VIEW_DEG}"/>
        <quality shadowsize="2048" offsamples="0" numslices="16" numstacks="8" numquads="1"/>
        <headlight ambient=".55 .55 .55" diffuse=".25 .25 .25" specular="0 0 0"/>
        <map znear="0.1" zfar="8" shadowscale="0.6"/>
      </visual>
      <asset>
        <texture name="tiles" type="2d" builtin="checker" rgb1=".86 .87 .89" rgb2=".82 .83 .86"
                 width="256" height="256"/>
        <material name="floor" texture="tiles" texrepeat="2 2" texuniform="true" specular="0"/>
      </asset>
      <worldbody>
        <light pos="{x} {y - 3} 12" dir=".2 .28 -1" cutoff="45" exponent="0" diffuse=".35 .35 .35"
               specular="0 0 0"/>
        <geom type="plane" size="30 30 1" material="floor"/>
        {furniture}
        {robot_looks()}
      </worldbody>
      {cloth_looks(task, f'rgba="{BLUE}"') if task.material.sheet else ''}
    </mujoco>""")


def robot_looks(on_body: str = '') -> str:
    return f"""
    <body>
      <freejoint/>
      <geom type="box" size=".39 .115 .065" pos="0 0 .025" rgba="{YELLOW}"/>
      <geom type="box" size=".43 .1 .065" pos="0 0 -.025" rgba="{DARK}"/>
      <geom type="cylinder" size=".055 .05" pos=".292 0 .13" rgba="{DARK}"/>
      {''.join(_leg(*hip) for hip in _HIPS)}
      {_arm()}{on_body}
    </body>"""


def cloth_looks(task: Task, finish: str) -> str:
    """Return a flex with no physics, whose vertices `draw_cloth` places."""
    sheet, flat = sheet_of(task.material), flat_cloth(task.material)
    return f"""
    <deformable>
      <flex body="world" radius="0.003" vertex="{numbers(flat)}" {finish}
            texcoord="{numbers(weave(task.material))}" element="{numbers(triangles(sheet))}">
        <contact contype="0" conaffinity="0" selfcollide="none"/>
      </flex>
    </deformable>"""


def draw_cloth(canvas: Canvas, task: Task, snapshot: Array, camera: mujoco.MjvCamera) -> None:
    """Begin a picture of the robot, and of the cloth with its rail or handle."""
    sheet, joints = sheet_of(task.material), 7 + len(body.JOINTS)
    vertices = snapshot[joints:].reshape(-1, 3)
    canvas.begin(snapshot[:joints], camera, vertices)
    if sheet.hangs:
        above = vertices[sheet.grid[0] - 1] + (0, 0.05, 0.03)
        canvas.tube(above, above - (0, task.material.length_m + RAIL_SPARE_M, 0), 0.02, RAIL)
    else:
        foot, head = vertices[sheet.handle] + np.outer((0.02, 0.02 + HANDLE_M), (0, 0, 1))
        canvas.tube(foot, head, 0.028, HANDLE)


def table_parts(table: Obstacle) -> list[tuple[Vector3, Vector3]]:
    """Return the centres and half sizes of its top, and then of its legs."""
    (x, y), (a, b, c) = table.centre, np.divide(table.size, 2)
    return [((x, y, 2 * c - 0.02), (a, b, 0.02))] + [
        ((x + i * a, y + j * b, 0.98 * c), (0.025, 0.025, 0.98 * c))
        for i in (-0.88, 0.88)
        for j in (-0.88, 0.88)
    ]


def _capsule(ends: str, radius: float, colour: str) -> str:
    return f'<geom type="capsule" fromto="{ends}" size="{radius}" rgba="{colour}"/>'


def _leg(x: float, y: float) -> str:
    down = f'0 0 0 0 0 {-LEG_LINK_M}'
    return f"""
    <body pos="{x} {y} .02"><joint axis="1 0 0"/><joint axis="0 1 0"/>
      {_capsule(f'0 0 0 0 {-y / 3} 0', 0.058, DARK)}{_capsule(down, 0.04, YELLOW)}
      <body pos="0 0 {-LEG_LINK_M}"><joint axis="0 1 0"/>{_capsule(down, 0.02, DARK)}</body>
    </body>"""


def _arm() -> str:
    shapes = {
        0: _capsule('0 -.02 0 0 .02 0', 0.055, DARK),
        1: _capsule('0 0 0 .3385 0 0', 0.038, YELLOW),
        2: _capsule('0 0 0 .03 0 .07', 0.046, DARK)
        + _capsule('.05 0 .075 .36 0 .075', 0.038, YELLOW),
        4: _capsule('0 -.01 0 0 .01 0', 0.047, DARK),
        5: _capsule('.03 0 0 .1 0 0', 0.045, DARK) + _capsule('.1 0 -.03 .22 0 -.035', 0.02, DARK),
    }
    finger = _capsule('0 0 .02 .11 0 .02', 0.022, YELLOW)
    inner = f'<body pos=".117 0 .015"><joint axis="0 1 0"/>{finger}</body>'
    for index in reversed(range(6)):
        inner = f"""
        <body pos="{numbers(body.ARM_OFFSETS[index])}">
          <joint axis="{numbers(np.eye(3)[body.ARM_AXES[index]])}"/>
          <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>{shapes.get(index, '')}{inner}
        </body>"""
    return inner


def _furniture(obstacle: Obstacle) -> str:
    (x, y), (a, b, c) = obstacle.centre, np.divide(obstacle.size, 2)
    if obstacle.shape == 'cylinder':
        return f'<geom type="cylinder" pos="{x} {y} {c}" size="{a} {c}" rgba="{STONE}"/>'
    if obstacle.shape == 'box':
        return f'<geom type="box" pos="{x} {y} {c}" size="{a} {b} {c}" rgba="{GLASS}"/>'
    return ''.join(
        f'<geom type="box" pos="{numbers(centre)}" size="{numbers(size)}" '
        f'rgba="{DARK if index else WOOD}"/>'
        for index, (centre, size) in enumerate(table_parts(obstacle))
    )
