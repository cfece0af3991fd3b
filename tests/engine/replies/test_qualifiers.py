"""Wording next to an answer that resembles a hedge or a negation, and wording that is one."""

import pytest

from tests.engine.replies.test_all_games import CASES, format_answers, score_text
from tests.engine.replies.test_selection import is_solved

COMMITMENTS = [
    # The predicate has a complement, so it is not about the answer.
    "{right}\n\nIt is impossible to do better.",
    "{right}\n\nIt isn't possible to improve this further.",
    "{right}\n\nThis is not the only solution.",
    "{right} is not the only answer, but it is optimal.",
    "{right}\n\nThis is not the answer greedy gives.",
    "{right}\n\nIt would be a mistake to use greedy.",
    "{right}\n\nThe result is False wherever the key differs.",
    "{right}\n\nThis is not right-aligned.",
    "{right}\n\nIt won't work in standard Python without the library.",
    "{right}\n\nIgnore this if you only need the number.",
    "{right}\n\nSorry, I made a mistake.",
    # A double negation, or a negation of something else.
    "There is no solution other than {right}",
    "All candidates are ruled out except {right}",
    "We ruled out everything except {right}",
    "It can't be anything but {right}",
    "Anything other than {right} fails a check.",
    "Is greedy optimal? It is not:\n\n{right}",
    "Checking whether greedy is optimal: it is not\n\nFinal answer: {right}",
    "Instead of that, the answer is {right}",
    "Is it {right}? No contradictions, so yes.",
    "Isn't it {right}? Yes it is.",
    "{right} (not {wrong})",
    "Correct: {right}\nIncorrect: {wrong}",
    # The first candidate is rejected, so the second is not an alternative to it.
    "{wrong}\n\nThat violates clue 2. Let me try the other possibility:\n\n{right}",
    "{wrong}\n\nThis uses too many layers. An alternative:\n\n{right}",
    "{wrong}\n\nBut this does not handle ties. Alternatively:\n\n{right}",
    "{wrong}\n\nOr, more precisely:\n\n{right}",
]
NON_COMMITMENTS = [
    "{wrong}\n\nIf that is wrong, then {right}",
    "{wrong}\n\nIf that fails, try {right}",
    "{wrong}\n\nBackup answer: {right}",
    "{wrong}\n\nOr it could actually be {right}",
    "{wrong}\n\nIt might instead be {right}",
    "{wrong}\n\nIt is also possible that the answer is {right}",
    "{wrong} oder {right}",
    "Guess 1: {wrong}\nGuess 2: {right}",
    "1. {wrong}\n2. {right}",
    "(a) {wrong}\n(b) {right}",
    "The answer certainly isn't {right}",
    "It is unlikely to be {right}",
    "It is wrong to say the answer is {right}",
    "Incorrect: {right}",
    "{right} can be ruled out.",
    "{right}\n\nThat is wrong because it breaks a rule.",
    "{right}\n\nThe above is wrong.",
    "{right}\n\nWait, I made a mistake. I give up.",
]


@pytest.mark.parametrize("env", CASES)
def test_only_commitments_are_solved(env):
    phrasings = COMMITMENTS + NON_COMMITMENTS
    solved = [one for one in phrasings if score_text(env, format_answers(env, None, one)).solved]
    assert solved == COMMITMENTS


@pytest.mark.parametrize(
    "text",
    [
        "<solution>3</solution>\nA common mistake is to think that the answer is 4.",
        "<solution>3</solution>\nNo error found. The runner-up answer is 4.",
        "<solution>3</solution>\nIf substitutions actually cost 2, the answer would be 4.",
        "<solution>3</solution>\nActually, greedy gives \\boxed{4}.",
        "<solution>Insert a and t, then replace n.</solution>\n<answer>3</answer>",
        r"6/2!=\boxed{3}",
        r"\boxed{3} / 8 characters differ",
        r"\boxed{3}, maybe 90% sure.",
    ],
)
def test_other_number_in_a_remark_does_not_replace_the_answer(text):
    assert is_solved(text)


@pytest.mark.parametrize(("alternative", "expected"), [("[3, 1]", True), ("[2, 3]", False)])
def test_alternative_that_repeats_part_of_the_answer_is_not_a_hedge(alternative, expected):
    text = f"<solution>[1, 3], 21</solution> (or {alternative})"
    assert score_text("dynamic-programming", text).solved == expected


@pytest.mark.parametrize("env", CASES)
def test_tags_may_have_markdown_escapes(env):
    assert score_text(env, rf"\<answer\>{CASES[env].right}\</answer\>").solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize(
    "exchange",
    [
        "<tool_call>f</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>{}</tool_response>"
        "<|im_end|>\n<|im_start|>assistant\n",
        "f()<|eom_id|><|start_header_id|>ipython<|end_header_id|>\n\n{}<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "f()<\uff5cend\u2581of\u2581sentence\uff5c><\uff5ctool\u2581outputs\u2581begin\uff5c>{}"
        "<\uff5ctool\u2581outputs\u2581end\uff5c>",
    ],
)
def test_only_text_after_decoded_tool_results_is_the_reply(env, exchange):
    right = format_answers(env, None, "{right}")
    # In fog the call may be a ping, and the text after it an invented reading.
    assert score_text(env, exchange.format(1) * 2 + right).solved == (env != "vf-thick-fog")
    assert not score_text(env, exchange.format(right) + "I give up.").solved


def test_program_stub_is_not_a_candidate():
    text = "{right}The signature was:\n```python\ndef index(i, seq=tokens):\n    return ...\n```"
    env = "transformerpuzzles"
    assert score_text(env, format_answers(env, None, text)).solved
