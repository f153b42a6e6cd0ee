"""A task is data: its object, scene, start region, limits and rules of success."""

from modesuite_ros.tasks import cloth_checks as cloth_checks
from modesuite_ros.tasks.camera import Camera
from modesuite_ros.tasks.checks import Check, success_check
from modesuite_ros.tasks.judge import Judge, Verdict
from modesuite_ros.tasks.task import Task, load_task

__all__ = ['Camera', 'Check', 'Judge', 'Task', 'Verdict', 'load_task', 'success_check']
