"""Where the rigid body sits on the robot, from postures that both mocap and odometry measured.

Between two postures the body makes a move A by its odometry and the markers make a move B. The
mounting X is what satisfies A X = X B. Only neighbouring postures are compared, so that the
odometry's drift does not add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array

MIN_POSTURES = 8
# The error assumed of odometry in one move, on each axis: at rest, and more for each metre.
ODOMETRY_M, ODOMETRY_PER_M = 0.002, 0.02
ODOMETRY_DEG, ODOMETRY_DEG_PER_M = 0.15, 0.5
# In units of that error. A misfit below the least is taken for luck.
LEAST_MISFIT, MAX_MISFIT = 0.33, 3.0
# One standard deviation, in the worst direction.
MAX_DOUBT_M, MAX_DOUBT_DEG = 0.0015, 0.15


@dataclass(frozen=True, slots=True)
class Posture:
    """The robot standing still, as two 4 x 4 poses with Z up."""

    odom_from_body: Array
    mocap_from_marker_body: Array


@dataclass(frozen=True, slots=True)
class MountingFit:
    body_from_marker_body: Array  # 4 x 4
    rms_m: float
    rms_deg: float
    misfit: float
    doubt_m: float
    doubt_deg: float

    @property
    def certain(self) -> bool:
        return self.doubt_m <= MAX_DOUBT_M and self.doubt_deg <= MAX_DOUBT_DEG

    def check(self) -> None:
        """Refuse a fit that is poor, or that the postures did not pin down."""
        if self.misfit > MAX_MISFIT:
            raise ModesuiteError(
                f'Mocap and odometry disagree by {1000 * self.rms_m:.0f} mm and '
                f'{self.rms_deg:.1f} degrees a move: tighten the marker mount, stand Spot on a '
                "floor that grips, and check mocap.body_id and that Motive's Scale is 1."
            )
        if not self.certain:
            raise ModesuiteError(
                f'The postures fix the mounting only to {1000 * self.doubt_m:.1f} mm and '
                f'{self.doubt_deg:.2f} degrees: walking cannot show its height, so in Stand mode '
                'roll, pitch and twist the body fully each way, holding each for two seconds.'
            )


def move_between(before: Array, after: Array) -> tuple[Array, Array]:
    """Return the distance in metres and the angle in degrees between (..., 4, 4) poses."""
    move = np.linalg.inv(before) @ after
    return np.linalg.norm(move[..., :3, 3], axis=-1), np.linalg.norm(_turns_deg(move), axis=-1)


def fit_mounting(postures: Sequence[Posture]) -> MountingFit:
    if len(postures) < MIN_POSTURES:
        raise ModesuiteError(
            f'{MIN_POSTURES} different postures are needed, and the cameras saw Spot hold '
            f'{len(postures)}: run it again and hold each for two seconds.'
        )
    bodies = np.array([posture.odom_from_body for posture in postures])
    markers = np.array([posture.mocap_from_marker_body for posture in postures])
    a, b = (np.linalg.inv(poses[:-1]) @ poses[1:] for poses in (bodies, markers))
    walked_m = np.linalg.norm(a[:, :3, 3], axis=1, keepdims=True)
    expected = np.hstack(
        (ODOMETRY_M + ODOMETRY_PER_M * walked_m, ODOMETRY_DEG + ODOMETRY_DEG_PER_M * walked_m)
    ).repeat(3, axis=1)

    # A and B turn about the same axis, each in its own frame. That gives the first guess.
    u, _, vt = np.linalg.svd(_turns_deg(a).T @ _turns_deg(b))
    guess = u @ np.diag((1, 1, np.linalg.det(u @ vt))) @ vt

    def mounting(values: Array) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_rotvec(values[3:], degrees=True).as_matrix() @ guess
        matrix[:3, 3] = values[:3]
        return matrix

    def errors(values: Array) -> Array:
        x = mounting(values)
        left_over = np.linalg.inv(a @ x) @ x @ b
        return np.hstack((left_over[:, :3, 3], _turns_deg(left_over)))

    found = least_squares(lambda v: (errors(v) / expected).ravel(), np.zeros(6), jac='3-point')
    misfit = float(np.sqrt(np.sum(found.fun**2) / (len(found.fun) - 6)))
    # The prior, of a metre and of 100 degrees, keeps the doubt finite where nothing is known.
    prior = np.diag(np.repeat((1.0, 1e-4), 3))
    covariance = np.linalg.inv(found.jac.T @ found.jac / max(misfit, LEAST_MISFIT) ** 2 + prior)
    doubt_m, doubt_deg = (
        float(np.linalg.norm(block, 2)) ** 0.5 for block in (covariance[:3, :3], covariance[3:, 3:])
    )
    rms_m, rms_deg = np.sqrt((errors(found.x) ** 2).mean(axis=0).reshape(2, 3).sum(axis=1)).tolist()
    return MountingFit(mounting(found.x), rms_m, rms_deg, misfit, doubt_m, doubt_deg)


def _turns_deg(poses: Array) -> Array:
    return Rotation.from_matrix(poses[..., :3, :3]).as_rotvec(degrees=True)
