"""Who may move the robot."""

from enum import StrEnum


class Mode(StrEnum):
    IDLE = 'idle'  # nobody
    STARTING = 'starting'  # the operator has asked it to stand and take the ready pose
    POLICY = 'policy'
    TELEOP = 'teleop'
    HOLD = 'hold'  # nobody, for a cause; teleop works, and only the operator resumes the policy
    FAULT = 'fault'  # the robot is unfit or not ours; nothing works until the operator asks again

    @property
    def moves(self) -> bool:
        return self in (Mode.STARTING, Mode.POLICY, Mode.TELEOP)


# A base velocity lapses on the robot this long after the input that it was computed from.
COMMAND_LIFETIME_S = 0.25
