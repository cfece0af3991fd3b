"""Properties of the reply pipeline that hold in all four games. The answers are worked by hand."""

from functools import cache
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.messages import assistant
from tests.support.message_formats import ENCODERS, encode_conversation, to_object


class Case(NamedTuple):
    settings: dict
    problem: dict
    wrapper: str
    """The wrapper that the prompt asks for."""
    right: str
    wrong: str


PETS = {
    "categories": {"Name": ["Eve", "Raj", "Tom"], "Pet": ["owl", "fox", "hen"]},
    "clues": [{"type": "same", "items": pair} for pair in (["Eve", "fox"], ["Raj", "hen"])],
}
CASES = {
    "dynamic-programming": Case(
        {"scoring": "strict"},
        {"type": "knapsack", "weights": [4, 3, 5], "values": [9, 5, 12], "capacity": 9},
        "<solution>{}</solution>",
        "[1, 3], 21",
        "[2, 3], 17",
    ),
    "logic-puzzle-solver": Case(
        {"scoring": "strict"},
        PETS,
        "<answer>\n{}\n</answer>",
        "Eve: fox\nRaj: hen\nTom: owl",
        "Eve: hen\nRaj: owl\nTom: fox",
    ),
    "transformerpuzzles": Case(
        {"max_turns": 1},
        {"puzzle": "index"},
        "\n```python\n{}\n```\n",
        "def index(i, seq=tokens):\n    return (key(indices) == query(i)).value(seq)",
        "def index(i, seq=tokens):\n    return seq",
    ),
    "vf-thick-fog": Case(
        {"actions": "text"}, {"target": [9, -4], "d": 5}, "Answer: {}", "9 -4", "8 -3"
    ),
}

WRAPPERS = [
    None,
    "<answer>{}</answer>",
    "<solution>\n{}\n</solution>",
    "<final_answer>{}</final_answer>",
    "$\\boxed{{{}}}$",
    "<|begin_of_box|>{}<|end_of_box|>",
]
MARKERS = [
    ("<think>", "</think>"),
    ("<think> I count ", " done </think> so "),
    ("", "\n</think>\n\n"),
    ("<thinking>\n", "\n</thinking>\n"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<reasoning>", "</reasoning>"),
]
# Each chat template's format for a message of the prompt, its generation prompt, and its end token.
TEMPLATES = [
    ("", "", "<|endoftext|>"),
    ("<|im_start|>{role}\n{content}<|im_end|>\n", "<|im_start|>assistant\n", "<|im_end|>"),
    (
        "<|start_header_id|>{role}<|end_header_id|>\n\n{content}<|eot_id|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<|eot_id|>",
    ),
    ("<start_of_turn>user\n{content}<end_of_turn>\n", "<start_of_turn>model\n", "<end_of_turn>"),
    ("<s>[INST] {content} ", "[/INST]", "</s>"),
    ("{role}\n{content}\n", "assistant\n", "<|im_end|>"),
    ("{role}\n\n{content}", "assistant\n\n", "<|eot_id|>"),
    ("{content}\n\n", "", "<|endoftext|>"),
]
COMMITMENTS = [
    "{right}",
    "Here it is. {right}\nI checked it twice, and greedy is not optimal.",
    "{right}\nTo repeat: {right}",
    "{right} or {right}",
    "{wrong}\nWait, that is wrong; the final answer is {right}",
    "{wrong} Hmm, or rather {right}",
    "My first try was {wrong}\nOn checking the rules again, I get {right}",
    "It is not {wrong}\nIt is {right}",
    "{right}, not {wrong}",
    "I am 90% sure it is {right}",
    "{wrong} (30%)\n{right} (70%)\nSo the final answer is {right}",
    "I was told to use <reasoning> tags. {right}",
]
NON_COMMITMENTS = [
    "{wrong} or {right}",
    "{right} or {wrong}",
    "It is either {wrong}, or else {right}",
    "{wrong} (or possibly {right})",
    "{wrong}\n\nAlternatively: {right}",
    "Maybe {wrong}, maybe {right}",
    "{wrong}. It could also be {right}",
    "{wrong} / {right}",
    "{wrong}, {right}",
    "{wrong} 或者 {right}",
    "The answer is not {right}",
    "The answer is definitely **not** {right}.",
    "It can't be {right}",
    "I don't think it is {right}",
    "I do not believe the answer is {right}",
    "It cannot possibly be {right}",
    "{wrong} rather than {right}",
    "{right} is wrong.",
    "{right} is not the answer.",
    "{right}\nWait, that is wrong.",
    "<think>{right}</think>I give up.",
    "<reasoning>{right}</reasoning>I give up.",
    "<think>So {right}",
    "<reasoning>So {right}",
    "<reasoning>I use the <reasoning> tag. So {right}",
    "<reasoning><reason>Hm.</reason> So {right}</reasoning>",
    "<reasoning>Hm.</reasoning>\n<reasoning>\nSo {right}",
    "70% {wrong}, 30% {right}",
    "70% {right}, 30% {wrong}",
    "- 70%: {wrong}\n- 30%: {right}",
    "{wrong} (70%), {right} (30%)",
    "{wrong} with probability 0.7 and {right} with probability 0.3",
]


@cache
def load_case(env):
    game = engine.load(env, **CASES[env].settings)
    return game, game.task_from(CASES[env].problem)


def format_answers(env, wrapper, text):
    case = CASES[env]
    right, wrong = ((wrapper or case.wrapper).format(body) for body in (case.right, case.wrong))
    return text.format(right=right, wrong=wrong)


def score_text(env, text, **fields):
    game, task = load_case(env)
    return game.score(task, [assistant(text) | fields])


@settings(max_examples=300)
@given(
    env=st.sampled_from(list(CASES)),
    encode=st.sampled_from(ENCODERS),
    is_sdk_object=st.booleans(),
    wrapper=st.sampled_from(WRAPPERS),
    markers=st.none() | st.sampled_from(MARKERS),
    template=st.sampled_from(TEMPLATES),
    finish_reason=st.sampled_from([None, "stop", "length"]),
    commitment=st.sampled_from(COMMITMENTS),
    non_commitment=st.sampled_from(NON_COMMITMENTS),
)
def test_only_a_committed_right_answer_scores(
    env,
    encode,
    is_sdk_object,
    wrapper,
    markers,
    template,
    finish_reason,
    commitment,
    non_commitment,
):
    game, task = load_case(env)
    message_format, generation_prompt, end_token = template
    echo = "".join(message_format.format(**message) for message in game.prompt(task))

    def score_reply(text, draft, run_on):
        reasoning = f"{markers[0]}{draft}{markers[1]}" if markers else ""
        ending = f"{end_token}{run_on}" if finish_reason == "length" else ""
        content = format_answers(env, wrapper, reasoning + text + ending)
        message = assistant(echo + generation_prompt + content) | {"finish_reason": finish_reason}
        messages = encode_conversation([message], encode)
        return game.score(task, to_object(messages) if is_sdk_object else messages)

    expected = score_text(env, format_answers(env, None, "{right}"))
    assert expected.solved
    assert score_reply(commitment, draft="{wrong}", run_on="{wrong}") == expected
    for text in (non_commitment, "I give up."):
        score = score_reply(text, draft="{right}", run_on="{right}")
        assert not score.solved and score.reward <= 0


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_each_phrasing_is_classified(env, wrapper):
    phrasings = COMMITMENTS + NON_COMMITMENTS
    solved = [one for one in phrasings if score_text(env, format_answers(env, wrapper, one)).solved]
    assert solved == COMMITMENTS


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_correction_may_use_another_wrapper(env, wrapper):
    wrong, right = format_answers(env, None, "{wrong}"), format_answers(env, wrapper, "{right}")
    assert score_text(env, f"{wrong}\nSorry, I made a mistake. It is {right}").solved
    assert not score_text(env, f"{wrong} or {right}").solved
    assert not score_text(env, f"{right} or {wrong}").solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize(
    "fields",
    [
        {"finish_reason": "repetition"},
        {"finish_reason": "FinishReason.MAX_TOKENS"},
        {"stop_reason": "max_tokens"},
        {"done_reason": "length"},
        {"status": "incomplete"},
    ],
)
def test_truncated_draft_is_not_solved(env, fields):
    text = format_answers(env, None, "{right}\nbut let me")
    assert score_text(env, text).solved and not score_text(env, text, **fields).solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize("tag", ["answer", "solution"])
def test_missing_or_mistyped_closing_tag_is_accepted(env, tag):
    text = f"<{tag}>{CASES[env].right}"
    for reason in ("stop", "stop_sequence", "STOP", {"type": "stop"}):
        assert score_text(env, text, finish_reason=reason).solved
    for closing in ("<\\/{}>", "</ {}>", "<{}>", "</{}", "[/{}]", "</{}s>", "</ANSWER>", "<{}/>"):
        assert score_text(env, text + closing.format(tag)).solved, closing


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize("closing", ["</reasoning", "</reason>", "<reasoning>", "[/reasoning]"])
def test_mistyped_closing_tag_ends_the_reasoning(env, closing):
    text = format_answers(env, None, f"<reasoning>So {{right}}\n{closing}\n")
    assert not score_text(env, text).solved
    assert score_text(env, text + format_answers(env, None, "{right}")).solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize(
    ("text", "is_solved"),
    [
        ("<reasoning>\nIt is not {wrong}\n\n{right}\n", True),
        ("<reasoning>\nHm.\n<deductions>\n</deductions>\n{right}", True),
        ("The format is:\n- <reasoning>: my thinking\n- the answer\n\n{right}", True),
        ("<reasoning>Hm.</Reasoning>{right}<reasoning>Done.</reasoning>", True),
        ("<reasoning>\nMy draft:\n{right}\nNow I check clue", False),
        ("<reasoning>\nMy draft:\n{right}\n</reasoning>", False),
    ],
)
def test_final_answer_element_implies_the_end_of_the_reasoning(env, text, is_solved):
    assert score_text(env, format_answers(env, "<answer>{}</answer>", text)).solved == is_solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize("markers", MARKERS)
@pytest.mark.parametrize("token", ["<|im_end|>", "<|endoftext|>", "</s>", "<end_of_turn>"])
def test_end_token_in_closed_reasoning_does_not_end_the_turn(env, markers, token):
    reasoning = f"{markers[0]}A turn ends with {token} here.{markers[1]}"
    assert score_text(
        env, format_answers(env, None, f"{reasoning}{{right}}{token}{{wrong}}")
    ).solved


@pytest.mark.parametrize("env", CASES)
@pytest.mark.parametrize(
    "text",
    [
        "{wrong}<|im_end|>\nMore.</think>{right}",
        "{wrong} <|im_end|> <think>More.</think>{right}",
        "<think>Hm<|im_end|><|im_start|>assistant\n<think>More.</think>{right}",
    ],
)
def test_reasoning_after_the_end_of_the_turn_does_not_extend_it(env, text):
    assert not score_text(env, format_answers(env, None, text)).solved


@pytest.mark.parametrize(
    ("text", "is_solved"),
    [
        ("(9, -4), or 13 steps from the origin", True),
        ("Answer: 9 -4, or 13 steps from (0, 0)", True),
        ("It is (9, -4), or 9 cells east and 4 south of the center.", True),
        ("<answer>(9, -4), or 2 cells away from my last ping</answer>", True),
        ("Answer: (9, -4), or 1 step to the left", False),
        ("Answer: 9 -4 or -3", False),
        ("Answer: 9 -4 or 8 -3 from the last ping", False),
        ("70% (8, -3), 30% (9, -4)", False),
        ("Answer: 70% (8, -3), 30% (9, -4)", False),
        ("Answer: (9, -4) 70%, (8, -3) 30%", False),
        ("(8, -3): 30%\n(9, -4): 70%\n\n(9, -4)", True),
        ("Answer: (9, -4) with 97% probability", True),
        ("Answer: (9, -4), or 13 steps from the origin, or maybe (8, -3)", False),
        ("Posterior:\n- (9, -4): 92%\n- (8, -3): 8%\n\nAnswer: 9 -4 (92%)", True),
        ("(9, -4): 92%\n(8, -3): 8%\n\n<answer>9 -4</answer>\nConfidence: 92%", True),
        ("(9, -4): p=0.92, (8, -3): p=0.08. \\boxed{9, -4} with probability 0.92", True),
        ("92%: (9, -4)\n8%: (8, -3)\n\nWith 92% probability the target is (9, -4).", True),
        ("Answer: 9 -4\nConfidence: 92%\n(8, -3): 8%", True),
        ("d = 5 (99%)\nAnswer: 9 -4 (97% confidence)", True),
        ("d = 5 (99%), (9, -4) (97%)", True),
    ],
)
def test_unwrapped_text_beside_a_guess_is_a_paraphrase_or_a_hedge(text, is_solved):
    assert score_text("vf-thick-fog", text).solved == is_solved


@pytest.mark.parametrize(
    ("text", "is_solved"),
    [
        ("{}, or 2 substitutions and 1 insertion", True),
        ("{} (99% sure)", True),
        ("Distance 3 (90%), 4 (10%).\n\n{}\n\nConfidence: 90%", True),
        ("Matches: 4 (57%)\n{} (43% of the length)", True),
        ("{} or 4 edits", False),
        ("{} or 4 substitutions if swaps count", False),
        ("{}, or 4 if a swap counts twice", False),
        ("70% {}, 30% 4", False),
        ("70% 4, 30% {}", False),
        ("{} (70%), 4 (30%)", False),
        ("4 (70%), {} (30%)", False),
    ],
)
def test_unwrapped_text_beside_a_distance_is_a_paraphrase_or_a_hedge(text, is_solved):
    game = engine.load("dynamic-programming")
    task = game.task_from({"type": "edit_distance", "a": "kitten", "b": "sitting"})
    assert game.score(task, [assistant(text.format("<solution>3</solution>"))]).solved == is_solved


@pytest.mark.parametrize("env", ["logic-puzzle-solver", "vf-thick-fog"])
def test_echo_of_earlier_turns_is_dropped(env):
    game = engine.load(env, **{"actions": "text"} if env == "vf-thick-fog" else {})
    task = game.task_from(CASES[env].problem)
    messages, (message_format, generation_prompt, _) = game.play(task, game.expert), TEMPLATES[1]
    rendered = [message_format.format(**message) for message in messages]
    echoed = [
        assistant("".join(rendered[:index]) + generation_prompt + message["content"])
        for index, message in enumerate(messages)
        if message["role"] == "assistant"
    ]
    assert len(echoed) > 1 and game.score(task, echoed) == game.score(task, messages)
