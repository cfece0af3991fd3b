import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.replies import MAX_REPLY_CHARS, last_tagged, plain, unwrap_boxes, visible_text
from engine.replies.wrappers import find_boxed_answers

ANSWER = "<solution>7</solution>"


def extract_answer(content, **fields):
    return last_tagged(
        visible_text({"role": "assistant", "content": content, **fields}, "solution"), "solution"
    )


@pytest.mark.parametrize(
    "content",
    [
        ANSWER,
        f"<think><solution>1</solution></think>{ANSWER}",
        f"<solution>1</solution></think>{ANSWER}",
        f"{ANSWER}<think><solution>1</solution>",
        f"<think>hm</think>{ANSWER}</think>",
        f"I will use <solution> tags. {ANSWER}",
        f"<solution>1</solution>\r\n{ANSWER} <solution>2",
        ANSWER.upper(),
        [{"type": "text", "text": "<solution>"}, {"type": "text", "text": "7</solution>"}],
        [{"type": "text", "text": ANSWER}, {"type": "reasoning", "text": "<solution>1</solution>"}],
        "<solution>" * 100_000 + ANSWER,
        "x" * MAX_REPLY_CHARS + ANSWER,
    ],
    ids=range(12),
)
def test_the_last_complete_visible_answer_counts(content):
    assert extract_answer(content, reasoning_content="<solution>1</solution>") == "7"


@pytest.mark.parametrize(
    "content",
    [None, "", [], 7, [None], f"<think>{ANSWER}</think>", f"<THINK>{ANSWER}", "<solution>7"],
)
def test_reasoning_or_empty_content_is_no_answer(content):
    assert extract_answer(content) is None


@pytest.mark.parametrize("text", ["**-7**", "`-7`", "```python\n-7\n```", " \u22127\u00a0"])
def test_plain_strips_markup(text):
    assert plain(text) == "-7"


@given(st.lists(st.sampled_from(["<a>", "</a>", "<", ">", "x", "/"]), max_size=12).map("".join))
def test_last_tagged_matches_a_reference_scan(text):
    expected = opened = None
    for tag in re.finditer("</?a>", text):
        if tag[0] == "</a>" and opened is not None and text[opened : tag.start()] not in ("", "/"):
            expected = text[opened : tag.start()]
        opened = tag.end() if tag[0] == "<a>" else None
    assert last_tagged(text, "a") == expected


DRAFT = "<solution>1</solution>"
MARKER_PAIRS = [
    ("<think>", "</think>"),
    ("<Thinking>\n", "\n</Thinking>\n"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<longcat_think>", "</longcat_think>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisMy guess is ", "assistantfinal"),
    ("analysis", "assistantfinal"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKER_PAIRS)
def test_reasoning_block_of_each_model_family_is_removed(opening, closing):
    for opened in (opening, ""):
        assert extract_answer(f"{opened}{DRAFT}{closing}I give up.") is None
        assert extract_answer(f"{opened}{DRAFT}{closing}{ANSWER}") == "7"
        assert extract_answer(f"{opened}{DRAFT}{closing}{ANSWER} So", finish_reason="length") == "7"
    assert extract_answer(f"{opening}So {DRAFT}") is None


@pytest.mark.parametrize(
    "reasoning",
    [
        f"{DRAFT} but wait, I should",
        f"I may think inside <think></think> tags. {DRAFT} but wait",
        f"The prompt says to use <think>...</think>, so: {DRAFT} but",
        f"I must write **</think>** first. {DRAFT} but",
        f"<think></think> is the format. {DRAFT} but",
        f"I must end with </think> first. {DRAFT} but",
        f"I must write `</think>` first. {DRAFT} but",
    ],
)
@pytest.mark.parametrize(
    "reason", ["length", "MAX_TOKENS", {"type": "length"}, "model_context_window_exceeded"]
)
def test_truncated_reply_without_closed_reasoning_has_no_answer(reasoning, reason):
    assert extract_answer(reasoning, finish_reason=reason) is None
    assert extract_answer(reasoning, finish_reason=reason, reasoning_content=reasoning) is None
    assert extract_answer(reasoning, finish_reason="stop") == "1"


def test_truncated_reply_counts_with_separate_reasoning():
    assert extract_answer(f"{ANSWER} That", finish_reason="length", reasoning_content="Hm.") == "7"
    parts = [{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": ANSWER}]
    assert extract_answer(parts, finish_reason="length") == "7"


def test_closing_tag_removed_by_a_stop_string_is_restored():
    assert extract_answer("So:\n<solution>7", finish_reason="stop") == "7"
    assert extract_answer("So:\n<solution>7", finish_reason="stop_sequence") == "7"
    assert extract_answer("Hm.</think><solution>7", finish_reason="length") is None
    assert extract_answer("I cannot fill in the <solution> tag.", finish_reason="stop") is None


@pytest.mark.parametrize(
    "turn",
    [
        "\nHuman: ",
        "\n\n**User:** ",
        "<|im_start|>user\n",
        "\nuser\n",
        "Human: ",
        "\nuser: ",
        "\n### User\n",
        "\n[User]: ",
        "\n### Instruction:\n",
        "\nQ: ",
        "<\uff5cUser\uff5c>",
        "<|eot_id|>",
    ],
)
def test_an_invented_turn_does_not_replace_the_answer(turn):
    assert extract_answer(f"{ANSWER}{turn}Sure?\nAssistant: {DRAFT}") == "7"
    assert extract_answer(f"You asked:{turn}Solve it.\nAssistant: {ANSWER}") == "7"


REMARKS = st.lists(
    st.sampled_from(
        [
            "It is in <solution></solution> tags.",
            "It goes in <solution>...</solution>.",
            "It lies between <solution> and </solution>.",
            "No <think> section is needed.",
            "It lies between the <solution> tag and the </solution> tag.",
            "I skip <think>.",
            "There is no </think> tag here.",
            "I used neither `<think>` nor `</think>`.",
            "Without [THINK] tokens, then.",
            "No **<think>** is needed, nor *</think>*.",
            "Note: <think> stays shut, like \u201c</think>\u201d.",
            "<think> is not needed.",
            "I use no <think>-tags.",
            "不需要<think>标签。",
            "This analysis is final.",
            "<think>Checking.</think>",
            "User: is a prefix that I do not use.",
        ]
    ),
    max_size=4,
)


@given(REMARKS, REMARKS, st.sampled_from([" ", "\n", "\r\n\r\n"]), st.sampled_from([None, "stop"]))
def test_text_around_an_answer_never_changes_it(before, after, gap, reason):
    assert extract_answer(gap.join([*before, ANSWER, *after]), finish_reason=reason) == "7"


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        (r"$\boxed{1}$, no: \boxed{\text{3 edits}} in \boxed{}", ["1", r"\text{3 edits}", ""]),
        ("<|begin_of_box|>3<|end_of_box|>", ["3"]),
        (r"\boxed{3", []),
        (r"\boxed{" * 100_000, []),
    ],
    ids=range(4),
)
def test_box_contents_are_extracted(text, contents):
    assert [box.text for box in find_boxed_answers(text)] == contents
    assert all(content in unwrap_boxes(text) for content in contents)


@pytest.mark.parametrize(
    "closing", ["Done </think>```\n", "**Done**</think>**Answer** ", "\n[BEGIN FINAL RESPONSE]\n"]
)
def test_closing_marker_next_to_markup_ends_reasoning(closing):
    assert extract_answer(f"{DRAFT} {closing}I give up.") is None
    assert extract_answer(f"{DRAFT} {closing}{ANSWER} So", finish_reason="length") == "7"


@pytest.mark.parametrize(
    ("text", "is_solved"),
    [
        (r"Not \boxed{4}, \boxed{3}.", True),
        (r"It is not \boxed{4}, \boxed{3} or \boxed{5}.", False),
        (r"The distance is \boxed{3}. Why not \boxed{2}? Two edits are too few.", True),
        ("</s></s><solution>3</solution></s>", True),
        ("<solution>3</solution>. Wait, no.", False),
        ("<solution>3</solution> Wait, no edit can be saved.", True),
        ("<scratchpad><solution>3</solution></scratchpad>", False),
        ("<scratchpad><solution>4</solution></scratchpad><solution>3</solution>", True),
    ],
)
def test_contrasts_questions_padding_and_scratchpads(text, is_solved):
    game = engine.load("dynamic-programming")
    task = game.task_from({"type": "edit_distance", "a": "kitten", "b": "sitting"})
    assert game.score(task, [{"role": "assistant", "content": text}]).solved == is_solved
