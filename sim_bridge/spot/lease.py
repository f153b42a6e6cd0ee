"""Who owns the virtual Spot, and the Keepalive policies that end with that ownership."""

import itertools
import secrets
from collections.abc import Callable
from typing import Any

from bosdyn.api.keepalive.keepalive_pb2 import LivePolicy
from bosdyn.api.lease_pb2 import Lease, LeaseOwner

from modesuite_ros.clock import steady

TABLET = 'bosdyn.android.spotapp'
STALE_S = 5.0


class Leases:
    """One lease, on `body`. A use is accepted unless a newer one has been seen."""

    def __init__(self, on_new_owner: Callable[[], None]) -> None:
        self._on_new_owner = on_new_owner
        self._retained_s = 0.0
        self.latest = Lease(resource='body', epoch=secrets.token_hex(8), sequence=[0])
        self.owner = ''

    @property
    def stale(self) -> bool:
        return self.owner != TABLET and steady() > self._retained_s + STALE_S

    def hand_to(self, owner: str) -> None:
        self.latest.sequence[:] = [self.latest.sequence[0] + 1]
        self.owner, self._retained_s = owner, steady()
        self._on_new_owner()

    def is_current(self, lease: Lease) -> bool:
        same_root = lease.sequence[:1] == self.latest.sequence[:1]
        return bool(self.owner) and lease.epoch == self.latest.epoch and same_root

    def use(self, lease: Lease, result: Any, advance: bool = True) -> bool:
        """Fill in a LeaseUseResult, and return whether the lease was accepted."""
        if not lease.sequence:
            result.status = result.STATUS_INVALID_LEASE
        elif lease.epoch != self.latest.epoch:
            result.status = result.STATUS_WRONG_EPOCH
        elif not self.owner:
            result.status = result.STATUS_REVOKED
        elif not self.is_current(lease) or (
            advance and lease.sequence[:] < self.latest.sequence[:]
        ):
            result.status = result.STATUS_OLDER
        else:
            result.status = result.STATUS_OK
            self._retained_s = steady()
            self.latest.sequence[:] = max(lease.sequence[:], self.latest.sequence[:])
        result.attempted_lease.CopyFrom(lease)
        result.latest_known_lease.CopyFrom(self.latest)
        result.owner.client_name = self.owner
        return result.status == result.STATUS_OK

    def AcquireLease(self, request: Any, response: Any) -> None:
        if self.owner and not self.stale:
            response.status = response.STATUS_RESOURCE_ALREADY_CLAIMED
            response.lease_owner.client_name = self.owner
        else:
            self.TakeLease(request, response)

    def TakeLease(self, request: Any, response: Any) -> None:
        if request.resource != 'body':
            response.status = response.STATUS_INVALID_RESOURCE
            return
        self.hand_to(request.header.client_name)
        response.status, response.lease_owner.client_name = response.STATUS_OK, self.owner
        response.lease.CopyFrom(self.latest)

    def RetainLease(self, request: Any, response: Any) -> None:
        self.use(request.lease, response.lease_use_result, advance=False)

    def ReturnLease(self, request: Any, response: Any) -> None:
        response.status = response.STATUS_NOT_ACTIVE_LEASE
        if self.is_current(request.lease):
            self.hand_to('')
            response.status = response.STATUS_OK

    def ListLeases(self, request: Any, response: Any) -> None:
        owner = LeaseOwner(client_name=self.owner)
        stale = bool(self.owner) and self.stale
        response.resources.add(
            resource='body', lease=self.latest, lease_owner=owner, is_stale=stale
        )


class Keepalive:
    """Policies that turn the motors off when their client stops checking in."""

    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._ids = itertools.count(1)
        self._policies: dict[int, LivePolicy] = {}
        self._checked_in_s: dict[int, float] = {}

    def _live(self) -> dict[int, LivePolicy]:
        """Return the policies, less those whose lease has passed to someone else."""
        self._policies = {
            key: live
            for key, live in self._policies.items()
            if all(map(self._leases.is_current, live.policy.associated_leases))
        }
        return self._policies

    @property
    def motors_off(self) -> bool:
        return any(
            steady() > self._checked_in_s[key] + action.after.ToNanoseconds() / 1e9
            for key, live in self._live().items()
            for action in live.policy.actions
            if action.HasField('controlled_motors_off')
        )

    def ModifyPolicy(self, request: Any, response: Any) -> None:
        if not set(request.policy_ids_to_remove) <= set(self._live()):
            response.status = response.STATUS_INVALID_POLICY_ID
        elif not all(map(self._leases.is_current, request.to_add.associated_leases)):
            response.status = response.STATUS_INVALID_LEASE
        else:
            response.status = response.STATUS_OK
            response.removed_policies.extend(map(self._policies.pop, request.policy_ids_to_remove))
            if request.HasField('to_add'):
                key, client = next(self._ids), request.header.client_name
                added = LivePolicy(policy_id=key, policy=request.to_add, client_name=client)
                self._policies[key], self._checked_in_s[key] = added, steady()
                response.added_policy.CopyFrom(added)

    def CheckIn(self, request: Any, response: Any) -> None:
        response.status = response.STATUS_INVALID_POLICY_ID
        if request.policy_id in self._live():
            self._checked_in_s[request.policy_id] = steady()
            response.status = response.STATUS_OK

    def GetStatus(self, request: Any, response: Any) -> None:
        response.status.extend(self._live().values())
        if self.motors_off:
            response.active_control_actions.append(response.POLICY_CONTROL_ACTION_MOTORS_OFF)
