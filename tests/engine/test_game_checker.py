"""`check_game` on the manual's example game, and on copies that each violate one invariant."""

import random
from dataclasses import replace

import pytest

import engine
from engine.messages import assistant, get_content_text
from examples.inversions.inversions import (
    Inversions,
    Settings,
    Task,
    play_optimal_move,
    play_random_move,
)


def test_the_example_game_passes_every_check():
    assert engine.check_game(Inversions(Settings())) is None


def generate_ignoring_split(self, index, task_id):
    return Task(id=task_id, level=self.settings.level, numbers=(index, 2, 1))


def generate_with_overlap_across_levels(self, index, task_id):
    """Keep the splits disjoint at each level, but swap them between level 0 and the default set."""
    is_odd = (self.split == "train") == (self.settings.level is None)
    return Task(id=task_id, level=self.settings.level, numbers=(2 * index + is_odd, 2, 1))


def generate_without_seed(self, index, task_id):
    return Task(id=task_id, level=self.settings.level, numbers=random.sample(range(999), 5))


def score_ignoring_truncation(self, task, messages):
    replies = [assistant(get_content_text(m)) for m in messages if m["role"] == "assistant"]
    return Inversions.score(self, task, replies)


def score_last_message(self, task, messages):
    return Inversions.score(self, task, messages[-1:])


def score_without_no_answer(self, task, messages):
    score = Inversions.score(self, task, messages)
    return score if score.solved else replace(score, outcome="wrong")


@pytest.mark.parametrize(
    ("changes", "violation"),
    [
        ({"players": {"optimal": play_optimal_move}}, "shortcut or random"),
        (
            {"players": {"optimal": play_random_move, "random": play_optimal_move}},
            "may exceed that of optimal",
        ),
        ({"generate": generate_ignoring_split}, "must share no problem"),
        ({"generate": generate_with_overlap_across_levels}, r"eval-42-\d+ equals .*train-42-"),
        ({"generate": generate_without_seed}, "only on the settings and its index"),
        ({"depth": lambda self, task: None}, "must implement depth"),
        ({"score": score_ignoring_truncation}, "a truncated reply"),
        ({"score": score_last_message}, "after the end"),
        ({"score": score_without_no_answer}, "must be 'no answer'"),
        (
            {"review": lambda self, task, messages: 1 / 0},
            "malformed replies raised ZeroDivisionError",
        ),
    ],
)
def test_each_violation_is_reported(changes, violation):
    with pytest.raises(engine.InputError, match=violation):
        engine.check_game(type("Broken", (Inversions,), changes)(Settings()))
