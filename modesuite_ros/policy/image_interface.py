"""What an image policy stores beside its network."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from modesuite_ros.settings import Settings

Side = Annotated[int, Field(ge=14, le=1036)]
Cells = Annotated[int, Field(ge=1, le=74)]
Method = Literal['bc', 'retrieval']


class EncoderSettings(Settings):
    """All that decides an image's features. The defaults are DINOv2's usual recipe."""

    model: str = 'facebook/dinov2-small'  # a name on Hugging Face, or a folder
    sha256: str = ''  # of model.safetensors; empty takes whichever weights are found
    size: tuple[Side, Side] = (224, 224)  # width and height, in whole patches
    # `crop` keeps proportions and takes the middle 7/8; `squash` keeps the whole picture.
    fit: Literal['crop', 'squash'] = 'crop'
    # Columns and rows that patch tokens are averaged into; None gives the class token alone.
    grid: tuple[Cells, Cells] | None = None

    @property
    def tokens(self) -> int:
        return 1 + (self.grid[0] * self.grid[1] if self.grid else 0)


class ImageInterface(Settings):
    """The network takes the encoder's features, then the commanded hand and measured grip.

    It gives the seven values of an action, then the view's distance from the demonstrations.
    """

    task: str
    camera_size: tuple[PositiveInt, PositiveInt]
    encoder: EncoderSettings
    method: Method
    actions: Literal['continuous', 'discrete']
    reads_hand: bool  # otherwise the network ignores the hand and grip inputs
    holds: bool  # whether a view at a distance over 1 holds the robot
