"""The `camera:` section of a site file."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from modesuite_ros.settings import Settings

MAX_SIDE = 4096

Side = Annotated[int, Field(ge=16, le=MAX_SIDE)]
Serial = Annotated[str, BeforeValidator(lambda digits: digits and str(digits))]


class CameraSettings(Settings):
    """A RealSense on this computer, unless `topic` or `recording` names another source."""

    # A sensor_msgs/Image topic. Without a leading slash, it is in the graph's namespace.
    topic: Annotated[str, Field(max_length=200)] | None = None
    recording: Path | None = None  # a RealSense file, played in a loop
    serial: Serial | None = None  # needed only where several cameras are plugged in
    size: tuple[Side, Side] = (640, 360)  # width, height
    fps: Annotated[int, Field(ge=1, le=300)] = 30
    depth: bool = False
    exposure_ms: Annotated[float, Field(ge=0.1, le=1000)] | None = None  # None is automatic
    crop: bool = False  # use the middle of a picture that is wider or taller than the task's

    @field_validator('topic')
    @classmethod
    def _suits_ros(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r'(?a)/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*', name):
            raise ValueError(f"'{name}' is no ROS name; copy one from ros2 topic list")
        return name

    @model_validator(mode='after')
    def _one_source(self) -> Self:
        live = ('serial', 'size', 'fps', 'exposure_ms')
        for source, unused in (('topic', ('recording', 'depth', *live)), ('recording', live)):
            given = [n for n in unused if getattr(self, n) != type(self).model_fields[n].default]
            if getattr(self, source) and given:
                raise ValueError(f"'{given[0]}' has no effect on a {source}; drop one of them")
        if self.exposure_ms and self.exposure_ms > 1000 / self.fps:
            raise ValueError(
                f'exposure_ms is longer than a frame; use at most {1000 // self.fps}, or lower fps'
            )
        return self
