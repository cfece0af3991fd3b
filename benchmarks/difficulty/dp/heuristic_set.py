"""The record that lists a problem type's heuristics, which share no code with its generator."""

from collections.abc import Callable
from typing import Any, NamedTuple

NamedHeuristics = dict[str, Callable[[Any], Any]]
"""Maps a name to a function from an instance to a solution or a number."""


class HeuristicSet(NamedTuple):
    greedy_passes: NamedHeuristics
    improve_solution: Callable[[Any, Any], Any]
    """Applies one local search move to an instance's solution, or returns it unchanged."""
    searches: NamedHeuristics
    """Searches of a fixed or small size."""
