"""Checks of Spot, through calls that only read."""

import time
from collections.abc import Iterator
from statistics import median

from modesuite_ros.errors import LinkError, ModesuiteError
from modesuite_ros.preflight.cpu import attribute_timing_failure
from modesuite_ros.preflight.finding import Finding, failed, judged
from modesuite_ros.site import SpotSettings
from modesuite_ros.spot.errors import ESTOPPED, explained
from modesuite_ros.spot.link import Link
from modesuite_ros.state import RobotStatus

CALLS, WATCH_S = 20, 1.0
CALL_TIMEOUT_S = 0.5
MAX_LOST_CALLS = 3
MAX_ROUND_TRIP_S = 0.05
MAX_CLOCK_ERROR_S = 0.1
LINK_FIX = "use a cable, or move nearer to Spot's access point and off a crowded channel"


def check_robot(link: Link, settings: SpotSettings) -> Iterator[Finding]:
    round_trips_s, clock_errors_s, errors = [], [], []
    deadline_s = time.monotonic() + WATCH_S
    for _ in range(CALLS):
        sent_s = time.time()
        try:
            status = link.read(CALL_TIMEOUT_S)
        except LinkError as error:
            errors.append(error)
            if len(errors) == MAX_LOST_CALLS:
                break
        else:
            back_s, stamp_s = time.time(), status.state.stamp_s
            round_trips_s.append(back_s - sent_s)
            clock_errors_s.append(max(sent_s - stamp_s, stamp_s - back_s, 0))
            if time.monotonic() > deadline_s:
                break
            time.sleep(0.005)
    if not round_trips_s:
        raise errors[-1]

    round_trip = judged(
        'Spot link',
        median(round_trips_s) <= MAX_ROUND_TRIP_S and not errors,
        f'round trip {1000 * median(round_trips_s):.1f} ms (limit {1000 * MAX_ROUND_TRIP_S:.0f}), '
        f'{len(errors)} of {len(errors) + len(round_trips_s)} calls lost',
        LINK_FIX,
    )
    yield attribute_timing_failure(round_trip)
    yield judged(
        'Spot clock',
        median(clock_errors_s) <= MAX_CLOCK_ERROR_S,
        f'its readings are stamped {median(clock_errors_s):.3f} s from our time after the sync',
        'a clock has jumped: let this computer finish setting its time, then try again',
    )
    yield judged(
        'battery',
        status.battery_percent >= settings.min_battery_percent,
        f'{status.battery_percent:.0f}% (at least {settings.min_battery_percent:g}% is needed)',
        'put in a charged battery',
    )
    faulted = status.fault not in (None, ESTOPPED)
    yield failed('faults', status.fault) if faulted else Finding('faults', 'ok', 'none')
    for name, check in (('E-stop', _estop), ('lease', _lease)):
        try:
            yield check(link, status)
        except ModesuiteError as error:
            yield failed(name, error)


def _estop(link: Link, status: RobotStatus) -> Finding:
    if status.fault == ESTOPPED:
        return failed('E-stop', ESTOPPED)
    holders = link.estop_holders()
    return judged(
        'E-stop',
        holders,
        f'held by {", ".join(holders) or "nobody"}',
        "take the motor cut-off on the tablet, or run the SDK's E-stop on another computer",
    )


def _lease(link: Link, _: RobotStatus) -> Finding:
    with explained():
        resources = link.lease.list_leases(timeout=4 * CALL_TIMEOUT_S)
    owners = {
        resource.lease_owner.client_name
        for resource in resources
        if resource.lease_owner.client_name and not resource.is_stale
    }
    detail = f'held by {", ".join(sorted(owners))}' if owners else 'free'
    return judged('lease', not owners, detail, 'release control there')
