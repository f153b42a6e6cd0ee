"""The `mocap:` section of a site file."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from modesuite_ros.settings import Settings, Vector3

Port = Annotated[int, Field(gt=0, lt=65536)]


class MocapSettings(Settings):
    host: Annotated[str, Field(min_length=1)]  # the PC that runs Motive
    command_port: Port = 1510
    body_id: int  # the Streaming ID of the rigid body on the robot
    up_axis: Literal['y', 'z'] = 'y'  # as in Motive's streaming settings; frames do not say
    # Markers this near to that rigid body's pivot are the robot's own, labelled or not.
    body_radius_m: Annotated[float, Field(gt=0, le=1)] = 0.25
    # The object's markers in order, if Motive labels them: asset id * 65536 + member number.
    marker_ids: tuple[Annotated[int, Field(ge=0, lt=2**32)], ...] = ()
    # Where `modesuite calibrate` finds its markers, in the task frame.
    landmarks: Annotated[tuple[Vector3, ...], Field(max_length=20)] = ()
    # Read only for NatNet 2, whose servers do not say where they multicast.
    multicast_group: Annotated[str, Field(pattern=r'^2[23]\d(\.\d{1,3}){3}$')] | None = None
    data_port: Port = 1511

    @field_validator('marker_ids')
    @classmethod
    def _distinct(cls, ids: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(ids)) < len(ids):
            raise ValueError('an id is given twice; list each marker once, in order')
        return ids
