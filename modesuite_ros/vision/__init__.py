"""Image policies: their actions, demonstrations, encoder, training and run-time step."""

from modesuite_ros.vision.runner import ImageRunner

__all__ = ['ImageRunner']
