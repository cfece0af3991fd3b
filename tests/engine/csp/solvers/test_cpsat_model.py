import random
from itertools import permutations

import pytest
from ortools.sat.python import cp_model

from engine.csp.solvers import cpsat_model
from engine.csp.solvers.cpsat_model import ReusableModel

PERSON_COUNT = 3


def list_assignments(base, extra_count):
    """Return the set of true literals of each solution of `base` with extra variables."""
    assignments = []
    for slots in permutations(range(PERSON_COUNT)):
        rows = zip(base.literals[PERSON_COUNT:], slots, strict=True)
        true_variables = {0, *(row[slot] for row, slot in rows)}
        for bits in range(2**extra_count):
            extra = {base.variable_count + n for n in range(extra_count) if bits >> n & 1}
            variables = range(base.variable_count + extra_count)
            assignments.append({v if v in true_variables | extra else ~v for v in variables})
    return assignments


@pytest.mark.parametrize("max_reused_clauses", [10, 2000])
def test_reused_model_keeps_no_clause_or_variable_of_earlier_solves(
    monkeypatch, max_reused_clauses
):
    monkeypatch.setattr(cpsat_model, "MAX_REUSED_CLAUSES", max_reused_clauses)
    model, solver = ReusableModel(PERSON_COUNT, 2 * PERSON_COUNT, 0), cp_model.CpSolver()
    solver.parameters.num_workers = 1
    rng, statuses = random.Random(1), set()
    for _ in range(150):
        extra_count = rng.randrange(3)
        variable_count = model.base.variable_count + extra_count
        literals = [literal for v in range(1, variable_count) for literal in (v, ~v)]
        clauses = [tuple(rng.sample(literals, rng.randint(1, 3))) for _ in range(rng.randrange(16))]
        is_satisfiable = any(
            all(true_literals.intersection(clause) for clause in clauses)
            for true_literals in list_assignments(model.base, extra_count)
        )
        status = model.solve(solver, variable_count, clauses)
        assert status == (cp_model.OPTIMAL if is_satisfiable else cp_model.INFEASIBLE)
        assert len(solver.response_proto.solution) == variable_count * is_satisfiable
        statuses.add(status)
    assert len(statuses) == 2


def test_interrupted_write_leaves_no_clause_behind():
    model, solver = ReusableModel(PERSON_COUNT, 2 * PERSON_COUNT, 0), cp_model.CpSolver()
    variable_count = model.base.variable_count
    assert model.solve(solver, variable_count, [(1,)]) == cp_model.OPTIMAL
    with pytest.raises(TypeError):
        model.solve(solver, variable_count, [(1,), (~1,), ("not a literal",)])
    assert model.solve(solver, variable_count, [(1,)]) == cp_model.OPTIMAL
