import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.dp.answer import Answer
from engine.messages import assistant
from tests.engine.dp.oracles import (
    KNAPSACK,
    TYPES,
    build_coin_change,
    build_grid,
    build_knapsack,
    build_strings,
    generate_tasks,
    iterate_subsets,
)

GAME = engine.load("dynamic-programming")
AB = build_strings("lcs", "AB", "BA")
ADH = build_strings("lcs", "ABCDGH", "AEDFHR")
OPEN = build_grid(*["." * 8] * 8)
KITTEN = build_strings("edit_distance", "kitten", "sitting")
TIERED = build_knapsack([1] * 7, [100, 90, 89, 70, 69, 50, 49], 1)
CORRECT_REPLY = "<solution>[1, 3], 32</solution>"


def score_reply(problem, content, game=GAME):
    task = game.task_from(problem)
    return game.score(task, [*game.prompt(task), assistant(content)])


ANSWERS = [
    *((KNAPSACK, text, 1.0, "solved") for text in (
        "[3,1] , 32", "[1, 3], 32.0", "[Item 1, Item 3], 32.", "**[1, 3], 32**", "`[1, 3]`, `32`",
        "\r\n```text\r\n[1, 3], 32\r\n```\r\n", "[1, 3], total value = 32", "([1, 3], 32)",
        "[[1, 3], 32]", "{1, 3}, 32", "[items 1 and 3], 32", r"$[1,\ 3],\ \boxed{32}$", "[1 3] 32",
        "[1, 3], 12 + 20 = 32", "[1, 3], 32 (weight 5)",
    )),
    *((KNAPSACK, text, 1.0, "solved") for text in (
        r"\[1, 3\], 32", r"\{1, 3\}, 32", "[1, 3], 32 = 12 + 20", "[1, 3] (weight 5), 32",
        "[1, 3], 32 (weight 5 <= 5)", "[1, 3], value 32, weight 5",
        "[1, 3], total weight: 5, total value: 32",
    )),
    *((KNAPSACK, text, 0.0, "no answer") for text in (
        "[1, 3], 32 (or 30)", "[1, 3], 32 (actually 30)", "[1, 3], weight 5", "[1 x 2], 24",
    )),
    (KNAPSACK, "[2, 3], 30", 0.8, "suboptimal"),
    (KNAPSACK, "[1], 32", -0.2, "misreported"),
    (KNAPSACK, "[1, 3], 32.5", -0.2, "misreported"),
    (KNAPSACK, "[1, 3], -32", -0.2, "misreported"),
    (KNAPSACK, "[1, 3], " + "9" * 5000, -0.2, "misreported"),
    *((KNAPSACK, text, -0.5, "invalid") for text in (
        "[1, 2, 3], 42", "[2, 2, 2, 2, 2], 50", "[0, 1], 32", "[1, 2, 3], 7", "[1.5], 12",
        "[-1], 20", f"[{'9' * 5000}], 32",
    )),
    *((KNAPSACK, text, 0.0, "no answer") for text in (
        "[], 0", "[], 32", "32", "", "[1, 3]", "[1, 3], 30 or 32", "[item numbers], total value",
        "[1, 2] or [1, 3], 32",
    )),
    *((TIERED, f"[{item}], {TIERED['values'][item - 1]}", reward, "suboptimal")
      for item, reward in enumerate([0.8, 0.5, 0.5, 0.2, 0.2, 0.1], 2)),
    (build_knapsack([9], [5], 3), "[], 0", 1.0, "solved"),
    (build_knapsack([9], [5], 3), "[], 5", -0.2, "misreported"),
    (build_knapsack([1], [1234], 3), "[1], 1,234", 1.0, "solved"),
    *((AB, text, 1.0, "solved") for text in (
        "[A], 1", '["B"], 1', "['A'], 1", "[**B**], 1", "A, 1",
    )),
    *((ADH, text, 1.0, "solved") for text in (
        r"[\text{ADH}], 3", r"[\texttt{ADH}], 3", "[A-D-H], 3", "[A\u2192D\u2192H], 3",
        "[A -> D -> H], 3", "[adh], 3", "LCS: ADH, length: 3", "[subsequence: ADH], 3",
        r"\[ADH\], 3",
    )),
    (ADH, "[A?DH], 3", -0.5, "invalid"),
    (build_strings("lcs", "aB", "Ab"), "[a], 1", -0.5, "invalid"),
    (build_strings("lcs", "a:b-c", "a:b-xc"), "[a:b-c], 5", 1.0, "solved"),
    (AB, "[AB], 2", -0.5, "invalid"),
    (AB, "[A], 2", -0.2, "misreported"),
    (AB, "[], 1", 0.0, "no answer"),
    (ADH, "[A, D, H], 3", 1.0, "solved"),
    (ADH, '["A", "D"], 2', 0.2, "suboptimal"),
    (build_strings("lcs", "a b*", "a xb*"), "[a b*], 4", 1.0, "solved"),
    (build_strings("lcs", "a b", "a xb"), "[ a b ], 3", 1.0, "solved"),
    (build_strings("lcs", "1203", "123"), "[123], 3", 1.0, "solved"),
    (build_strings("lcs", "A", "B"), '[""], 0', 1.0, "solved"),
    (build_coin_change([1, 2, 3], 4), "[1, 3], 2", 1.0, "solved"),
    (build_coin_change([1, 2, 3], 4), "[2, 2], 2 coins", 1.0, "solved"),
    *((build_coin_change([1, 7, 9], 23), text, 1.0, "solved") for text in (
        "[9, 2\u00d77], 3", "[7x2, 9x1], 3", "[9, 7 (x2)], 3", r"[9, 2 \times 7], 3", "[9, 7*2], 3",
        "[9, 7, 7] = 23, 3 coins", "[9, 7, 7], 3 coins totaling 23", "[7]*2 + [9], 3",
    )),
    (build_coin_change([1, 2, 3], 6), "[2x3], 2", 1.0, "solved"),
    (build_coin_change([1, 2, 3], 6), "[2x3], 3", 0.2, "suboptimal"),
    (build_coin_change([1, 7, 9], 23), "[9, 3x7], 4", -0.5, "invalid"),
    (build_coin_change([1], 3), "[1x999999999999], 3", -0.5, "invalid"),
    (build_coin_change([1, 3, 4], 6), "[6], 1", -0.5, "invalid"),
    (build_coin_change([1, 3, 4], 6), "[3], 1", -0.5, "invalid"),
    (build_coin_change([1, 3, 4], 6), "[4, 1, 1], 3", 0.2, "suboptimal"),
    (build_coin_change([1, 3, 4], 6), "[3, 3], 6", -0.2, "misreported"),
    (build_coin_change([1, 3, 4], 6), "[], -1", 0.0, "no answer"),
    (build_coin_change([2], 3), "[], \u22121", 1.0, "solved"),
    (build_coin_change([2], 3), "[2], 1", -0.5, "invalid"),
    (build_coin_change([2], 0), "[], 0", 1.0, "solved"),
    *((OPEN, text, 1.0, "solved") for text in (
        "[], 3,432", "3432", "[3432]", "3 432", "[], 3{,}432",
    )),
    (OPEN, "[], 3431", 0.0, "wrong"),
    (OPEN, "[], 3431, 3432", 0.0, "no answer"),
    (build_grid(*["." * 40] * 40), "[], 27217014869199032015600", 1.0, "solved"),
    (build_grid(*["." * 40] * 40), "[], 27217014869199032015601", 0.0, "wrong"),
    (KITTEN, "[k->s at 1, e->i at 5, add g], 3", 1.0, "solved"),
    (KITTEN, "[], D(6,7) = 3", 1.0, "solved"),
    *((KITTEN, text, 0.0, "no answer") for text in (
        "[], 3 (or 4)", "[], not 3", "[], <3", "[], \u2264 3", "[], at least 3", "[], ~3",
        "[], 3 or four", "[], more than 3",
    )),
    (KITTEN, "[], 4", 0.0, "wrong"),
    (KITTEN, "[], .3", 0.0, "wrong"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("problem", "text", "reward", "outcome"), ANSWERS, ids=[row[1][:30] for row in ANSWERS]
)
def test_answer_gets_expected_reward_and_outcome(problem, text, reward, outcome):
    score = score_reply(problem, f"<solution>{text}</solution>")
    assert (score.reward, score.outcome, score.solved) == (reward, outcome, reward == 1)
    flagged = {name for name, value in score.metrics.items() if value and name != "dp_reward"}
    assert flagged == {outcome.replace(" ", "_")}
    strict = engine.load("dynamic-programming", scoring="strict")
    assert score_reply(problem, f"<solution>{text}</solution>", strict).reward == (reward == 1)


@pytest.mark.parametrize("use_think", [True, False])
@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (CORRECT_REPLY, "solved"),
        (f"<think>hm</think>{CORRECT_REPLY}", "solved"),
        (f"<solution>[1], 12</solution></think>{CORRECT_REPLY}", "solved"),
        (f"I will use <solution> tags. {CORRECT_REPLY}", "solved"),
        (f"<solution>[1], 12</solution> No: {CORRECT_REPLY}", "solved"),
        (f"{CORRECT_REPLY} No: <solution>[1], 12</solution>", "suboptimal"),
        (f"**{CORRECT_REPLY.upper()}**", "solved"),
        ([{"type": "text", "text": CORRECT_REPLY}], "solved"),
        (f"<think>{CORRECT_REPLY}</think>", "no answer"),
        (f"<think>{CORRECT_REPLY}", "no answer"),
        (None, "no answer"),
        ("", "no answer"),
    ],
)
def test_last_visible_solution_is_graded(content, outcome, use_think):
    game = engine.load("dynamic-programming", use_think=use_think)
    assert score_reply(KNAPSACK, content, game).outcome == outcome


def test_only_first_reply_is_graded():
    task = GAME.task_from(KNAPSACK)
    prompt = GAME.prompt(task)
    with_reasoning = assistant(CORRECT_REPLY) | {
        "reasoning_content": "<solution>[1], 12</solution>"
    }
    assert GAME.score(task, prompt).outcome == "no answer"
    assert GAME.score(task, [*prompt, with_reasoning, assistant("")]).solved
    assert not GAME.score(task, [*prompt, assistant(""), with_reasoning]).solved


@pytest.mark.parametrize(
    "problem", [KNAPSACK, AB, OPEN, build_coin_change([1], 3)], ids=lambda problem: problem["type"]
)
@pytest.mark.parametrize("unit", ["<solution>", "1,", ",111", "1(", "1x99999 ", *'[]1"\\ '])
def test_repetitive_replies_are_scored_as_unsolved(problem, unit):
    flood = unit * (100_000 // len(unit))
    for text in (flood, f"[{flood}], 7", f"[1], {flood}"):
        assert not score_reply(problem, f"<solution>{text}</solution>").solved


@given(
    st.sampled_from([KNAPSACK, AB, OPEN, build_coin_change([1, 2], 3)]),
    st.text() | st.text('[]123,.- "AB\\'),
)
def test_arbitrary_text_gets_score_and_review(problem, text):
    task, reply = GAME.task_from(problem), [assistant(f"<solution>{text}</solution>")]
    assert GAME.score(task, reply).reward in (-0.5, -0.2, 0, 0.1, 0.2, 0.5, 0.8, 1)
    assert GAME.review(task, reply)


SPECIAL_STRINGS = st.lists(
    st.sampled_from([*"AB1 ,*`\"'[]\\\n\r\u2028é", "</solution>", "<think>", "\n\n"]), max_size=8
).map("".join)


@given(st.sampled_from(["lcs", "edit_distance"]), SPECIAL_STRINGS, SPECIAL_STRINGS)
def test_strings_with_special_characters_are_solvable(problem_type, a, b):
    task = GAME.task_from(build_strings(problem_type, a, b))
    GAME.validate(task)
    assert GAME.score(task, GAME.play(task, GAME.expert)).solved


@given(st.sampled_from(TYPES), st.integers(0, 39), st.integers(0, 99), st.sampled_from([-1, 1, 10]))
def test_mutated_optimal_answer_is_not_solved(problem_type, index, position, step):
    game, tasks = generate_tasks(problem_type)
    task = tasks[index]
    value, witness = task.instance.optimum
    witness = () if task.instance.is_value_only else witness
    wrong = [Answer(value + step, witness)]
    if witness:
        head, part, tail = (
            witness[: (at := position % len(witness))],
            witness[at : at + 1],
            witness[at + 1 :],
        )
        foreign = "?" if problem_type == "lcs" else (1000,)
        wrong += [Answer(value, head + middle + tail) for middle in (part[:0], part * 2, foreign)]
    assert game.score(task, [game.say(Answer(value, witness))]).solved
    assert not any(game.score(task, [game.say(answer)]).solved for answer in wrong)


def test_all_and_only_optima_are_solved():
    weights, values = [2, 2, 3, 1, 4], [3, 3, 4, 2, 6]
    task = GAME.task_from(build_knapsack(weights, values, 5))
    solved = {
        items
        for items in iterate_subsets(range(1, 6))
        if GAME.score(task, [GAME.say(Answer(sum(values[i - 1] for i in items), items))]).solved
    }
    assert solved == {(1, 2, 4), (4, 5)}
