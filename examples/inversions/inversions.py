"""Count the pairs that are out of order in a list."""

from itertools import combinations

import engine
from engine.messages import assistant, select_moves, user
from engine.replies import last_tagged, plain, visible_text
from engine.seeding import player_rng, rng_from, split_of

QUESTION = "How many pairs are out of order? Reply as <answer>N</answer>.\n"


class Settings(engine.Settings):
    levels = 12


class Task(engine.Task):
    numbers: tuple[int, ...]


def count_inversions(numbers):
    return sum(a > b for a, b in combinations(numbers, 2))


def play_optimal_move(messages):
    numbers = map(int, messages[-1]["content"].removeprefix(QUESTION).split())
    return assistant(f"<answer>{count_inversions(numbers)}</answer>")


def play_random_move(messages):
    return assistant(f"<answer>{player_rng(messages).randrange(30)}</answer>")


class Inversions(engine.Game):
    id = "inversions"
    settings_type, task_type = Settings, Task
    players = {"optimal": play_optimal_move, "random": play_random_move}

    def generate(self, index, task_id):
        level = self.settings.level
        rng = rng_from(self.id, self.split, self.settings.seed, level, index)
        while True:
            numbers = rng.sample(range(1000), 4 + 3 * (level or 0))
            if split_of(numbers) == self.split:
                return Task(id=task_id, level=level, numbers=numbers)

    def depth(self, task):
        return len(task.numbers) * (len(task.numbers) - 1) / 2

    def prompt(self, task):
        return [user(QUESTION + " ".join(map(str, task.numbers)))]

    def score(self, task, messages):
        text = visible_text(next(iter(select_moves(messages)), {}), "answer", self.prompt(task))
        answer = plain(last_tagged(text, "answer") or "")
        solved = answer == str(count_inversions(task.numbers))
        outcome = "solved" if solved else "wrong" if answer else "no answer"
        return engine.Score({"right": float(solved)}, {"right": 1}, solved, outcome)
