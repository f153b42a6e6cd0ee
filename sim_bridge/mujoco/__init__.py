"""The embedded simulator."""

from modesuite_ros.errors import extra

with extra('sim'):
    from sim_bridge.mujoco.spot import Physics
    from sim_bridge.mujoco.world import MujocoWorld

__all__ = ['MujocoWorld', 'Physics']
