"""Tests discovery between two participants: `python -m modesuite_ros.nodes.probe`.

It prints the RMW and exits with `NOT_DISCOVERED_STATUS` if the test fails. It needs its own
process, because rcl exits when it cannot load the RMW.
"""

import os
import sys
import time

from modesuite_ros.errors import ModesuiteError

DISCOVERY_TIMEOUT_S = 10.0
NOT_DISCOVERED_STATUS = 3


def check_discovery() -> bool:
    from rclpy.utilities import get_rmw_implementation_identifier

    from modesuite_ros.camera.topic import lone_node

    print(get_rmw_implementation_identifier(), flush=True)
    namespace = f'/doctor_{os.getpid()}'
    with lone_node('first', namespace) as first, lone_node('second', namespace) as second:
        deadline_s = time.monotonic() + DISCOVERY_TIMEOUT_S
        while (second.get_name(), namespace) not in first.get_node_names_and_namespaces():
            if time.monotonic() > deadline_s:
                return False
            time.sleep(0.02)
    return True


if __name__ == '__main__':
    try:
        sys.exit(0 if check_discovery() else NOT_DISCOVERED_STATUS)
    except ModesuiteError as error:
        sys.exit(str(error))
