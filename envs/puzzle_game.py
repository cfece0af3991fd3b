"""The verifiers environment `puzzle-game`, which plays any installed game."""

from puzzle_harness import create_exports

__all__, __getattr__, load_environment = create_exports(None)
