"""Whether a trial may begin."""

import numpy as np

from modesuite_ros.control.limits import Fence
from modesuite_ros.geometry import yaw_of
from modesuite_ros.state import Scene
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.judge import Progress


def start_problem(task: Task, rule: str | None, box: Fence | None, scene: Scene | None) -> str:
    """Return what is wrong with this start, or ''. With no markers, that is for the operator."""
    if box is None:
        return ''
    if scene is None:
        return 'mocap does not see both the robot and the object; check the markers'
    if not task.start.contains(scene):
        x, y, _ = scene.base_position
        return task.start.describe_miss(x, y, float(yaw_of(scene.base_quat_wxyz)))
    beyond = np.maximum(box.lower - scene.points, scene.points - box.upper)
    if not beyond.max() <= 0:
        point, axis = np.unravel_index(beyond.argmax(), beyond.shape)
        return (
            f"the object's point {point} is {beyond.max():.2f} m outside its start region "
            f'along {"xyz"[axis]}; move it'
        )
    progress = Progress(task, rule)
    progress.update(scene, scene)
    if progress.met.all():
        return 'the task is already done; reset the object'
    if progress.broken.any():
        wish = progress.checks[progress.broken.argmax()].wish()
        return f'the task is already lost, as it needs {wish}'
    return ''
