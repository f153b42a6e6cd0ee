"""Finds the layout that an interface has for a network of a given input width."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import TrainedTask
from modesuite_ros.policy.interface import Interface
from modesuite_ros.policy.layout import Layout
from modesuite_ros.policy.terms import Setup

if TYPE_CHECKING:
    from modesuite_ros.tasks import Task

# Tried in this order when no task is known. MoDeSuite's objects have four points.
POINT_COUNTS = (4, 2, 3, *range(5, 13))
GOAL_COUNTS = (1, 2, 3, 4, 0)


def summarise(task: 'Task') -> TrainedTask:
    """Return the part of a task that an observation depends on."""
    return TrainedTask(name=task.name, point_count=task.object.count, goals=task.goals)


def fit_layout(interface: Interface, width: int, task: TrainedTask | None) -> Layout:
    """Return the layout with `width` inputs. Its interface has the optional parts settled."""
    widths, errors = [], []
    for setup in _setups(interface, task):
        try:
            layout = Layout(setup)
        except ModesuiteError as error:
            errors.append(error)
            continue
        if layout.width == width:
            return layout
        widths.append(layout.width)
    if not widths:
        raise errors[0]
    widths = list(dict.fromkeys(widths))
    shown = [str(width) for width in widths]
    where = f" on the task '{task.name}'" if task else ''
    remedy = 'list the terms that the policy was trained on'
    if frame_widths := [each for each in widths[:4] if each and width % each == 0]:
        remedy = (
            f'that looks like a history of {width // frame_widths[0]} stacked frames of '
            f'{frame_widths[0]} inputs, which an interface cannot declare; train on one frame or '
            f'with a recurrent network, or else {remedy}'
        )
    raise ModesuiteError(
        f"The network has {width} inputs, and the interface '{interface.name}' gives "
        f'{" or ".join(shown[:4])}{" and so on" if shown[4:] else ""}{where}: {remedy}.'
    )


def _setups(interface: Interface, task: TrainedTask | None) -> Iterator[Setup]:
    all_joints = dict.fromkeys((interface.joints, interface.joints + interface.optional_joints))
    every = tuple(use.model_copy(update={'optional': False}) for use in interface.observation)
    needed = tuple(use for use in interface.observation if not use.optional)
    choices = [
        interface.model_copy(update={'joints': joints, 'optional_joints': (), 'observation': terms})
        for terms in ([every, needed] if 0 < len(needed) < len(every) else [every])
        for joints in all_joints
    ]
    if task:
        yield from (Setup(choice, task.point_count, task.goals) for choice in choices)
        return
    named = [
        str(name)
        for use in interface.observation
        if isinstance(names := use.options.get('names'), list | tuple)
        for name in names
    ]
    for points, goals, choice in product(POINT_COUNTS, GOAL_COUNTS, choices):
        names = named + [f'goal{index}' for index in range(len(set(named)), goals)]
        yield Setup(choice, points, dict.fromkeys(names, (0.0, 0.0, 0.0)))
