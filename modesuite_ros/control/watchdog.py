"""The age and health of every input, and the cause to give when one is not good enough."""

from math import inf

from modesuite_ros.state import RobotStatus
from modesuite_ros.stop_codes import StopCause, StopCode

MAX_AGE_S = 0.25
# A stamp further ahead than this means that a clock has jumped.
MAX_LEAD_S = 0.05
# How long mocap may say "lost" before a pause becomes a hold.
MAX_PAUSE_S = 1.0
# How long each node may go without a heartbeat. Sensor and policy beat slowly, because their own
# data is watched whenever it matters.
HEARTBEAT_LIMIT_S = {'mocap': 2.5, 'camera': 2.5, 'policy': 2.5, 'judge': 0.3, 'teleop': 0.3}
# A thread that wakes this late, or a robot state this old, shows a stall.
STALL_S = 0.1
# For this long after a stall of this process, it explains any input that is overdue.
STALL_RECOVERY_S = 0.3

# A sensor's node reports a fault of its stream sooner than this, and so names the device itself.
FRAME_TIMEOUT = {
    'mocap': StopCause(
        StopCode.MOCAP_TIMEOUT,
        f'no fresh frame from mocap for {MAX_AGE_S} s; the frames are late, this computer is '
        'overloaded, or the mocap node has died',
    ),
    'camera': StopCause(
        StopCode.CAMERA_TIMEOUT,
        f'no fresh image from the camera for {MAX_AGE_S} s; the images are late, this computer is '
        'overloaded, or the camera node has died',
    ),
}
PROCESS_STALLED = StopCause(
    StopCode.COMPUTER_STALLED,
    f'this computer did not run the spot node for over {STALL_S} s; reduce its load, and allow '
    'real-time priority',
)
DEVICES_SILENT = StopCause(
    StopCode.COMPUTER_STALLED,
    "the robot's state and the sensor's frames stopped together; check this computer's load and "
    'its network connection',
)
_ROBOT_TIMEOUTS = {StopCode.ROBOT_LINK, StopCode.ROBOT_CLOCK}
_SENSOR_TIMEOUTS = {StopCode.MOCAP_SILENT, StopCode.MOCAP_TIMEOUT, StopCode.CAMERA_TIMEOUT}
_TIMEOUTS = {
    *_ROBOT_TIMEOUTS,
    *_SENSOR_TIMEOUTS,
    StopCode.NODE_SILENT,
    StopCode.POLICY_TIMEOUT,
    StopCode.TELEOP_TIMEOUT,
    StopCode.COMMAND_STALE,
}


def is_fresh(stamp_s: float, now_s: float, max_age_s: float = MAX_AGE_S) -> bool:
    return -MAX_LEAD_S <= now_s - stamp_s <= max_age_s


class Watchdog:
    """Remembers what was last heard. Each `check_*` gives a cause, or None when all is well."""

    def __init__(
        self, status: RobotStatus, min_battery_percent: float, sensor: str = 'mocap'
    ) -> None:
        """`sensor` is the node whose frames trigger the ticks: mocap or camera."""
        # One value, because it is written by another thread: the status, and when it was heard.
        self._robot = status, status.state.stamp_s
        self._min_battery_percent = min_battery_percent
        self._sensor = sensor
        self._frame_s = self._valid_s = self._stalled_s = -inf
        self._wakeup_s = inf
        self._heard_s = dict.fromkeys((sensor, 'policy', 'judge', 'teleop'), -inf)
        self._errors: dict[str, StopCause | None] = {}
        self._warnings: dict[str, str] = {}

    def hear_robot(self, status: RobotStatus, now_s: float) -> None:
        self._robot = status, now_s

    @property
    def status(self) -> RobotStatus:
        return self._robot[0]

    def hear_frame(self, stamp_s: float, valid: bool) -> None:
        self._frame_s = stamp_s
        if valid:
            self._valid_s = stamp_s

    def hear_node(self, name: str, error: StopCause | None, warning: str, now_s: float) -> None:
        if name in self._heard_s:
            self._heard_s[name], self._errors[name], self._warnings[name] = now_s, error, warning

    def expect_wakeup(self, due_s: float) -> None:
        """A thread of this process sleeps until `due_s`, and then calls `on_wakeup`."""
        self._wakeup_s = due_s

    def on_wakeup(self, now_s: float) -> None:
        if now_s > self._wakeup_s + STALL_S:
            self._stalled_s = now_s
        self._wakeup_s = inf

    @property
    def paused(self) -> bool:
        """Whether mocap's newest word is that it has lost the robot or the object."""
        return self._valid_s != self._frame_s

    def check_link(self, now_s: float) -> StopCause | None:
        """Check that the robot's state is current."""
        status, heard_s = self._robot
        if not is_fresh(heard_s, now_s):
            return StopCause(
                StopCode.ROBOT_LINK, f'no state from Spot for over {MAX_AGE_S} s; check the link'
            )
        if not is_fresh(status.state.stamp_s, heard_s):
            age_s = heard_s - status.state.stamp_s
            return StopCause(
                StopCode.ROBOT_CLOCK,
                f"Spot's state is stamped {abs(age_s):.2f} s away from now; a clock has jumped "
                'or the link is slow, so wait 10 s for the time sync',
            )
        return None

    def get_error(self, node_name: str) -> StopCause | None:
        return self._errors.get(node_name)

    def check_policy_inputs(self, now_s: float) -> StopCause | None:
        """Check everything that a running policy depends on."""
        if error := next(filter(None, self._errors.values()), None):
            return error
        for name, heard_s in self._heard_s.items():
            if not is_fresh(heard_s, now_s, HEARTBEAT_LIMIT_S[name]):
                return describe_silent_node(name)
        if not is_fresh(self._frame_s, now_s):
            return FRAME_TIMEOUT[self._sensor]
        if self._frame_s - self._valid_s > MAX_PAUSE_S:
            return self.check_tracking()
        if (percent := self.status.battery_percent) < self._min_battery_percent:
            return StopCause(StopCode.BATTERY, f"Spot's battery is at {percent:.0f}%; change it")
        return None

    def check_tracking(self) -> StopCause | None:
        if not self.paused:
            return None
        reason = self._warnings.get('mocap') or 'check the markers'
        return StopCause(StopCode.TRACKING_LOST, f'mocap has lost track: {reason}')

    def diagnose(self, cause: StopCause, now_s: float) -> StopCause:
        """Return `cause`, unless it is a timeout that the evidence does not pin on its source."""
        if cause.code not in _TIMEOUTS:
            return cause
        if now_s > self._wakeup_s + STALL_S or is_fresh(self._stalled_s, now_s, STALL_RECOVERY_S):
            return PROCESS_STALLED
        if cause.code in _ROBOT_TIMEOUTS | _SENSOR_TIMEOUTS and self._stopped_together(now_s):
            return DEVICES_SILENT
        return cause

    def _stopped_together(self, now_s: float) -> bool:
        state_s = self.status.state.stamp_s
        sensor_error = self.get_error(self._sensor)
        is_silent = sensor_error is not None and sensor_error.code is StopCode.MOCAP_SILENT
        return (
            (is_silent or now_s - self._frame_s > MAX_AGE_S)
            and now_s - state_s > STALL_S
            and abs(state_s - self._frame_s) < MAX_AGE_S
        )


def describe_silent_node(name: str) -> StopCause:
    return StopCause(
        StopCode.NODE_SILENT,
        f"the {name} node is silent; launch again if it has died, or reduce this computer's load",
    )
