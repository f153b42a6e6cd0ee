"""What can be made to go wrong with the virtual Motive, by name."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from modesuite_ros.settings import Positive, Settings, Vector3

Fraction = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=5)]
# x, y, z in metres, then roll, pitch and yaw in degrees.
Offset = tuple[float, float, float, float, float, float]
NO_OFFSET: Offset = (0, 0, 0, 0, 0, 0)
VersionName = Literal['2.7', '2.9', '2.10', '3.0', '3.1', '4.0', '4.1', '4.2', '4.3', '4.4', '4.5']


class MotiveFaults(Settings):
    noise_m: Annotated[float, Field(ge=0, le=0.1)] = 0.0005  # standard deviation on each axis
    occlusion: Annotated[float, Field(ge=0, lt=1)] = 0.0  # of the time, for each object marker
    ghosts: Annotated[float, Field(ge=0, le=500)] = 0.0  # mean number
    reflections: Annotated[int, Field(ge=0, le=500)] = 0
    id_changes: bool = False
    labelled: bool = False  # the object is an asset, so its markers keep their ids
    landmarks: Annotated[tuple[Vector3, ...], Field(max_length=100)] = ()  # in the task frame
    object_lost: bool = False
    body_lost: bool = False
    jump_m: float = 0.0  # the rigid body is reported this far along x from where it is

    delay_s: Seconds = 0.0
    jitter_s: Seconds = 0.0  # the most that is added to the delay
    packet_loss: Fraction = 0.0
    malformed: Fraction = 0.0  # of the frames
    silent: bool = False

    version: VersionName = '4.1'
    playback: bool = False
    z_up: bool = False
    scale: Positive = 1.0
    rate_hz: Annotated[float, Field(ge=1, le=1000)] = 120.0
    mocap_offset: Offset = NO_OFFSET  # Motive's origin, in the task frame
    marker_body_offset: Offset = NO_OFFSET  # the rigid body's pivot, in the robot's body frame

    @field_validator('version', mode='before')
    @classmethod
    def _from_number(cls, version: Any) -> Any:
        if isinstance(version, int | float):
            return '2.10' if version == 2.1 else str(float(version))
        return version

    @property
    def natnet_version(self) -> tuple[int, int]:
        major, minor = self.version.split('.')
        return int(major), int(minor)
