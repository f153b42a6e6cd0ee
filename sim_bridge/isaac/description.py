"""A task's scene as plain values, from which the worker builds our Isaac Lab environment."""

from typing import Any

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.spot import body
from modesuite_ros.tasks import Task
from sim_bridge import robot
from sim_bridge.mujoco.elastic import DAMPING_S

SEGMENTS = {'rod': 8, 'belt': 12}


def refuse_cloth(task: Task) -> None:
    if task.material.kind not in SEGMENTS:
        raise ModesuiteError(
            f"The task '{task.name}' is of cloth, and the Isaac Lab bridge takes rods and belts: "
            'use --sim mujoco.'
        )


def describe(task: Task) -> dict[str, Any]:
    """Return the robot, the furniture and the material that the MuJoCo scene is built from too."""
    refuse_cloth(task)
    links = [
        link._asdict()
        | {
            'joint': body.ARM_JOINTS[index],
            'offset': body.ARM_OFFSETS[index],
            'axis': 'XYZ'[body.ARM_AXES[index]],
            'range': (body.ARM_LOWER[index], body.ARM_UPPER[index]),
            # Newton's VBD solver has no armature, so the links carry the rotors' inertia.
            'inertia': robot.LINK_INERTIA + robot.ARMATURE,
        }
        for index, link in enumerate(robot.LINKS)
    ]
    return task.model_dump(
        mode='json', include={'name', 'episode_s', 'start', 'goals', 'obstacles', 'fence'}
    ) | {
        'material': task.material.model_dump(mode='json')
        | {'segments': SEGMENTS[task.material.kind], 'damping_s': DAMPING_S},
        'robot': {
            'mass_kg': robot.LEGS_KG + robot.TRUNK_KG,
            'inertia': np.add(robot.LEGS_INERTIA, robot.TRUNK_INERTIA).tolist(),
            'hull': (*body.BODY_SIZE, 2 * robot.HULL_HALF_HEIGHT_M),
            'hull_centre_m': robot.HULL_CENTRE_M,
            'height_m': body.STAND_HEIGHT_M,
            'lag_s': robot.BASE_LAG_S,
            'push': (robot.BASE_GAIN_N_S_M, robot.BASE_FORCE_N),
            'lift': (robot.HEIGHT_N_M, robot.HEIGHT_N_S_M),
            'links': links,
            'hand': body.HAND_OFFSET,
        },
    }
