"""Detects CPU starvation, which makes any device appear slow."""

import time

from modesuite_ros.preflight.finding import Finding, judged

SAMPLE_DURATION_S = 0.25
MIN_CPU_FRACTION = 0.6
MAX_STALL_S = 0.1
CPU_FIX = 'close other programs on this computer, and run modesuite doctor again'


def measure_cpu_fraction() -> float:
    """Return the fraction of one core that a busy thread gets."""
    start_s, start_cpu_s = time.monotonic(), time.thread_time()
    while (elapsed_s := time.monotonic() - start_s) < SAMPLE_DURATION_S:
        pass
    return min((time.thread_time() - start_cpu_s) / elapsed_s, 1.0)


def check_cpu() -> Finding:
    fraction = measure_cpu_fraction()
    detail = f'a busy thread gets {fraction:.0%} of a core (at least {MIN_CPU_FRACTION:.0%} needed)'
    return judged('CPU', fraction >= MIN_CPU_FRACTION, detail, CPU_FIX, needed=False)


def attribute_timing_failure(finding: Finding, stall_s: float = 0.0) -> Finding:
    """Replace the fix of a failed timing check if this computer could have caused the failure.

    `stall_s` is the longest time for which this process did not run during the measurement.
    """
    if finding.status != 'fail':
        return finding
    if stall_s > MAX_STALL_S:
        evidence = f'this process was stalled for {1000 * stall_s:.0f} ms'
    elif (fraction := measure_cpu_fraction()) < MIN_CPU_FRACTION:
        evidence = f'this process gets only {fraction:.0%} of a CPU core'
    else:
        return finding
    return finding._replace(detail=f'{finding.detail}, but {evidence}', fix=CPU_FIX)
