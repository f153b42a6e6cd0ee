"""package.xml, setup.py, the pins and the built wheel agree with each other and with the code."""

import ast
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from importlib.metadata import packages_distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from modesuite_ros.discovery import LOOPBACK_RMW

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ('modesuite_ros', 'sim_bridge')
SHARED = ('config', 'launch', 'policies')
MANIFEST = ElementTree.parse(ROOT / 'package.xml').getroot()
ROS = {depend.text for depend in MANIFEST.iter('exec_depend')}
# Each comes with a library that is declared, and is used only to talk to that library.
INDIRECT = {'grpc', 'google', 'gymnasium'}


def files(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob('*'))
    return [path for path in found if path.is_file() and '__pycache__' not in path.parts]


def imported():
    """Return the top-level modules that run in this environment: Isaac Lab's worker has its own."""
    names = set()
    for path in files(*PACKAGES, 'launch'):
        if path.suffix == '.py' and 'modesuite_isaac' not in path.parts:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import):
                    names |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    names.add(node.module)
    return {name.split('.')[0] for name in names} - {*sys.stdlib_module_names, *PACKAGES}


@pytest.fixture(scope='module')
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp('wheel')
    for name in (*PACKAGES, *SHARED, 'resource'):
        shutil.copytree(ROOT / name, folder / name)
    for name in ('setup.py', 'setup.cfg', 'pyproject.toml', 'package.xml', 'LICENSE'):
        shutil.copy(ROOT / name, folder)
    build = 'from setuptools.build_meta import build_wheel; build_wheel("dist")'
    subprocess.run([sys.executable, '-c', build], cwd=folder, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob('dist/*.whl'))) as archive:
        yield archive


@pytest.fixture(scope='module')
def metadata(wheel):
    (name,) = (name for name in wheel.namelist() if name.endswith('/METADATA'))
    return message_from_bytes(wheel.read(name))


@pytest.fixture(scope='module')
def required(metadata):
    return [Requirement(line) for line in metadata.get_all('Requires-Dist')]


def test_package_xml_and_the_python_metadata_agree(metadata):
    fields = {'name': 'Name', 'version': 'Version', 'description': 'Summary', 'license': 'License'}
    for tag, field in fields.items():
        assert MANIFEST.findtext(tag) == metadata[field]


def test_each_import_is_declared_and_each_ros_dependency_is_used(required):
    names = {canonicalize_name(each.name) for each in required if 'test' not in str(each.marker)}
    providers, modules = packages_distributions(), imported()
    assert modules >= ROS - {LOOPBACK_RMW}  # rclpy loads it by name
    assert not {
        module
        for module in modules - ROS - INDIRECT
        if not names & {canonicalize_name(name) for name in providers.get(module, ())}
    }


def test_each_requirement_has_a_pin_that_fits(required):
    lines = (ROOT / 'constraints.txt').read_text().splitlines()
    pins = dict(line.split('==') for line in lines if not line.startswith('#'))
    for each in required:
        assert pins[canonicalize_name(each.name)] in each.specifier, each


def test_the_wheel_holds_every_file(wheel):
    held = {name.split('/share/modesuite_ros/')[-1] for name in wheel.namelist()}
    assert {str(path.relative_to(ROOT)) for path in files(*PACKAGES, *SHARED)} <= held


def test_an_install_finds_its_own_tasks_and_policies(wheel, tmp_path):
    wheel.extractall(site := tmp_path / 'lib' / 'site-packages')
    next(site.glob('*.data/data/share')).rename(tmp_path / 'share')
    command = [sys.executable, '-m', 'modesuite_ros', 'inspect', 'place_ppo', '--task', 'place']
    printed = subprocess.check_output(command, cwd=site, text=True)
    assert printed.startswith(f'{tmp_path}/share/modesuite_ros/policies/place_ppo.onnx')
