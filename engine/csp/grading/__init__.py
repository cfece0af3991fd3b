"""Replaying an episode and checking the steps of its proof."""
