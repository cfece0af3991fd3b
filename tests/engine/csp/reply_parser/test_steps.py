import pytest

import engine
from engine.csp.english.vocabulary import GRAMMARS, NAMES
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.lexicon import can_render_lists
from engine.csp.reply_parser.steps import (
    Step,
    parse_deductions,
    parse_question,
    parse_steps,
    render_steps,
)
from tests.engine.csp.oracle import PETS

HOUSES = PETS | {"clues": [*PETS["clues"], {"type": "at", "items": ["Alice"], "house": 1}]}
PUZZLE = parse_puzzle(HOUSES)


def parse_line(text, puzzle=PUZZLE):
    """Return the steps parsed from `text` in a compact form: `Alice=cat 1,4; Bob!red`."""

    def get_name(item):
        return str(puzzle.get_house_number(item) or puzzle.values[item])

    return "; ".join(
        f"{get_name(a)}{'=' if same else '!'}{get_name(b)} {','.join(map(str, clues))}".strip()
        for a, b, clues, same in parse_steps(puzzle, text)
    )


@pytest.mark.parametrize(
    ("line", "clues"),
    [
        ("Alice has the cat (clues 1, 4)", "1,4"),
        ("- **Alice** has the cat (Clue 4 and clue 1).", "1,4"),
        ("2. Alice owns a cat [clues 1-3]", "1,2,3"),
        ("Step 3: Alice: cat (1, 2)", "1,2"),
        ("From clues 1 & 2, Alice has the cat", "1,2"),
        ("From clue 2, we know that Alice must be the one who has the cat.", "2"),
        ("Clue 2 tells us that Alice's pet is the cat", "2"),
        ("Clue 2: Alice keeps the cat", "2"),
        ("The cat belongs to Alice (clue #2, as Bob has the dog)", "2"),
        ("The cat is owned by Alice, by clue 2 and steps 1 and 3", "2"),
        ("Alice is the cat owner (clue 2, step 1)", "2"),
        ("Alice has the cat because Bob does not (clue 99)", "99"),
        ("Alice has the cat as Bob has the dog", ""),
        ("Alice has the cat - the others are taken", ""),
        ("Clue 4 is of no help yet. Alice has the cat (clue 2).", "2"),
        ("Alice has the cat (C1+C2)", "1,2"),
        ("Alice has the cat (all clues)", "1,2,3,4,5"),
        ("Alice has the cat (no clue needed)", ""),
        ("Alice has the cat (none)", ""),
        ("Alice has the cat. (clue 2)", "2"),
        ("Alice has the cat\n  - Reason: clue 2", "2"),
        (r"$\text{Alice has the cat} \quad (\text{clues } 1)$", "1"),
        ("| Alice has the cat | 1, 2 |", "1,2"),
        ("Alice \u2260 dog \u21d2 Alice = cat (clue 2)", "2"),
        ("Alice is left with the cat (clues 1 through 3)", "1,2,3"),
        ("Alice -> cat (clue 2)", "2"),
        ("Only Alice can have the cat", ""),
        ("By elimination, Alice has the cat", ""),
        ("The only pet left for Alice is the cat", ""),
        ("It is Alice who has the cat (clue 2)", "2"),
        ("Alice and the cat go together (clue 2)", "2"),
        ("Alice and the cat owner are the same person (clue 2)", "2"),
        ("Since Alice wears red (clue 2), Alice has the cat.", "2"),
        ("Since Alice wears red, she must have the cat (clue 2)", "2"),
        ("Alice wears red, so she has the cat (clue 2)", "2"),
        ("Alice cannot have the dog or the pony, so it must be the cat (clue 2)", "2"),
        ("Clue 4 says the dog is with Alice or Bob. So Alice has the cat.", "4"),
        ("Alice has the cat (what-if, clues 2, 3)", "2,3"),
        ("Alice has the cat (clues 2, 3; otherwise there is a contradiction)", "2,3"),
        ("Alice has the cat (by contradiction, clues 2, 3)", "2,3"),
        ("Alice has the cat, otherwise clue 3 fails", "3"),
        ("If Alice had the dog, clue 3 would be violated, so Alice has the cat (clue 2)", "2,3"),
        ("Suppose Bob has the cat. Then he wears red. Contradiction, so Alice has the cat", ""),
    ],
)
def test_positive_step_is_parsed(line, clues):
    assert parse_line(line) == f"Alice=cat {clues}".strip()


@pytest.mark.parametrize(
    "line",
    [
        "Alice does not have the cat",
        "Alice doesn\u2019t own a cat",
        "Alice can't be the cat owner",
        "Alice has no cat",
        "Alice \u2260 cat",
        "Alice != cat",
        "Alice =/= cat",
        r"$Alice \neq cat$",
        "Alice: not cat",
        "The cat is not Alice's",
        "The cat does not belong to Alice",
        "The cat is ruled out for Alice",
        "It rules out Alice having the cat",
        "This excludes Alice from owning the cat",
        "We can eliminate the cat for Alice",
        "It is false that Alice has the cat",
        "It is not the case that Alice has the cat",
        "It is impossible for Alice to have the cat",
        "Alice having the cat is impossible",
        "Alice and the cat do not go together",
        "Alice and the cat owner are different people",
        "Alice is different from the person with the cat",
        "Alice is not the same person as the cat owner",
        "Alice does not have the cat either",
    ],
)
def test_negative_step_is_parsed(line):
    assert parse_line(f"{line} (clue 2)") == parse_line(f"Clue 2: {line}") == "Alice!cat 2"


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Clue 7 rules out Alice wearing red", "Alice!red 7"),
        ("The cat owner wears red (clues 1, 4)", "red=cat 1,4"),
        ("Whoever wears red has the cat", "red=cat"),
        ("The person who wears red does not have the dog", "red!dog"),
        ("The cat is in house 2", "cat=2"),
        ("The second house has the cat", "cat=2"),
        ("Alice lives in 3 (clue 1)", "Alice=3 1"),
        ("Alice is not in houses 1 or 3", "Alice!1; Alice!3"),
        ("Alice is not in house 1, 2, or 3", "Alice!1; Alice!2; Alice!3"),
        ("Alice is not in houses 1-2 (clue 3)", "Alice!1 3; Alice!2 3"),
        ("Alice does not have the cat or the dog (clue 2)", "Alice!cat 2; Alice!dog 2"),
        ("Alice does not have either the cat or the dog", "Alice!cat; Alice!dog"),
        ("Alice has neither the cat nor the dog", "Alice!cat; Alice!dog"),
        ("Alice != cat, dog", "Alice!cat; Alice!dog"),
        ("Alice does not have the cat or wear red", "Alice!cat; Alice!red"),
        ("Alice does not have the cat, nor does she wear red", "Alice!cat; Alice!red"),
        ("Alice does not have the cat and does not wear red", "Alice!cat; Alice!red"),
        ("Neither Alice nor Bob has the cat", "Alice!cat; Bob!cat"),
        ("Alice and Bob do not have the cat", "Alice!cat; Bob!cat"),
        ("The cat owner is not Alice or Bob", "Alice!cat; Bob!cat"),
        (
            "Alice, the cat owner and the blue wearer are all different",
            "Alice!cat; Alice!blue; blue!cat",
        ),
        ("Alice wears red and has the cat (clues 1, 2)", "Alice=red 1,2; Alice=cat 1,2"),
        ("Alice wears red and Bob wears blue", "Alice=red; Bob=blue"),
        ("Alice does not wear red and has the cat", "Alice!red; Alice=cat"),
        ("Alice can only have the cat, not the dog", "Alice=cat; Alice!dog"),
        ("Alice does not have the dog but the cat", "Alice!dog; Alice=cat"),
        ("Alice wears red (clue 1). Bob has the dog (clue 4).", "Alice=red 1; Bob=dog 4"),
        ("Alice doesn't have the dog (clue 4), so she has the cat", "Alice!dog 4; Alice=cat 4"),
        ("Bob has the dog, so Alice has the cat (by elimination)", "Bob=dog; Alice=cat"),
        ("Suppose Bob has the cat\n  Bob wears red (clue 2)\nCarol wears green", "Carol=green"),
        ("Assume Bob has the cat\nThen Bob wears red (clue 2)", ""),
        (
            "Suppose Bob has the cat\nBob wears red (clue 2)\nThat contradicts clue 1\n"
            "So Bob does not have the cat (clues 1, 2)",
            "Bob!cat 1,2",
        ),
    ],
)
def test_links_lists_and_assumptions_are_parsed(text, steps):
    assert parse_line(text) == steps


@pytest.mark.parametrize(
    "line",
    [
        "Alice has the cat or the dog (clue 1)",
        "Alice has the cat (or the dog)",
        "Alice has the cat and the dog",
        "Either Alice or Bob has the cat",
        "Alice and Bob have the cat and the dog",
        "Alice does not have the cat or Bob has the dog",
        "Alice does not have both the cat and red",
        "~~Alice has the cat (clue 1)~~",
        "If Alice has the cat (clue 1)",
        "If Alice has the cat, Bob has the dog",
        "If Alice has the cat, then Bob has the dog, so Carol has the pony",
        "Alice has the cat if Bob has the dog",
        "Suppose Alice has the cat",
        "What if Alice has the cat",
        "What-if: Alice has the cat",
        "Case 1: Alice has the cat",
        "Alice has the cat (assumption)",
        "Alice has the cat (assume, to test clue 3)",
        "Alice has the cat (guess)",
        "Alice has the cat (contradicts clue 3)",
        "Alice has the cat, which is wrong",
        "Alice might have the cat",
        "Alice may not have the cat",
        "Alice probably has the cat",
        "Alice does not necessarily have the cat",
        "I doubt that Alice has the cat",
        "Alice hates the cat",
        "Alice has a pet other than the cat",
        "Alice - cat: no",
        "Does Alice have the cat?",
        "Clue 2 does not rule out Alice having the cat",
        "It is false that Alice does not have the cat",
        "Eliminating the dog, Alice has the cat",
        "Clue 3 contradicts Alice having the cat",
        "The person who does not wear red has the cat",
        "The cat owner is not Alice, Bob is",
        "Alice lives next to the cat owner",
        "Alice is left of the cat",
        "Alice is not to the left of the cat",
        "Alice is the neighbor of the cat owner",
        "Alice is one house from the cat",
        "Alice is in house 1 or 2",
        "Alice is in house 1 from the right",
        "Since Alice has the dog and Bob the pony, she wears red",
        "therefore, because, thus",
        "Alice wears red, and the stranger has the dog",
        "Since Dr. Alice wears red, we must look elsewhere",
    ],
)
def test_ambiguous_line_is_ignored(line):
    assert parse_deductions(PUZZLE, line)[:2] == ((), (line,))


def test_clue_vocabulary_is_accepted_except_comparisons():
    puzzle = parse_puzzle(
        {
            "categories": {"Envoy": ["Lee", "Orr"], "Fee": ["$1,200", "$900"], "Grade": ["A", "B"]},
            "numbers": {"Fee": [1200, 900]},
            "clues": [
                {"type": "same", "items": ["Lee", "A"], "text": "Lee merited an A."},
                {"type": "less", "items": ["Orr", "Lee"], "in": "Fee", "text": "Orr undercut Lee."},
            ],
        }
    )
    assert (
        parse_line("Lee merited a B\nOrr got an A\nOrr paid 1200", puzzle)
        == "Lee=B; Orr=A; Orr=$1,200"
    )
    assert parse_line("Orr undercut the B", puzzle) == ""


@pytest.mark.parametrize("settings", [{}, {"difficulty_distribution": {"expert": 1}}])
def test_rendered_steps_round_trip(settings):
    puzzle = engine.load("logic-puzzle-solver", **settings).task(1).puzzle
    items = range(0, puzzle.item_count, 2)
    pairs = [
        (a, b) for a in items for b in items if a // puzzle.person_count < b // puzzle.person_count
    ]
    for same in (True, False):
        steps = [Step(a, b, (3,), same) for a, b in pairs]
        assert parse_steps(puzzle, "\n".join(render_steps(puzzle, steps))) == steps


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("Does Alice have the cat?", ("Alice", "cat")),
        ("Is it true that Alice has the cat?", ("Alice", "cat")),
        ("Does the person with the cat wear red?", ("red", "cat")),
        ("Given that Bob has the dog, does Alice have the cat? Then I am done.", ("Alice", "cat")),
        ("Can you confirm that Alice has the cat?", ("Alice", "cat")),
        ("Who has the cat?", None),
        ("Does Alice or Bob have the cat?", None),
        ("Does Alice have the cat? Does Bob wear red?", None),
    ],
)
def test_question_must_name_one_pair(text, pair):
    assert parse_question(PUZZLE, text) == (pair and tuple(map(PUZZLE.item, pair)))


def test_builtin_vocabulary_has_no_separator_word_of_lists():
    values = [*NAMES, *(value for grammar in GRAMMARS.values() for value in grammar.values)]
    # The story selects the neutral phrasing, for which every label and value is examined.
    puzzle = Puzzle(("Name", *GRAMMARS), tuple(values), story="A story.")
    assert can_render_lists(puzzle)
