"""Measures a lab's mocap faults from a bag, for rehearsal in simulation."""

from array import array

import numpy as np
from scipy.optimize import brentq

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.reading import Bag
from modesuite_ros.mocap.natnet import decode_frame
from modesuite_ros.mocap.packets import split_batch
from modesuite_ros.state import Array
from modesuite_ros.wire import Name

# A longer silence is an outage or a restart of Motive, and not packet loss.
MAX_GAP_FRAMES = 100
# The jitter is fitted to the delay's range between each pair of quantiles. Stalls of a busy
# computer can only widen a range, so the smallest result counts.
QUANTILE_PAIRS = ((0.05, 0.5), (0.05, 0.75), (0.05, 0.95))
MIN_JITTER_S, MAX_JITTER_S = 1e-4, 5.0
CDF_SAMPLE_COUNT = 1000


def fault_profile(bag: Bag) -> dict[str, float]:
    """Return values for the virtual Motive's faults, by name. Times are rounded to 1 ms."""
    rows, points, estimated = array('d'), 0, 0
    for name, _, message in bag.messages(Name.PACKETS, Name.POINTS):
        if name == Name.POINTS:
            measured = message.data.view('<f4').reshape(-1, len(message.fields))[:, 3]
            points, estimated = points + len(measured), estimated + int((measured == 0).sum())
            continue
        for packet in split_batch(message.data.tobytes())[-1]:
            frame = decode_frame(packet.data, packet.version)
            rows.extend((frame.number, frame.time_s, packet.arrival_s - packet.stamp_s))
            rows.extend((frame.exposure_ticks, frame.transmit_ticks))
    numbers, times_s, delays_s, exposure_ticks, transmit_ticks = np.reshape(rows, (-1, 5)).T
    gaps = np.diff(numbers)
    consecutive = (gaps > 0) & (gaps < MAX_GAP_FRAMES)
    if not consecutive.any():
        raise ModesuiteError(f'{bag.path} holds no mocap packets: give one with {Name.PACKETS}.')
    interval_s = float(np.diff(times_s)[consecutive].mean())
    if bag.run.clock:
        # An arrival time in lockstep says when the node next read its socket. The virtual Motive
        # puts the delay in the transmit stamp; without that, only the minimum is meaningful.
        if (latency_ticks := transmit_ticks - exposure_ticks).any():
            delays_s = latency_ticks * interval_s / np.diff(exposure_ticks)[consecutive].mean()
        else:
            delays_s = delays_s.min(keepdims=True)
    delay_s, jitter_s = fit_delay_model(delays_s, interval_s)
    return {
        'delay_s': round(delay_s, 3),
        'jitter_s': round(jitter_s, 3),
        'packet_loss': round(1 - float(1 / gaps[consecutive].mean()), 4),
        'occlusion': round(estimated / max(points, 1), 4),
    }


def fit_delay_model(delays_s: Array, interval_s: float) -> tuple[float, float]:
    """Return the `delay_s` and `jitter_s` with which the virtual Motive gives these delays.

    It delays each frame by delay_s + U(0, jitter_s), and frames `interval_s` apart stay in order.
    """
    fits = (_fit_quantile_pair(delays_s, interval_s, pair) for pair in QUANTILE_PAIRS)
    return min(fits, key=lambda fit: fit[1])


def _fit_quantile_pair(
    delays_s: Array, interval_s: float, pair: tuple[float, float]
) -> tuple[float, float]:
    lower_s, upper_s = np.quantile(delays_s, pair).tolist()

    def compute_residual(jitter_s: float) -> float:
        range_s = float(np.ptp(_compute_quantiles(jitter_s, interval_s, pair)))
        return range_s - (upper_s - lower_s)

    if compute_residual(MIN_JITTER_S) >= 0:
        return max(lower_s, 0.0), 0.0
    jitter_s = MAX_JITTER_S
    if compute_residual(MAX_JITTER_S) > 0:
        jitter_s = brentq(compute_residual, MIN_JITTER_S, MAX_JITTER_S, xtol=1e-5)
    offset_s = float(_compute_quantiles(jitter_s, interval_s, pair)[0])
    delay_s = lower_s - offset_s
    # A negative delay is sampling error: keep the sum, which is the well-determined quantity.
    return max(delay_s, 0.0), max(jitter_s + min(delay_s, 0.0), 0.0)


def _compute_quantiles(jitter_s: float, interval_s: float, pair: tuple[float, float]) -> Array:
    """Return a `pair` of quantiles of the delay that jitter adds.

    A frame also waits for each earlier frame k, so P(delay <= x) = prod F(x + k * interval_s).
    """
    delays_s = np.linspace(0, jitter_s, CDF_SAMPLE_COUNT)
    # A real Motive's frame interval is at least 1 ms; a damaged bag's may be 0.
    offsets_s = np.arange(0, jitter_s, max(interval_s, 0.001))
    cdf = np.minimum((delays_s[:, None] + offsets_s) / jitter_s, 1).prod(1)
    return np.interp(pair, cdf, delays_s)
