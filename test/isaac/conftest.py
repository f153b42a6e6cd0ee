"""Workers of the real Isaac Lab. Each takes ten seconds to start, so the tests share them."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

from modesuite_ros.tasks import load_task
from sim_bridge.isaac import IsaacWorld

sys.path.append(str(Path(__file__).parent))
os.environ['ROS_DOMAIN_ID'] = '101'  # apart from the other tests, which CI runs meanwhile


def pytest_collection_modifyitems(items):
    """The first test compiles Isaac Lab's kernels, perhaps on a machine that is busy."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.timeout(1200))


@pytest.fixture(scope='module')
def place():
    with closing(IsaacWorld(load_task('place'))) as world:
        yield world


@pytest.fixture(scope='module')
def drag():
    with closing(IsaacWorld(load_task('drag'))) as world:
        yield world
