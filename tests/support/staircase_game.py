"""A plugin game whose prompts state their level, so that a test can script any horizon."""

import math
from contextlib import contextmanager
from typing import ClassVar
from unittest.mock import patch

import engine
from engine.messages import assistant, assistant_messages, user
from engine.replies import visible_text
from engine.seeding import rng_from


class StaircaseSettings(engine.Settings):
    levels = 16
    set_by_level = ("height",)
    height: int | None = None
    modulus: int = 1000
    """The inverse of the random player's success rate: it solves one task in this many."""
    turns: int = 1
    """The number of replies in an episode. Only the last is scored."""


class StaircaseTask(engine.Task):
    height: int
    number: int
    modulus: int
    turns: int


def parse_prompt(messages):
    """Return the height, number and answer of the task whose prompt is in `messages`."""
    height, number, modulus = map(int, messages[0]["content"].split())
    return height, number, number % modulus


def create_player(is_solved):
    """Return a player that answers correctly if `is_solved(height, number)`, and else guesses."""

    def play_turn(messages):
        height, number, answer = parse_prompt(messages)
        return assistant(str(answer if is_solved(height, number) else 999 if answer > 1 else 1))

    return play_turn


def create_threshold_player(first_failed_level):
    return create_player(lambda height, number: height < first_failed_level)


def create_logistic_player(horizon, slope=1.0):
    """Return a deterministic player whose success rate is logistic with `horizon` and `slope`."""

    def is_solved(height, number):
        return rng_from(height, number).random() < 1 / (1 + math.exp(slope * (height - horizon)))

    return create_player(is_solved)


class StaircaseGame(engine.Game):
    id = "staircase"
    settings_type, task_type = StaircaseSettings, StaircaseTask
    players: ClassVar = {
        "optimal": create_threshold_player(99),
        "random": create_threshold_player(0),
    }

    def generate(self, index, task_id):
        settings = self.settings
        return StaircaseTask(
            id=task_id,
            level=settings.level,
            height=settings.level or settings.height or 0,
            number=index + 2,
            modulus=settings.modulus,
            turns=settings.turns,
        )

    def depth(self, task):
        return 2**task.height

    def prompt(self, task):
        return [user(f"{task.height} {task.number} {task.modulus}")]

    def respond(self, task, messages):
        return [user("Continue.")] if len(assistant_messages(messages)) < task.turns else []

    def score(self, task, messages):
        replies = assistant_messages(messages)[task.turns - 1 :]
        solved = bool(replies) and visible_text(replies[0]) == str(task.number % task.modulus)
        outcome = "solved" if solved else "wrong"
        return engine.Score({"right": solved}, {"right": 1}, solved, outcome)


class FlatGame(StaircaseGame):
    """A game with no levels and no depth."""

    id = "flat"

    class settings_type(StaircaseSettings):
        levels = 0

    def depth(self, task):
        return None


@contextmanager
def install_games():
    games = {"flat": f"{__name__}:FlatGame", "staircase": f"{__name__}:StaircaseGame"}
    with patch("engine.registry._discover_plugin_games", return_value=games):
        yield
