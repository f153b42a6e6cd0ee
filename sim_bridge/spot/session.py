"""What a client does first: log in, and synchronise its clock.

In every service of the virtual Spot, a method named after a call fills in that call's response.
"""

import secrets
import time
from collections import deque
from typing import Any

from bosdyn.api.time_sync_pb2 import TimeSyncEstimate, TimeSyncState

from sim_bridge.spot.login import Login

# Far enough from the local clock that a missed or doubled conversion is refused.
CLOCK_OFFSET_S = 1000.137
LOCKOUT_FAILURES = 6
LOCKOUT_S = 60.0
SYNC_SAMPLES = 3


class Auth:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._failures: deque[float] = deque(maxlen=LOCKOUT_FAILURES)
        self.token = secrets.token_hex(16)

    def GetAuthToken(self, request: Any, response: Any) -> None:
        login = (self._login.username, self._login.password)
        full = len(self._failures) == LOCKOUT_FAILURES
        if full and time.monotonic() < self._failures[-1] + LOCKOUT_S:
            response.status = response.STATUS_TEMPORARILY_LOCKED_OUT
        elif request.token == self.token or (request.username, request.password) == login:
            self._failures.clear()
            response.status, response.token = response.STATUS_OK, self.token
        else:
            self._failures.append(time.monotonic())
            response.status = response.STATUS_INVALID_LOGIN


class Clock:
    """The robot's clock. As on the robot, the server estimates each client's skew."""

    def __init__(self) -> None:
        self.jump_s = 0.0
        self.received_s = 0.0  # the local time at which the call in hand arrived
        self._samples: dict[str, deque[TimeSyncEstimate]] = {}

    @property
    def offset_s(self) -> float:
        return CLOCK_OFFSET_S + self.jump_s

    def stamp(self, timestamp: Any, local_s: float) -> None:
        timestamp.FromNanoseconds(round((local_s + self.offset_s) * 1e9))

    def knows(self, clock_identifier: str) -> bool:
        return len(self._samples.get(clock_identifier, ())) == SYNC_SAMPLES

    def TimeSyncUpdate(self, request: Any, response: Any) -> None:
        response.clock_identifier = request.clock_identifier or secrets.token_hex(8)
        samples = self._samples.setdefault(response.clock_identifier, deque(maxlen=SYNC_SAMPLES))
        if request.HasField('previous_round_trip'):
            trip = request.previous_round_trip
            out_ns = trip.server_rx.ToNanoseconds() - trip.client_tx.ToNanoseconds()
            back_ns = trip.client_rx.ToNanoseconds() - trip.server_tx.ToNanoseconds()
            estimate = response.previous_estimate
            estimate.round_trip_time.FromNanoseconds(out_ns + back_ns)
            estimate.clock_skew.FromNanoseconds((out_ns - back_ns) // 2)
            samples.append(estimate)
        response.state.status = TimeSyncState.STATUS_MORE_SAMPLES_NEEDED
        if self.knows(response.clock_identifier):
            best = min(samples, key=lambda sample: sample.round_trip_time.ToNanoseconds())
            response.state.best_estimate.CopyFrom(best)
            response.state.status = TimeSyncState.STATUS_OK
