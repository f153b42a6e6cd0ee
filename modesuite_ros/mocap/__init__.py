"""From NatNet packets to the base pose and the ordered points of the object."""
