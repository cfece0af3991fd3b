import random

import pytest

import engine
from engine.csp.planted_errors import plant_error
from engine.csp.players import get_proof_steps
from engine.csp.reply_parser.steps import render_steps
from tests.engine.csp.step_oracle import label_lines


def label_with_oracle(task, lines):
    return label_lines(task.problem, engine.solve(task.problem)["rows"], lines)


@pytest.mark.parametrize(
    "settings",
    [
        {"size": [3, 3]},
        {"level": 0},
        {"level": 4},
        pytest.param({"level": 10}, marks=pytest.mark.slow),
    ],
)
def test_labels_of_sampled_proofs_match_independent_checker(settings):
    game = engine.load("logic-puzzle-solver", **settings)
    seen_labels = set()
    for task in map(game.task, range(12)):
        messages = game.sample_step_transcript(task)
        lines = messages[-1]["content"].split("\n")[1:-1]
        labels = [step.label for step in game.label_steps(task, messages)]
        assert labels == label_with_oracle(task, lines)
        assert messages == game.sample_step_transcript(task)
        seen_labels.update(labels)
    assert len(seen_labels) > 1


def test_error_at_any_index_is_first_invalid_step_and_keeps_its_form():
    task = engine.load("logic-puzzle-solver", size=[4, 2]).task(0)
    puzzle, rng, error_labels = task.puzzle, random.Random(0), set()
    steps = [*get_proof_steps(puzzle).values()]

    def get_form(step):
        return puzzle.get_category(step.a), puzzle.get_category(step.b), step.same, len(step.clues)

    for index, original in enumerate(steps):
        planted = plant_error(puzzle, steps, index, rng)
        lines = [render_steps(puzzle, [step])[0] for step in planted[: index + 1]]
        *prefix_labels, error_label = label_with_oracle(task, lines)
        assert prefix_labels == ["valid"] * index
        assert get_form(planted[index]) == get_form(original)
        error_labels.add(error_label)
    assert error_labels == {"false", "unsupported"}
