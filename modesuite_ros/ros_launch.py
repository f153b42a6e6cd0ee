"""Turns the graph's description into `launch_ros` actions."""

import atexit
import sys
import traceback
from functools import partial
from os.path import expanduser
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from modesuite_ros.discovery import describe_ignored_settings
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.launch_arguments import check_argument_names
from modesuite_ros.options import HELP

try:
    from modesuite_ros.graph import SHUTDOWN_S, Graph, Options
    from modesuite_ros.settings import parse_settings
    from modesuite_ros.site import discovery_environment
    from modesuite_ros.startup import StartupMonitor
except ImportError as error:
    raise ModesuiteError(
        f'{sys.executable} lacks a library ({error}), and ros2 ignores a virtual environment: '
        'activate yours, and run python "$(command -v ros2)" launch.'
    ) from error

STARTUP_POLL_PERIOD_S = 1.0


def describe(task: str) -> LaunchDescription:
    """Return the launch description for a shipped task's name, or a task file."""
    arguments = []
    for name, text in HELP.items():
        default = Options.model_fields[name].default
        arguments.append(
            DeclareLaunchArgument(
                name,
                default_value='' if default is None else str(default).lower(),
                description=text,
            )
        )
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes, args=[task])])


def _nodes(context: LaunchContext, task: str) -> list[Any]:
    _check_arguments(context)
    values = context.launch_configurations
    # A shell does not expand the ~ of site:=~/lab.yaml.
    given = {name: expanduser(values[name]) for name in HELP if values[name]}  # noqa: PTH111
    graph = Graph(parse_settings(Options, {'task': task, **given}, 'The launch arguments'))
    atexit.register(graph.close)
    actions = [
        Node(
            executable=process.command[0],
            arguments=process.command[1:],
            exec_name=process.name,
            namespace=graph.run.namespace,
            env=process.environment,
            output='screen',
            sigterm_timeout=str(SHUTDOWN_S),
            on_exit=partial(_after_exit, graph, process.name),
        )
        for process in graph.processes
    ]
    if notice := describe_ignored_settings(discovery_environment(graph.run.site)):
        actions.append(LogInfo(msg=notice))
    return [*actions, *_poll_startup(context, StartupMonitor(graph.run, graph.folder))]


def _check_arguments(context: LaunchContext) -> None:
    """Require every launch file that encloses ours to declare the arguments passed to it."""
    # `launch` has no API for the enclosing entities, but they are all on the call stack.
    stack_values = [
        value for frame, _ in traceback.walk_stack(None) for value in frame.f_locals.values()
    ]
    for include in stack_values:
        if isinstance(include, IncludeLaunchDescription):
            source = include.launch_description_source
            names = [
                perform_substitutions(context, normalize_to_list_of_substitutions(name))
                for name, _ in include.launch_arguments
            ]
            description = source.get_launch_description(context)
            check_argument_names(names, _get_declared_names(description), source.location)
    # If a timer or an event handler includes our file, only the outermost description remains.
    *_, root = (value for value in stack_values if isinstance(value, LaunchDescription))
    names = [argument.partition(':=')[0] for argument in context.argv if ':=' in argument]
    check_argument_names(names, _get_declared_names(root), 'The launch file')


def _get_declared_names(description: LaunchDescription) -> list[str]:
    return [declaration.name for declaration in description.get_launch_arguments()]


def _poll_startup(context: LaunchContext, monitor: StartupMonitor) -> list[TimerAction]:
    if context.is_shutdown or monitor.poll_ready():
        return []
    poll = OpaqueFunction(function=_poll_startup, args=[monitor])
    return [TimerAction(period=STARTUP_POLL_PERIOD_S, actions=[poll])]


def _after_exit(graph: Graph, name: str, event: Any, context: LaunchContext) -> list[Any]:
    if context.is_shutdown:
        return [LogInfo(msg=error)] if (error := graph.error_of(name)) else []
    cause, grace_s = graph.after_exit(name, event.returncode)
    if not cause:
        return [Shutdown(reason='every episode has run')]
    if grace_s is None:
        return [LogInfo(msg=cause)]
    return [TimerAction(period=grace_s, actions=[OpaqueFunction(function=_fail, args=[cause])])]


def _fail(context: LaunchContext, cause: str) -> None:
    """Only an exception makes `ros2 launch` end with a failing status."""
    raise ModesuiteError(cause)
