"""A brute-force oracle on the public problem format, sharing no code with the engine."""

from decimal import Decimal
from itertools import permutations, product

from hypothesis import strategies as st

POSITIONAL = {"at", "not_at", "directly_left", "left_of", "next_to", "gap"}
ARITY = {"either": 3, "together": 4, "at": 1, "not_at": 1}
TYPES = ["same", "different", "either", "together", *sorted(POSITIONAL)]

PETS = {
    "categories": {
        "Name": ["Alice", "Bob", "Carol"],
        "Color": ["red", "blue", "green"],
        "Pet": ["cat", "dog", "pony"],
    },
    "clues": [
        {"type": "same", "items": ["Alice", "red"]},
        {"type": "same", "items": ["red", "cat"]},
        {"type": "different", "items": ["Bob", "green"]},
        {"type": "either", "items": ["dog", "Alice", "Bob"]},
    ],
}
PETS_ANSWER = "Alice: red, cat\nBob: blue, dog\nCarol: green, pony"


def iter_parts(clues):
    for clue in clues:
        yield clue
        yield from iter_parts(clue.get("of", []))


def has_houses(problem):
    return any(clue["type"] in POSITIONAL for clue in iter_parts(problem["clues"]))


def is_true(clue, assignment, problem=None):
    """Return whether `clue` holds under `assignment`. Only the type `less` needs `problem`."""
    p = [assignment[item] for item in clue.get("items", [])]
    part_values = [is_true(part, assignment, problem) for part in clue.get("of", [])]

    def is_less():
        name = clue["in"]
        pairs = zip(problem["categories"][name], problem["numbers"][name], strict=True)
        number_at = {assignment[f"{name}:{value}"]: Decimal(str(number)) for value, number in pairs}
        difference = number_at[p[1]] - number_at[p[0]]
        return difference == Decimal(str(clue["by"])) if "by" in clue else difference > 0

    return {
        "less": is_less,
        "all_different": lambda: len(set(p)) == len(p),
        "all": lambda: all(part_values),
        "any": lambda: any(part_values),
        "one": lambda: sum(part_values) == 1,
        "none": lambda: not any(part_values),
        "same": lambda: p[0] == p[1],
        "different": lambda: p[0] != p[1],
        "either": lambda: (p[0] == p[1]) != (p[0] == p[2]),
        "together": lambda: p[0] != p[1] and {p[0], p[1]} == {p[2], p[3]},
        "at": lambda: p[0] == clue["house"],
        "not_at": lambda: p[0] != clue["house"],
        "directly_left": lambda: p[0] + 1 == p[1],
        "left_of": lambda: p[0] < p[1],
        "next_to": lambda: abs(p[0] - p[1]) == 1,
        "gap": lambda: abs(p[0] - p[1]) == clue["houses_between"] + 1,
    }[clue["type"]]()


def iter_assignments(problem, clues=None):
    """Yield every `{item: slot}` that satisfies `clues`, or by default all clues of `problem`."""
    labels = [[f"{name}:{v}" for v in values] for name, values in problem["categories"].items()]
    orders = list(permutations(range(1, len(labels[0]) + 1)))
    with_houses = has_houses(problem)
    clues = problem["clues"] if clues is None else clues
    for choice in product(orders if with_houses else orders[:1], *[orders] * (len(labels) - 1)):
        assignment = dict(zip(sum(labels, []), sum(choice, ()), strict=True))  # noqa: RUF017
        if all(is_true(clue, assignment, problem) for clue in clues):
            yield assignment


def assignment_to_rows(problem, assignment):
    return [
        {
            name: next(v for v in values if assignment[f"{name}:{v}"] == slot)
            for name, values in problem["categories"].items()
        }
        for slot in sorted(set(assignment.values()))
    ]


@st.composite
def generate_problems(draw):
    """Generate small problems with arbitrary clues, most of which lack a unique solution."""
    person_count, attribute_count = draw(st.sampled_from([(2, 2), (3, 1), (3, 2), (4, 1)]))
    categories = {
        c: [f"{c.lower()}{v}" for v in range(person_count)] for c in "NPQ"[: attribute_count + 1]
    }
    labels = [f"{name}:{value}" for name, values in categories.items() for value in values]
    clues = []
    for kind in draw(st.lists(st.sampled_from(TYPES), max_size=6)):
        clue = {"type": kind, "items": draw(st.permutations(labels))[: ARITY.get(kind, 2)]}
        if kind in ("at", "not_at"):
            clue["house"] = draw(st.integers(1, person_count))
        if kind == "gap":
            clue["houses_between"] = draw(st.integers(0, person_count - 2))
        clues.append(clue)
    return {"categories": categories, "clues": clues}


def sample_categories(rng, person_count, attribute_count):
    """Return a problem without clues, whose numbers are unsorted, uneven and possibly tied."""
    categories = {
        c: [f"{c.lower()}{v}" for v in range(person_count)] for c in "NPQRST"[: attribute_count + 1]
    }
    pool = rng.choice([[1, 2, 3, 4, 5, 7], [0.1, 0.2, 0.3, 0.5, -0.1, 1], [2, 2, 3, 4, 4, 6]])
    numbered = rng.sample(list(categories), rng.randint(1, 2))
    numbers = {name: rng.sample(pool, person_count) for name in numbered}
    return {"categories": categories, "numbers": numbers, "clues": []}


def sample_clue(rng, problem, with_houses, depth=3):
    """Return a clue of any type, nested at most `depth` deep."""
    if depth and rng.random() < 0.45:
        if rng.random() < 0.03:
            return {"type": "all", "of": [], "text": "It is raining."}
        of = [sample_clue(rng, problem, with_houses, depth - 1) for _ in range(rng.randint(1, 3))]
        return {"type": rng.choice(["all", "any", "any", "one", "one", "none"]), "of": of}
    labels = [f"{name}:{v}" for name, values in problem["categories"].items() for v in values]
    person_count = len(labels) // len(problem["categories"])
    kinds = [kind for kind in TYPES if with_houses or kind not in POSITIONAL]
    kind = rng.choice([*kinds, "same", "less", "less", "all_different"])
    count = rng.randint(2, person_count) if kind == "all_different" else ARITY.get(kind, 2)
    clue = {"type": kind, "items": rng.sample(labels, count)}
    if kind in ("at", "not_at"):
        clue["house"] = rng.randint(1, person_count)
    if kind == "gap":
        clue["houses_between"] = rng.randint(0, person_count - 2)
    if kind == "less":
        clue["in"] = rng.choice(list(problem["numbers"]))
        low, high = sorted(rng.sample(problem["numbers"][clue["in"]], 2))
        if low < high and rng.random() < 0.5:
            clue["by"] = round(high - low, 6)
    return clue


def sample_nested_problem(rng):
    """Return a problem with any clue types that is small enough for brute force."""
    person_count, attribute_count = rng.choice([(2, 2), (3, 1), (3, 2), (4, 1)])
    problem = sample_categories(rng, person_count, attribute_count)
    with_houses = rng.random() < 0.4 and (person_count, attribute_count) != (4, 1)
    problem["clues"] = [sample_clue(rng, problem, with_houses) for _ in range(rng.randint(1, 4))]
    return problem
