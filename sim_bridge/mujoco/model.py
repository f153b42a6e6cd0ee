"""The MuJoCo model of a task: Spot from primitives, and the task's furniture."""

import mujoco
import numpy as np

from modesuite_ros.spot import body
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.furniture import Obstacle
from sim_bridge import robot
from sim_bridge.mujoco.mjcf import FURNITURE, HAND, OBJECT, ROBOT, Handled, numbers

# The same slices hold in qpos, qvel and ctrl.
BASE, POSTURE, ARM = slice(0, 3), slice(3, 7), slice(7, 13)


def build_model(task: Task, elastic: Handled, clearance_m: float = 0.0) -> mujoco.MjModel:
    """`clearance_m` swells the robot, so that training learns to keep its distance."""
    length, width = body.BODY_SIZE
    padding = clearance_m and clearance_m + task.obstacle_padding_m
    lag = f'dyntype="filterexact" dynprm="{robot.BASE_LAG_S}" site="feet" biastype="affine"'
    gain, force = robot.BASE_GAIN_N_S_M, robot.BASE_FORCE_N
    push = f'{lag} gainprm="{gain}" biasprm="0 0 {-gain}" forcerange="{-force} {force}"'
    servos = ''.join(
        f'<position joint="{name}" kp="{link.stiffness}" kv="{link.damping}" '
        f'forcerange="{-link.torque_n_m} {link.torque_n_m}"/>'
        for name, link in zip(body.ARM_JOINTS, robot.LINKS, strict=True)
    )
    furniture = ''.join(_solid(obstacle) for obstacle in task.obstacles.values())
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <size memory="1M"/>
      <option integrator="discrete" tolerance="1e-5" ls_iterations="10" iterations="20">
        <flag island="disable"/>
      </option>
      <default><geom contype="0" conaffinity="0" solimp="0.95 0.99 0.001"/></default>
      <worldbody>
        <geom type="plane" size="0 0 1" conaffinity="{OBJECT}"/>
        <site name="odom" pos="{numbers(robot.ODOM_POSITION)}" euler="0 0 {robot.ODOM_YAW}"/>
        <body name="furniture">{furniture}</body>
        <body name="feet" pos="0 0 {body.STAND_HEIGHT_M}">
          <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint axis="0 0 1"/>
          <inertial pos="0 0 0" mass="{robot.LEGS_KG}" diaginertia="{numbers(robot.LEGS_INERTIA)}"/>
          <site name="feet"/>
          <body name="trunk" gravcomp="1">
            <joint name="height" type="slide" axis="0 0 1"/><joint name="yaw" axis="0 0 1"/>
            <joint name="pitch" axis="0 1 0"/><joint name="roll" axis="1 0 0"/>
            <inertial pos="0 0 0" mass="{robot.TRUNK_KG}"
                      diaginertia="{numbers(robot.TRUNK_INERTIA)}"/>
            <geom name="hull" type="box" pos="0 0 {robot.HULL_CENTRE_M}"
                  contype="{ROBOT}" conaffinity="{HAND}"
                  size="{length / 2 + padding} {width / 2 + padding} {robot.HULL_HALF_HEIGHT_M}"/>
            {_arm(elastic.in_hand, clearance_m)}
          </body>
        </body>
        {elastic.in_world}
      </worldbody>
      {elastic.sections}
      <actuator>
        <general {push} gear="1 0 0 0 0 0"/><general {push} gear="0 1 0 0 0 0"/>
        <general {lag} gear="0 0 0 0 0 1" gainprm="2000" biasprm="0 0 -2000" forcerange="-100 100"/>
        <position joint="height" kp="{robot.HEIGHT_N_M}" kv="{robot.HEIGHT_N_S_M}"/>
        <position joint="yaw" kp="2e4" kv="600"/>
        <position joint="pitch" kp="2e4" kv="600"/><position joint="roll" kp="2e4" kv="600"/>
        {servos}
      </actuator>
      <sensor>
        <framepos name="position" objtype="xbody" objname="trunk"/>
        <framequat name="quat" objtype="xbody" objname="trunk"/>
        <framepos name="odom" objtype="xbody" objname="trunk" reftype="site" refname="odom"/>
        <framequat name="odom_quat" objtype="xbody" objname="trunk" reftype="site" refname="odom"/>
        <contact name="bump" subtree1="feet" body2="furniture"/>
        <contact name="object_bump" subtree1="object" body2="furniture"/>
        <contact name="self_bump" geom1="hull" subtree2="arm0_wr1"/>
      </sensor>
    </mujoco>""")


def _arm(in_hand: str, clearance_m: float) -> str:
    inner = f"""<body name="hand" pos="{numbers(body.HAND_OFFSET)}">
                <site name="hand"/>{in_hand}</body>"""
    for index in reversed(range(6)):
        link, geom = robot.LINKS[index], ''
        if link.capsule:
            geom = f"""<geom type="capsule" fromto="{numbers(link.capsule)}"
                       size="{link.radius_m + clearance_m}"
                       contype="{ROBOT | HAND if index == 5 else ROBOT}"/>"""
        inner = f"""
        <body name="{body.ARM_JOINTS[index]}" pos="{numbers(body.ARM_OFFSETS[index])}" gravcomp="1">
          <joint name="{body.ARM_JOINTS[index]}" axis="{numbers(np.eye(3)[body.ARM_AXES[index]])}"
                 range="{body.ARM_LOWER[index]} {body.ARM_UPPER[index]}"
                 armature="{robot.ARMATURE}"/>
          <inertial pos="{link.centre_m} 0 0" mass="{link.mass_kg}"
                    diaginertia="{numbers([robot.LINK_INERTIA] * 3)}"/>
          {geom}{inner}
        </body>"""
    return inner


def _solid(obstacle: Obstacle) -> str:
    x, y, z = np.divide(obstacle.size, 2)
    # It reaches below the floor, or an object that is pressed against it could slip underneath.
    kind, size = (
        ('cylinder', (x, 2 * z)) if obstacle.shape == 'cylinder' else ('box', (x, y, 2 * z))
    )
    return f"""<geom type="{kind}" size="{numbers(size)}" pos="{numbers(obstacle.centre)} 0"
               conaffinity="{FURNITURE}"/>"""
