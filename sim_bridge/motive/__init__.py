"""A virtual Motive: real NatNet packets from a simulated room."""

from sim_bridge.motive.cameras import Cameras
from sim_bridge.motive.faults import MotiveFaults
from sim_bridge.motive.server import VirtualMotive

__all__ = ['Cameras', 'MotiveFaults', 'VirtualMotive']
