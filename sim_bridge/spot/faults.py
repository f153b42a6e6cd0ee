"""What can be done to the virtual Spot, by name."""

from typing import Annotated

from pydantic import Field

from modesuite_ros.settings import Settings


class SpotFaults(Settings):
    lease_taken: bool = False  # the tablet takes the lease and holds it
    tablet_stands: bool = False  # the tablet stands the robot up, as shadow mode needs
    tablet_poses: bool = False  # and goes through postures, as calibration needs
    estop: bool = False  # the tablet's E-stop is pressed
    no_estop: bool = False  # nobody holds an E-stop
    behavior_fault: bool = False
    system_fault: bool = False
    clock_jump_s: float = 0.0
    call_delay_s: Annotated[float, Field(ge=0, le=10)] = 0.0
    call_loss: Annotated[float, Field(ge=0, le=1)] = 0.0
    battery_percent: Annotated[float, Field(ge=0, le=100)] = 90.0
