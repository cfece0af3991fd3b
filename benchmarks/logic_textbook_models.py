"""Textbook models of logic puzzles in CP-SAT and python-constraint, as baselines."""

import constraint
from ortools.sat.python import cp_model

from engine.csp.model.clues import POSITIONAL_TYPES
from engine.game import Problem


def _list_label_groups(problem: Problem) -> list[list[str]]:
    return [[f"{name}:{v}" for v in values] for name, values in problem["categories"].items()]


def _has_houses(problem: Problem) -> bool:
    return any(clue["type"] in POSITIONAL_TYPES for clue in problem["clues"])


def _convert_slots_to_rows(problem: Problem, slots: dict[str, int]) -> list[dict[str, str]]:
    columns = [sorted(group, key=slots.__getitem__) for group in _list_label_groups(problem)]
    return [dict(item.split(":", 1) for item in row) for row in zip(*columns, strict=True)]


def solve_with_cpsat(problem: Problem) -> list[list[dict[str, str]]]:
    """Return up to two solutions, from a model with one integer variable per item."""
    model, groups = cp_model.CpModel(), _list_label_groups(problem)
    size = len(groups[0])
    slots = {item: model.new_int_var(1, size, item) for group in groups for item in group}
    for group in groups:
        model.add_all_different(slots[item] for item in group)
    for number, name in enumerate([] if _has_houses(problem) else groups[0], 1):
        model.add(slots[name] == number)

    def add_either(x: cp_model.IntVar, a: cp_model.IntVar, b: cp_model.IntVar) -> None:
        first = model.new_bool_var("")
        model.add(x == a).only_enforce_if(first)
        model.add(x == b).only_enforce_if(~first)
        model.add(a != b)

    for clue in problem["clues"]:
        a, b, *rest = [slots[item] for item in clue["items"]] + [clue.get("house")]
        match clue["type"]:
            case "same" | "at":
                model.add(a == b)
            case "different" | "not_at":
                model.add(a != b)
            case "either":
                add_either(a, b, rest[0])
            case "together":
                add_either(a, *rest[:2])
                add_either(b, *rest[:2])
                model.add(a != b)
            case "directly_left":
                model.add(a + 1 == b)
            case "left_of":
                model.add(a < b)
            case _:
                model.add_abs_equality(clue.get("houses_between", 0) + 1, a - b)

    solutions = []

    class SolutionCollector(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self) -> None:
            solutions.append(
                _convert_slots_to_rows(problem, {item: self.value(slots[item]) for item in slots})
            )
            if len(solutions) == 2:
                self.stop_search()

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.enumerate_all_solutions = True
    solver.solve(model, SolutionCollector())
    return solutions


def solve_with_python_constraint(problem: Problem) -> list[list[dict[str, str]]]:
    model, groups = constraint.Problem(), _list_label_groups(problem)
    slot_values = list(range(1, len(groups[0]) + 1))
    for group in groups:
        for number, item in enumerate(group, 1):
            is_fixed = group is groups[0] and not _has_houses(problem)
            model.addVariable(item, [number] if is_fixed else slot_values)
        model.addConstraint(constraint.AllDifferentConstraint(), group)
    for clue in problem["clues"]:
        house, distance = clue.get("house"), clue.get("houses_between", 0) + 1
        predicates = {
            "same": lambda a, b: a == b,
            "different": lambda a, b: a != b,
            "either": lambda x, a, b: (x == a) != (x == b),
            "together": lambda a, b, x, y: a != b and {a, b} == {x, y},
            "at": lambda a, house=house: a == house,
            "not_at": lambda a, house=house: a != house,
            "directly_left": lambda a, b: a + 1 == b,
            "left_of": lambda a, b: a < b,
        }
        predicate = predicates.get(
            clue["type"], lambda a, b, distance=distance: abs(a - b) == distance
        )
        model.addConstraint(predicate, clue["items"])
    return [_convert_slots_to_rows(problem, slots) for slots in model.getSolutions()]
