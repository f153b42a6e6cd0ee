"""What may be sent to the robot, and by whom."""
