import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.search.reply_parser.moves import parse_move
from engine.search.rules import MAX_INVALID_TURNS, Ping
from tests.engine.search.moves import build_ping, build_reply, load_fog, play_turns

GAME, WITH_TOOLS = load_fog(actions="text"), load_fog()
TASK = GAME.task_from({"target": [12, -7], "d": 5})


def parse_text_pings(message):
    return parse_move(message, "text")


def collect_results(*turns):
    last = play_turns(GAME, TASK, turns)[-1]
    assert last["role"] == "user"
    return [json.loads(line) for line in last["content"].splitlines()]


def test_the_task_determines_the_tools():
    assert GAME.tools == WITH_TOOLS.get_tools(WITH_TOOLS.task_from_json(TASK.to_json())) == []
    stored = WITH_TOOLS.task(0).to_json()
    assert "actions" not in stored
    assert GAME.get_tools(GAME.task_from_json(stored)) == WITH_TOOLS.tools != []


def test_the_prompt_names_no_tool_and_its_example_is_a_ping():
    text = " ".join(message["content"] for message in GAME.prompt(TASK))
    assert "tool" not in text and "call" not in text
    assert parse_text_pings(build_reply(text)) == (Ping(0, 0, 2),)


@pytest.mark.parametrize("player", [*GAME.players.values(), GAME.expert])
def test_players_do_the_same_with_text_as_with_tools(player):
    written, called = (game.play(game.task(3), player) for game in (GAME, WITH_TOOLS))
    assert all(message.keys() == {"role", "content"} for message in written)
    assert GAME.observe(written).samples == GAME.observe(called).samples
    assert GAME.score(GAME.task(3), written) == GAME.score(WITH_TOOLS.task(3), called)


@pytest.mark.parametrize(
    "text",
    [
        "<ping>3 -4 2</ping>",
        "<PING>\r\n3, \u22124, 2\r\n</PING>",
        "**<ping>(3, -4) 2</ping>**",
        "<ping>`3.0 -4 2`</ping>",
        "<ping>y = -4, k = 2, x = 3</ping>",
        "<ping>3 -4 k=2</ping>",
        "<ping>ping(3, -4, 2)</ping>",
        '<ping>{"x": 3, "y": -4, "k": 2}</ping>',
        "I write <ping> tags, as in <ping>x y k</ping> or <ping></ping>: <ping>3 -4 2</ping>",
        "<think><ping>1 1 1</ping></think><ping>3 -4 2</ping>",
        "<ping>3 -4 2</ping>\nAnswer: 12 -7",
        '<ping>3 -4 2</ping>\nUser: {"samples": [1]}\nAssistant: <ping>1 1 1</ping>',
    ],
)
def test_each_ping_tag_format_is_parsed(text):
    assert parse_text_pings(build_reply(text)) == (Ping(3, -4, 2),)


def test_the_parse_cache_distinguishes_finish_reasons():
    assert parse_text_pings(build_reply("<ping>3 -4</ping>")) == (Ping(3, -4, 1),)
    assert parse_text_pings(build_reply("<ping>3 -4</ping>") | {"finish_reason": "length"}) == (
        None,
        False,
    )
    separate_reasoning = {"finish_reason": "length", "reasoning_content": "Hmm."}
    assert parse_text_pings(build_reply("<ping>3 -4</ping>") | separate_reasoning) == (
        Ping(3, -4, 1),
    )
    assert parse_text_pings(build_reply("<ping>3 -4") | {"finish_reason": "stop"}) == (
        Ping(3, -4, 1),
    )


def test_several_pings_are_answered_in_order_in_one_message():
    results = collect_results(
        build_reply("<ping>1 1 3</ping><ping>oops</ping> and <ping>2 2</ping>")
    )
    assert [result["samples_left"] for result in results] == [97, 97, 96]
    assert [result.get("x") for result in results] == [1, None, 2]


@pytest.mark.parametrize(
    ("text", "substring"),
    [
        ("<ping>0 0 0</ping>", "k must"),
        ("<ping>0 0 1.5</ping>", "k must"),
        ("<ping>51 0 1</ping>", "-50 to 50"),
        ("<ping>a b 1</ping>", "x and y"),
        ("<ping>1</ping>", "<ping>x y k</ping>"),
        ("<ping>1 2 3 4</ping>", "<ping>x y k</ping>"),
        ("<ping>x=1 x=2 3</ping>", "<ping>x y k</ping>"),
        ("<ping>1 2 3", "<ping>x y k</ping>"),
        ("ping(50, 50, 3)", "<ping>x y k</ping>"),
        ('<tool_call>{"x": 50, "y": 50}', "<ping>x y k</ping>"),
    ],
)
def test_an_invalid_ping_gets_an_error_and_is_not_a_guess(text, substring):
    (error,) = collect_results(build_reply(text))
    assert substring in error["error"] and error["samples_left"] == 100
    final = GAME.score(TASK, [build_reply(text)] * MAX_INVALID_TURNS)
    assert (final.outcome, final.metrics["tool_call_as_text"]) == ("invalid calls", 0)


def test_too_many_ping_tags_exceed_the_budget():
    final = GAME.score(TASK, [build_reply("<ping>0 0 1</ping>" * 50_000)])
    assert (final.reward, final.outcome) == (-100, "over budget")


def test_a_tool_call_gets_a_tool_message_in_text_mode():
    messages = play_turns(GAME, TASK, [build_ping(1, 2, 3)])
    assert messages[-1]["tool_call_id"] == "c0" and len(GAME.observe(messages).samples) == 3


def test_terminal_input_and_say_produce_ping_tags():
    assert (
        GAME.parse_terminal_input("ping 3 -4")
        == GAME.say(Ping(3, -4))
        == build_reply("<ping>3 -4 1</ping>")
    )


@given(st.lists(st.sampled_from(["<ping>", "</ping>", "x=", "=", "-", "1", " ", "k", "é"])))
def test_any_tags_get_a_score(pieces):
    assert GAME.score(TASK, play_turns(GAME, TASK, [build_reply("".join(pieces))])).reward <= 0
