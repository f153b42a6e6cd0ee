"""Policies: their file, what their inputs and outputs mean, and the step that runs them."""

from modesuite_ros.policy.file import Policy, load_policy
from modesuite_ros.policy.runner import PolicyRunner, make_runner

__all__ = ['Policy', 'PolicyRunner', 'load_policy', 'make_runner']
