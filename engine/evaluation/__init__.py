"""Evaluation of models and players: the episode runner, saved runs and benchmark suites."""
