"""Draws an episode as a GIF."""

import struct
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from math import ceil
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import replacing, require_replaceable
from modesuite_ros.state import Array
from modesuite_ros.tasks import Task
from sim_bridge.mujoco.canvas import Canvas
from sim_bridge.mujoco.elastic import marker_weights
from sim_bridge.mujoco.looks import FIELD_OF_VIEW_DEG, build_looks, draw_cloth

WIDTH, HEIGHT = 640, 400
GIF_HEADER = struct.pack('<6sHH', b'GIF89a', WIDTH, HEIGHT)
OVERSAMPLE = 1.5
MAX_FRAMES = 80  # a longer episode skips frames, and keeps its pace
LAST_FRAME_MS = 1500
AZIMUTH_DEG = 105
LOW_DEG, HIGH_DEG, LONG_WALL_M = -28, -74, 2.0  # long walls are looked over from above
OBJECT, MARKER, GOAL = (0.05, 0.5, 0.95, 1.0), (1.0, 1.0, 1.0, 1.0), (0.1, 0.8, 0.4, 0.7)


def save_animation(task: Task, snapshots: Sequence[Array], path: Path, fps: float) -> None:
    """Write the world's snapshots, which were taken `fps` times a second."""
    if not len(snapshots):
        raise ModesuiteError(f'There is nothing to draw in {path}: the episode had no steps.')
    require_replaceable(path, GIF_HEADER)
    stride = ceil(len(snapshots) / MAX_FRAMES)
    frames = _render(task, np.array(snapshots)[::-stride][::-1])
    # One palette keeps the background's pixels the same, so that only what moves is stored.
    palette = frames[-1].quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [round(1000 * stride / fps)] * len(rest) + [LAST_FRAME_MS]
    with replacing(path) as gif:
        first.save(gif, 'GIF', save_all=True, append_images=rest, duration=durations, loop=0)


def _render(task: Task, snapshots: Array) -> list[Image.Image]:
    """Return one picture for each row, from a fixed camera that sees all of them."""
    width, height = round(WIDTH * OVERSAMPLE), round(HEIGHT * OVERSAMPLE)
    model = build_looks(task, width, height)
    poses, chains = (
        snapshots[:, : model.nq],
        snapshots[:, model.nq :].reshape(len(snapshots), -1, 3),
    )
    camera = _camera(task, poses[:, :3], chains)
    frames = []
    with closing(Canvas(model)) as canvas:
        for snapshot, pose, nodes in zip(snapshots, poses, chains, strict=True):
            if task.material.sheet:
                draw_cloth(canvas, task, snapshot, camera)
            else:
                canvas.begin(pose, camera)
                _draw_chain(canvas, task, nodes)
            for goal in task.goals.values():
                canvas.ball(np.array(goal), 0.045, GOAL)
            frames.append(canvas.picture().resize((WIDTH, HEIGHT), Image.Resampling.HAMMING))
    return frames


def _draw_chain(canvas: Canvas, task: Task, nodes: Array) -> None:
    radius_m = task.material.radius_m
    for start, end in pairwise(nodes):
        canvas.tube(start, end, radius_m, OBJECT)
    for marker in marker_weights(task, len(nodes) - 1) @ nodes:
        canvas.ball(marker, radius_m + 0.006, MARKER)


def _camera(task: Task, bodies: Array, chains: Array) -> mujoco.MjvCamera:
    corners = np.array([(x, y, z) for x in (-0.55, 0.55) for y in (-0.4, 0.4) for z in (-0.5, 0.5)])
    places = np.vstack([bodies, *task.goals.values()])
    around = (places[:, None] + corners).reshape(-1, 3)
    points = np.vstack([around, chains.reshape(-1, 3)])
    points[:, 2] = points[:, 2].clip(0)
    walled = any(max(obstacle.size[:2]) > LONG_WALL_M for obstacle in task.obstacles.values())
    elevation_deg = HIGH_DEG if walled else LOW_DEG
    azimuth, elevation = np.radians((AZIMUTH_DEG, elevation_deg))
    ahead = np.array((np.cos(azimuth), np.sin(azimuth), np.tan(elevation))) * np.cos(elevation)
    right = np.array((np.sin(azimuth), -np.cos(azimuth), 0))
    axes = np.array((right, np.cross(right, ahead), ahead))
    seen = points @ axes.T
    middle = (seen.min(0) + seen.max(0)) / 2
    slope = np.tan(np.radians(FIELD_OF_VIEW_DEG / 2)) * np.array((WIDTH / HEIGHT, 1))
    camera = mujoco.MjvCamera()
    camera.lookat, camera.azimuth, camera.elevation = middle @ axes, AZIMUTH_DEG, elevation_deg
    camera.distance = ((np.abs(seen - middle)[:, :2] / slope).max(1) - (seen - middle)[:, 2]).max()
    return camera
