"""Where the task frame and the robot's body are, as motion capture sees them.

Both transforms start from Z-up axes, so a change of Motive's up axis needs no new calibration.
"""

import hashlib
import json
from itertools import count
from math import acos, degrees, hypot
from pathlib import Path
from typing import Literal, Self

import numpy as np
import yaml
from pydantic import field_validator

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import replacing
from modesuite_ros.settings import Settings, Vector3, read_settings
from modesuite_ros.state import Array

Quat = tuple[float, float, float, float]

Z_UP_FROM = {
    'y': np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
    'z': np.eye(4),
}

# Each value of `modesuite calibrate --only`, with a residual that only that step writes.
STEP_RESIDUALS = {'frame': 'landmark_rms_mm', 'body': 'posture_rms_mm'}


def pose_matrix(x: float, y: float, z: float, i: float, j: float, k: float, w: float) -> Array:
    """Return the 4 x 4 matrix of a position and a quaternion, in NatNet's order."""
    s = 2 / (i * i + j * j + k * k + w * w)
    entries = (
        1 - s * (j * j + k * k), s * (i * j - k * w), s * (i * k + j * w), x,
        s * (i * j + k * w), 1 - s * (i * i + k * k), s * (j * k - i * w), y,
        s * (i * k - j * w), s * (j * k + i * w), 1 - s * (i * i + j * j), z,
        0.0, 0.0, 0.0, 1.0,
    )  # fmt: skip
    return np.array(entries).reshape(4, 4)


def quat_of(matrix: Array) -> Array:
    """Return the w, x, y, z quaternion of a 3 x 3 or 4 x 4 matrix, with w >= 0."""
    (a, b, c), (d, e, f), (g, h, i) = matrix[:3, :3].tolist()
    # Each row is the quaternion times one of its own entries; the largest is the most exact.
    rows = (
        (1 + a + e + i, h - f, c - g, d - b),
        (h - f, 1 + a - e - i, b + d, c + g),
        (c - g, b + d, 1 - a + e - i, f + h),
        (d - b, c + g, f + h, 1 - a - e + i),
    )
    row = rows[max(range(4), key=lambda n: rows[n][n])]
    return np.array(row) / (hypot(*row) if row[0] >= 0 else -hypot(*row))


def matrix_of(position: Array, quat_wxyz: Array) -> Array:
    w, i, j, k = quat_wxyz.tolist()
    x, y, z = position.tolist()
    return pose_matrix(x, y, z, i, j, k, w)


def tilt_between(one: Array, other: Array) -> float:
    """Return how far two poses of one body disagree on which way is up, in degrees."""
    return degrees(acos(np.clip(one[2, :3] @ other[2, :3], -1, 1)))


class Transform(Settings):
    position: Vector3 = (0.0, 0.0, 0.0)
    quat_wxyz: Quat = (1.0, 0.0, 0.0, 0.0)

    @field_validator('quat_wxyz')
    @classmethod
    def _unit(cls, quat: Quat) -> Quat:
        if abs(hypot(*quat) - 1) > 1e-3:
            raise ValueError(f'its length is {hypot(*quat):.3g}; give a quaternion of length 1')
        return quat

    @classmethod
    def of(cls, matrix: Array) -> Self:
        return cls(
            position=matrix[:3, 3].round(7).tolist(), quat_wxyz=quat_of(matrix).round(9).tolist()
        )

    def matrix(self) -> Array:
        return matrix_of(np.array(self.position), np.array(self.quat_wxyz))


class Calibration(Settings):
    """`Calibration()` takes Motive's origin as the task's and the marker body as the robot's."""

    format_version: Literal[1] = 1
    task_from_mocap: Transform = Transform()
    body_from_marker_body: Transform = Transform()
    residuals: dict[str, float] = {}  # noqa: RUF012 (pydantic copies defaults)
    sha256: str = ''

    @property
    def missing_steps(self) -> list[str]:
        """The steps that were never measured, whose transforms are therefore placeholders."""
        return [step for step, residual in STEP_RESIDUALS.items() if residual not in self.residuals]

    def digest(self) -> str:
        values = self.model_dump(mode='json', exclude={'sha256'})
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def load_calibration(path: Path | None) -> Calibration:
    """Read the file that a site names, if it names one."""
    if path is None:
        return Calibration()
    if not path.exists():
        raise ModesuiteError(f'There is no calibration {path}; run modesuite calibrate first.')
    calibration = read_settings(Calibration, path)
    if calibration.sha256 != calibration.digest():
        raise ModesuiteError(
            f'{path}: sha256 does not match the values, so the file was edited or damaged; '
            'run modesuite calibrate again.'
        )
    return calibration


def describe_missing_steps(calibration: Calibration) -> tuple[str, str] | None:
    """Return what a site's calibration lacks and the remedy, or None if it is complete."""
    match calibration.missing_steps:
        case []:
            return None
        case [step]:
            return f"its '{step}' step was never measured", f'run modesuite calibrate --only {step}'
        case _:
            return (
                'neither the task frame nor the marker mount is measured',
                'run modesuite calibrate, and name its file in the site file',
            )


def save_calibration(calibration: Calibration, path: Path) -> Path | None:
    """Write it with its hash. Return where the earlier file was kept, if there was one."""
    values = {**calibration.model_dump(mode='json'), 'sha256': calibration.digest()}
    kept = None
    with replacing(path) as partial:
        partial.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
        if path.exists():
            names = (path.with_name(f'{path.stem}.{n}{path.suffix}') for n in count(1))
            kept = next(name for name in names if not name.exists())
            kept.write_bytes(path.read_bytes())
    return kept
