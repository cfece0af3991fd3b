import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.messages import assistant
from tests.engine.csp.oracle import PETS, PETS_ANSWER

GAME = engine.load("logic-puzzle-solver", min_turns=1)
ROWS = [
    {"Name": "Alice", "Color": "red", "Pet": "cat"},
    {"Name": "Bob", "Color": "blue", "Pet": "dog"},
    {"Name": "Carol", "Color": "green", "Pet": "pony"},
]
SHARED = {
    "categories": {
        "Name": ["Alice", "Bob"],
        "Children": ["Alice", "Fred"],
        "Color": ["red", "blue"],
        "HairColor": ["red", "blue"],
    },
    "clues": [
        {"type": "same", "items": ["Name:Bob", "Children:Alice"]},
        {"type": "same", "items": ["Name:Bob", "Color:red"]},
        {"type": "same", "items": ["Name:Alice", "HairColor:red"]},
        {"type": "at", "items": ["Fred"], "house": 1},
    ],
}


def score_correctness(answer, problem=PETS):
    reply = {"role": "assistant", "content": f"<answer>{answer}</answer>"}
    return GAME.score(GAME.task_from(problem), [reply]).metrics["correctness_score"]


def format_rows(form, joiner="\n"):
    return joiner.join(form.format(n=n, **row) for n, row in enumerate(ROWS, 1))


@pytest.mark.parametrize(
    "answer",
    [
        PETS_ANSWER,
        PETS_ANSWER.upper().replace("\n", "\r\n"),
        format_rows("{Name}: {Pet}, {Color}"),
        format_rows("- **{Name}**: {Color}, {Pet}."),
        format_rows("{n}. {Name} - color={Color}; pet={Pet}"),
        format_rows("{Name}: {Color}, {Pet}", "; "),
        format_rows("{Name} wears {Color} and has the {Pet}.", " "),
        format_rows("{Name}:\n  - Color: {Color}\n  - Pet: {Pet}\n"),
        format_rows("{Color} | {Name} | {Pet}"),
        format_rows("{Name}: {Color} (not the others), {Pet}s"),
        f"```text\n{PETS_ANSWER}\n```",
        f"The grid:\n{PETS_ANSWER}\nThe dog was the hard part. Bob cannot wear green.",
        "| Name | Color | Pet |\n|---|:-:|---|\n" + format_rows("| {Name} | {Color} | {Pet} |"),
        "| | Alice | Bob | Carol |\n|-|-|-|-|\n|Color|red|blue|green|\n|Pet|cat|dog|pony|",
        f"{PETS_ANSWER}\nNote: Bob cannot have the pony, so Carol does.",
        f"{PETS_ANSWER}\nCheck: Alice and Bob have the cat and the dog.",
        PETS_ANSWER.replace("red,", "red (since Bob wears blue),"),
        format_rows("{Name}: {Color}\n  {Pet}"),
        "|Alice|red|cat|\n|-|-|-|\n|Bob|blue|dog|\n|Carol|green|pony|",
        json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
        json.dumps({row[key]: row["Name"] for row in ROWS for key in ("Color", "Pet")}),
        json.dumps({row["Name"]: f"{row['Color']}, {row['Pet']}" for row in ROWS}),
        json.dumps(ROWS),
        str([[row[key], row["Name"]] for row in ROWS for key in ("Color", "Pet")]),
        str([(row["Color"], row["Name"], row["Pet"]) for row in ROWS]),
        json.dumps([[row["Pet"], row["Color"], row["Name"]] for row in ROWS], indent=2),
        str({key: [row[key] for row in ROWS] for key in ROWS[0]}),
        format_rows("{Color}, {Pet} - {Name}", "; "),
        format_rows("{Color}: {Name}, {Pet}: {Name}", ", "),
        format_rows("\\boxed{{{Name}: {Color}, {Pet}}}"),
        f"<|begin_of_box|>{PETS_ANSWER}<|end_of_box|>",
        f"Two options were open for Bob: cat or dog.\n{PETS_ANSWER}",
        f"{PETS_ANSWER}\nBob: it had to be the dog, once the cat was taken.",
        json.dumps([dict(reversed(row.items())) for row in ROWS], indent=2),
        json.dumps({row["Name"]: [row["Color"], row["Pet"]] for row in ROWS}, indent=2),
        json.dumps({row["Name"]: {"color": row["Color"], "pet": row["Pet"]} for row in ROWS}),
    ],
)
def test_every_layout_of_the_right_grid_is_parsed(answer):
    assert score_correctness(answer) == 1


@pytest.mark.parametrize(
    "answer",
    [
        PETS_ANSWER.replace("red", "red or blue"),
        PETS_ANSWER.replace("red", "red/blue"),
        PETS_ANSWER.replace("red", "not red"),
        PETS_ANSWER.replace("red", "?"),
        PETS_ANSWER + "\nAlice: green, cat",
        PETS_ANSWER + "\nAlice: maybe blue",
        PETS_ANSWER.replace("red", "red (or blue if Dan is wrong)"),
    ],
)
def test_a_hedged_or_missing_cell_is_wrong(answer):
    assert score_correctness(answer) == 5 / 6


@pytest.mark.parametrize(
    ("answer", "share"),
    [
        ("Alice: Fred, blue, red\nBob: Alice, red, blue", 1),
        ("Alice: Fred, red, blue\nBob: Alice, blue, red", 2 / 6),
        ("Alice: hair color=red, color=blue, Fred\nBob: blue hair, red, children: Alice", 1),
        ("House 1: Alice, Fred, blue, red\nHouse 2: Bob, Alice, red, blue", 1),
        (
            "|HairColor|Children|Name|Color|\n|-|-|-|-|\n|red|Fred|Alice|blue|\n|blue|Alice|Bob|red|",
            1,
        ),
    ],
)
def test_ambiguous_value_is_resolved_by_label_or_order(answer, share):
    assert score_correctness(answer, SHARED) == share


@given(st.sampled_from(ROWS), st.sampled_from(["Color", "Pet"]), st.data())
def test_changing_one_cell_never_leaves_it_solved(row, category, data):
    others = [other[category] for other in ROWS if other is not row]
    wrong = data.draw(st.sampled_from(others) | st.text("xyz019 ", max_size=4))
    assert score_correctness(PETS_ANSWER.replace(row[category], wrong)) < 1


HOUSES = {
    "categories": {"Name": ["Ann", "Bo", "Cy"], "Pet": ["cat", "dog", "pony"]},
    "clues": [
        {"type": "at", "items": [item], "house": house}
        for item, house in [("Ann", 1), ("cat", 1), ("Bo", 2), ("dog", 2)]
    ],
}


def format_house_rows(form, houses, joiner="\n"):
    rows = zip(houses, *HOUSES["categories"].values(), strict=True)
    return joiner.join(form.format(n=n, who=who, pet=pet) for n, who, pet in rows)


def is_solved(answer):
    return GAME.score(GAME.task_from(HOUSES), [assistant(f"<answer>{answer}</answer>")]).solved


@pytest.mark.parametrize(
    ("start", "form", "joiner", "end"),
    [
        ("", "House {n}: {who}, {pet}", "\n", ""),
        ("", "House {n}: {who}, {pet}", "; ", ""),
        ("", "House {n}: {who}, {pet}", " ", ""),
        ("", "{who}: {pet}, house {n}", "\n", ""),
        ("", "{who}: {pet}, {n}", "\n", ""),
        ("", "{n}: {who}, {pet}", "\n", ""),
        ("", "{n}) {who}: {pet}", "\n", ""),
        ("", "{n} - {who} - {pet}", "\n", ""),
        ("", "#{n} {who}: {pet}", "\n", ""),
        ("", "[{n}] {who}: {pet}", "\n", ""),
        ("", "{n}th: {who}, {pet}", "\n", ""),
        ("", "{who}: {pet}, {n}th", "\n", ""),
        ("", "{who}: {pet}, #{n}", "\n", ""),
        ("", "{who} (#{n}): {pet}", "\n", ""),
        ("", "{n}: {who} owns the {pet} here", "\n", ""),
        ("", "House {n} - {who} owns the {pet} here", "\n", ""),
        ("|#|Name|Pet|\n|-|-|-|\n", "|{n}|{who}|{pet}|", "\n", ""),
        ("|No.|Name|Pet|\n|-|-|-|\n", "|{n}|{who}|{pet}|", "\n", ""),
        ("|Who|Animal|Seat|\n|-|-|-|\n", "|{who}|{pet}|{n}|", "\n", ""),
        ("|Who|Street number|Animal|\n|-|-|-|\n", "|{who}|{n}|{pet}|", "\n", ""),
        ("", "| {n} | {who} | {pet} |", "\n", ""),
        ("", "{who} - {pet} - {n}", "\n", ""),
        ("", "{who} ({n}): {pet}", "\n", ""),
        ("House,Name,Pet\n", "{n},{who},{pet}", "\n", ""),
        ("House | Name | Pet\n", "{n} | {who} | {pet}", "\n", ""),
        ("", "{who} (house {n}): {pet}", "; ", ""),
        ("", "{who}: pet={pet}, position={n}", "\n", ""),
        ("", "**House {n}**\n- Name: {who}\n- Pet: {pet}", "\n", ""),
        ("", "House {n}:\n- Pet: {pet}\n- Name: {who}", "\n", ""),
        ("", "{who}:\n- House: {n}\n- Pet: {pet}", "\n", ""),
        ("", "{who} lives in house {n} and has the {pet}.", " ", ""),
        ("", "{who}: {pet}\n{who} is in house {n}.", "\n", ""),
        ("|House|Name|Pet|\n|-|-|-|\n", "|{n}|{who}|{pet}|", "\n", ""),
        ("[", '{{"House": {n}, "Name": "{who}", "Pet": "{pet}"}}', ", ", "]"),
        ("{", '"House {n}": {{"Name": "{who}", "Pet": "{pet}"}}', ",\n", "}"),
        ("{", '"{who}": {{"Pet": "{pet}", "House": "{n}"}}', ", ", "}"),
        ('{"header": ["House", "Name", "Pet"], "rows": [', '["{n}", "{who}", "{pet}"]', ", ", "]}"),
    ],
)
def test_wrong_houses_are_not_solved(start, form, joiner, end):
    assert is_solved(start + format_house_rows(form, (1, 2, 3), joiner) + end)
    assert not is_solved(start + format_house_rows(form, (2, 1, 3), joiner) + end)


@pytest.mark.parametrize(
    "answer",
    [
        format_house_rows("{who}: {pet}", (1, 2, 3)),
        "1. Cy: pony\n2. Ann: cat\n3. Bo: dog",
        "|#|Name|Pet|\n|-|-|-|\n" + format_house_rows("|{n}|{who}|{pet}|", (1, 2, 3)),
        format_house_rows("{who}: {pet}", (1, 2, 3))
        + "\nAnn lives left of house 3. Bo is not in house 1.",
    ],
)
def test_houses_may_be_omitted(answer):
    assert is_solved(answer)


@pytest.mark.parametrize(
    "remark",
    [
        " (clues 1, 2, 3)",
        ", by clues 1, 3",
        " (clues: 3, 1)",
        " (2)",
        " (left of house 2)",
        " (next to the dog)",
        " (dog ruled out)",
        " (dog and pony are taken)",
        "\nAnn was a candidate for house 2.",
        "\nHouse 3 is an option for Ann.",
    ],
)
def test_remark_assigns_no_house_or_value(remark):
    assert is_solved(f"Ann: cat{remark}\nBo: dog\nCy: pony")


def test_house_number_words_are_parsed():
    assert is_solved(format_house_rows("{who}: {pet}, house {n}", ("one", "two", "three")))
    assert not is_solved(format_house_rows("{who}: {pet}, house {n}", ("two", "one", "three")))


REMARKS = [
    "Two options were open for Bob: cat or dog.",
    "Alice cannot have the dog, by clue 2.",
    "I first thought that Carol wore blue, but that was wrong.",
    "The pets were the cat, the dog and the pony.",
    "Here is the grid:",
    "It is in <answer></answer> tags.",
    "No <think> section is needed.",
    "```",
    "",
]
remarks = st.lists(st.sampled_from(REMARKS) | st.text("abc xyz,.:!-()019", max_size=20), max_size=3)


@given(remarks, remarks, remarks, remarks)
def test_text_around_a_right_answer_never_changes_its_score(before, above, below, after):
    def score_lines(*lines):
        reply = "\n".join(["<reasoning>r</reasoning>", *lines])
        return GAME.score(GAME.task_from(PETS), [assistant(reply)])

    above, below = ([line for line in lines if "<answer>" not in line] for lines in (above, below))
    padded = score_lines(*before, "<answer>", *above, PETS_ANSWER, *below, "</answer>", *after)
    assert padded.solved and padded == score_lines("<answer>", PETS_ANSWER, "</answer>")


WRONG_GRID = "Ann: dog\nBo: cat\nCy: pony"
RIGHT_GRID = "Ann: cat\nBo: dog\nCy: pony"


@pytest.mark.parametrize(
    "working",
    [
        "At first, Cy: dog or pony.",
        "Cy: dog/pony\nBo: dog/pony",
        f"{WRONG_GRID}\nThat violates clue 2, so:",
        f"Draft:\n{WRONG_GRID}\n\n**Final answer**",
        "| Name | Pet |\n|-|-|\n| Ann | cat or dog |\n| Bo | ? |",
    ],
)
def test_working_before_the_final_grid_is_ignored(working):
    assert is_solved(f"{working}\n{RIGHT_GRID}")
    assert not is_solved(f"{working}\n{WRONG_GRID}")


def test_correction_replaces_the_rows_that_it_restates():
    assert is_solved(f"{WRONG_GRID}\nCorrection:\nAnn: cat\nBo: dog")


@pytest.mark.parametrize("link", ["", "or", "Or maybe:", "Alternatively,", "Option 2:", "Not:"])
def test_second_grid_offered_as_an_alternative_is_not_solved(link):
    assert not is_solved(f"{WRONG_GRID}\n{link}\n{RIGHT_GRID}")


def test_negated_grid_is_not_solved():
    assert not is_solved(f"The answer is not:\n{RIGHT_GRID}")


def test_cjk_punctuation_separates_cells():
    assert is_solved("Ann\uff1acat\uff1bBo\uff1adog\u3001Cy\uff1apony\u3002")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (f"**Final answer:**\n{RIGHT_GRID}", "solved"),
        ("\n".join(rf"\boxed{{{row}}}" for row in RIGHT_GRID.splitlines()), "solved"),
        (r"So far \boxed{Ann: cat}", "no answer"),
        ("The answer is that Ann has the cat, for a start.", "no answer"),
    ],
)
def test_grid_outside_answer_tags_must_be_complete(reply, outcome):
    assert GAME.score(GAME.task_from(HOUSES), [assistant(reply)]).outcome == outcome
