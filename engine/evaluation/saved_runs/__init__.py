"""Saved runs. A run is one model or player on one game, in a directory of its own."""
