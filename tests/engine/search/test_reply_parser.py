import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.messages import to_assistant_message
from engine.search.reply_parser.moves import parse_move
from engine.search.reply_parser.pings import parse_ping_call
from tests.engine.search.moves import build_reply, build_tool_calls


def parse_tools_move(message):
    return parse_move(to_assistant_message(message), "tools")


@pytest.mark.parametrize(
    "text",
    [
        "12 -7",
        "(12, -7)",
        "x=12, y=-7",
        "y = -7 and x = 12",
        r"\boxed{12, -7}",
        r"$\boxed{\left(12,\; -7\right)}$ after 3, 4 rounds",
        r"\(x = 12\), \(y = -7\), in 3 tries",
        "12 \u22127",
        "(+12,-7).",
        "12.0, -7.0",
        "Answer: 12 -7 (used 18 of 100 pings)",
        "Answer: 12 -7, although (13, -7) is close",
        "I pinged (50, 50), so 12 -7",
        "The target is at (12, -7), with chances 0.9, 0.1 and 5, 10%",
        "It is (12, -7), as ping(3, 4) confirmed",
        "**Final answer:** `(x, y) = (12, -7)`\r\nI used 2, 3 rounds.",
        "Answer:\n- x: 12\n- y: -7\nPings: 30",
        "```\n12 -7\n```",
        '{"x": 12, "y": -7}',
        "I will use <answer> tags. <ANSWER>12 -7</ANSWER> 1 2",
        "Answer: 1 2. No, wait. Answer: 12 -7",
        "My first guess (3, 4) was ruled out, which leaves (12, -7)",
        "Best guess: (12, -7). Second-best guess: (13, -7)",
        "<think>Answer: 1 2</think>12 -7",
        "Answer: 1 2</think>12 -7",
        "The first coordinate is 12.\nThe second is -7.",
        "5 12 -7",
        r"$y = \boxed{-7}$, $x = \boxed{12}$",
        "Answer: 1 2. Wait, that is wrong: the target is (12, -7).",
        "Answer: (12, -7), or x=12, y=-7",
        '{"y": -7, "x": 12}',
        '{"answer": {"x": 12, "y": -7}, "pings": 30, "d": 5}',
        "Answer: (y, x) = (-7, 12)",
        "Answer:\n1. x = 12\n2. y = -7",
        "x = 12.\ny = -7.\nUsed 20 pings",
        "target_y = -7, target_x = 12",
        "The x-coordinate is 12 and the y-coordinate is -7, after 30 pings",
        "Final answer: the target is at (12, -7), though (13, -7) is also possible.",
        "Answer \u2014 12 \u20147 (18, 100)",
        "(12, - 7)",
        "Answer: __12 -7__",
        "So...12 -7",
        "Answer: 12 -7\n\nWhy this answer: 157 and 131 are the midpoints.",
        "Answer: 12 -7\n(in the format Answer: 3 -8)",
        "Answer: 12 -7\nAlternative guess: (13, -7)",
        "Answer: 12 -7\nMy next guess would be (13, -7).",
        "If I guess (3, 4) I lose. So (12, -7)",
        "I could guess (11, -7) or (12, -7). The target is (12, -7).",
        "Guess: (12, -7), not (13, -7)",
        "I'll guess (12, -7), not (13, -7)",
        "The target is (12, -7), out of 10,201 cells.",
        "The target is (12, -7) with d=5, 30 pings used",
        "Target: (12, -7)\nReadings: 95, 97, 99.",
        "It is x=12 y=-7. Samples were [95, 97, 99, 98].",
        "12.0 -7.0",
        "I'm going with (12, -7), seen from (50, 50)",
        "Probably (12, -7) rather than (13, -7).",
        "Best estimate (12, -7), which fits the corners (50, 50) and (50, -50).",
        "The target is located at coordinates (12, -7), 5 away from (10, -4).",
        "Best estimate: (11, -7). After more samples I conclude (12, -7).",
        "It's at (12, -7), seen from (50, 50)",
        "I believe the target to be (12, -7); readings 95 97",
        "We have (12, -7). Readings: 95 97 99",
        "The location is (12, -7), and the corner (50, 50) gave 95.",
        "The target is (12, -7), with d one of 4, 5.",
        "(12, -7), with d one of 4, 5",
        "My pick for this one, then, (12, -7) where d lies in [4, 5]",
        "The target is (12, -7). I pinged (50, 50) and (-50, 50).",
        "The target is probably at 12, -7, as seen from (50, 50).",
        "The most likely cell is (12, -7), and the second most likely cell is (13, -7).",
        "12 -7\nThe corners were (50, 50) and (50, -50).",
        "If the target is (3, 4), nothing fits, unlike at (12, -7)",
        "The target is (3, 4)? No.\n12 -7",
        "I probed (50, 50) and (50, -50), and got to 12, -7",
        "I probed (50, 50); (12, -7) is my guess",
        "analysisMy guess is (3, 4), hmm.assistantfinal12 -7",
        "[THINK]Answer: 3 4[/THINK]12 -7",
        "No <think> section is needed. Answer: 12 -7",
        "<answer>12 -7</answer> It is in <answer></answer> tags.",
        "<|begin_of_box|>12 -7<|end_of_box|>",
        "12 -7\nHuman: Are you sure?\nAssistant: Answer: 3 4",
        "Answer: 12 -7, in the form <ping>x y k</ping>",
        pytest.param("Answer: 12 -7\n" + "1.5, 3 " * 20_000, id="before a flood of numbers"),
        pytest.param("12 -7\n" + "So be it. " * 20_000, id="before a flood of words"),
        [{"type": "text", "text": "12 "}, {"type": "text", "text": "-7"}],
    ],
)
def test_guess_is_parsed_in_each_known_form(text):
    assert parse_tools_move(build_reply(text)) == ((12, -7), False)


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        [],
        "I cannot tell.",
        "Answer: 12 -7 or 11 -8",
        "Answer: (12, -7) or (12, -8)",
        "Answer: x=12, y=-7 or x=11, y=-8",
        "I guess (11, -8), or maybe (12, -7)",
        "It is either (11, -8) or (12, -7).",
        "11 -8 or 12 -7",
        "The answer is not 12 -7",
        "The target is not at (12, -7).",
        "Answer: 12 -7\nWait, that is wrong.",
        "12",
        "<think>12 -7</think>",
        "<think>Answer: 12 -7",
        "[THINK]Answer: 12 -7[/THINK]I give up.",
        "◁think▷Answer: 12 -7◁/think▷I give up.",
        "(1, 2) is out. Answer: 12.5, -7",
        pytest.param("Answer: " + "9" * 5000 + " 1", id="5,000 digits"),
    ],
)
def test_reply_without_a_visible_cell_has_no_guess(text):
    assert parse_tools_move(build_reply(text)) == (None, False)


@pytest.mark.parametrize("actions", ["tools", "text"])
def test_truncated_reasoning_has_no_guess(actions):
    def parse_guess(text, **fields):
        return parse_move(build_reply(text) | {"finish_reason": "length"} | fields, actions).guess

    assert parse_guess("Answer: 12 -7, but wait, I should") is None
    assert parse_guess("Hmm.</think>Answer: 12 -7, because the") == (12, -7)
    assert parse_guess("Answer: 12 -7, because the", reasoning_content="Hmm.") == (12, -7)


ANSWERS = [
    "Answer: 12 -7",
    "12 -7",
    "(12, -7)",
    "x=12, y=-7",
    "The target is at (12, -7).",
    "So 12, -7.",
    r"$\boxed{12, -7}$",
    "<answer>12 -7</answer>",
]
REMARKS = [
    "I used 18 of 100 pings.",
    "The noise d is one of 4, 5.",
    "d lies in [4, 9].",
    "I pinged (50, 50) and (50, -50).",
    "From the corner (-50, 50) the readings were 95, 97.",
    "x + y = 5 and x - y = 19.",
    "Samples: 30, 12",
    "Confidence: 98.5%",
    "No <think> section is needed.",
    "The answer goes in <answer></answer> tags.",
    "Pings are written <ping>x y k</ping>.",
    "<think>Answer: 3 4</think>",
    "That is my final answer.",
    "Good luck!",
]
SURROUNDING_TEXT = st.lists(st.sampled_from(REMARKS), max_size=3)


@given(
    SURROUNDING_TEXT,
    st.sampled_from(ANSWERS),
    SURROUNDING_TEXT,
    st.sampled_from(["\n", "\n\n", "\r\n"]),
)
def test_text_that_offers_no_other_answer_changes_nothing(before, answer, after, gap):
    message = build_reply(gap.join([*before, answer, *after]))
    assert parse_move(message, "tools") == parse_move(message, "text") == ((12, -7), False)


@pytest.mark.parametrize("form", ["{}", "({})", "Answer: {}", "It is [{}], after 3 rounds"])
@pytest.mark.parametrize(
    ("pair", "guess"),
    [("1,200, -3,400", (1200, -3400)), ("1,200 -7", (1200, -7)), ("5,100", (5, 100))],
)
def test_thousands_separators_are_parsed(form, pair, guess):
    assert parse_tools_move(build_reply(form.format(pair)))[0] == guess


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"x": 50, "y": 50}',
        'My guess is (1, 2). <tool_call>\n{"name": "ping", "arguments": {"x": 5, "y": 5}}',
        '{"name": "ping", "parameters": {"x": 50, "y": 50}}',
        '[TOOL_CALLS]ping[ARGS]{"x": 50, "y": 50}',
        '<function=ping>{"x": 50, "y": 50}</function>',
        '{"x": 50, "y": 50, "k": 3}',
        "<ping>50 50 3</ping>",
        "[ping(x=50, y=50, k=3)]",
        "I will start.\n```python\nping(50, 50)\n```",
    ],
)
def test_a_tool_call_left_as_text_is_not_a_guess(text):
    assert parse_tools_move(build_reply(text)) == (None, True)


def test_a_marked_answer_after_a_call_left_as_text_counts():
    text = '<tool_call>{"x": 50, "y": 50}</tool_call> Answer: 12 -7'
    assert parse_tools_move(build_reply(text)) == ((12, -7), True)


@pytest.mark.parametrize(
    "piece",
    ["<answer>", "Answer: ", "1.5 ", "9", "x=", "(", " ", "-", "ping(", '"k":', "guess is "],
)
def test_answer_is_found_after_long_repetition(piece):
    assert parse_tools_move(build_reply(piece * 100_000 + "\nAnswer: 12 -7"))[0] == (12, -7)
    assert parse_tools_move(build_reply(piece * 100_000)) == (None, False)


@pytest.mark.parametrize(
    ("arguments", "ping"),
    [
        ('{"x": 1, "y": -2}', (1, -2, 1)),
        ('{"x": 1, "y": -2, "k": null}', (1, -2, 1)),
        ('{"x": "1", "y": -2.0, "k": "3"}', (1, -2, 3)),
        (json.dumps('{"x": 1, "y": -2, "k": 3}'), (1, -2, 3)),
        ({"x": 1, "y": -2, "k": 3}, (1, -2, 3)),
    ],
)
def test_argument_encodings_are_parsed(arguments, ping):
    assert parse_ping_call(build_tool_calls(arguments)["tool_calls"][0]) == ping
    flat_call = {"name": "ping", "arguments": arguments}
    assert list(parse_tools_move(build_reply("") | {"tool_calls": [flat_call]})) == [ping]


@pytest.mark.parametrize("name", ["Ping", "functions.ping", "ping<|channel|>commentary"])
def test_tool_name_variants_are_accepted(name):
    assert list(parse_tools_move(build_tool_calls('{"x": 1, "y": -2}', name=name))) == [(1, -2, 1)]


PIECES = ["Answer:", "\\boxed{", "x=", "y=", "-", "12", "7", ".", ",", " ", "\n", "(", ")", "1e9"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("xyk"), inner),
    max_leaves=5,
)


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_parses_to_two_integers_or_none(text):
    guess, _ = parse_tools_move(build_reply(text))
    assert guess is None or [type(number) for number in guess] == [int, int]


@given(JSON)
def test_any_call_parses_to_a_ping_or_an_error_message(value):
    for call in build_tool_calls(value, json.dumps(value))["tool_calls"]:
        found = parse_ping_call(call)
        assert isinstance(found, str) or ({type(n) for n in found} == {int} and found.k >= 1)
