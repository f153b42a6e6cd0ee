import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from modesuite_ros.calibrating.landmarks import fit_task_frame, fixed_markers
from modesuite_ros.calibrating.mounting import Posture, fit_mounting, move_between
from modesuite_ros.errors import ModesuiteError

LANDMARKS = np.array([[0, 0, 0.01], [2, 0, 0.01], [0, 1.2, 0.01], [1.0, 1.1, 0.84]])
TILTS = [(20, 0, 0), (-20, 0, 0), (0, 20, 0), (0, -20, 0), (0, 0, 25), (0, 0, -25)]


def pose(position, degrees):
    matrix = np.eye(4)
    matrix[:3, 3] = position
    matrix[:3, :3] = Rotation.from_euler('xyz', degrees, degrees=True).as_matrix()
    return matrix


def seen_from(task_from_mocap, points):
    return (points - task_from_mocap[:3, 3]) @ task_from_mocap[:3, :3]


def postures_of(mounting, bodies, random, odometry_m=0.001):
    """Odometry drifts at every move, and starts somewhere of its own."""
    postures, drift = [], pose((5, -3, 1), (0, 0, 70))
    for body in bodies:
        drift = drift @ pose(random.normal(0, odometry_m, 3), random.normal(0, 0.05, 3))
        postures.append(Posture(drift @ body, body @ mounting))
    return postures


@pytest.mark.parametrize('seed', range(20))
def test_the_task_frame_is_found_among_other_markers_despite_the_tape_measure(seed):
    random = np.random.default_rng(seed)
    truth = pose(random.uniform(-1, 1, 3), random.uniform(-1, 1, 3) * (3, 3, 180))
    laid = LANDMARKS + random.normal(0, 0.001, LANDMARKS.shape)
    markers = random.permutation(np.vstack((laid, random.uniform((-2, -2, 0.1), 2, (10, 3)))))
    fit = fit_task_frame(LANDMARKS, seen_from(truth, markers))
    error_m, error_deg = move_between(np.linalg.inv(truth), np.linalg.inv(fit.task_from_mocap))
    assert error_m < 0.005
    assert error_deg < 0.5


SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
LINE = np.array([[0, 0, 0], [1, 0.1, 0], [3, 0, 0]])
ONE_OFF = np.outer((0, 1, 0, 0), (0.03, 0, 0))


@pytest.mark.parametrize(
    ('landmarks', 'markers', 'words'),
    [
        (LANDMARKS[:2], LANDMARKS, 'at least three'),
        (LINE, LINE, 'of one line'),
        (SQUARE, SQUARE, 'in 4 ways'),
        (LANDMARKS, LANDMARKS[:3], 'not among the 3'),
        (LANDMARKS, np.empty((0, 3)), 'not among the 0'),
        (LANDMARKS, LANDMARKS * 1000, 'Scale'),
        (LANDMARKS, LANDMARKS + ONE_OFF, 'mm from their markers'),
        (LANDMARKS, seen_from(pose((0, 0, 0), (90, 0, 0)), LANDMARKS), 'up_axis'),
        (LANDMARKS[:3], LANDMARKS[:3] * (1, -1, 1), 'left of x'),
        (LANDMARKS, np.zeros((101, 3)), 'more than 100'),
    ],
)
def test_a_poor_or_degenerate_task_frame_is_refused(landmarks, markers, words):
    with pytest.raises(ModesuiteError, match=words):
        fit_task_frame(landmarks, markers)


def test_only_markers_that_stay_are_fixed():
    random = np.random.default_rng(0)
    frames = [
        np.vstack(
            (LANDMARKS[n % 3 == 0 :] + random.normal(0, 0.0005), random.uniform(0, 1, (3, 3)))
        )
        for n in range(100)
    ]
    fixed = fixed_markers([*frames, np.full((1, 3), np.nan)])
    np.testing.assert_allclose(sorted(fixed.tolist(), key=sum), LANDMARKS[[0, 2, 1, 3]], atol=0.001)


@pytest.mark.parametrize('seed', range(20))
def test_any_mounting_is_found_despite_drifting_odometry(seed):
    random = np.random.default_rng(seed)
    truth = pose(random.uniform(-0.4, 0.4, 3), random.uniform(-180, 180, 3))
    bodies = [pose((0, 0, 0.5), tilt) for tilt in TILTS * 3]
    fit = fit_mounting(postures_of(truth, bodies, random))
    fit.check()
    error_m, error_deg = move_between(truth, fit.body_from_marker_body)
    assert error_m < 0.005
    assert error_deg < 0.5


@pytest.mark.parametrize(
    ('bodies', 'odometry_m', 'words'),
    [
        (
            [pose((n % 3, n % 2, 0.5), (0, 0, 50 * n)) for n in range(30)],
            0,
            'cannot show its height',
        ),
        ([pose((n, 0, 0.5), (0, 0, 0)) for n in range(10)], 0, 'roll, pitch and twist'),
        ([pose((0, 0, 0.5), tilt) for tilt in TILTS[:2] * 10], 0, 'roll, pitch and twist'),
        ([pose((0, 0, 0.5), tilt) for tilt in TILTS * 2], 0.02, 'disagree'),
        ([pose((0, 0, 0.5), tilt) for tilt in TILTS], 0, '8 different postures are needed'),
    ],
)
def test_a_poor_or_degenerate_mounting_is_refused(bodies, odometry_m, words):
    mounting = pose((-0.2, 0, 0.15), (0, 0, 30))
    with pytest.raises(ModesuiteError, match=words):
        fit_mounting(postures_of(mounting, bodies, np.random.default_rng(0), odometry_m)).check()
