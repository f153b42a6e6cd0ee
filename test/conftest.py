import os
from pathlib import Path

import pytest
from hypothesis import settings

from modesuite_ros.site import discovery_environment

os.environ.update(discovery_environment(None))
os.environ['ROS_DOMAIN_ID'] = str(1 + os.getpid() % 100)

settings.register_profile('seeded', derandomize=True, deadline=None, database=None)
settings.load_profile('seeded')


@pytest.fixture(scope='session')
def shared_data():
    """Public sample files, which are kept outside the project."""
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('the public sample files in ../shared/data are absent')
    return folder
