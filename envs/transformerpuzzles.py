"""The verifiers environment `transformerpuzzles`."""

from puzzle_harness import create_exports

__all__, __getattr__, load_environment = create_exports("transformerpuzzles")
