"""Bags, and the results that are read from them."""
