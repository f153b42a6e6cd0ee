"""Checks and error translation around the creation of a node's DDS participant."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import LoggingSeverity, set_logger_level
from rclpy.utilities import get_rmw_implementation_identifier

from modesuite_ros.discovery import LOOPBACK_PROFILE
from modesuite_ros.errors import ModesuiteError

RMW_LOGGER = 'rmw_fastrtps_shared_cpp'


@contextmanager
def check_participant_creation() -> Iterator[None]:
    """Wrap a node's constructor, so that a middleware failure raises ModesuiteError."""
    loaded_rmw = get_rmw_implementation_identifier()
    if (expected_rmw := os.environ.get('RMW_IMPLEMENTATION') or loaded_rmw) != loaded_rmw:
        raise ModesuiteError(
            f'rclpy loaded {loaded_rmw}, but RMW_IMPLEMENTATION is now {expected_rmw}: '
            'apply the discovery environment before importing rclpy.'
        )
    # From Kilted on, this logger warns that the profile variable of Fast DDS 2 is set.
    set_logger_level(RMW_LOGGER, LoggingSeverity.ERROR)
    try:
        yield
    except rclpy_implementation.RCLError as error:
        if os.environ.get('FASTDDS_DEFAULT_PROFILES_FILE') == str(LOOPBACK_PROFILE):
            raise ModesuiteError(
                f'Fast DDS cannot create a participant on 127.0.0.1 from {LOOPBACK_PROFILE}: '
                'correct the error that it logged above.'
            ) from error
        raise ModesuiteError(
            f'{loaded_rmw} cannot create a participant ({error}): check its configuration.'
        ) from error
    finally:
        set_logger_level(RMW_LOGGER, LoggingSeverity.UNSET)
