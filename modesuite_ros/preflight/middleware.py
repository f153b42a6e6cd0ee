"""The check of the ROS middleware (RMW), in the environment that the nodes get."""

import os
import subprocess
import sys

from modesuite_ros.discovery import (
    IGNORED_SETTINGS_REMEDY,
    get_discovery_remedy,
    list_ignored_settings,
)
from modesuite_ros.errors import ModesuiteError, require
from modesuite_ros.nodes import probe
from modesuite_ros.preflight.finding import Finding, failed
from modesuite_ros.site import Site, discovery_environment

PROBE_TIMEOUT_S = 60.0


def check_middleware(site: Site) -> Finding:
    try:
        require('ros', 'rclpy')
    except ModesuiteError as error:
        return failed('RMW', error)
    overrides = discovery_environment(site)
    environment = {**os.environ, **overrides}
    rmw = environment.get('RMW_IMPLEMENTATION') or 'the default RMW'
    configuration_fix = 'install that RMW, or correct its configuration'
    try:
        result = subprocess.run(
            [sys.executable, '-m', probe.__name__],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PROBE_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        detail = f'{rmw} did not start in {PROBE_TIMEOUT_S:g} s'
        return Finding('RMW', 'fail', detail, configuration_fix)
    if result.returncode not in (0, probe.NOT_DISCOVERED_STATUS):
        detail = f'{rmw} cannot start a node:\n{result.stderr.strip()}'
        return Finding('RMW', 'fail', detail, configuration_fix)
    detail = f'{result.stdout.splitlines()[0]} with discovery: {site.discovery}'
    if result.returncode == probe.NOT_DISCOVERED_STATUS:
        detail += f'; two nodes did not discover each other in {probe.DISCOVERY_TIMEOUT_S:g} s'
        return Finding('RMW', 'fail', detail, get_discovery_remedy(environment))
    if ignored_settings := list_ignored_settings(overrides):
        detail += f', which ignores {", ".join(ignored_settings)}'
        return Finding('RMW', 'warn', detail, IGNORED_SETTINGS_REMEDY)
    return Finding('RMW', 'ok', detail)
