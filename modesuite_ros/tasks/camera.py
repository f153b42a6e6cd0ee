"""The body camera of an image task."""

from typing import Annotated

from pydantic import Field

from modesuite_ros.settings import Settings, Vector3

Side = Annotated[int, Field(ge=32, le=1920)]
Angle = Annotated[float, Field(ge=-1.5, le=1.5)]


class Camera(Settings):
    """The picture that the policy sees, and the mounting that the simulator draws it from."""

    size: tuple[Side, Side] = (320, 180)  # width and height; a RealSense D415 has this mode
    field_of_view_rad: Annotated[float, Field(ge=0.2, le=2.2)] = 0.74  # from top to bottom
    position: Vector3 = (-0.3, -0.15, 0.55)  # in the body frame
    pitch_rad: Angle = 0.0  # down
    yaw_rad: Angle = 0.0  # to the left
