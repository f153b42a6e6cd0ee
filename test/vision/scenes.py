"""A small DINOv2 made by transformers, and a toy task whose right action is known."""

import numpy as np
import torch
from transformers import Dinov2Config, Dinov2Model

from modesuite_ros.spot.body import ARM, ARM_READY
from modesuite_ros.state import RobotState, View
from modesuite_ros.tasks import Camera, load_task
from modesuite_ros.vision.demo import Demo
from modesuite_ros.vision.encoder import Encoder, EncoderSettings
from modesuite_ros.vision.training.lesson import Lesson
from modesuite_ros.vision.training.recipe import Recipe
from modesuite_ros.vision.training.trainer import train_policy

TASK = load_task('curtain').model_copy(update={'camera': Camera(size=(70, 42))})
COLUMNS = range(5)


def tiny_model(folder, seed=0):
    torch.manual_seed(seed)
    config = Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    model = Dinov2Model(config)
    for values in model.parameters():  # so that no gain is 1 and no bias 0
        values.data += 0.1 * torch.randn_like(values)
    model.save_pretrained(folder)
    return str(folder)


def robot(arm=ARM_READY):
    joints = np.zeros(19)
    joints[ARM] = arm
    return RobotState(0.0, joints, np.zeros(19), np.zeros(3), np.zeros(3), np.eye(4)[0])


def view(column, seed, scale=1):
    """A red post in one of five columns, or none, before a wall whose colour the seed draws."""
    rgb = np.full((42, 70, 3), np.random.default_rng(seed).integers(130, 190, 3), np.uint8)
    if column is not None:
        rgb[:, 14 * column : 14 * column + 14] = (255, 0, 0)
    return View.of(seed / 10, rgb.repeat(scale, 0).repeat(scale, 1))


def towards(column):
    """Turn to face the post, and walk when it is ahead."""
    return np.array([column == 2, 0, (2 - column) / 2, 0, 0, 0, 0])


def demos(count, look='varied', first=0, act=towards, scale=1):
    return [
        Demo(
            TASK.name,
            'teleop',
            look,
            tuple(view(None if look == 'empty' else c, 5 * index + c, scale) for c in COLUMNS),
            np.array([act(column) for column in COLUMNS]),
        )
        for index in range(first, first + count)
    ]


def train(model, shown, output, method='bc', target=None, grid=(5, 3), **choices):
    encoder = EncoderSettings(model=model, size=(70, 42), fit='squash', grid=grid)
    recipe = Recipe(encoder=encoder, **{'steps': 250, 'batch': 32, 'hidden': 64} | choices)
    lesson = Lesson(TASK, method, recipe, target)
    return train_policy(lesson, shown, Encoder(encoder, bfloat16=False), output)
