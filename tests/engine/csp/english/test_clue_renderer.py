import pytest

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.vocabulary import GRAMMARS, NAMES, TRAITS
from engine.csp.model.problem_parser import parse_puzzle

BUILTIN_CATEGORIES = {
    "categories": {
        "Name": ["Alice", "Bob", "Carol"],
        "Pet": ["cat", "dog", "pony"],
        "Age": ["20", "21", "22"],
    },
    "numbers": {"Age": [20, 21, 22]},
}
CUSTOM_CATEGORIES = {
    "categories": {
        "Nationality": ["Brit", "Swede", "Dane"],
        "Color": ["red", "green", "white"],
        "Pet": ["dogs", "birds", "cats"],
    },
    "numbers": {"Color": [7, 5, 6]},
}


def build_clue(kind, *items, **fields):
    if items and isinstance(items[0], dict):
        return {"type": kind, "of": list(items)}
    return {"type": kind, "items": list(items), **fields}


def build_less_clue(a, b, category, **by):
    return build_clue("less", a, b, **{"in": category}, **by)


CAT, DOG = build_clue("same", "Alice", "cat"), build_clue("same", "Bob", "dog")


def build_between_clue(a, b, c):
    return build_clue("all", build_clue("left_of", a, b), build_clue("left_of", b, c))


@pytest.mark.parametrize(
    ("categories", "raw_clue", "sentence"),
    [
        (BUILTIN_CATEGORIES, build_less_clue("Alice", "Bob", "Age"), "Alice is younger than Bob"),
        (
            BUILTIN_CATEGORIES,
            build_less_clue("Bob", "Alice", "Age", by=1),
            "Alice is exactly 1 year older than Bob",
        ),
        (
            BUILTIN_CATEGORIES,
            build_less_clue("Alice", "Bob", "Age", by=2),
            "Alice is exactly 2 years younger than Bob",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("either", "Bob", "20", "22"),
            "Bob is either 20 years old or 22 years old (but not both)",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("none", CAT, build_clue("same", "Bob", "cat")),
            "Neither Alice nor Bob has the cat",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("all_different", "Bob", "cat", "20"),
            "Bob, the person with the cat and the person who is 20 years old are all different "
            "people",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue(
                "any",
                build_between_clue("Alice", "Bob", "Carol"),
                build_between_clue("Carol", "Bob", "Alice"),
            ),
            "Bob lives somewhere between Alice and Carol (in either order)",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("any", build_clue("at", "Bob", house=1), build_clue("at", "Bob", house=3)),
            "Bob lives at one end of the row",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("any", build_clue("at", "Bob", house=1), build_clue("at", "Bob", house=2)),
            "Bob is in house 1, or Bob is in house 2, or both",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("any", build_clue("none", CAT), DOG),
            "If Alice has the cat, then Bob has the dog",
        ),
        (
            BUILTIN_CATEGORIES,
            build_clue("one", CAT, DOG, build_clue("none", build_clue("all", CAT, DOG))),
            "Exactly one of these is true: Alice has the cat; Bob has the dog; (it is not true "
            "that (Alice has the cat, and Bob has the dog))",
        ),
        (
            CUSTOM_CATEGORIES,
            build_clue("same", "Brit", "red"),
            'The nationality "Brit" goes with the color "red"',
        ),
        (CUSTOM_CATEGORIES, build_clue("at", "dogs", house=2), 'The pet "dogs" is in house 2'),
        (
            CUSTOM_CATEGORIES,
            build_less_clue("dogs", "cats", "Color", by=2),
            'The pet "dogs" is exactly 2 lower in color than the pet "cats"',
        ),
    ],
)
def test_clue_renders_as_expected_and_parses_back(categories, raw_clue, sentence):
    puzzle = parse_puzzle(categories | {"clues": [raw_clue]})
    renderer = get_renderer(puzzle)
    assert renderer.render_clue(puzzle.clues[0]) == sentence
    assert renderer.parse_sentence(sentence.upper()) == puzzle.clues[0]


@pytest.mark.parametrize(
    "change",
    [
        {"categories": {"Name": ["Alice", "Bo"], "Pet": ["cat", "dog"]}},
        {"categories": {"Name": ["Alice", "Bob"], "Pet": ["cat", "emu"]}},
        {"story": "Two toys lie on a shelf."},
        {"clues": [CAT | {"text": "Alice is the cat's name."}]},
    ],
)
def test_builtin_verbs_require_builtin_vocabulary(change):
    problem = {"categories": {"Name": ["Alice", "Bob"], "Pet": ["cat", "dog"]}, "clues": [CAT]}
    assert get_renderer(parse_puzzle(problem)).render_fact(2, 0) == "Alice has the cat"
    assert (
        get_renderer(parse_puzzle(problem | change)).render_fact(2, 0)
        == 'Alice goes with the pet "cat"'
    )


def test_negations_render_as_one_sentence():
    puzzle = parse_puzzle(BUILTIN_CATEGORIES | {"clues": [build_clue("at", "Bob", house=1)]})
    render_negations = get_renderer(puzzle).render_negations
    assert render_negations(0, [3, 4]) == "Alice does not have the cat or the dog"
    assert render_negations(0, [3, 6]) == "Alice does not have the cat and is not 20 years old"
    assert render_negations(0, [9, 10]) == "Alice is not in house 1 or house 2"


def test_vocabulary_words_are_unique_across_categories_and_traits():
    words = [word.lower() for g in GRAMMARS.values() for word in g.values]
    words += map(str.lower, NAMES)
    assert len(set(words)) == len(words)
    trait_words = {word for trait in TRAITS for word in trait.split()}
    assert not {word.removesuffix("s") for word in trait_words} & {
        w.removesuffix("s") for w in words
    }
