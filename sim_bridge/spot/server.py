"""Serves a VirtualSpot's services as the robot does: one TLS port, a directory, tokens, headers."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from bosdyn.api import (
    auth_service_pb2,
    directory_service_pb2,
    estop_service_pb2,
    lease_service_pb2,
    power_service_pb2,
    robot_command_service_pb2,
    robot_id_service_pb2,
    robot_state_service_pb2,
    time_sync_service_pb2,
)
from bosdyn.api.header_pb2 import CommonError
from bosdyn.api.keepalive import keepalive_service_pb2
from google.protobuf.message_factory import GetMessageClass

from modesuite_ros.clock import now
from modesuite_ros.errors import ModesuiteError
from sim_bridge.spot.login import Login
from sim_bridge.spot.robot import VirtualSpot
from sim_bridge.spot.session import Auth

WITHOUT_TOKEN = ('GetAuthToken', 'GetRobotId')


class SpotServer:
    """Listens on 127.0.0.1 from construction until `close`."""

    def __init__(self, spot: VirtualSpot, login: Login, port: int = 0) -> None:
        self._spot = spot
        self._auth = Auth(login)
        self._losses = random.Random(0)
        services = {
            'auth': (auth_service_pb2, 'AuthService', self._auth),
            'directory': (directory_service_pb2, 'DirectoryService', self),
            'robot-id': (robot_id_service_pb2, 'RobotIdService', self),
            'time-sync': (time_sync_service_pb2, 'TimeSyncService', spot.clock),
            'lease': (lease_service_pb2, 'LeaseService', spot.leases),
            'keepalive': (keepalive_service_pb2, 'KeepaliveService', spot.keepalive),
            'estop': (estop_service_pb2, 'EstopService', spot.estop),
            'power': (power_service_pb2, 'PowerService', spot),
            'robot-command': (robot_command_service_pb2, 'RobotCommandService', spot),
            'robot-state': (robot_state_service_pb2, 'RobotStateService', spot),
        }
        self._server = grpc.server(ThreadPoolExecutor(32), options=[('grpc.so_reuseport', 0)])
        self._types = {}
        for name, (module, service_name, servicer) in services.items():
            service = module.DESCRIPTOR.services_by_name[service_name]
            self._types[name] = service.full_name
            handlers = {
                method.name: self._handler(method, getattr(servicer, method.name))
                for method in service.methods
                if hasattr(servicer, method.name)
            }
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service.full_name, handlers)]
            )
        credentials = grpc.ssl_server_credentials([(login.key, login.certificate.read_bytes())])
        try:
            self.port = self._server.add_secure_port(f'127.0.0.1:{port}', credentials)
        except RuntimeError as error:
            raise ModesuiteError(f'Port {port} is in use: choose another.') from error
        self._server.start()

    def close(self) -> None:
        self._server.stop(grace=None).wait()

    def ListServiceEntries(self, request: Any, response: Any) -> None:
        for name, full_name in self._types.items():
            response.service_entries.add(name=name, type=full_name, authority='api.spot.robot')

    def GetRobotId(self, request: Any, response: Any) -> None:
        robot_id = response.robot_id
        robot_id.species, robot_id.serial_number, robot_id.nickname = 'spot', 'virtual', 'virtual'
        robot_id.software_release.version.major_version = 5

    def _handler(self, method: Any, fill: Callable[[Any, Any], None]) -> grpc.RpcMethodHandler:
        spot, response_type = self._spot, GetMessageClass(method.output_type)
        token = ('authorization', f'Bearer {self._auth.token}')

        def call(request: Any, context: grpc.ServicerContext) -> Any:
            if self._losses.random() < spot.faults.call_loss:
                context.abort(grpc.StatusCode.UNAVAILABLE, 'the call was lost')
            if spot.faults.call_delay_s:
                time.sleep(spot.faults.call_delay_s)
            received_s = now()
            if method.name not in WITHOUT_TOKEN and token not in context.invocation_metadata():
                context.abort(grpc.StatusCode.UNAUTHENTICATED, 'log in first')
            response = response_type()
            header = response.header
            spot.clock.stamp(header.request_received_timestamp, received_s)
            header.request_header.CopyFrom(request.header)
            header.error.code = CommonError.CODE_OK
            with spot.lock:
                spot.clock.received_s = received_s
                fill(request, response)
            spot.clock.stamp(header.response_timestamp, now())
            return response

        return grpc.unary_unary_rpc_method_handler(
            call, GetMessageClass(method.input_type).FromString, response_type.SerializeToString
        )
