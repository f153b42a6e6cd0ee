"""The offset of the Motive PC's clock from ours."""

from math import inf

DRIFT = 100e-6  # more than two quartz clocks differ by
WINDOW_S = 1.0


class ClockMap:
    """Finds local time minus server time, from echoes and from the arrival of frames.

    An echo bounds the offset on both sides. A frame bounds it from above only, since it arrived
    after it was sent; that alone serves a server that answers no echo.
    """

    def __init__(self) -> None:
        self.round_trip_s: float | None = None
        self._echo_offset_s = inf
        self._echo_at_s = 0.0
        self.forget_frames()

    def forget_frames(self) -> None:
        self._least_s = self._least_before_s = inf
        self._window_end_s = -inf

    def add_echo(self, sent_s: float, server_s: float, received_s: float) -> None:
        """Keep the echo with the smallest error, counting drift since it was taken."""
        round_trip_s = received_s - sent_s
        offset_s = (sent_s + received_s) / 2 - server_s
        if self.round_trip_s is not None:
            kept_error_s = self.round_trip_s / 2 + DRIFT * (received_s - self._echo_at_s)
            if abs(offset_s - self._echo_offset_s) > kept_error_s + round_trip_s / 2 + 1e-3:
                self.forget_frames()  # both cannot be right, so the server's clock was reset
            elif round_trip_s / 2 > kept_error_s:
                return
        self.round_trip_s, self._echo_offset_s, self._echo_at_s = round_trip_s, offset_s, received_s

    def add_frame(self, transmit_s: float, received_s: float, echoed: bool = True) -> float:
        """Return the offset to add to this frame's times. `echoed`: echoes read the same clock."""
        if received_s > self._window_end_s:
            self._window_end_s = received_s + WINDOW_S
            self._least_before_s, self._least_s = self._least_s, inf
        self._least_s = min(self._least_s, received_s - transmit_s)
        return min(self._least_s, self._least_before_s, self._echo_offset_s if echoed else inf)
