"""A logged-in, time-synchronised connection to Spot. Nothing here can move the robot."""

import os
import socket
import time
from glob import escape
from typing import Any, Self

import grpc
import numpy as np
from bosdyn.api.robot_state_pb2 import BehaviorState, EStopState, PowerState, SystemFault
from bosdyn.api.robot_state_pb2 import RobotState as StateMessage
from bosdyn.client import frame_helpers
from bosdyn.client.channel import create_secure_channel, generate_channel_options
from bosdyn.client.estop import EstopClient
from bosdyn.client.keepalive import KeepaliveClient
from bosdyn.client.lease import LeaseClient
from bosdyn.client.robot_state import RobotStateClient
from bosdyn.client.sdk import create_standard_sdk
from bosdyn.util import set_clock_source

from modesuite_ros import clock
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.site import LOGIN_VARIABLES, SpotSettings
from modesuite_ros.spot.body import JOINTS
from modesuite_ros.spot.errors import BEHAVIOUR_FAULT, ESTOPPED, explained
from modesuite_ros.state import RobotState, RobotStatus
from modesuite_ros.stop_codes import StopCause, StopCode

SDK_JOINTS = tuple(name.replace('_', '.') for name in JOINTS)
# The SDK's own default is 30 s.
CALL_TIMEOUT_S = 2.0
TIME_SYNC_INTERVAL_S = 2.0


class Link:
    """Logs in on construction. Every method raises ModesuiteError with a cause and a remedy."""

    def __init__(self, settings: SpotSettings, timeout_s: float) -> None:
        login = [os.environ.get(name) for name in LOGIN_VARIABLES]
        if not all(login):
            raise ModesuiteError(
                f'Spot needs a login; set {" and ".join(LOGIN_VARIABLES)}', StopCode.LOGIN
            )
        _wait_for_port(settings, timeout_s)
        certificate = settings.certificate and escape(str(settings.certificate))
        set_clock_source(clock.now)
        with explained():
            sdk = create_standard_sdk('modesuite_ros', [KeepaliveClient], certificate)
            self.robot = sdk.create_robot(settings.host)
            self.robot.update_secure_channel_port(settings.port)
            self.robot.authenticate(*login, timeout=CALL_TIMEOUT_S)
            self.robot.sync_with_services_list(
                self.robot.ensure_client('directory').list(timeout=CALL_TIMEOUT_S)
            )
            self.robot.start_time_sync(TIME_SYNC_INTERVAL_S)
            self.robot.time_sync.wait_for_sync()
            self._channels: list[grpc.Channel] = []
            self._port = settings.port
            self._state: RobotStateClient = self.quick_client('robot-state')
            self.estop: EstopClient = self.robot.ensure_client('estop')
            self.lease: LeaseClient = self.robot.ensure_client('lease')

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.robot.stop_time_sync()
        self.robot.shutdown()
        for channel in self._channels:
            channel.close()

    def quick_client(self, service: str) -> Any:
        """Return a client whose every call must pass `metadata=link.token`.

        On the SDK's own channels, gRPC starts a thread for each call just to add that token.
        """
        robot = self.robot
        credentials = grpc.ssl_channel_credentials(robot.cert)
        authority = robot.authorities_by_name[service]
        # After an outage, gRPC would otherwise wait up to two minutes to try again.
        options = [*generate_channel_options(), ('grpc.max_reconnect_backoff_ms', 1000)]
        channel = create_secure_channel(robot.address, self._port, credentials, authority, options)
        self._channels.append(channel)
        client = robot.ensure_client(service, channel)
        client._channel_reset_fn = None  # it would swap in a channel that adds the token again
        return client

    @property
    def token(self) -> tuple[tuple[str, str]]:
        return (('authorization', f'Bearer {self.robot.user_token}'),)

    def read(self, timeout_s: float = CALL_TIMEOUT_S) -> RobotStatus:
        """Read the robot's state, stamped on this computer's clock."""
        with explained():
            message = self._state.get_robot_state(
                timeout=clock.patience(timeout_s), metadata=self.token
            )
            # One failed call ends the SDK's sync thread; reading `time_sync` starts it again.
            skew = self.robot.time_sync.endpoint.clock_skew
        return _status(message, skew.ToNanoseconds())

    def estop_holders(self) -> list[str]:
        """Return who holds an E-stop. Spot can run with none, so running proves nothing."""
        with explained():
            status = self.estop.get_status(timeout=CALL_TIMEOUT_S)
        return [held.endpoint.name for held in status.endpoints]


def _wait_for_port(settings: SpotSettings, timeout_s: float) -> None:
    """Wait until something listens there. gRPC would back off for seconds and hide the reason."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return socket.create_connection((settings.host, settings.port), timeout_s).close()
        except (OSError, UnicodeError) as error:
            if time.monotonic() > deadline:
                raise ModesuiteError(
                    f'Spot does not answer at {settings.host} port {settings.port} ({error}); '
                    'check that it is on, the network, and spot.host in the site file',
                    StopCode.ROBOT_LINK,
                ) from error
            time.sleep(0.05)


def _status(message: StateMessage, skew_ns: int) -> RobotStatus:
    return RobotStatus(
        _state(message, skew_ns),
        powered=message.power_state.motor_power_state == PowerState.STATE_ON,
        standing=message.behavior_state.state
        in (BehaviorState.STATE_STANDING, BehaviorState.STATE_STEPPING),
        battery_percent=message.power_state.locomotion_charge_percentage.value,
        holding=message.manipulator_state.is_gripper_holding_item,
        fault=_fault(message),
    )


def _state(message: StateMessage, skew_ns: int) -> RobotState:
    kinematics = message.kinematic_state
    by_name = {joint.name: joint for joint in kinematics.joint_states}
    try:
        joints = [by_name[name] for name in SDK_JOINTS]
    except KeyError as missing:
        raise ModesuiteError(
            f'Spot reports no joint {missing}; use a Spot with an arm', StopCode.ROBOT_REFUSED
        ) from None
    pose = frame_helpers.get_odom_tform_body(kinematics.transforms_snapshot)
    quat_wxyz = np.array((pose.rot.w, pose.rot.x, pose.rot.y, pose.rot.z))
    twist = kinematics.velocity_of_body_in_odom
    in_odom = np.array((twist.linear.x, twist.linear.y, twist.angular.z))
    return RobotState(
        stamp_s=(kinematics.acquisition_timestamp.ToNanoseconds() - skew_ns) / 1e9,
        joint_position=np.array([joint.position.value for joint in joints]),
        joint_velocity=np.array([joint.velocity.value for joint in joints]),
        base_velocity=turn(in_odom, -yaw_of(quat_wxyz)),
        odom_position=np.array((pose.x, pose.y, pose.z)),
        odom_quat_wxyz=quat_wxyz,
    )


def _fault(message: StateMessage) -> StopCause | None:
    if any(stop.state == EStopState.STATE_ESTOPPED for stop in message.estop_states):
        return ESTOPPED
    if message.behavior_fault_state.faults:
        return BEHAVIOUR_FAULT
    for fault in message.system_fault_state.faults:
        if fault.severity == SystemFault.SEVERITY_CRITICAL:
            return StopCause(
                StopCode.SYSTEM_FAULT,
                f'Spot has a critical fault ({fault.name}); read it on the tablet',
            )
    return None
