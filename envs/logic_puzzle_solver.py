"""The verifiers environment `logic-puzzle-solver`."""

from puzzle_harness import create_exports

__all__, __getattr__, load_environment = create_exports("logic-puzzle-solver")
