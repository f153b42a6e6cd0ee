"""The code of every mode change, fault and verdict. Programs read the code, and people the message.

The values are stored in bags and printed in JSON events, so none is ever renamed.
"""

from dataclasses import dataclass
from enum import StrEnum, auto


class StopCode(StrEnum):
    """docs/codes.md gives the meaning of each."""

    # The operator and the life cycle.
    LAUNCHED = auto()
    STARTING = auto()
    STANDING_READY = auto()
    STARTED = auto()
    RESUMED = auto()
    TAKEOVER = auto()
    TELEOP_ENABLED = auto()
    OPERATOR_STOP = auto()
    OPERATOR_ESTOP = auto()
    OPERATOR_SIT = auto()
    EPISODE_OVER = auto()
    SHUTDOWN = auto()

    # Verdicts.
    NOT_JUDGED = auto()
    RULE_UNMET = auto()
    RULE_HOLDING = auto()
    SUCCESS = auto()
    WITNESS_SUCCESS = auto()
    WITNESS_FAILURE = auto()
    RULE_BROKEN = auto()
    TIMEOUT = auto()
    COLLISION = auto()
    FALSE_SUCCESS = auto()
    ALREADY_DONE = auto()

    # The safety filter.
    OUTSIDE_START_REGION = auto()
    FENCE = auto()
    OBSTACLE = auto()
    TILT = auto()
    ARM_BLOCKED = auto()
    COMMAND_STALE = auto()
    COMMAND_INVALID = auto()

    # Policy and teleop.
    POLICY_INPUT = auto()
    POLICY_OUTPUT = auto()
    POLICY_TIMEOUT = auto()
    TELEOP_INVALID = auto()
    TELEOP_TIMEOUT = auto()
    GAMEPAD_TIMEOUT = auto()

    # Sensors.
    MOCAP_TIMEOUT = auto()
    MOCAP_SILENT = auto()
    MOCAP_LATE = auto()
    MOCAP_JUMP = auto()
    TRACKING_LOST = auto()
    CAMERA_TIMEOUT = auto()
    CAMERA_STREAM = auto()
    CAMERA_FROZEN = auto()
    CAMERA_BLACK = auto()

    # The robot.
    ROBOT_LINK = auto()
    ROBOT_CLOCK = auto()
    ROBOT_REFUSED = auto()
    LOGIN = auto()
    LEASE = auto()
    ESTOP = auto()
    NO_ESTOP = auto()
    BEHAVIOR_FAULT = auto()
    SYSTEM_FAULT = auto()
    MOTORS_OFF = auto()
    BATTERY = auto()

    # This computer.
    COMPUTER_STALLED = auto()
    NODE_SILENT = auto()
    RECORDING_FAILED = auto()

    UNSPECIFIED = auto()


@dataclass(frozen=True, slots=True)
class StopCause:
    code: StopCode
    message: str

    def __str__(self) -> str:
        return self.message
