"""The review of a finished episode: step verdicts, wrong cells and the solution."""

from collections.abc import Iterable
from functools import partial

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import format_item
from engine.csp.grading.entailment import get_puzzle_context
from engine.csp.grading.episode import LogicEpisode
from engine.csp.grading.proof_checker import StepVerdict, check_proof
from engine.csp.grading.step_log import LoggedStep
from engine.csp.grading.verdict_messages import VerdictFormatter, VerdictMessage
from engine.csp.model.puzzle import Fact, Puzzle
from engine.csp.reply_parser.steps import render_steps
from engine.csp.scoring import find_missed_items, get_answered_items
from engine.csp.solver_api import NOT_MINIMAL_NOTE, create_grid_table
from engine.csp.solvers.exact import (
    PuzzleTooHardError,
    SearchBudget,
    find_unsatisfiable_subset,
    get_unique_solution,
    solve_constraints,
)
from engine.views import Mark, Marks, Text, View

MAX_EVIDENCE, MAX_IGNORED, MAX_QUOTED_CHARS = 30, 50, 200
MAX_ANSWER_WORK = 500_000_000
"""The work limit of all searches for the clues that one answer violates: about half a second."""


def review_episode(puzzle: Puzzle, episode: LogicEpisode) -> list[View]:
    """Return the views that explain the score of `episode`, ending with the solution."""
    steps = _mark_steps(puzzle, episode)
    views: list[View] = []
    if first_false := next((mark for mark in steps if mark.verdict == "bad"), None):
        views.append(
            Text(
                "First wrong step",
                "\n".join([first_false.text, first_false.note, *first_false.evidence]),
            )
        )
    for title, marks in [
        ("Steps", steps),
        ("Lines that made no step", _mark_ignored_lines(episode)),
        ("Wrong cells", _mark_wrong_cells(puzzle, episode)),
        ("Clues that the answer breaks", _mark_violated_clues(puzzle, episode)),
    ]:
        views += [Marks(title, marks)] if marks else []
    return [
        *views,
        create_grid_table("Solution", puzzle, puzzle.to_rows(get_unique_solution(puzzle))),
    ]


def _mark_steps(puzzle: Puzzle, episode: LogicEpisode) -> list[Mark]:
    """Return a numbered mark for each active or retracted step of `episode`, in order."""
    checked_proof = check_proof(puzzle, episode.record)
    verdicts: list[tuple[StepVerdict, LoggedStep | None]] = [
        (verdict, None) for verdict in checked_proof.verdicts.values()
    ]
    for old, new in episode.record.replacements:
        is_true = get_puzzle_context(puzzle).is_true(old.step.fact)
        verdicts.append((StepVerdict(old, "follows" if is_true else "false", 0), new))
    positions = {step: index for index, step in enumerate(episode.record.logged_steps)}
    verdicts.sort(key=lambda pair: positions[pair[0].logged_step])
    step_numbers = {
        verdict.logged_step.step.fact: number
        for number, (verdict, replacement) in enumerate(verdicts, 1)
        if not replacement
    }
    formatter = VerdictFormatter(checked_proof, step_numbers)
    titles = [
        f"Step {number}, turn {verdict.logged_step.turn}: "
        f"{_render_step(puzzle, verdict.logged_step)}"
        for number, (verdict, _) in enumerate(verdicts, 1)
    ]
    marks = []
    for title, (verdict, replacement) in zip(titles, verdicts, strict=True):
        is_false = verdict.status == "false"
        is_retracted_truth = replacement and not is_false
        message = (
            VerdictMessage("true") if is_retracted_truth else formatter.format_verdict(verdict)
        )
        if verdict.status == "follows" and not (message.has_redundant_clues or replacement):
            marks.append(Mark(title, "good", message.text))
            continue
        note = message.text
        if replacement:
            note += f". Replaced in turn {replacement.turn} by: {_render_step(puzzle, replacement)}"
        steps = [titles[number - 1] for number in message.step_numbers[:MAX_EVIDENCE]]
        evidence = (*_quote_clues(puzzle, message.clues), *steps)
        marks.append(Mark(title, "bad" if is_false else "weak", note, evidence))
    return marks


def _render_step(puzzle: Puzzle, logged_step: LoggedStep) -> str:
    return render_steps(puzzle, [logged_step.step])[0]


def _quote_clues(puzzle: Puzzle, clues: Iterable[int]) -> tuple[str, ...]:
    render_clue, numbers = (
        get_renderer(puzzle).render_listed_clue,
        get_puzzle_context(puzzle).filter_clue_numbers(clues),
    )
    quoted = [f"Clue {n}: {render_clue(puzzle.clues[n - 1])}" for n in numbers[:MAX_EVIDENCE]]
    omitted_count = len(numbers) - MAX_EVIDENCE
    return (*quoted, *[f"... and {omitted_count} more"] * (omitted_count > 0))


def _mark_ignored_lines(episode: LogicEpisode) -> list[Mark]:
    parsed_replies = episode.replies[: episode.turns_read]
    return [
        Mark(f"Turn {turn}: {line[:MAX_QUOTED_CHARS]}", "weak", "ignored")
        for turn, reply in enumerate(parsed_replies, 1)
        for line in reply.deductions.ignored[:MAX_IGNORED]
    ][:MAX_IGNORED]


def _mark_wrong_cells(puzzle: Puzzle, episode: LogicEpisode) -> list[Mark]:
    format_value = partial(format_item, puzzle)
    marks = []
    for item in find_missed_items(puzzle, episode) if episode.answer else ():
        person, category = get_unique_solution(puzzle)[item], puzzle.get_category(item)
        answered = (
            " and ".join(map(format_value, sorted(get_answered_items(puzzle, episode, item))))
            or "nothing"
        )
        cell = f"{puzzle.values[person]}, {(*puzzle.categories, 'House')[category]}"
        marks.append(Mark(cell, "bad", f"answered {answered}; it is {format_value(item)}"))
    return marks


def _mark_violated_clues(puzzle: Puzzle, episode: LogicEpisode) -> list[Mark]:
    """Return a mark for each clue that the answer in `episode` violates.

    If a partial answer violates no single clue, one mark lists a conflicting subset.
    """
    cells = (episode.answer or {}).items()
    facts = [Fact.from_items(person, item, True) for (person, _), items in cells for item in items]
    if all(map(get_puzzle_context(puzzle).is_true, facts)):
        return []
    if puzzle.known_solution and len(facts) < len(puzzle.cells):
        return []  # the searches over a partial answer would only reach the work limit
    assumptions, budget = [fact.to_constraint() for fact in facts], SearchBudget(MAX_ANSWER_WORK)

    def is_unsatisfiable(numbers: Iterable[int]) -> bool:
        constraints = [*assumptions, *puzzle.get_constraints(numbers)]
        return not solve_constraints(puzzle, constraints, max_solutions=1, budget=budget)

    violated, limit_marks = [], []
    try:
        if is_unsatisfiable([]):  # a value is repeated
            return []
        for number in range(1, len(puzzle.clues) + 1):
            if is_unsatisfiable([number]):
                violated.append(number)
    except PuzzleTooHardError:
        limit_marks = [Mark("The other clues", "weak", "not checked: the work limit was reached")]
    if violated or limit_marks:
        return [*(Mark(clue, "bad") for clue in _quote_clues(puzzle, violated)), *limit_marks]
    numbers, is_minimal = find_unsatisfiable_subset(puzzle, assumptions, budget)
    note = "no completion of the answer satisfies them all"
    if not is_minimal:
        note += f" ({NOT_MINIMAL_NOTE})"
    return [Mark("These clues together", "bad", note, _quote_clues(puzzle, numbers))]
