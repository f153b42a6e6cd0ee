"""Turns each error of the Spot SDK into a cause and a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from bosdyn.client import auth, estop, exceptions, lease, power, robot_command, time_sync
from bosdyn.client.robot import RobotError

from modesuite_ros.errors import LinkError, ModesuiteError
from modesuite_ros.stop_codes import StopCause, StopCode

ESTOPPED = StopCause(
    StopCode.ESTOP,
    'Spot is E-stopped; release the E-stop, and check the motor lockout button on its rear',
)
BEHAVIOUR_FAULT = StopCause(
    StopCode.BEHAVIOR_FAULT, 'Spot has a behaviour fault, such as a fall; clear it with the tablet'
)
MOTORS_OFF = StopCause(
    StopCode.MOTORS_OFF, "Spot's motors are off; stand it up again when it is safe"
)
CLOCK = StopCause(
    StopCode.ROBOT_CLOCK,
    "Spot's clock and this computer's disagree; wait 10 s for the time sync, then resume",
)
LEASE_LOST = StopCause(
    StopCode.LEASE,
    'the lease was taken, probably by the tablet; release control there, then resume',
)

# Calls that may succeed if simply tried again.
PASSING = (exceptions.RetryableRpcError, robot_command.ExpiredError)

# The first match wins.
CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], StopCause], ...] = (
    (
        auth.InvalidLoginError,
        StopCause(
            StopCode.LOGIN,
            'Spot refused the login; correct BOSDYN_CLIENT_USERNAME and BOSDYN_CLIENT_PASSWORD',
        ),
    ),
    (
        auth.TemporarilyLockedOutError,
        StopCause(StopCode.LOGIN, 'Spot has locked this user out; wait a minute'),
    ),
    (
        exceptions.UnauthenticatedError,
        StopCause(StopCode.LOGIN, 'the login to Spot has lapsed; launch again'),
    ),
    (
        exceptions.PermissionDeniedError,
        StopCause(StopCode.LOGIN, 'this user may not do that on Spot; use another login'),
    ),
    (
        (exceptions.LeaseUseError, lease.NoSuchLease, lease.LeaseNotOwnedByWallet),
        LEASE_LOST,
    ),
    (power.EstoppedError, ESTOPPED),
    (
        power.KeepaliveMotorsOffError,
        StopCause(
            StopCode.ESTOP, "a Keepalive policy holds Spot's motors off; clear it on the tablet"
        ),
    ),
    (
        power.ShorePowerConnectedError,
        StopCause(StopCode.ROBOT_REFUSED, 'Spot is on shore power; unplug it'),
    ),
    (power.BatteryMissingError, StopCause(StopCode.BATTERY, 'Spot has no battery; put one in')),
    (
        power.FaultedError,
        StopCause(
            StopCode.SYSTEM_FAULT, 'Spot has a fault that blocks power; read it on the tablet'
        ),
    ),
    (
        (power.CommandInProgressError, power.OverriddenError),
        StopCause(
            StopCode.ROBOT_REFUSED,
            'another program is switching the motors; wait for it, then stand Spot up again',
        ),
    ),
    (
        exceptions.LicenseError,
        StopCause(
            StopCode.ROBOT_REFUSED,
            "Spot's licence does not allow this; check it in the admin console",
        ),
    ),
    (
        estop.MotorsOnError,
        StopCause(
            StopCode.NO_ESTOP, "an E-stop cannot be set up with Spot's motors on; power them off"
        ),
    ),
    (robot_command.NotPoweredOnError, MOTORS_OFF),
    (robot_command.BehaviorFaultError, BEHAVIOUR_FAULT),
    (
        robot_command.DockedError,
        StopCause(StopCode.ROBOT_REFUSED, 'Spot is docked; undock it with the tablet'),
    ),
    (
        robot_command.ExpiredError,
        StopCause(
            StopCode.ROBOT_LINK,
            "a command reached Spot after it had expired; check the link and Spot's clock",
        ),
    ),
    (
        (exceptions.TimedOutError, time_sync.TimedOutError),
        StopCause(StopCode.ROBOT_LINK, 'the link to Spot is too slow; move closer or use a cable'),
    ),
    (
        (
            robot_command.TooDistantError,
            robot_command.NoTimeSyncError,
            time_sync.TimeSyncError,
        ),
        CLOCK,
    ),
    (
        exceptions.RetryableRpcError,
        StopCause(
            StopCode.ROBOT_LINK,
            "the link to Spot is down; check the network, and the site file's host and certificate",
        ),
    ),
    (
        (exceptions.Error, lease.Error, RobotError),
        StopCause(
            StopCode.ROBOT_REFUSED,
            'Spot refused a request ({name}); check that its software is 4.0 or later',
        ),
    ),
)


@contextmanager
def explained() -> Iterator[None]:
    """Raise any SDK error as a ModesuiteError, or as a LinkError if it may pass by itself."""
    try:
        yield
    except lease.ResourceAlreadyClaimedError as error:
        owner = error.response.lease_owner.client_name
        raise ModesuiteError(
            f'{owner} holds the lease; release control there, or launch with --take-lease',
            StopCode.LEASE,
        ) from error
    except Exception as error:
        for kinds, cause in CAUSES:
            if isinstance(error, kinds):
                kind = LinkError if isinstance(error, PASSING) else ModesuiteError
                raise kind(cause.message.format(name=type(error).__name__), cause.code) from error
        raise
