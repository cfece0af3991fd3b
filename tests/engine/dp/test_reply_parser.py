import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.messages import assistant
from tests.engine.dp.oracles import KNAPSACK, build_coin_change, build_grid, build_strings

GAME = engine.load("dynamic-programming")
E = build_strings("edit_distance", "kitten", "sitting")
ADH = build_strings("lcs", "ABCDGH", "AEDFHR")
COINS = build_coin_change([1, 7, 9], 23)
OPEN = build_grid(*["." * 8] * 8)
RIGHT = "<solution>[1, 3], 32</solution>"
RIGHT_ANSWERS = [
    (KNAPSACK, "[1, 3], 32"), (ADH, "[ADH], 3"), (COINS, "[9, 7, 7], 3"), (OPEN, "3432"),
    (E, "[], 3"),
]  # fmt: skip


def get_outcome(problem, content, **fields):
    return GAME.score(GAME.task_from(problem), [assistant(content) | fields]).outcome


@pytest.mark.parametrize(
    ("problem", "text"),
    [
        *((E, text) for text in (
            "3 edits (3 replacements)", "3 (2 substitutions + 1 insertion)", "3 substitutions",
            "3 edits: 2 replacements and 1 insertion", "3 (two replacements, one insertion)",
            "3 (kitten -> sitten -> sittin -> sitting)", "[], 3. No fewer will do.", "3 (3 edits)",
            "The minimum edit distance is 3", "[], D[6][7] = 3", "3, []", "[], 3 operations",
            "<|begin_of_box|>3<|end_of_box|>", r"\(3\)", r"[],\; \mathbf{3}", "3 [2 subs, 1 ins]",
            "[], 3 - checked twice", "3 (this meets the lower bound)",
            "[]\n3", r"[], 3 \text{ edits}", "[], 2 + 1 = 3",
        )),
        *((KNAPSACK, text) for text in (
            "<|begin_of_box|>[1, 3], 32<|end_of_box|>", "[1, 3], 32 (items 1, 3)", "32, [1, 3]",
            "[1, 3], 32 (2 items, weight 5/5)", "[1, 3], $32", "Items: [1, 3]; value: 32",
            "[1, 3], value 32 with weight 2 + 3 = 5", "[1, 3], 32 (optimal)", "[[1, 3]], 32",
            r"\boxed{\left[1, 3\right],\ 32}", "[1, 3], 32 (weight 5 of 5)",
            "[1, 3], 32 (12 + 20)",
        )),
        (ADH, "[ADH], 3 letters (positions 1, 4, 6)"),
        (COINS, "[9, 7, 7], 3 coins (sum = 23)"),
        (COINS, "[9, 7, 7], 3 (9 + 7 + 7 = 23)"),
        (OPEN, "[], 3,432 distinct paths"),
    ],
)  # fmt: skip
def test_known_forms_are_parsed(problem, text):
    assert get_outcome(problem, f"<solution>{text}</solution>") == "solved"


@pytest.mark.parametrize(
    "text",
    [
        "3 (possibly 4)", "3 (could be 4)", "3 (4)", "3 (4 edits)", "3; alternatively 4", "3-4",
        "3 (possibly 4 replacements)", "3 (if not four)", "3 (or more)", "3 (at least)", "3/4",
        "3 thousand", "3 million", "3 (thousand)", "3k", "3 dozen", "3%", "3 percent", "3e2", "3^2",
        "3+", "3?", "3ish", "3 or so", "up to 3", "nearly 3", "under 3", "minus 3", "half of 3",
        "[3] thousand", "[3]%", r"\approx 3", r"\leq 3", r"\sqrt{3}", "3 ± 1", "3 to 4",
        "3 bananas", "3 (plus one)", "3 (not sure)", "3 (upper bound)", "3, if not more",
    ],
)  # fmt: skip
def test_hedge_or_unknown_unit_is_no_answer(text):
    assert get_outcome(E, f"<solution>{text}</solution>") == "no answer"
    assert get_outcome(E, rf"$\boxed{{{text}}}$") == "no answer"


@pytest.mark.parametrize(
    ("problem", "content", "expected"),
    [
        (E, r"So the distance is $\boxed{3}$.", "solved"),
        (E, "<|begin_of_box|>3<|end_of_box|>", "solved"),
        (E, r"\boxed{3}, no: \boxed{4}", "wrong"),
        (E, r"<solution>4</solution> \boxed{3}", "wrong"),
        (E, r"<solution></solution> \boxed{3}", "solved"),
        (E, r"<think>\boxed{3}</think>I give up.", "no answer"),
        (E, "\\boxed{3}\nUser: again\n\\boxed{4}", "solved"),
        (E, "It is 3.", "no answer"),
        (KNAPSACK, r"\[ \boxed{[1, 3],\ 32} \]", "solved"),
        (KNAPSACK, r"\boxed{32}", "no answer"),
        (ADH, r"\boxed{[\text{ADH}], 3}", "solved"),
        (KNAPSACK, f"{RIGHT} It is in <solution></solution> tags.", "solved"),
        (KNAPSACK, f"{RIGHT} as <solution>[item numbers], total value</solution> asks", "solved"),
        (KNAPSACK, f"{RIGHT} No: <solution>I give up</solution>", "no answer"),
        (KNAPSACK, f"No <think> section is needed. {RIGHT}", "solved"),
        (KNAPSACK, f"[THINK]{RIGHT}[/THINK]I give up.", "no answer"),
        (KNAPSACK, f"◁think▷{RIGHT}◁/think▷I give up.", "no answer"),
        (KNAPSACK, f"<seed:think>{RIGHT}</seed:think>I give up.", "no answer"),
        (
            KNAPSACK,
            f"<|channel|>analysis<|message|>{RIGHT}<|channel|>final<|message|>No.",
            "no answer",
        ),
        (KNAPSACK, f"<|channel>thought\n{RIGHT}<channel|>I give up.", "no answer"),
        (KNAPSACK, f"{RIGHT}\n\nHuman: another\n<solution>[1], 32</solution>", "solved"),
    ],
)
def test_last_visible_candidate_is_graded(problem, content, expected):
    assert get_outcome(problem, content) == expected


def test_outcome_depends_on_finish_reason():
    assert (
        get_outcome(KNAPSACK, f"{RIGHT} but wait, I should", finish_reason="length") == "no answer"
    )
    assert get_outcome(KNAPSACK, f"</think>{RIGHT} And so", finish_reason="length") == "solved"
    assert get_outcome(KNAPSACK, "<solution>[1, 3], 32", finish_reason="stop") == "solved"


SURROUNDING_TEXT = st.lists(
    st.text("abc XYZ019.,:()[]*`\n")
    | st.sampled_from(
        [
            "It is in <solution></solution> tags.",
            "I will use <solution> tags.",
            "<solution>...</solution>",
            "<solution>[...], ...</solution>",
            "<solution>[items], value</solution>",
            "<solution>your answer here</solution>",
            "It is between the <solution> tag and the </solution> tag.",
            r"I put it in \boxed{answer}.",
            "No <think> section is needed.",
            r"I put it in \boxed{}.",
            "Greedy gives 30 or 31, about 95%.",
            "```",
        ]
    ),
    max_size=4,
).map("\n".join)


@given(st.sampled_from(RIGHT_ANSWERS), st.booleans(), SURROUNDING_TEXT, SURROUNDING_TEXT)
def test_text_around_a_right_answer_changes_nothing(right, boxed, before, after):
    problem, text = right
    answer = rf"$\boxed{{{text}}}$" if boxed else f"<solution>{text}</solution>"
    assert get_outcome(problem, f"{before}\n{answer}\n{after}") == "solved"


@pytest.mark.parametrize(
    ("problem", "content"),
    [
        (KNAPSACK, r"\boxed{[1, 3]}, \boxed{32}"),
        (KNAPSACK, r"Value: $\boxed{32}$. Items: $\boxed{[1, 3]}$"),
        (KNAPSACK, r"Take \boxed{1, 3} for a total of \boxed{32}"),
        (KNAPSACK, r"$\boxed{[1, 3]}$ with total value 32."),
        (KNAPSACK, r"Items [1, 3], total \boxed{32}"),
        (KNAPSACK, r"\boxed{[1, 3], 32} So the best value is \boxed{32}."),
        (KNAPSACK, "<solution>[1, 3]</solution> <solution>32</solution>"),
        (KNAPSACK, "<answer>\u30101\u30013\u3011\uff0c\uff13\uff12\u3002</answer>"),
        (KNAPSACK, "Final answer: [1, 3], 32"),
        (ADH, r"\boxed{[ADH]} of length \boxed{3}"),
        (ADH, r"\boxed{\text{ADH}} of length \boxed{3}"),
        (COINS, r"\boxed{9, 7, 7}, so \boxed{3} coins"),
        (OPEN, r"\boxed{\dbinom{14}{7} = \frac{14!}{7! \cdot 7!} = 3{,}432}"),
        (OPEN, r"<solution>[], 14!/(7! 7!) = 3432</solution>"),
    ],
)
def test_answer_in_parts_or_with_a_formula_is_solved(problem, content):
    assert get_outcome(problem, content) == "solved"


@pytest.mark.parametrize(
    "content",
    [
        r"\boxed{[1, 3]} with \boxed{30} or \boxed{32}",
        r"\boxed{[2, 3]} or \boxed{[1, 3]}, \boxed{32}",
        r"\boxed{[1, 3]}, but not \boxed{32}",
        r"\boxed{[2, 3], 32} or \boxed{[1, 3], 32}",
    ],
)
def test_hedged_part_is_not_solved(content):
    assert get_outcome(KNAPSACK, content) != "solved"


def test_two_optimal_solutions_are_not_a_hedge():
    problem = {"type": "lcs", "a": "AB", "b": "BA"}
    assert get_outcome(problem, r"\boxed{[A], 1} or \boxed{[B], 1}") == "solved"
