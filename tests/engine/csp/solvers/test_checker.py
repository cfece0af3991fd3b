import random

from tests.engine.csp.oracle import iter_assignments, sample_nested_problem
from tests.engine.csp.solvers.checker import is_satisfiable, is_satisfiable_by_cpsat


def test_backtracking_and_cpsat_checkers_match_brute_force():
    for problem in map(sample_nested_problem, map(random.Random, range(60))):
        groups = [[f"{name}:{v}" for v in values] for name, values in problem["categories"].items()]
        expected = next(iter_assignments(problem), None) is not None
        assert is_satisfiable(problem, problem["clues"]) == expected
        assert is_satisfiable_by_cpsat(problem, problem["clues"], groups) == expected
