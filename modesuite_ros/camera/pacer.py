"""Picks the frames that become control ticks."""

from collections import deque
from math import inf

WINDOW = 30
# A source with no more frames than this for each tick counts as running at the task's rate.
SAME_RATE = 1.03
# A gap of this many periods is an outage, which says nothing of the source's rate.
OUTAGE = 2.5


class Pacer:
    """Takes every frame of a source at the task's rate or below, whatever its phase and jitter.

    Of a faster source it takes the frame nearest to each point of an even schedule. Mocap's fixed
    grid would not do: with one frame to a period, jitter round a grid line loses ticks.
    """

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._stamps_s: deque[float] = deque(maxlen=WINDOW + 1)
        self._due_s = -inf

    def due(self, stamp_s: float) -> bool:
        stamps_s, period_s = self._stamps_s, self._period_s
        if stamps_s and not 0 < stamp_s - stamps_s[-1] < OUTAGE * period_s:
            stamps_s.clear()
        stamps_s.append(stamp_s)
        intervals, span_s = len(stamps_s) - 1, stamp_s - stamps_s[0]
        if intervals <= SAME_RATE * span_s / period_s + 0.6:  # the slack is for jitter
            self._due_s = stamp_s + period_s
        elif stamp_s + span_s / intervals / 2 >= self._due_s:
            self._due_s = max(self._due_s + period_s, stamp_s + period_s / 2)
        else:
            return False
        return True
