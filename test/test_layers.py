"""The core imports no ROS, SDK or simulator. Every module is checked, new ones included."""

import ast
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MODULES = {
    '.'.join(path.relative_to(ROOT).with_suffix('').parts).removesuffix('.__init__'): path
    for path in (ROOT / 'modesuite_ros').rglob('*.py')
}
HEAVY = ('torch', 'scipy', 'matplotlib', 'onnx', 'mujoco', 'sim_bridge')
# Patterns of the top-level packages that make up each dependency.
LIBRARIES = {
    'ros': ('rclpy', 'launch', 'launch_ros', '*_msgs', '*_srvs', 'builtin_interfaces'),
    'sdk': ('bosdyn', 'grpc'),
    'simulator': ('sim_bridge', 'mujoco', 'isaaclab*'),
}
# Patterns of the modules whose purpose is to use it. All of these are below `modesuite_ros`.
ADAPTERS = {
    'ros': ('nodes.*', 'ros_launch', 'camera.topic'),
    'sdk': ('spot.driver', 'spot.link', 'spot.errors', 'nodes.spot'),
    'simulator': (),
}
COMMANDS = ('cli', 'cli.*', '__main__')
# The other modules that import a library or one of its adapters, at any depth of nesting.
EXCEPTIONS = {
    'ros': {'evaluation.trials.live', 'demos.preview', 'preflight.camera', 'preflight.middleware'},
    'sdk': {'preflight', 'preflight.robot', 'calibrating.procedure'},
    'simulator': {'launching'},
}


def matches_any(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


def get_relative_name(module):
    return module.removeprefix('modesuite_ros.')


def find_imports(path):
    """Yield each imported name, also from functions and `TYPE_CHECKING` blocks."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f'{path}:{node.lineno}: use an absolute import'
            yield node.module
            yield from (f'{node.module}.{alias.name}' for alias in node.names)


def find_loaded_packages(modules):
    """Import the modules in a new interpreter, and return the top-level packages that it loaded."""
    script = f'import sys, {", ".join(modules)}; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', script], text=True).split()
    return {name.partition('.')[0] for name in loaded}


@pytest.mark.parametrize('dependency', LIBRARIES)
def test_only_adapters_commands_and_the_named_exceptions_import_it(dependency):
    adapters = [f'modesuite_ros.{pattern}' for pattern in ADAPTERS[dependency]]
    importers = {
        get_relative_name(module)
        for module, path in MODULES.items()
        for name in find_imports(path)
        if matches_any(name.partition('.')[0], LIBRARIES[dependency]) or matches_any(name, adapters)
    }
    allowed = (*ADAPTERS[dependency], *COMMANDS)
    assert {name for name in importers if not matches_any(name, allowed)} == EXCEPTIONS[dependency]


def test_importing_the_whole_core_loads_no_ros_sdk_or_simulator():
    """This also covers indirect imports, such as one of an exception by a module of the core."""
    groups = (*ADAPTERS.values(), *EXCEPTIONS.values(), COMMANDS, ['preflight.*'])
    excluded = {pattern for group in groups for pattern in group}
    core = [name for name in MODULES if not matches_any(get_relative_name(name), excluded)]
    assert len(core) > len(MODULES) / 2
    patterns = [pattern for group in LIBRARIES.values() for pattern in group]
    assert not {name for name in find_loaded_packages(core) if matches_any(name, patterns)}


@pytest.mark.parametrize(
    ('patterns', 'absent'),
    [
        ('control.* mocap.* tasks.* policy evaluation.episode graph', ('rclpy', 'bosdyn', *HEAVY)),
        ('nodes.*', HEAVY),
        ('cli.main', ('numpy', 'pydantic', 'rclpy', 'bosdyn', *HEAVY)),
    ],
)
def test_the_control_path_and_the_command_line_load_no_heavy_library(patterns, absent):
    modules = [name for name in MODULES if matches_any(get_relative_name(name), patterns.split())]
    assert not find_loaded_packages(modules) & set(absent)
