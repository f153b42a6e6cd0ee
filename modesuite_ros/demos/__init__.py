"""Demonstrations: from bags, from MoDeSuite's files, and the visual gap between sets of them."""
