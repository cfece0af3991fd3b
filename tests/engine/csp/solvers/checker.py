"""An independent checker for proofs in the public format. It shares no code with the engine."""

from decimal import Decimal
from functools import cache
from itertools import combinations, count, permutations

from ortools.sat.python import cp_model

from tests.engine.csp.oracle import POSITIONAL, has_houses, is_true, iter_parts

MAX_NODES = 40


class InvalidProofError(AssertionError):
    pass


def require_step(condition, step, message):
    if not condition:
        raise InvalidProofError(f"step {step.get('id')} {message}")


def check_proof(problem, proof, known=(), minimal=False):
    """Raise `InvalidProofError` unless `proof` is valid, complete and has no unused step.

    `known` are steps without reasons. If `minimal`, no premise or clue may be redundant either.
    """
    groups = [[f"{name}:{v}" for v in values] for name, values in problem["categories"].items()]
    person_count = len(groups[0])
    if has_houses(problem):
        groups.append([f"House:{house}" for house in range(1, person_count + 1)])
    seen, used = {}, set()

    def check_block(steps, visible):
        for step in steps:
            require_step(step["id"] not in seen, step, "has a duplicate id")
            seen[step["id"]] = step
            require_step(
                "items" in step or step is steps[-1],
                step,
                "is a contradiction before the end of its block",
            )
            if "suppose" in step:
                opening, *rest = step["suppose"]
                require_step(
                    not {"clues", "from"} & step.keys(), step, "has both a subproof and reasons"
                )
                opposite = opening["items"] == step["items"] and opening["same"] != step["same"]
                require_step(opposite, step, "does not assume its negation")
                require_step(
                    rest and "items" not in rest[-1],
                    step,
                    "has a subproof without a final contradiction",
                )
                seen[opening["id"]] = opening
                used.add(rest[-1]["id"])
                check_block(rest, visible | {opening["id"]: opening})
            else:
                require_step(len(step["clues"]) <= 1, step, "uses several clues")
                require_step(len(step["from"]) <= 3 * person_count, step, "has too many premises")
                require_step(
                    visible.keys() >= set(step["from"]), step, "cites a step that is out of scope"
                )
                reasons = [problem["clues"][number - 1] for number in step["clues"]]
                reasons += [step_to_clue(visible[premise]) for premise in step["from"]]
                negation = (
                    [step_to_clue(step | {"same": not step["same"]})] if "items" in step else []
                )
                require_step(
                    not is_satisfiable(problem, reasons + negation), step, "does not follow"
                )
                for index in range(len(reasons) if minimal else 0):
                    others = reasons[:index] + reasons[index + 1 :]
                    require_step(
                        is_satisfiable(problem, others + negation), step, "has a redundant reason"
                    )
                used.update(step["from"])
            visible[step["id"]] = step

    check_block(proof, {step["id"]: step for step in known})
    given = set()
    for step in [*known, *proof]:
        require_step("items" in step, step, "is a contradiction outside any subproof")
        if step["same"] and step["items"][0] in groups[0]:
            given.add(step["items"][1])
            used.add(step["id"])
    require_step(
        given == {item for group in groups[1:] for item in group}, {}, "leaves a value unassigned"
    )
    for number, step in seen.items():
        require_step(number in used, step, "is not needed")


def step_to_clue(step):
    return {"type": "same" if step["same"] else "different", "items": step["items"]}


@cache
def get_category(item):
    return item.partition(":")[0]


def is_satisfiable(problem, clues):
    """Return whether some assignment of the items that `clues` mention satisfies all of them.

    Any such assignment extends to the other items, so they are omitted.
    """
    person_count = len(next(iter(problem["categories"].values())))
    groups = {n: [f"{n}:{v}" for v in values] for n, values in problem["categories"].items()}
    groups.setdefault("House", [f"House:{house}" for house in range(1, person_count + 1)])
    scopes = []
    for clue in clues:
        scope = {item for part in iter_parts([clue]) for item in part.get("items", [])}
        scopes.append(scope.union(*(groups[p["in"]] for p in iter_parts([clue]) if "in" in p)))
    named = sorted(set().union(*scopes))
    # Slots are houses if a clue is positional. Otherwise any category can index them.
    categories = [*map(get_category, named)]
    fixed = max(groups, key=categories.count)
    if any(part["type"] in POSITIONAL for part in iter_parts(clues)):
        fixed = "House"
    assignment = {item: number for number, item in enumerate(groups[fixed], 1)}
    if not all(
        is_true(c, assignment, problem)
        for c, s in zip(clues, scopes, strict=True)
        if s <= assignment.keys()
    ):
        return False
    clues_by_item = {
        item: [p for p in zip(clues, scopes, strict=True) if item in p[1]] for item in named
    }

    def get_domain(item):
        taken = {assignment.get(other) for other in groups[get_category(item)]}
        ready = [clue for clue, scope in clues_by_item[item] if scope - assignment.keys() == {item}]
        slots = (slot for slot in range(1, person_count + 1) if slot not in taken)
        return [s for s in slots if all(is_true(c, assignment | {item: s}, problem) for c in ready)]

    nodes = count()

    def search_assignment():
        if next(nodes) > MAX_NODES:
            raise TimeoutError
        domains = {item: get_domain(item) for item in named if item not in assignment}
        if not domains:
            return True
        for category in set(categories):  # pigeonhole check
            own = [slots for item, slots in domains.items() if get_category(item) == category]
            if len(set().union(*own)) < len(own):
                return False
        item = min(domains, key=lambda item: (len(domains[item]), -len(clues_by_item[item])))
        for slot in domains[item]:
            assignment[item] = slot
            if search_assignment():
                return True
            del assignment[item]
        return False

    try:
        return search_assignment()
    except TimeoutError:
        return is_satisfiable_by_cpsat(problem, clues, [groups[name] for name in set(categories)])


def is_satisfiable_by_cpsat(problem, clues, groups):
    """Decide `clues` with CP-SAT, for pigeonhole cases on which plain backtracking is too slow."""
    model, person_count = cp_model.CpModel(), len(groups[0])
    assignment = {
        item: model.new_int_var(1, person_count, item) for group in groups for item in group
    }
    for group in groups:
        model.add_all_different([assignment[item] for item in group])

    def reify_membership(expression, values):
        literal, domain = model.new_bool_var(""), cp_model.Domain.from_values(list(values))
        model.add_linear_expression_in_domain(expression, domain).only_enforce_if(literal)
        model.add_linear_expression_in_domain(expression, domain.complement()).only_enforce_if(
            ~literal
        )
        return literal

    def reify_count(literals, counts):
        return reify_membership(cp_model.LinearExpr.sum(literals) + model.new_constant(0), counts)

    def reify_same(a, b):
        return reify_membership(assignment[a] - assignment[b], [0])

    def reify_both(*pairs):
        return reify_count([reify_same(*pair) for pair in pairs], [2])

    def reify_clue(clue):
        kind, items, of = (
            clue["type"],
            clue.get("items", []),
            list(map(reify_clue, clue.get("of", []))),
        )
        if "of" in clue:
            counts = {"all": [len(of)], "any": range(1, len(of) + 1), "one": [1], "none": [0]}
            return reify_count(of, counts[kind])
        if kind == "all_different":
            return reify_count([reify_same(*pair) for pair in combinations(items, 2)], [0])
        if kind == "either":
            return reify_count([reify_same(items[0], other) for other in items[1:]], [1])
        if kind == "together":
            a, b, x, y = items
            return reify_count([reify_both((a, x), (b, y)), reify_both((a, y), (b, x))], [1])
        if kind == "less":
            name, by = clue["in"], clue.get("by")
            values = zip(problem["categories"][name], problem["numbers"][name], strict=True)
            numbered = [(f"{name}:{value}", Decimal(str(number))) for value, number in values]
            cases = [
                reify_both((items[0], x), (items[1], y))
                for (x, low), (y, high) in permutations(numbered, 2)
                if (high > low if by is None else high - low == Decimal(str(by)))
            ]
            return reify_count(cases, [1])
        # The other types depend on one slot, or on the distance between two.
        first, *other = items
        distances = [
            d
            for d in range(-person_count, person_count + 1)
            if is_true(clue, dict.fromkeys(other, 0) | {first: d})
        ]
        return reify_membership(
            assignment[first] - sum(assignment[item] for item in other), distances
        )

    model.add_bool_and(list(map(reify_clue, clues)))
    for item, variable in assignment.items():
        if get_category(item) == "House" and "House" not in problem["categories"]:
            model.add(variable == int(item.partition(":")[2]))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    return solver.solve(model) != cp_model.INFEASIBLE
