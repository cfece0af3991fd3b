import pytest

import engine
from engine.evaluation.diagnostics import Diagnostic, detect_diagnostics
from engine.messages import assistant, user
from tests.support.scripted_server import TOOL_CALL


@pytest.mark.parametrize(
    ("content", "finish_reason", "is_detected"),
    [(None, "stop", True), ("answer", "stop", False), (None, "length", False)],
)
def test_finished_reply_with_only_reasoning_is_detected(content, finish_reason, is_detected):
    reply = assistant(content) | {"reasoning_content": "answer", "finish_reason": finish_reason}
    expected = [Diagnostic.REASONING_ONLY] * is_detected
    assert detect_diagnostics([user("Question"), reply], [], []) == expected


@pytest.mark.parametrize(
    ("prompt_length", "counts", "is_detected"),
    [
        (900, [300, 400, 500], False),
        (900, [300, 500, 480], True),
        (900, [100, 100, 100], False),
        (900, [4096, 4096], True),
        (12_000, [4096], False),
        (40_000, [4096], True),
    ],
)
def test_truncated_prompt_is_detected_from_token_counts(prompt_length, counts, is_detected):
    messages = [user("x" * prompt_length), assistant("y")]
    assert detect_diagnostics(messages, counts, []) == [Diagnostic.PROMPT_TRUNCATED] * is_detected


def test_only_truncated_prompt_is_truncation_and_descriptions_name_remedy():
    assert [one for one in Diagnostic if one.is_truncation] == [Diagnostic.PROMPT_TRUNCATED]
    assert "OLLAMA_CONTEXT_LENGTH" in Diagnostic.PROMPT_TRUNCATED.description
    assert "--reasoning-parser" in Diagnostic.REASONING_ONLY.description
    assert '"actions": "text"' in Diagnostic.TOOLS_DROPPED.description


@pytest.mark.parametrize(
    ("counts", "has_tool_call", "is_detected"),
    [
        ([282], False, True),  # llama.cpp with SmolLM2, whose template has no tools
        ([282], True, False),
        ([450], False, False),
        ([10], False, False),
        ([], False, False),
    ],
)
def test_dropped_tools_are_detected_from_prompt_tokens(counts, has_tool_call, is_detected):
    game = engine.load("vf-thick-fog")
    reply = assistant("Answer: 0 0") | ({"tool_calls": [TOOL_CALL]} if has_tool_call else {})
    messages = [*game.prompt(game.task(0)), reply]
    expected = [Diagnostic.TOOLS_DROPPED] * is_detected
    assert detect_diagnostics(messages, counts, game.tools) == expected
    assert detect_diagnostics(messages, counts, []) == []
