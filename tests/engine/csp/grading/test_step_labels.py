import pytest

import engine
from engine.csp.grading import proof_checker
from engine.messages import assistant, user
from tests.engine.csp.oracle import PETS

GAME = engine.load("logic-puzzle-solver")
TASK = GAME.task_from(PETS)
RED, CAT = "Alice wears red (clue 1)", "Alice has the cat (clue 2)"


def label_turns(*turns):
    replies = ["<deductions>\n{}\n</deductions>".format("\n".join(lines)) for lines in turns]
    return GAME.label_steps(TASK, [*map(assistant, replies)])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([RED, CAT], "valid valid"),
        ([CAT, RED, CAT], "unsupported valid valid"),
        (["Alice wears red (clue 3)", CAT], "unsupported unsupported"),
        ([RED, "Bob wears red (clue 1)", CAT], "valid false valid"),
        ([RED, "Alice wears red"], "valid valid"),
        (["Bob does not wear green or blue (clue 3)"], "false"),
        (["Bob does not wear green or red (clue 3)"], "unsupported"),
        (["Alice wears red (clues 1, 3, 99)"], "valid"),
        (["Let me think.", RED], "valid"),
    ],
)
def test_labels_depend_only_on_earlier_valid_steps(lines, expected):
    assert [step.label for step in label_turns(lines)] == expected.split()


def test_reasons_give_contradicted_clues_and_counterexamples():
    valid, false, unsupported = label_turns([RED], ["Bob has the cat", "Bob has the dog"])
    assert (valid.turn, valid.reason) == (0, "follows")
    assert (false.turn, false.reason) == (1, "false: it contradicts clues 1, 2")
    assert "also fit this: " in unsupported.reason


@pytest.mark.parametrize(
    "template",
    [
        "<think>Bob wears red (clue 1)\n<deductions>x</deductions></think><deductions>{}\n{}",
        "<reasoning>\r\n\U0001f914 caf\u00e9\r\n</reasoning>\r\n<deductions>\r\n{}\r\n\r\n{}\r\n",
        "<deductions>\n- **{}**\n2. {}\n",
        "<deductions>{}</deductions><think>more</think>text<deductions>{}",
    ],
)
def test_spans_index_raw_content(template):
    content = template.format(RED, CAT) + "</deductions>"
    messages = [*GAME.prompt(TASK), assistant("<reasoning>r</reasoning>"), user("Go on.")]
    steps = GAME.label_steps(TASK, [*messages, assistant(content)])
    assert [step.turn for step in steps] == [1, 1]
    assert [content[step.start : step.end].strip("-*2. ") for step in steps] == [RED, CAT]
    assert not any(content[step.end - 1].isspace() for step in steps)


def test_step_past_work_limit_gets_no_label(monkeypatch):
    monkeypatch.setattr(proof_checker, "EPISODE_WORK", 0)
    assert [step.label for step in label_turns([RED, "Bob wears red"])] == ["false"]


def test_game_without_steps_returns_no_labels():
    game = engine.load("dynamic-programming")
    task = game.task(0)
    assert game.label_steps(task, game.play(task, game.expert)) == []
