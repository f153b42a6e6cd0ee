"""The part that runs in Isaac Lab's own Python. It imports nothing else of this project."""
