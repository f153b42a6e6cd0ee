"""Reinforcement learning in the embedded simulator, on rl_games."""
