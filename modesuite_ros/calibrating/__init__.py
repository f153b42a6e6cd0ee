"""Measures where the task frame lies in the room, and where the markers sit on the robot."""
