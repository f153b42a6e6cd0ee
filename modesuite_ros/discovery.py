"""The middleware settings that decide which hosts can discover the graph."""

import os
from collections.abc import Mapping

from modesuite_ros.share import SHARE

LOOPBACK_PROFILE = (SHARE / 'config' / 'fastdds.xml').resolve()
LOOPBACK_RMW = 'rmw_fastrtps_cpp'

# Settings with which a user's own ROS tools may not find a graph that ignores them.
_PEER_SELECTION = {
    # The other RMWs have no complete loopback mode, and their variables have no effect on this one.
    'RMW_IMPLEMENTATION': LOOPBACK_RMW,
    'FASTRTPS_DEFAULT_PROFILES_FILE': str(LOOPBACK_PROFILE),  # Fast DDS 2
    'FASTDDS_DEFAULT_PROFILES_FILE': str(LOOPBACK_PROFILE),  # Fast DDS 3
    'FASTDDS_ENVIRONMENT_FILE': '',  # its entries take precedence over the environment
    'ROS_DISCOVERY_SERVER': '',
    'ROS2_EASY_MODE': '',
    'ROS_STATIC_PEERS': '',
}

LOOPBACK_ENVIRONMENT = {
    **_PEER_SELECTION,
    # LOCALHOST would add shared memory, and a UDP transport on every interface, to the profile's.
    'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SYSTEM_DEFAULT',
    'ROS_LOCALHOST_ONLY': '',
    # Fail closed: if the profile does not load, there is no transport and so no participant.
    'FASTDDS_BUILTIN_TRANSPORTS': 'NONE',
    'SKIP_DEFAULT_XML_FILE': '1',  # a profile in the working directory would replace ours
    'RMW_FASTRTPS_USE_QOS_FROM_XML': '',  # 1 enables data sharing through /dev/shm
    'RCL_ASSERT_RMW_ID_MATCHES': '',
    'ROS_SUPER_CLIENT': '',
}

SUBNET_ENVIRONMENT = {
    'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET',
    'ROS_LOCALHOST_ONLY': '',
    'FASTDDS_BUILTIN_TRANSPORTS': 'UDPv4',
}


IGNORED_SETTINGS_REMEDY = 'use the defaults for the ROS tools and drivers that must reach the graph'


def list_ignored_settings(overrides: Mapping[str, str]) -> list[str]:
    """Return, as NAME=value, the inherited peer settings that `overrides` replaces."""
    return [
        f'{name}={value}'
        for name in _PEER_SELECTION
        if (value := os.environ.get(name)) and value != overrides.get(name, value)
    ]


def describe_ignored_settings(overrides: Mapping[str, str]) -> str | None:
    if settings := list_ignored_settings(overrides):
        return (
            f'The graph stays on loopback and ignores {", ".join(settings)}: '
            f'{IGNORED_SETTINGS_REMEDY}.'
        )
    return None


def get_discovery_remedy(environment: Mapping[str, str]) -> str:
    """Return what to check when two participants with this environment do not find each other."""
    if environment.get('RMW_IMPLEMENTATION') == 'rmw_zenoh_cpp':
        return 'rmw_zenoh_cpp needs a router, so check that ros2 run rmw_zenoh_cpp rmw_zenohd runs'
    if server := environment.get('ROS_DISCOVERY_SERVER'):
        return f'check that the server in ROS_DISCOVERY_SERVER={server} runs, or unset the variable'
    if environment.get('ROS_AUTOMATIC_DISCOVERY_RANGE') == 'SUBNET':
        return 'check that the firewall and any DDS profile allow UDP multicast to 239.255.0.1'
    return 'check that the firewall allows UDP on 127.0.0.1'
