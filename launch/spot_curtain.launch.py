"""Curtain, in simulation or, with site:=FILE, on the robot. --show-args lists the arguments."""

from launch import LaunchDescription
from modesuite_ros.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe('curtain')
