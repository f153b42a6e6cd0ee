"""Isaac Lab as a world. It runs in a worker process, in a Python of its own."""

from sim_bridge.isaac.world import IsaacWorld, check_ready

__all__ = ['IsaacWorld', 'check_ready']
