"""The logic game: deduce over several turns, citing clues, then give the whole grid."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from engine.csp import expert, generator, planted_errors, players, prompts, review, scoring
from engine.csp.english.puzzle_text import parse_puzzle_text, render_puzzle
from engine.csp.grading.episode import LogicEpisode, replay_episode
from engine.csp.grading.step_labels import label_episode_steps
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.model.puzzle import Puzzle
from engine.csp.model.tiers import TIERS
from engine.csp.players import Action, Observation
from engine.csp.reply_parser.grid import parse_grid
from engine.csp.reply_parser.reply import TAGS
from engine.csp.reply_parser.steps import Step, parse_steps, render_steps
from engine.csp.settings import FIRST_ANSWER_ONLY_LEVEL, LogicSettings
from engine.csp.solvers import exact
from engine.csp.solvers.prover import build_proof, iter_steps
from engine.csp.task import LogicTask
from engine.errors import InputError
from engine.game import Game, LocatedProblem, Problem, Score, StepLabel
from engine.messages import Message, user
from engine.seeding import rng_from
from engine.views import View

_TAG = re.compile(rf"</?(?:{'|'.join(TAGS)}|deduction) ?>", re.IGNORECASE)


_render_cached_prompt = lru_cache(maxsize=256)(prompts.render_prompt)  # every turn needs it


class LogicGame(Game[LogicSettings, LogicTask, Observation, Action]):
    """Logic grid puzzles, scored on the final answer and optionally on a cited proof."""

    id = "logic-puzzle-solver"
    settings_type = LogicSettings
    task_type = LogicTask
    players = players.PLAYERS
    eval_size = 100
    size_setting = "num_puzzles"
    input_help = expert.INPUT_HELP
    has_multiline_input = True

    def __init__(self, settings: LogicSettings, problems: Sequence[LocatedProblem] = ()) -> None:
        self._rules = settings.get_rules()
        super().__init__(settings, problems)
        if settings.problems_file is None:
            generator.check_feasible(settings)
        _check_distinct_texts(self._user_tasks)

    @property
    def levels(self) -> int:
        """The number of levels, without the answer-only ones if the settings grade steps."""
        grades_steps = self.settings.scoring == "weighted" or self.settings.feedback == "checked"
        return FIRST_ANSWER_ONLY_LEVEL if grades_steps else super().levels

    def generate(self, index: int, task_id: str) -> LogicTask:
        puzzle, tier, search_steps = generator.generate_puzzle(self.settings, self.split, index)
        return LogicTask(
            id=task_id,
            level=self.settings.level,
            puzzle=puzzle,
            difficulty=tier,
            rules=self._rules,
            search_steps=search_steps,
        )

    def depth(self, task: LogicTask) -> float:
        """Return the inference steps of the search if `task` is answer-only, else of its proof."""
        return task.search_steps or sum(1 for _ in iter_steps(build_proof(task.puzzle)))

    def adopt(self, problem: Problem, task_id: str) -> LogicTask:
        puzzle = parse_puzzle(problem)
        tier, _ = exact.classify_difficulty(
            puzzle, puzzle.get_constraints(), exact.get_unique_solution(puzzle)
        )
        _check_round_trip(puzzle)
        return LogicTask(id=task_id, puzzle=puzzle, difficulty=tier, rules=self._rules)

    def validate(self, task: LogicTask) -> None:
        exact.certify_unique_solution(task.puzzle, exact.get_unique_solution(task.puzzle))
        _check_round_trip(task.puzzle)

    def prompt(self, task: LogicTask) -> list[Message]:
        return [user(prompts.render_prompt(task))]

    def respond_to_move(self, task: LogicTask, messages: Sequence[Message]) -> list[Message]:
        episode = _replay_task(task, messages)
        if episode.is_over or not episode.turns:
            return []
        return [user(prompts.render_feedback(task, episode))]

    def score(self, task: LogicTask, messages: Sequence[Message]) -> Score:
        return scoring.score_episode(task, _replay_task(task, messages))

    def label_steps(self, task: LogicTask, messages: Sequence[Message]) -> list[StepLabel]:
        return label_episode_steps(task.puzzle, _replay_task(task, messages))

    def sample_step_transcript(self, task: LogicTask) -> list[Message]:
        if task.rules.answer_only:
            raise InputError(
                f"level {task.level} is scored on the answer alone, so it has no steps"
            )
        rng = rng_from("logic step labels", task.id)
        return [*self.prompt(task), planted_errors.sample_proof_message(task.puzzle, rng)]

    def sort_facet_values(self, facet: str, values: Iterable[str]) -> list[str]:
        tier_ranks: dict[str, int] = {tier: rank for rank, tier in enumerate(TIERS)}
        ordered = super().sort_facet_values(facet, values)
        if facet == "difficulty":
            ordered.sort(key=lambda value: tier_ranks.get(value, len(TIERS)))
        return ordered

    def needs_several_turns(self, task: LogicTask) -> bool:
        return task.rules.min_turns > 1

    def observe(self, messages: Sequence[Message]) -> Observation:
        return players.parse_observation(messages)

    def say(self, action: Action) -> Message:
        return players.render_action(action)

    def expert(self, messages: Sequence[Message]) -> Message:
        return expert.play_expert(messages)

    def hint(self, messages: Sequence[Message]) -> str:
        return expert.render_hint(messages)

    def parse_terminal_input(self, text: str) -> Message:
        return expert.parse_terminal_input(text)

    def review(self, task: LogicTask, messages: Sequence[Message]) -> list[View]:
        return review.review_episode(task.puzzle, _replay_task(task, messages))


def _replay_task(task: LogicTask, messages: Sequence[Message]) -> LogicEpisode:
    return replay_episode(task.puzzle, task.rules, messages, [user(_render_cached_prompt(task))])


def _check_distinct_texts(tasks: Sequence[LogicTask]) -> None:
    """Raise `InputError` if different puzzles in `tasks` have equal custom text.

    Players identify a puzzle by that text.
    """
    tasks_by_text: dict[str, LogicTask] = {}
    for task in tasks:
        if any(part.text for clue in task.puzzle.clues for part in clue.iter_parts()):
            other = tasks_by_text.setdefault(render_puzzle(task.puzzle), task)
            if other.puzzle != task.puzzle:
                raise InputError(f"{other.id} and {task.id} have the same text but different clues")


def _check_round_trip(puzzle: Puzzle) -> None:
    """Raise `InputError` if labels of `puzzle` make a correct reply or the prompt parse wrongly."""
    solution = exact.get_unique_solution(puzzle)
    rows = "\n".join(prompts.render_answer_row(puzzle, row) for row in puzzle.to_rows(solution))
    answer = parse_grid(puzzle, rows)
    steps = [Step(solution[item], item, (1,)) for item in puzzle.cells]
    steps += [Step(0, item, (1,), same=False) for item in puzzle.cells[:: puzzle.person_count]]
    rendered_steps = "\n".join(render_steps(puzzle, steps))
    if tag := _TAG.search(rendered_steps):
        raise InputError(f"{tag[0]} is a reply tag, so no name or value may contain it")
    parsed_steps = set(parse_steps(puzzle, rendered_steps))
    for step in steps:
        answered_items = answer.get((solution[step.b], puzzle.get_category(step.b)))
        if answered_items != {step.b} or step not in parsed_steps:
            raise InputError(
                f"a reply that gives {puzzle.get_label(step.b)!r} to {puzzle.values[step.a]!r} "
                "would be parsed incorrectly; rename one of them"
            )
    if parse_puzzle_text(render_puzzle(puzzle)) != puzzle:
        raise InputError("two categories or values render as the same text; rename one of them")
