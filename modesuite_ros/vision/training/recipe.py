"""The choices that go into training an image policy."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from modesuite_ros.policy.image_interface import EncoderSettings
from modesuite_ros.settings import Positive, Settings, read_settings
from modesuite_ros.share import find

Share = Annotated[float, Field(ge=0, le=0.9)]
Width = Annotated[int, Field(ge=1, le=1024)]
ENCODER = EncoderSettings(size=(196, 112), fit='squash', grid=(14, 8))


class Recipe(Settings):
    """A recipe file gives only what differs from these defaults."""

    format: Literal[1] = 1
    encoder: EncoderSettings = ENCODER
    actions: Literal['continuous', 'discrete'] = 'continuous'
    hand: bool = True  # the hand and grip are inputs, if any demonstration has them
    hold: bool = True  # the robot holds on a view that is far from every demonstration

    # The scripted demonstrations that are made when none are given.
    episodes: Annotated[int, Field(ge=1, le=10_000)] = 300
    look: Literal['varied', 'plain'] = 'varied'
    empty_episodes: Annotated[int, Field(ge=0, le=10_000)] = 100  # the hold's counter-examples
    noise: Annotated[float, Field(ge=0, le=1)] = 1.0  # pushes, so that recovery is shown
    # One tick in this many is kept: neighbours are alike, and more episodes teach more.
    every: Annotated[int, Field(ge=1, le=100)] = 3

    validation_share: Share = 0.1  # of demonstrations, kept out of training to measure the error
    target_share: Share = 0.3  # of all weight, the least that the target scene's views get

    channels: Width = 128  # principal components kept of each patch token
    keypoints: Width = 16
    maps: Width = 4  # score maps that are kept whole
    hidden: Width = 256
    dropout: Share = 0.1
    steps: Annotated[int, Field(ge=1, le=10_000_000)] = 6000
    batch: Width = 128
    learning_rate: Positive = 2e-3
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.05

    # Retrieval compares the last layer of a network that has learnt the actions, or raw features.
    metric: Literal['learnt', 'cosine'] = 'learnt'
    neighbours: Width = 8

    @field_validator('encoder')
    @classmethod
    def _keep_the_rest(cls, given: EncoderSettings) -> EncoderSettings:
        """DINOv2's usual settings have no grid, so naming only a model must not bring them in."""
        return ENCODER.model_copy(update=given.model_dump(exclude_unset=True))


def load_recipe(name_or_path: str | Path) -> Recipe:
    """Read a recipe file, or the shipped recipe of that name."""
    return read_settings(Recipe, find('recipe', name_or_path, 'config/recipes', '.yaml'))
