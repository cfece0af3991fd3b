import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from tests.engine.csp.oracle import PETS, PETS_ANSWER

GAME = engine.load("logic-puzzle-solver", min_turns=1)


PIECES = ["<answer>", "</answer>", "<deductions>", "</deductions>", "<question>", "</question>"]
PIECES += [
    "Alice",
    "Bob",
    "red",
    "cat",
    ":",
    "|",
    "|-|",
    "{",
    "}",
    "(",
    ")",
    "\n",
    " clues 1-",
    "9",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40))
def test_any_reply_gets_a_score(pieces):
    task, messages = GAME.task_from(PETS), [{"role": "assistant", "content": "".join(pieces)}]
    assert 0 <= GAME.score(task, messages).reward <= 1
    assert len(GAME.respond(task, messages)) <= 1


@pytest.mark.parametrize(
    "piece", [*PIECES, "Alice cat\n", "|a|\n", "clue 1-9999 ", " ", ",", "\u0316\u0315"]
)
def test_long_repetition_in_every_tag_gets_a_score(piece):
    flood = "".join(
        f"<{tag}>Bob red\nclue 1{piece * 20_000}</{tag}>" for tag in ("deductions", "question")
    )
    text = f"{flood}<answer>{piece * 5_000}</answer><answer>{PETS_ANSWER}</answer>"
    assert GAME.score(GAME.task_from(PETS), [{"role": "assistant", "content": text}]).solved


RIGHT = f"<answer>{PETS_ANSWER}</answer>"
WRONG = RIGHT.replace("red", "blue")


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ({"content": f"{RIGHT} It is in <answer></answer> tags."}, "solved"),
        ({"content": f"{RIGHT} As in <answer>the grid</answer>."}, "solved"),
        ({"content": f"I will use <answer> tags. {WRONG} No: {RIGHT}"}, "solved"),
        ({"content": f"No <think> section is needed. {RIGHT}"}, "solved"),
        ({"content": f"{RIGHT}\nHuman: again\nAssistant: {WRONG}"}, "solved"),
        ({"content": RIGHT.removesuffix("</answer>"), "finish_reason": "stop"}, "solved"),
        ({"content": f"[THINK]{RIGHT}[/THINK]I give up."}, "no answer"),
        ({"content": f"{RIGHT} but wait, I should", "finish_reason": "length"}, "no answer"),
        ({"content": None}, "no answer"),
    ],
)
def test_last_visible_answer_is_graded(message, outcome):
    assert GAME.score(GAME.task_from(PETS), [{"role": "assistant", **message}]).outcome == outcome
