"""The Spot robot: its body, and the driver that speaks to it."""
