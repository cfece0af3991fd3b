import json

import pytest

import engine
from engine.messages import assistant
from engine.search.rules import Guess, Ping
from engine.taskfile import RequestFailedError, grade_row, grade_transcript, task_row
from tests.support.message_formats import (
    ENCODERS,
    encode_conversation,
    to_anthropic_message,
    to_object,
)

GAME = engine.load("dynamic-programming")
TASK = GAME.task_from({"type": "edit_distance", "a": "flaw", "b": "lawn"})
ROW = task_row(GAME, TASK, None)
RIGHT = assistant("<solution>2</solution>") | {"finish_reason": "stop"}


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize("convert", [lambda value: value, to_object, json.dumps, repr])
def test_completion_in_any_format_is_graded(encode, convert):
    graded = grade_transcript(ROW | {"completion": convert(encode(RIGHT))})
    assert graded.score.solved and graded.messages == [*GAME.prompt(TASK), RIGHT]
    truncated = encode(RIGHT | {"finish_reason": "length"})
    assert not grade_row(ROW | {"completion": convert(truncated)}).solved


def test_list_of_one_text_is_graded():
    assert grade_row(ROW | {"completion": [RIGHT["content"]]}).solved


@pytest.mark.parametrize(
    "cells",
    [
        {"stop_reason": "max_tokens"},
        {"done_reason": "length"},
        {"finish_reason": "incomplete"},
        {"finish_reason": "repetition"},
        {"status": "incomplete"},
    ],
)
def test_truncation_column_overrides_stop_in_the_message(cells):
    assert not grade_row(ROW | {"completion": RIGHT} | cells).solved


def test_unrelated_status_column_is_ignored():
    assert grade_row(ROW | {"completion": RIGHT, "status": "failed", "type": "mine"}).solved


@pytest.mark.parametrize(
    "cells",
    [
        {"completion": "", "finish_reason": "abort"},
        {"completion": None, "finish_reason": "error"},
        {"completion": RIGHT | {"finish_reason": "content_filter"}},
        {"completion": {"object": "response", "status": "failed", "output": []}},
    ],
)
def test_failed_request_raises_its_own_error(cells):
    with pytest.raises(RequestFailedError, match="the request failed"):
        grade_row(ROW | cells)


def play_fog(actions):
    game = engine.load("vf-thick-fog", actions=actions)
    task = game.task_from({"target": [9, -4], "d": 5})
    moves = map(game.say, [Ping(50, 50, 3), Ping(50, -50, 3), Guess(9, -4)])
    return task_row(game, task, None), game.play(task, lambda _: next(moves))


@pytest.mark.parametrize("actions", ["tools", "text"])
def test_fog_transcript_with_omitted_pings_is_refused(actions):
    row, messages = play_fog(actions)
    assert grade_row(row | {"messages": messages}).reward == 600 - 6
    assert grade_row(row | {"messages": messages[2::2]}).reward == 600 - 6
    with pytest.raises(engine.InputError, match="with no pings"):
        grade_row(row | {"messages": [*messages[:2], messages[-1]]})
    trimmed = [*messages[:2], *messages[4:]]
    for stored in (trimmed, encode_conversation(trimmed, to_anthropic_message)):
        with pytest.raises(engine.InputError, match="replaying its pings gives"):
            grade_row(row | {"messages": stored})


def test_fog_transcript_with_altered_readings_is_refused():
    row, messages = play_fog("tools")
    result = json.loads(messages[3]["content"])
    result["samples"][0] += 1
    messages[3] = messages[3] | {"content": json.dumps(result)}
    with pytest.raises(engine.InputError, match="replaying its pings gives"):
        grade_row(row | {"messages": messages})
