"""Identifies a gamepad's layout, and converts its axes and buttons into operator requests.

`sensor_msgs/Joy` names no controls, and their indices depend on the device and the driver. The
indices here are those of the `joy` package, whose sticks are positive to the left and forward:
https://github.com/ros-drivers/joystick_drivers/tree/ros2/joy
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array

MAX_AXIS_VALUE = 1.001
REST_TOLERANCE = 0.2
LEFT_X_AXIS, LEFT_Y_AXIS = 0, 1  # in every layout


class Button(Enum):
    A = auto()
    B = auto()
    X = auto()
    Y = auto()
    LB = auto()
    RB = auto()
    BACK = auto()
    START = auto()
    LEFT_STICK = auto()
    RIGHT_STICK = auto()
    DPAD_UP = auto()
    DPAD_DOWN = auto()


@dataclass(frozen=True)
class Layout:
    axis_count: int
    button_count: int
    right_x_axis: int
    right_y_axis: int
    trigger_axes: tuple[int, int]
    trigger_rest_value: float
    button_indices: Mapping[Button, int]
    dpad_y_axis: int | None = None  # None if the D-pad is among the buttons

    def has_size(self, axes: Sequence[float], buttons: Sequence[int]) -> bool:
        return (len(axes), len(buttons)) == (self.axis_count, self.button_count)

    def matches_at_rest(self, axes: Sequence[float], buttons: Sequence[int]) -> bool:
        """Layouts of one size differ in which axes are triggers, and that shows only at rest."""
        if not self.has_size(axes, buttons) or any(buttons):
            return False
        expected = {self.right_x_axis: 0.0, self.right_y_axis: 0.0}
        expected |= dict.fromkeys(self.trigger_axes, self.trigger_rest_value)
        return all(abs(axes[index] - value) <= REST_TOLERANCE for index, value in expected.items())

    def get_held_buttons(self, axes: Sequence[float], buttons: Sequence[int]) -> set[Button]:
        held = {button for button, index in self.button_indices.items() if buttons[index]}
        if self.dpad_y_axis is not None and (direction := round(axes[self.dpad_y_axis])):
            held.add(Button.DPAD_UP if direction > 0 else Button.DPAD_DOWN)
        return held


FACE_BUTTON_INDICES = {Button.A: 0, Button.B: 1, Button.X: 2, Button.Y: 3}
# `game_controller_node` gives SDL's order for every gamepad.
GAME_CONTROLLER = Layout(
    axis_count=6,
    button_count=21,
    right_x_axis=2,
    right_y_axis=3,
    trigger_axes=(4, 5),
    trigger_rest_value=0.0,
    button_indices={
        **FACE_BUTTON_INDICES,
        Button.BACK: 4,
        Button.START: 6,
        Button.LEFT_STICK: 7,
        Button.RIGHT_STICK: 8,
        Button.LB: 9,
        Button.RB: 10,
        Button.DPAD_UP: 11,
        Button.DPAD_DOWN: 12,
    },
)
# `joy_node` gives the kernel driver's order, which is this for an Xbox controller on USB.
XBOX_USB = Layout(
    axis_count=8,
    button_count=11,
    right_x_axis=3,
    right_y_axis=4,
    trigger_axes=(2, 5),
    trigger_rest_value=1.0,
    button_indices={
        **FACE_BUTTON_INDICES,
        Button.LB: 4,
        Button.RB: 5,
        Button.BACK: 6,
        Button.START: 7,
        Button.LEFT_STICK: 9,
        Button.RIGHT_STICK: 10,
    },
    dpad_y_axis=7,
)
LAYOUTS = (GAME_CONTROLLER, XBOX_USB)

SERVICE_BUTTONS = {Button.Y: 'resume', Button.BACK: 'stand', Button.START: 'start'}
ENABLE_TELEOP_BUTTONS = {Button.LEFT_STICK, Button.RIGHT_STICK}
VERDICT_BUTTONS = {Button.DPAD_UP: True, Button.DPAD_DOWN: False}
GRIPPER_BUTTONS = {Button.A: 0.0, Button.X: 1.0}


@dataclass(frozen=True)
class GamepadRequest:
    """What one message requests. Velocities are fractions of a full stick, in the body frame."""

    service: str | None = None
    success: bool | None = None  # the operator's verdict on the episode
    base_velocity: Array | None = None  # forward, left, yaw; None unless LB or RB is held
    hand_velocity: Array | None = None  # forward, left, up
    gripper_opening: float | None = None


@dataclass
class Gamepad:
    """One connection. Until its `layout` is identified, every button requests a stop."""

    layout: Layout | None = None
    _held_buttons: set[Button] = field(default_factory=set)
    _held_indices: set[int] = field(default_factory=set)

    def update(self, axes: Sequence[float], buttons: Sequence[int]) -> GamepadRequest:
        for index, value in enumerate(axes):
            if not abs(value) <= MAX_AXIS_VALUE:
                raise ModesuiteError(f'axes[{index}] is {value:g}; expected a value from -1 to 1')
        previous_indices = self._held_indices
        self._held_indices = {index for index, value in enumerate(buttons) if value}
        if self.layout and self.layout.has_size(axes, buttons):
            return self._decode_request(self.layout, axes, buttons)
        self.layout = next((each for each in LAYOUTS if each.matches_at_rest(axes, buttons)), None)
        self._held_buttons = self.layout.get_held_buttons(axes, buttons) if self.layout else set()
        return GamepadRequest('stop' if self._held_indices - previous_indices else None)

    def _decode_request(
        self, layout: Layout, axes: Sequence[float], buttons: Sequence[int]
    ) -> GamepadRequest:
        held = layout.get_held_buttons(axes, buttons)
        pressed, self._held_buttons = held - self._held_buttons, held
        if Button.B in held:
            return GamepadRequest('stop' if Button.B in pressed else None)
        # With LB or RB held, the sticks are in use and can be clicked by accident.
        if held == ENABLE_TELEOP_BUTTONS and pressed:
            return GamepadRequest('teleop')
        success = _find_value(VERDICT_BUTTONS, pressed)
        service = _find_value(SERVICE_BUTTONS, pressed)
        if service or not held & {Button.LB, Button.RB}:
            return GamepadRequest(service, success)
        forward, left = axes[LEFT_Y_AXIS], axes[LEFT_X_AXIS]
        if Button.LB in held:
            base, hand = np.array((forward, left, axes[layout.right_x_axis])), None
        else:
            base, hand = np.zeros(3), np.array((forward, left, axes[layout.right_y_axis]))
        return GamepadRequest(None, success, base, hand, _find_value(GRIPPER_BUTTONS, held))


def _find_value[T](bindings: Mapping[Button, T], buttons: set[Button]) -> T | None:
    return next((value for button, value in bindings.items() if button in buttons), None)
