"""Spot from primitives, as a USD articulation, and the forces that stand for its legs."""

from typing import Any

import numpy as np
import warp as wp
from isaaclab.sim import clone, create_prim
from pxr import Gf, UsdGeom, UsdPhysics

# The body follows its wanted attitude like a spring of this frequency, damped to 0.7 of critical.
ATTITUDE_RAD_S = 100.0
YELLOW = (0.9, 0.7, 0.1)


@clone
def spawn_spot(path: str, cfg: Any, translation: Any = None, orientation: Any = None) -> Any:
    robot = cfg.robot
    root = create_prim(path, 'Xform', translation=translation, orientation=orientation)
    stage, parent, place = root.GetStage(), f'{path}/body', np.zeros(3)
    trunk = _body(stage, parent, place, robot['mass_kg'], 0.0, robot['inertia'])
    UsdPhysics.ArticulationRootAPI.Apply(trunk)
    hull = UsdGeom.Cube.Define(stage, f'{parent}/hull')
    hull.CreateSizeAttr(1.0)
    _solid(hull, (0, 0, robot['hull_centre_m']))
    hull.AddScaleOp().Set(Gf.Vec3f(*robot['hull']))
    for link in robot['links']:
        child, place = f'{path}/link_{link["joint"]}', place + link['offset']
        _body(stage, child, place, link['mass_kg'], link['centre_m'], [link['inertia']] * 3)
        if link['capsule']:
            near, far = np.reshape(link['capsule'], (2, 3))
            capsule = UsdGeom.Capsule.Define(stage, f'{child}/capsule')
            capsule.CreateAxisAttr('X')
            capsule.CreateRadiusAttr(link['radius_m'])
            capsule.CreateHeightAttr(float(far[0] - near[0]))
            _solid(capsule, (near + far) / 2)
        joint = UsdPhysics.RevoluteJoint.Define(stage, f'{path}/{link["joint"]}')
        joint.CreateBody0Rel().SetTargets([parent])
        joint.CreateBody1Rel().SetTargets([child])
        joint.CreateAxisAttr(link['axis'])
        joint.CreateLocalPos0Attr(Gf.Vec3f(*link['offset']))
        lower, upper = np.degrees(link['range']).tolist()
        joint.CreateLowerLimitAttr(lower)
        joint.CreateUpperLimitAttr(upper)
        UsdPhysics.DriveAPI.Apply(joint.GetPrim(), 'angular').CreateStiffnessAttr(1.0)
        parent = child
    return root


def _body(stage: Any, path: str, place: Any, mass_kg: float, centre_m: float, inertia: Any) -> Any:
    frame = UsdGeom.Xform.Define(stage, path)
    frame.AddTranslateOp().Set(Gf.Vec3d(*place))
    UsdPhysics.RigidBodyAPI.Apply(frame.GetPrim())
    mass = UsdPhysics.MassAPI.Apply(frame.GetPrim())
    mass.CreateMassAttr(mass_kg)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(centre_m, 0, 0))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*inertia))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(1.0))
    return frame.GetPrim()


def _solid(shape: Any, place: Any) -> None:
    shape.AddTranslateOp().Set(Gf.Vec3d(*place))
    shape.CreateDisplayColorAttr([YELLOW])
    UsdPhysics.CollisionAPI.Apply(shape.GetPrim())


@wp.kernel(enable_backward=False)
def carry(
    bodies: wp.array2d[int],  # of each robot, the trunk first
    command: wp.array2d[float],  # forward, left, turn; height, yaw, pitch, roll
    stride: wp.array[wp.vec4],  # the lagged forward, left and turn, and the heading
    pose: wp.array[wp.transform],
    twist: wp.array[wp.spatial_vector],
    mass: wp.array[float],
    inertia: wp.array[wp.mat33],
    push: wp.vec2,
    lift: wp.vec2,
    height_m: float,
    lag_s: float,
    dt_s: float,
    wrench: wp.array[wp.spatial_vector],
) -> None:
    """Bear the robot's weight, and push its body towards the commanded velocity and posture."""
    env = wp.tid()
    for index in range(bodies.shape[1]):
        body = bodies[env, index]
        wrench[body] += wp.spatial_vector(0.0, 0.0, 9.81 * mass[body], 0.0, 0.0, 0.0)

    now, trunk = stride[env], bodies[env, 0]
    for axis in range(3):
        now[axis] += (command[env, axis] - now[axis]) * (1.0 - wp.exp(-dt_s / lag_s))
    now[3] += now[2] * dt_s
    stride[env] = now

    feet = wp.quat_rpy(0.0, 0.0, now[3])
    velocity = wp.quat_rotate_inv(feet, wp.spatial_top(twist[trunk]))
    sunk_m = height_m + command[env, 3] - pose[trunk][2]
    force = wp.vec3(
        wp.clamp(push[0] * (now[0] - velocity[0]), -push[1], push[1]),
        wp.clamp(push[0] * (now[1] - velocity[1]), -push[1], push[1]),
        lift[0] * sunk_m - lift[1] * velocity[2],
    )
    attitude = wp.transform_get_rotation(pose[trunk])
    wanted = feet * wp.quat_rpy(command[env, 6], command[env, 5], command[env, 4])
    error = wp.quat_inverse(attitude) * wanted
    angle = 2.0 * wp.sign(error[3]) * wp.vec3(error[0], error[1], error[2])
    rate = wp.quat_rotate_inv(attitude, wp.vec3(0.0, 0.0, now[2]) - wp.spatial_bottom(twist[trunk]))
    torque = inertia[trunk] * (ATTITUDE_RAD_S * (ATTITUDE_RAD_S * angle + 1.4 * rate))
    wrench[trunk] += wp.spatial_vector(
        wp.quat_rotate(feet, force), wp.quat_rotate(attitude, torque)
    )
