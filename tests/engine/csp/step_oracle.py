"""Labels exported step lines with the independent checker, sharing no code with the engine."""

import re

from tests.engine.csp.oracle import is_true
from tests.engine.csp.solvers.checker import is_satisfiable


def parse_line(problem, line):
    """Return the two item labels, polarity and clues of a generated puzzle's step `line`."""
    sentence, _, citation = line.partition(" (clue")
    items = [f"House:{number}" for number in re.findall(r"[Hh]ouse (\d+)", sentence)]
    words = set(re.findall(r"\w+", re.sub(r"[Hh]ouse \d+", "", sentence)))
    for name, values in problem["categories"].items():
        items += [f"{name}:{value}" for value in values if value in words]
    assert len(items) == 2, line
    clues = [problem["clues"][int(number) - 1] for number in re.findall(r"\d+", citation)]
    return items, "not" not in words, clues


def label_lines(problem, rows, lines):
    """Return the label of each of `lines`, given the `rows` of the puzzle's only solution."""
    slots = {f"{name}:{v}": slot for slot, row in enumerate(rows, 1) for name, v in row.items()}
    slots |= {f"House:{slot}": slot for slot in range(1, len(rows) + 1)}
    assert all(is_true(clue, slots, problem) for clue in problem["clues"])
    premises, labels = [], []
    for line in lines:
        items, same, clues = parse_line(problem, line)
        fact = {"type": "same" if same else "different", "items": items}
        negation = {"type": "different" if same else "same", "items": items}
        if not is_true(fact, slots):
            labels.append("false")
        elif is_satisfiable(problem, [*clues, *premises, negation]):
            labels.append("unsupported")
        else:
            labels.append("valid")
            premises.append(fact)
    return labels
