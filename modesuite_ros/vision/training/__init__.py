"""Trains BC and Retrieval policies from demonstrations. Only this part of vision needs torch."""
