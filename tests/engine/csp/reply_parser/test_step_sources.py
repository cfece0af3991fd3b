import pytest

import engine
from engine.csp.grading.episode import replay_episode
from engine.messages import assistant
from tests.engine.csp.oracle import PETS

GAME = engine.load("logic-puzzle-solver")
TASK = GAME.task_from(PETS)
LINES = ["Alice wears red (clue 1)", "- Bob has the dog (clue 2)", "Carol has the pony"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "prefix", ["", "<|im_start|>user\nSolve.<|im_end|><|im_start|>assistant\n"]
)
def test_step_offsets_index_the_raw_content(newline, prefix):
    content = (
        f"{prefix}<think>{LINES[0]}\n</think><reasoning>{LINES[1]}\n</reasoning>\n"
        f"<deductions>\n  {LINES[0]}\nNo idea.\n<think>Hm.\n</think>{LINES[1]}</deductions>\n"
        f"<deductions>{LINES[2]}\n</deductions>"
    ).replace("\n", newline)
    python_call = assistant("") | {"tool_calls": [{"id": "1", "function": {"name": "python"}}]}
    episode = replay_episode(TASK.puzzle, TASK.rules, [python_call, assistant(content)])
    assert [source[:3] for source in episode.step_sources] == [
        (1, content.rindex(line), content.rindex(line) + len(line)) for line in LINES
    ]
