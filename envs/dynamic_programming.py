"""The verifiers environment `dynamic-programming`."""

from puzzle_harness import create_exports

__all__, __getattr__, load_environment = create_exports("dynamic-programming")
