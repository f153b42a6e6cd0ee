"""The task and the scene, drawn for RViz."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from modesuite_ros.nodes.messages import set_pose, stamped
from modesuite_ros.poses import TASK_FRAME
from modesuite_ros.spot.body import BODY_SIZE
from modesuite_ros.state import Array, Scene
from modesuite_ros.tasks import Task

UPRIGHT = np.array((1.0, 0.0, 0.0, 0.0))
RED, GREEN, BLUE = (0.9, 0.2, 0.2, 1.0), (0.2, 0.8, 0.3, 1.0), (0.2, 0.5, 1.0, 1.0)
YELLOW, WHITE = (1.0, 0.8, 0.1, 1.0), (1.0, 1.0, 1.0, 1.0)

Triple = Sequence[float] | Array


def scene_markers(task: Task, scene: Scene | None, stamp_s: float) -> MarkerArray:
    """Markers lapse by themselves, so a lost object vanishes."""
    markers: list[Marker] = []

    def add(
        group: str, kind: int, place: Triple, size: Triple, colour: Triple, quat: Array = UPRIGHT
    ) -> Marker:
        marker = stamped(Marker, stamp_s, TASK_FRAME)
        marker.ns, marker.id, marker.type = group, len(markers), kind
        marker.lifetime = Duration(nanosec=500_000_000)
        set_pose(marker.pose, np.array(place, float), quat)
        marker.scale.x, marker.scale.y, marker.scale.z = map(float, size)
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = colour
        markers.append(marker)
        return marker

    def add_line(group: str, points: Sequence[Triple], colour: Triple) -> None:
        line = add(group, Marker.LINE_STRIP, (0, 0, 0), (0.015, 0, 0), colour)
        line.points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in points]

    def add_outline(group: str, lower: Triple, upper: Triple, colour: Triple) -> None:
        xs, ys = (lower[0], upper[0]), (lower[1], upper[1])
        corners = ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
        add_line(group, [(xs[i], ys[j], 0) for i, j in corners], colour)

    def add_named(group: str, name: str, place: Triple, colour: Triple) -> None:
        add(group, Marker.SPHERE, place, (0.05, 0.05, 0.05), colour)
        add(
            group, Marker.TEXT_VIEW_FACING, np.add(place, (0, 0, 0.1)), (0, 0, 0.1), WHITE
        ).text = name

    add_outline('fence', task.fence.lower, task.fence.upper, RED)
    centre, spread = np.array(task.start.centre), np.array(task.start.spread)
    add_outline('start', centre - spread, centre + spread, BLUE)
    for name, goal in task.goals.items():
        add_named('goals', name, goal, GREEN)
    if scene:
        add(
            'robot',
            Marker.CUBE,
            scene.base_position,
            (*BODY_SIZE, 0.2),
            YELLOW,
            scene.base_quat_wxyz,
        )
        add_line('object', list(scene.points), BLUE)
        for index, point in enumerate(scene.points):
            add_named('object', str(index), point, BLUE if index else RED)
    return MarkerArray(markers=markers)
