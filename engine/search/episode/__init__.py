"""Replay of a transcript, and the attribution of its reward to each move."""
