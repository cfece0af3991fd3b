"""Solving, difficulty measurement and proof construction, independent of prompts and rewards."""
