"""Interfaces for reinforcement learning: `Env`, `Curriculum` and batched rollouts."""
