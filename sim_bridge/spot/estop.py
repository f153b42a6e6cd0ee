"""The virtual Spot's software E-stop. A virtual tablet holds it until a client replaces that."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bosdyn.api.estop_pb2 import (
    ESTOP_LEVEL_CUT,
    ESTOP_LEVEL_NONE,
    ESTOP_LEVEL_SETTLE_THEN_CUT,
    EstopConfig,
    EstopEndpoint,
)

from modesuite_ros.clock import steady

TABLET = EstopEndpoint(role='PDB_rooted', name='Tablet', unique_id='tablet', timeout={'seconds': 9})


@dataclass
class Holder:
    endpoint: EstopEndpoint
    asked_level: int = ESTOP_LEVEL_CUT
    checked_in_s: float = 0.0
    challenge: int = 0

    @property
    def level(self) -> int:
        timeout_s = self.endpoint.timeout.ToNanoseconds() / 1e9
        if steady() > self.checked_in_s + timeout_s:
            return min(self.asked_level, ESTOP_LEVEL_SETTLE_THEN_CUT)
        return self.asked_level


class Estop:
    def __init__(self, motors_on: Callable[[], bool]) -> None:
        self._motors_on = motors_on
        self._config_id = secrets.token_hex(4)
        self._holders: dict[str, Holder] = {}
        self.set_tablet(held=True, pressed=False)

    def set_tablet(self, held: bool, pressed: bool) -> None:
        self._holders.pop(TABLET.unique_id, None)
        if held or pressed:
            level = ESTOP_LEVEL_CUT if pressed else ESTOP_LEVEL_NONE
            self._holders[TABLET.unique_id] = Holder(TABLET, level, checked_in_s=float('inf'))

    @property
    def level(self) -> int:
        """The strictest level asked for. With no holder at all, the robot may run."""
        return min((holder.level for holder in self._holders.values()), default=ESTOP_LEVEL_NONE)

    def GetEstopSystemStatus(self, request: Any, response: Any) -> None:
        response.status.stop_level = self.level
        for holder in self._holders.values():
            response.status.endpoints.add(endpoint=holder.endpoint, stop_level=holder.level)

    def GetEstopConfig(self, request: Any, response: Any) -> None:
        endpoints = [holder.endpoint for holder in self._holders.values()]
        response.active_config.CopyFrom(EstopConfig(endpoints=endpoints, unique_id=self._config_id))

    def SetEstopConfig(self, request: Any, response: Any) -> None:
        if self._motors_on():
            response.status = response.STATUS_MOTORS_ON
        elif request.target_config_id != self._config_id:
            response.status = response.STATUS_INVALID_ID
        else:
            response.status = response.STATUS_SUCCESS
            self._config_id, self._holders = secrets.token_hex(4), {}
            for endpoint in request.config.endpoints:
                self._add(endpoint)
        self.GetEstopConfig(request, response)

    def RegisterEstopEndpoint(self, request: Any, response: Any) -> None:
        if self._remove(request, response):
            response.new_endpoint.CopyFrom(self._add(request.new_endpoint))

    def DeregisterEstopEndpoint(self, request: Any, response: Any) -> None:
        if self._motors_on():
            response.status = response.STATUS_MOTORS_ON
        else:
            self._remove(request, response)

    def EstopCheckIn(self, request: Any, response: Any) -> None:
        holder = self._holders.get(request.endpoint.unique_id)
        if holder is None:
            response.status = response.STATUS_ENDPOINT_UNKNOWN
            return
        response.status = response.STATUS_INCORRECT_CHALLENGE_RESPONSE
        if request.response == holder.challenge ^ (2**64 - 1):
            response.status = response.STATUS_OK
            holder.asked_level, holder.checked_in_s = request.stop_level, steady()
        response.challenge = holder.challenge = secrets.randbits(64)

    def _add(self, endpoint: EstopEndpoint) -> EstopEndpoint:
        endpoint.unique_id = secrets.token_hex(4)
        self._holders[endpoint.unique_id] = Holder(endpoint)
        return endpoint

    def _remove(self, request: Any, response: Any) -> bool:
        target = request.target_endpoint
        by_role = {holder.endpoint.role: key for key, holder in self._holders.items()}
        if request.target_config_id != self._config_id:
            response.status = response.STATUS_CONFIG_MISMATCH
        elif self._holders.pop(target.unique_id or by_role.get(target.role, ''), None) is None:
            response.status = response.STATUS_ENDPOINT_MISMATCH
        else:
            response.status = response.STATUS_SUCCESS
        return response.status == response.STATUS_SUCCESS
