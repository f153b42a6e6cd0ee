"""Decides when a simulator that keeps the graph's clock may take its next step."""

from math import inf

# How long the simulator waits for one tick's command, before it lets the graph see it missing.
ANSWER_S = 1.0


class Pace:
    """No faster than real time, and at most one step past a tick that has not been answered.

    `wall_s` is the wall's monotonic time, and `now_s` the simulated time.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._steps_left = inf
        self._due_s = -inf  # by the wall
        self._tick_s = inf  # when the next tick that needs an answer falls
        self._stepped_s = -inf  # by the wall

    @property
    def paused(self) -> bool:
        return self._steps_left <= 0

    def allow(self, steps: float) -> None:
        """Pause after this many more steps."""
        self._steps_left = steps

    def expect(self, answered_s: float | None) -> None:
        """Take the stamp of the last tick that was answered, or None if no policy runs."""
        self._tick_s = inf if answered_s is None else answered_s + self._period_s

    def wait_s(self, wall_s: float, now_s: float, step_s: float) -> float:
        if self.paused:
            return inf
        owed = now_s > self._tick_s + step_s / 2
        return max((self._stepped_s + ANSWER_S if owed else self._due_s) - wall_s, 0.0)

    def step(self, wall_s: float, now_s: float, step_s: float) -> None:
        """Count a step that begins now."""
        if now_s > self._tick_s + step_s / 2:
            self._tick_s += self._period_s
        self._steps_left -= 1
        self._stepped_s, self._due_s = wall_s, max(self._due_s + step_s, wall_s + step_s / 2)
