"""Synthetic ropes, rods and belts, on which the tracker is fitted and measured."""
