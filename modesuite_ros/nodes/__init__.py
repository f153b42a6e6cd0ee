"""The ROS 2 nodes. Each converts messages, calls the core and publishes."""
