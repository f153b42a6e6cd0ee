"""What the simulated camera can be made to show."""

from typing import Literal

from modesuite_ros.settings import Settings

LookName = Literal['varied', 'empty', 'plain', 'held_out', 'held_out_aligned', 'other_room']


class CameraFaults(Settings):
    """`varied` draws a look from the seed, and `empty` too, but without the task's things."""

    look: LookName = 'varied'
    lens_covered: bool = False
    camera_frozen: bool = False
    camera_silent: bool = False
