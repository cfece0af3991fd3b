"""The verifiers environment `vf-thick-fog`."""

from puzzle_harness import create_exports

__all__, __getattr__, load_environment = create_exports("vf-thick-fog")
