import gc
import json
import random
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.csp.english import puzzle_text
from engine.csp.english.puzzle_text import parse_puzzle_text, render_puzzle
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.solvers.exact import search_puzzle
from tests.engine.csp.oracle import PETS, sample_nested_problem

LISTING = "Categories:\n- Name: Ann, Bo, Cy\n- Pet: cat, dog, emu\n- Price: $5, $7, $9\n"
ANN_HAS_THE_CAT = {"type": "same", "items": ["Name:Ann", "Pet:cat"]}
BO_HAS_NO_DOG = {"type": "different", "items": ["Name:Bo", "Pet:dog"]}
CUSTOM_TEXT_PROBLEM = {
    "story": "Two friends went to the shelter.\n\nClues:\nfollow below.",
    "categories": {"Name": ["Ann", "Bo"], "Pet": ["cat", "dog"]},
    # The sentence parser would give this text the opposite meaning.
    "clues": [{"type": "same", "items": ["Ann", "dog"], "text": 'Ann goes with the pet "cat".'}],
}


def parse_clues(text):
    return parse_puzzle_text(text).to_problem()["clues"]


def use_builtin_vocabulary(problem):
    text = json.dumps({key: problem[key] for key in ("categories", "clues")})
    words = {"N": "Name Alice Bob Carol David", "P": "Age 20 21 22 23", "Q": "Job chef nurse pilot"}
    for letter, (name, *values) in ((letter, labels.split()) for letter, labels in words.items()):
        text = text.replace(f'"{letter}"', f'"{name}"').replace(f'"{letter}:', f'"{name}:')
        for number, value in enumerate(values):
            text = text.replace(f'{letter.lower()}{number}"', f'{value}"')
    renamed = json.loads(
        text.replace('"in": "Name"', '"in": "Age"').replace('n": "Job', 'n": "Age')
    )
    return renamed | {"numbers": {"Age": [*map(int, renamed["categories"]["Age"])]}}


@pytest.mark.parametrize("convert", [dict, use_builtin_vocabulary])
def test_nested_clues_round_trip(convert):
    for seed in range(150):
        problem = sample_nested_problem(random.Random(seed))
        if '"text"' not in json.dumps(problem):
            puzzle = parse_puzzle(convert(problem))
            text = render_puzzle(puzzle)
            assert ("people" in text) == (convert is use_builtin_vocabulary)
            assert parse_puzzle_text(text) == puzzle


def test_max_nesting_and_special_characters_round_trip():
    values = ["a, b", 'say "no"', "1. x", "either", "(", "{}"]
    categories = {"Who": ["Ann and Bo", "Ann", "Bo", "not", "or", "if"], "{0} $x": values}
    clue = {"type": "all_different", "items": ["Ann and Bo", "Ann", *values[:4]]}
    for kind in ["all", "any", "one", "none"] * 2:
        clue = {"type": kind, "of": [clue, {"type": "same", "items": ["(", "{}"]}]}
    puzzle = parse_puzzle({"categories": categories, "clues": [clue]})
    assert parse_puzzle_text(render_puzzle(puzzle)) == puzzle


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n\r\n", "\n  \n---\n"])
@pytest.mark.parametrize(
    "marker",
    [
        *("", "- ", "* ", "+ ", "\u2022 ", "\u2013 ", "{}. ", "{})", "({}) ", "[{}] ", "{}: "),
        *("{} - ", "Clue {}. ", "clue {}: ", "Clue #{} - ", "#{} ", "**Clue {}.** ", "- {}. "),
    ],
)
def test_clues_parse_with_any_list_marker(marker, gap):
    lines = ["Clues:", f"{marker.format(1)}Ann has the cat.", f"{marker.format(2)}bo  DOES NOT "]
    text = LISTING + gap.join(lines) + "have the dog" + gap
    assert parse_clues(text) == [ANN_HAS_THE_CAT, BO_HAS_NO_DOG]


def test_unmarked_clue_after_numbered_clues_is_parsed():
    text = f"## {LISTING}**Clues:**\n1. Ann has the cat.\n\n\nBo does not have the dog."
    assert parse_clues(text) == [ANN_HAS_THE_CAT, BO_HAS_NO_DOG]


@pytest.mark.parametrize(
    "sentence",
    [
        'Ann goes with the pet "cat"',
        "Ann goes with the pet \u201ccat\u201d",
        "Ann goes with the cat",
        "Ann goes with cat",
        "Ann is the person whose pet is cat",
    ],
)
def test_clue_parses_in_any_accepted_phrasing(sentence):
    assert parse_clues(f"{LISTING}Clues:\n{sentence}") == [ANN_HAS_THE_CAT]


@pytest.mark.parametrize(
    "sentence", ["Bo paid exactly $4 more than Ann", "Ann is exactly 4 lower in price than Bo"]
)
def test_numeric_values_can_be_compared(sentence):
    problem = parse_puzzle_text(f"{LISTING}Clues:\n{sentence}").to_problem()
    assert problem["numbers"] == {"Price": [5, 7, 9]}
    assert problem["clues"] == [
        {"type": "less", "items": ["Name:Ann", "Name:Bo"], "in": "Price", "by": 4}
    ]


def test_mixed_units_require_explicit_numbers():
    listing = "Categories:\nName: Ann, Bo\nTime: 9am, 1pm\n"
    clue = "Clues:\nAnn is lower in time than Bo"
    with pytest.raises(engine.InputError, match="line 5"):
        parse_puzzle_text(listing + clue)
    problem = parse_puzzle_text(f"{listing}Numbers:\nTime: 9, 13\n{clue}").to_problem()
    assert engine.solve(problem)["rows"][0] == {"Name": "Ann", "Time": "9am"}


def test_title_and_final_question_become_story():
    puzzle = parse_puzzle_text(f"Pets\n\n{LISTING}Clues:\n- Ann has the cat\n\nWho has the emu?")
    assert (puzzle.story, len(puzzle.clues)) == ("Pets Who has the emu?", 1)


def test_full_prompt_parses_to_puzzle():
    game = engine.load("logic-puzzle-solver")
    task = game.task(0)
    assert parse_puzzle_text(game.prompt(task)[0]["content"]) == task.puzzle


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LISTING}Clues:\n- Ann has the cat\n\nBo adores dogs.", "line 8: 'Bo adores dogs.'"),
        (f"{LISTING}Clues:\n- Ann has\n  the cat", "line 6: '- Ann has'"),
        (f"1. Ann has the cat.\n{LISTING}Clues:", "line 1: .* not under"),
        (f"{LISTING}Clues:\nHow to reply\nAnn has the cat", "line 7: .* not under"),
        (f"{LISTING}Ann has the cat\nClues:", "line 5: expected a new category"),
        (f"{LISTING}Clues:\n{LISTING}", "line 6: .* duplicate heading"),
        (f"{LISTING}Numbers:\nPet: 1, two, 3\nClues:", "line 6: .* should list numbers"),
        (f"{LISTING}Clues:\n{'(' * 40_000}", "line 6"),
        (f"{LISTING}Clues:\n{'x' * 60_000}", "line 6: .* limit"),
        (LISTING, '"Clues:"'),
    ],
    ids=range(10),
)
def test_parse_error_reports_line_number(text, message):
    with pytest.raises(engine.InputError, match=message):
        parse_puzzle_text(text)


@pytest.mark.parametrize(
    ("sentence", "nearest"),
    [
        ("Ann does not own the dog.", 'Ann does not go with the pet "dog".'),
        ("Bo's house is next to Cy's.", "Bo is next to Cy."),
    ],
)
def test_parse_error_suggests_sentences_and_json(sentence, nearest):
    with pytest.raises(engine.InputError, match="JSON") as error_info:
        parse_puzzle_text(f"{LISTING}Clues:\n1. {sentence}")
    assert nearest in str(error_info.value)
    assert parse_clues(f"{LISTING}Clues:\n{nearest}")


@settings(max_examples=40)
@given(st.integers(0, 300), st.integers(0, 20), st.text(max_size=8))
def test_corrupted_text_parses_or_raises_input_error(start, length, patch):
    text = render_puzzle(parse_puzzle(PETS))
    try:
        assert parse_puzzle_text(text[:start] + patch + text[start + length :]).person_count == 3
    except engine.InputError as error:
        assert any(word in str(error) for word in ("line", "categor"))


def test_custom_text_is_displayed_and_solved_by_formal_clue():
    game = engine.load("logic-puzzle-solver")
    task = game.task_from(CUSTOM_TEXT_PROBLEM)
    prompt = game.prompt(task)[0]["content"]
    assert CUSTOM_TEXT_PROBLEM["story"] in prompt
    assert '\n1. Ann goes with the pet "cat".\n\n' in prompt
    assert game.observe(game.prompt(task)).puzzle == task.puzzle
    assert game.score(task, game.play(task, game.players["optimal"])).reward == 1


def test_equal_custom_text_with_different_clues_is_rejected(tmp_path):
    opposite = CUSTOM_TEXT_PROBLEM | {
        "clues": [CUSTOM_TEXT_PROBLEM["clues"][0] | {"type": "different"}]
    }
    (tmp_path / "set.json").write_text(
        json.dumps([CUSTOM_TEXT_PROBLEM, CUSTOM_TEXT_PROBLEM, opposite])
    )
    with pytest.raises(engine.InputError, match="set-0 and set-2 have the same text"):
        engine.load("logic-puzzle-solver", problems_file=tmp_path / "set.json")


def test_unregistered_custom_text_is_rejected():
    text = render_puzzle(parse_puzzle(CUSTOM_TEXT_PROBLEM | {"story": "Two friends."}))
    with pytest.raises(engine.InputError, match="custom text"):
        parse_puzzle_text(text.replace("Two friends.", "A story that no task has."))


def render_other_puzzles(count):
    for index in range(count):
        render_puzzle(parse_puzzle(CUSTOM_TEXT_PROBLEM | {"story": f"Story {index}."}))
    gc.collect()


def test_custom_text_registry_evicts_unreferenced_puzzles():
    puzzle = parse_puzzle(CUSTOM_TEXT_PROBLEM | {"story": "A puzzle that no task holds."})
    render_puzzle(puzzle)
    reference = weakref.ref(puzzle)
    del puzzle
    render_other_puzzles(1500)
    assert reference() is None
    assert len(puzzle_text._puzzles_by_text) < 750


def test_optimal_solves_live_task_after_eviction_of_an_equal_puzzle():
    game = engine.load("logic-puzzle-solver", min_turns=1)
    first_task, task = (game.task_from(CUSTOM_TEXT_PROBLEM | {"story": "Kept."}) for _ in range(2))
    prompt = game.prompt(task)
    del first_task
    search_puzzle.cache_clear()
    render_other_puzzles(600)
    assert game.score(task, [game.players["optimal"](prompt)]).reward == 1
