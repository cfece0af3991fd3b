"""The observation and action types, and the three built-in players."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.puzzle_text import parse_puzzle_text
from engine.csp.grading.citations import build_cited_steps
from engine.csp.model.clues import ORDERING_TYPES, Clue
from engine.csp.model.constraints import AMONG, APART, CIRCUIT, RELATED, SAME
from engine.csp.model.puzzle import Puzzle, Row
from engine.csp.prompts import (
    QUESTION_ANSWERED,
    RULES_HEADING,
    parse_rules,
    render_answer_row,
    render_question,
)
from engine.csp.reply_parser.steps import Step, render_steps
from engine.csp.settings import EpisodeRules
from engine.csp.solvers.exact import get_unique_solution
from engine.csp.solvers.prover import build_proof
from engine.errors import InputError
from engine.game import Player
from engine.messages import Message, assistant, get_content_text, select_moves
from engine.seeding import player_rng

_VOTES = {SAME: 20, APART: -20, RELATED: -20, AMONG: 1, CIRCUIT: 0}


@dataclass(frozen=True)
class Observation:
    """The state of an episode, as parsed from the visible messages."""

    puzzle: Puzzle
    rules: EpisodeRules
    turn: int
    """The turn to be played, from 1."""
    learned: tuple[Clue, ...]
    """The answers to the questions so far."""

    @property
    def may_answer(self) -> bool:
        return self.turn >= self.rules.min_turns


@dataclass(frozen=True)
class Action:
    """The content of one reply."""

    puzzle: Puzzle
    """The puzzle whose vocabulary renders the reply."""
    reasoning: str
    steps: Sequence[Step] = ()
    question: tuple[int, int] | None = None
    answer: Sequence[Row] = ()


def parse_observation(messages: Sequence[Message]) -> Observation:
    """Return the observation in `messages`, or raise `InputError` if they have no logic prompt."""
    texts = [get_content_text(message) for message in messages if message.get("role") == "user"]
    prompt = next((text for text in texts if RULES_HEADING in text), None)
    if prompt is None:
        raise InputError(
            f"messages has no logic prompt; expected a user message with {RULES_HEADING.strip()!r}"
        )
    statement, _, instructions = prompt.partition(RULES_HEADING)
    puzzle, rules = parse_puzzle_text(statement), parse_rules(instructions)
    answers = [
        get_renderer(puzzle).parse_sentence(line.partition(". ")[2])
        for text in texts
        for line in text.split("\n")
        if line.startswith(QUESTION_ANSWERED)
    ]
    learned = tuple(clue for clue in answers if clue)
    return Observation(puzzle, rules, len(select_moves(messages)) + 1, learned)


def render_action(action: Action) -> Message:
    """Return `action` as an assistant message, with one tag for each non-empty field."""
    puzzle = action.puzzle
    parts = {
        "reasoning": action.reasoning,
        "deductions": "\n".join(render_steps(puzzle, action.steps)),
        "question": render_question(puzzle, *action.question) if action.question else "",
        "answer": "\n".join(render_answer_row(puzzle, row) for row in action.answer),
    }
    return assistant("\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in parts.items() if text))


@lru_cache(maxsize=256)
def get_proof_steps(puzzle: Puzzle) -> dict[int, Step]:
    """Return the cited steps of the proof of `puzzle`, by id."""
    return build_cited_steps(puzzle, build_proof(puzzle))


def get_turn_slice(count: int, observation: Observation) -> slice:
    """Return this turn's slice of `count` items, divided evenly over `min_turns` turns."""
    turns = observation.rules.min_turns
    start, stop = (
        -(-count * min(turn, turns) // turns) for turn in (observation.turn - 1, observation.turn)
    )
    return slice(start, stop)


def create_solver_action(observation: Observation, steps: Sequence[Step]) -> Action:
    """Return an action with `steps`, and the solution if it would be graded or `steps` is empty."""
    puzzle = observation.puzzle
    answer = (
        puzzle.to_rows(get_unique_solution(puzzle)) if observation.may_answer or not steps else ()
    )
    reasoning = "Each step follows from the clues it cites and the steps before it."
    return Action(puzzle, reasoning if steps else "The clues fix the grid.", steps, answer=answer)


def play_optimal_turn(messages: Sequence[Message]) -> Message:
    """Return the reply to `messages`: this turn's part of the proof, and finally the solution."""
    observation = parse_observation(messages)
    steps = (
        [*get_proof_steps(observation.puzzle).values()]
        if observation.rules.scoring == "weighted"
        else []
    )
    return render_action(
        create_solver_action(observation, steps[get_turn_slice(len(steps), observation)])
    )


def play_shortcut_turn(messages: Sequence[Message]) -> Message:
    """Return a reply to `messages` with the pairs that clues mention together.

    It makes no inference, and uses all questions.
    """
    observation = parse_observation(messages)
    puzzle = observation.puzzle
    guess = _assign_by_votes(puzzle, [*puzzle.clues, *observation.learned])
    literal_steps = [*_iter_literal_steps(puzzle)]
    stated = {step.b for step in literal_steps if step.same and step.a < puzzle.person_count}
    # A wrong guess costs little, and one that the literal steps imply proves a cell.
    guessed = [Step(guess[item], item) for item in puzzle.cells if item not in stated]
    action = Action(puzzle, "I take what the clues name together.", answer=puzzle.to_rows(guess))
    if observation.may_answer:
        steps = [*literal_steps, *guessed] if observation.rules.scoring == "weighted" else []
        return render_action(replace(action, steps=steps))
    confirmed_items = {max(clue.items) for clue in observation.learned if clue.type == "same"}
    open_pairs = [(step.a, step.b) for step in guessed if step.b not in confirmed_items]
    # Each question moves to another category, about which the last answer said nothing.
    question = (
        open_pairs[len(observation.learned) * puzzle.person_count % len(open_pairs)]
        if open_pairs
        else None
    )
    return render_action(replace(action, question=question))


def _iter_literal_steps(puzzle: Puzzle) -> Iterator[Step]:
    """Yield the positive and negative facts that each clue of `puzzle` states directly."""
    for number, clue in enumerate(puzzle.clues, 1):
        for constraint in puzzle.compile_clue(clue):
            category, others = puzzle.get_category(constraint.b), []
            if constraint.kind in (SAME, APART) or (
                constraint.kind == RELATED and clue.type in ORDERING_TYPES
            ):
                others = [constraint.b]
            elif constraint.kind == AMONG and category == puzzle.get_category(constraint.c):
                others = [
                    item
                    for item in puzzle.get_category_items(category)
                    if item not in (constraint.b, constraint.c)
                ]
            for other in others if category != puzzle.get_category(constraint.a) else ():
                yield Step(
                    min(constraint.a, other),
                    max(constraint.a, other),
                    (number,),
                    constraint.kind == SAME,
                )


def _assign_by_votes(puzzle: Puzzle, clues: list[Clue]) -> list[int]:
    """Return the item-to-person assignment with the most constraint votes from `clues`.

    Each vote is for a (name, value) pair.
    """
    from ortools.graph.python.linear_sum_assignment import SimpleLinearSumAssignment

    votes: Counter[tuple[int, int]] = Counter()
    for constraint in (constraint for clue in clues for constraint in puzzle.compile_clue(clue)):
        for other in {constraint.b, constraint.c}:
            votes[min(constraint.a, other), max(constraint.a, other)] += _VOTES[constraint.kind]
    people = range(puzzle.person_count)
    owners = [*people]
    for category in range(1, len(puzzle.categories)):
        assignment = SimpleLinearSumAssignment()
        for (value, item), person in product(
            enumerate(puzzle.get_category_items(category)), people
        ):
            assignment.add_arc_with_cost(value, person, -votes[person, item])
        assignment.solve()
        owners += map(assignment.right_mate, people)
    return owners


def play_random_turn(messages: Sequence[Message]) -> Message:
    """Return a reply to `messages` with a uniformly random assignment."""
    puzzle, rng = parse_observation(messages).puzzle, player_rng(messages)
    people = range(puzzle.person_count)
    guess = [*people]
    for _ in puzzle.categories[1:]:
        guess += rng.sample(people, len(people))
    return render_action(Action(puzzle, "I guess.", answer=puzzle.to_rows(guess)))


PLAYERS: dict[str, Player] = {
    "optimal": play_optimal_turn,
    "shortcut": play_shortcut_turn,
    "random": play_random_turn,
}
