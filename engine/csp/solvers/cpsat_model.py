"""CP-SAT models of a puzzle shape, with one Boolean variable for each item in each slot."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

# CP-SAT writes the negation of literal i as ~i. Variable 0 is fixed to true.
TRUE, FALSE = 0, ~0
Clause = tuple[int, ...]
Literals = Sequence[Sequence[int]]

MAX_REUSED_CLAUSES = 2_000
"""A model with more clauses is reset after its solve, to bound the memory of idle models."""

_LiteralsField: Any = type(cp_model.CpModel().proto.constraints.add().bool_or.literals)


class BaseModel(NamedTuple):
    """The all-different constraints of one puzzle shape."""

    model: cp_model.CpModel
    slot_category: int
    variable_count: int
    literals: Literals
    """`literals[item][slot]` is true if `item` is in `slot`."""
    negations: Literals
    """The negation of each of `literals`."""


@lru_cache(maxsize=64)
def _build_base_model(person_count: int, item_count: int, slot_category: int) -> BaseModel:
    model = cp_model.CpModel()
    model.new_constant(1)
    literals: list[list[int]] = []
    slots = range(person_count)
    for category in range(item_count // person_count):
        if category == slot_category:
            literals += [[TRUE if slot == value else FALSE for slot in slots] for value in slots]
            continue
        matrix = [[model.new_bool_var("") for _ in slots] for _ in slots]
        for line in (*matrix, *zip(*matrix, strict=True)):
            model.add_exactly_one(line)
        literals += [[variable.index for variable in row] for row in matrix]
    negations = [[~literal for literal in row] for row in literals]
    return BaseModel(model, slot_category, len(model.proto.variables), literals, negations)


class ReusableModel:
    """A base model followed by clauses, which each solve overwrites in place.

    Overwriting a clause of the proto costs a quarter as much as adding one. The proto's clauses
    cannot be removed, so surplus ones become `(TRUE,)`, which CP-SAT drops as it loads the model.
    """

    def __init__(self, person_count: int, item_count: int, slot_category: int) -> None:
        self.base = _build_base_model(person_count, item_count, slot_category)
        self._model = cp_model.CpModel()
        self._is_clean = False  # false until a solve completes, since a write may be interrupted

    def _reset(self) -> None:
        self._clause_fields: list[Any] = []
        self._used_count = 0  # the later `_clause_fields` hold `(TRUE,)`
        self._model.proto.copy_from(self.base.model.proto)

    def solve(
        self, solver: cp_model.CpSolver, variable_count: int, clauses: list[Clause]
    ) -> cp_model.CpSolverStatus:
        """Return the status of the base model with `clauses`, over `variable_count` variables."""
        if not self._is_clean:
            self._reset()
        self._is_clean = False
        self._resize_variables(variable_count)
        self._overwrite_clauses(clauses[:MAX_REUSED_CLAUSES])
        if extra_clauses := clauses[MAX_REUSED_CLAUSES:]:
            add_constraint = self._model.proto.constraints.add
            for clause in extra_clauses:
                add_constraint().bool_or.literals.extend(clause)
        status: cp_model.CpSolverStatus = solver.solve(self._model)
        if extra_clauses or len(self._clause_fields) > 3 * len(clauses):
            self._reset()
        self._is_clean = True
        return status

    def _resize_variables(self, variable_count: int) -> None:
        variables = self._model.proto.variables
        if len(variables) != variable_count:
            constant, boolean = (self.base.model.proto.variables[index] for index in (0, 1))
            variables.clear()
            variables.extend([constant, *[boolean] * (variable_count - 1)])

    def _overwrite_clauses(self, clauses: list[Clause]) -> None:
        fields = self._clause_fields
        for _ in range(len(clauses) - len(fields)):
            fields.append(self._model.proto.constraints.add().bool_or.literals)
        padded = clauses + [(TRUE,)] * (self._used_count - len(clauses))
        # A method call would create a bound method, which costs a tenth of the write.
        clear, extend = _LiteralsField.clear, _LiteralsField.extend
        for field, clause in zip(fields, padded, strict=False):
            clear(field)
            extend(field, clause)
        self._used_count = len(clauses)
