"""The simulated Spot, as every physics engine builds it: a floating body and an arm.

Masses and torque limits follow the vendor's published description. The base's response and the
servo gains are plausible values, not identified from a robot.
"""

from typing import NamedTuple

# The odometry frame in the task frame. Nothing may take one for the other.
ODOM_POSITION, ODOM_YAW = (3.1, -1.7, 0.25), 0.9

# The legs only travel and turn. The trunk also leans over them.
LEGS_KG, LEGS_INERTIA = 17.5, (1, 2, 2.5)
TRUNK_KG, TRUNK_INERTIA = 32.86, (0.4, 1.8, 2)
# The box that collides covers the legs too.
HULL_CENTRE_M, HULL_HALF_HEIGHT_M = -0.2, 0.3

BASE_LAG_S = 0.2
BASE_GAIN_N_S_M, BASE_FORCE_N = 5000, 300
HEIGHT_N_M, HEIGHT_N_S_M = 1e5, 3000

LINK_INERTIA, ARMATURE = 0.005, 0.05


class Link(NamedTuple):
    """A link of the arm, and the servo that turns it."""

    mass_kg: float
    centre_m: float  # along x
    stiffness: float
    damping: float
    torque_n_m: float
    capsule: tuple[float, ...] = ()  # its two ends
    radius_m: float = 0.0


# Stiffer wrists would chatter.
LINKS = (
    Link(2.3364, -0.012, 500, 30, 90.9),
    Link(0.2596, 0.0, 500, 30, 181.8, (0, 0, 0, 0.3385, 0, 0), 0.05),
    Link(0.725, 0.055, 500, 30, 90.9, (0.03, 0, 0.075, 0.4033, 0, 0.075), 0.045),
    Link(0.725, -0.126, 100, 6, 23.3),
    Link(0.98, 0.008, 100, 6, 23.3),
    Link(0.985, 0.133, 100, 6, 23.3, (0.03, 0, 0, 0.17, 0, 0), 0.05),
)
