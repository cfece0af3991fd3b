"""Renders the prompt and the feedback, and parses the rules back for players."""

import re
from functools import lru_cache

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import format_item
from engine.csp.english.puzzle_text import render_puzzle
from engine.csp.grading.episode import LogicEpisode
from engine.csp.grading.proof_checker import check_proof
from engine.csp.grading.verdict_messages import VerdictFormatter
from engine.csp.model.puzzle import Puzzle, Row
from engine.csp.reply_parser.lexicon import can_render_lists
from engine.csp.reply_parser.steps import (
    Step,
    StepGroup,
    group_steps,
    render_step_groups,
    render_steps,
)
from engine.csp.scoring import TURNS_PER_QUESTION, WEIGHTS
from engine.csp.settings import EpisodeRules
from engine.csp.solvers.exact import get_unique_solution
from engine.csp.task import LogicTask
from engine.errors import InputError

RULES_HEADING = "\n\nHow to reply\n"
QUESTION_ANSWERED = "Answer to your question: "
MAX_LISTED_LINES, MAX_QUOTED_CHARS = 10, 100

_LIMITS = re.compile(
    r"You have (\d+) turns?(?: and (\d+) questions?)?(?:, and may answer from turn (\d+))?"
)
_STEP_RULES = (
    "one step a line, with its clue numbers and no other reasons. A step says that two things do "
    "or do not go together, and may deny several values. It is valid if the clues it cites and "
    "your earlier valid steps force it; cite none if the steps alone do. A supposition, a "
    'comparison or an "either ... or" is no step. Argue a what-if in <reasoning>, and give its '
    "conclusion as a step that cites the clues it used."
)
_CARRY_OVER = (
    "Steps carry over from turn to turn, and a later one replaces one that it contradicts or "
    "restates."
)
_CHECKED = "After each turn you are told whether each step is right."
_STRICT = "Score: 1 if the whole answer is right, and otherwise 0."
_ANSWER_ONLY = "Only the answer is graded."


def render_question(puzzle: Puzzle, a: int, b: int) -> str:
    """Return the question whether items `a` and `b` belong to the same person."""
    claim = get_renderer(puzzle).render_fact(a, b)
    if claim.startswith("The "):
        claim = f"the{claim[3:]}"
    return f"Is it true that {claim}?"


def render_answer_row(puzzle: Puzzle, row: Row) -> str:
    """Return `row` as a line of an answer, such as `Alice: red, cat`."""
    name, *others = puzzle.categories
    return f"{row[name]}: {', '.join([row[other] for other in others if other in row])}"


def _render_example_steps(puzzle: Puzzle) -> list[str]:
    """Return one example step of each form for `puzzle`.

    They depend only on list order, so they do not leak the solution.
    """
    shape = puzzle.person_count, len(puzzle.values), puzzle.has_houses, len(puzzle.clues)
    return render_step_groups(puzzle, _group_example_steps(*shape, can_render_lists(puzzle)))


@lru_cache(maxsize=1024)
def _group_example_steps(
    person_count: int, value_count: int, has_houses: bool, clue_count: int, uses_lists: bool
) -> list[StepGroup]:
    first, second = person_count, 2 * person_count
    steps = [Step(0, first, (1, 4) if clue_count >= 4 else (1,))]
    denied = range(first, first + min(2, person_count - 1))
    steps += [Step(1, item, (min(2, clue_count),), same=False) for item in denied]
    if second < value_count:
        steps.append(Step(first + 1, second, (min(3, clue_count),)))
    if has_houses:
        steps.append(Step(first, value_count + 1, (clue_count,)))  # house 2
    return group_steps(steps, person_count, uses_lists)


def _render_example_row(puzzle: Puzzle) -> str:
    row = dict(zip(puzzle.categories, puzzle.values[:: puzzle.person_count], strict=True))
    return render_answer_row(puzzle, row)


def _format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def render_prompt(task: LogicTask) -> str:
    """Return the puzzle of `task`, followed by the reply format and the scoring rules."""
    puzzle, rules = task.puzzle, task.rules
    opening, closing = _render_rules(rules, puzzle.has_houses)
    examples = []
    if rules.scoring != "strict":
        examples.append("<reasoning>Your thinking, in any form.</reasoning>")
        examples += ["<deductions>", *_render_example_steps(puzzle), "</deductions>"]
    if _count_questions(rules):
        examples.append(f"<question>{render_question(puzzle, 0, puzzle.person_count)}</question>")
    example = "\n".join([*examples, "<answer>", _render_example_row(puzzle), "</answer>"])
    how_to_reply = f"{opening}\n\n{example}\n\n{closing}"
    return f"Solve this logic puzzle. {render_puzzle(puzzle)}{RULES_HEADING}{how_to_reply}"


def _count_questions(rules: EpisodeRules) -> int:
    return rules.max_questions if rules.max_turns > 1 else 0


@lru_cache(maxsize=64)
def _render_rules(rules: EpisodeRules, has_houses: bool) -> tuple[str, str]:
    """Return the text of `rules` that precedes the example reply, and the text that follows it."""
    questions = _count_questions(rules)
    opening = f"You have {_format_count(rules.max_turns, 'turn')}"
    opening += f" and {_format_count(questions, 'question')}" * (questions > 0)
    opening += f", and may answer from turn {rules.min_turns}" * (rules.min_turns > 1)
    notes = []
    if rules.scoring == "strict":
        opening += ". Work the puzzle out in any way you like, then give your answer in its tags."
        opening += f" {_ANSWER_ONLY}" * rules.answer_only
    else:
        opening += ". Each reply needs <reasoning> and at least one of the other tags."
        notes.append(f"- Deductions: {_render_step_rules(rules)}")
    if questions:
        notes.append(f"- Question: {_render_question_rules(rules)}")
    notes.append(f"- Answer: {_render_answer_rules(rules, has_houses)}")
    scoring = _STRICT if rules.scoring == "strict" else _render_weighted_scoring(rules, questions)
    return (
        f"{opening} Spell names and values as listed. This example shows only the form:",
        "\n".join([*notes, "", scoring]),
    )


def _render_step_rules(rules: EpisodeRules) -> str:
    carry_over = [_CARRY_OVER] * (rules.max_turns > 1)
    return " ".join([_STEP_RULES, *carry_over, *[_CHECKED] * (rules.feedback == "checked")])


def _render_question_rules(rules: EpisodeRules) -> str:
    no_premise = ", but a step cannot rest on it" * (rules.scoring == "weighted")
    return (
        f"at most one a turn, about one pairing. It is answered truthfully{no_premise}. "
        "The clues are enough without it."
    )


def _render_answer_rules(rules: EpisodeRules, has_houses: bool) -> str:
    text = "a line for each person, with their values in the order of the categories."
    if has_houses:
        text += (
            ' A line may end with its house (", house 2"), but a wrong one makes the answer wrong.'
        )
    if rules.min_turns > 1:
        return (
            f"{text} Before turn {rules.min_turns} it is not graded and costs nothing, so if you "
            "finish early, give it each turn until the puzzle ends."
        )
    if rules.answer_only and rules.max_turns == 1:
        return text
    return f"{text} Your first answer ends the puzzle."


def _render_weighted_scoring(rules: EpisodeRules, questions: int) -> str:
    correctness, efficiency, reasoning, format_weight = (
        f"{weight:.0%}" for weight in WEIGHTS.values()
    )
    costs = f", less for each turn after turn {rules.min_turns}" * (
        rules.max_turns > rules.min_turns
    )
    if questions:
        costs += f" (a question counts as {TURNS_PER_QUESTION} late turns)"
    return (
        f"Score: {correctness} for the share of right values in the answer; {efficiency} if all "
        f"are right{costs}; {format_weight} for using the tags in every reply; {reasoning} for "
        "your proof. The proof earns the share of values that your valid steps give to a name, "
        "times the share of your citations that are needed. If a step is false or not valid, all "
        "its citations count as not needed, and it is charged for one even if it has none."
    )


def parse_rules(text: str) -> EpisodeRules:
    """Return the rules stated in `text`, the part of a prompt after `RULES_HEADING`."""
    limits = _LIMITS.search(text)
    if limits is None:
        raise InputError(
            'the prompt has no turn limit; expected a sentence such as "You have 10 turns"'
        )
    return EpisodeRules(
        max_turns=int(limits[1]),
        max_questions=int(limits[2] or 0),
        min_turns=int(limits[3] or 1),
        feedback="checked" if _CHECKED in text else "claims",
        scoring="strict" if _STRICT in text else "weighted",
        answer_only=_ANSWER_ONLY in text,
    )


def render_feedback(task: LogicTask, episode: LogicEpisode) -> str:
    """Return the feedback on the last turn of `episode`.

    Only questions and verdicts depend on the solution.
    """
    puzzle, rules = task.puzzle, task.rules
    parts = [_render_notices(task, episode)]
    if rules.scoring == "weighted":
        parts += [_render_step_notices(puzzle, episode), _render_claimed_grid(puzzle, episode)]
    if rules.feedback == "checked":
        parts.append(_render_verdicts(puzzle, episode))
    turn = episode.turns + 1
    if turn == rules.max_turns:
        advice = "It is the last, so give your answer."
    elif turn >= rules.min_turns:
        advice = "You may answer now."
    else:
        advice = f"You may answer from turn {rules.min_turns}."
    parts.append([f"Turns left: {rules.max_turns - episode.turns}. Next is turn {turn}. {advice}"])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _render_notices(task: LogicTask, episode: LogicEpisode) -> list[str]:
    puzzle, rules, reply = task.puzzle, task.rules, episode.replies[-1]
    questions_left = rules.max_questions - len(episode.questions)
    notices = [f"<{tag}> was never closed, so it was not read." for tag in reply.unclosed]
    if not reply.is_well_formed(rules.scoring):
        notices.append(
            "Your reply had no <answer>...</answer>."
            if rules.scoring == "strict"
            else "Each reply needs <reasoning>...</reasoning> and at least one other tag."
        )
    if episode.turns in episode.questions:
        a, b = episode.questions[episode.turns]
        solution = get_unique_solution(puzzle)
        is_same = solution[a] == solution[b]
        fact = get_renderer(puzzle).render_fact(a, b, is_same)
        notices.append(f"{QUESTION_ANSWERED}{'Yes' if is_same else 'No'}. {fact}.")
        notices.append(f"Questions left: {questions_left}.")
    elif reply.question_text and not questions_left:
        notices.append("You have no questions left.")
    elif reply.question_text:
        notices.append(
            "Your question was not answered, and cost nothing. "
            f"Ask about one pairing, in the form: {render_question(puzzle, 0, puzzle.person_count)}"
        )
    if reply.has_answer and episode.turns < rules.min_turns:
        notices.append(f"Your answer was not graded, since it came before turn {rules.min_turns}.")
    elif reply.has_answer:
        row = _render_example_row(puzzle)
        notices.append(f"Your answer could not be read. Give a line a person, in the form: {row}")
    return notices


def _render_step_notices(puzzle: Puzzle, episode: LogicEpisode) -> list[str]:
    """Return lines that report the unparsed lines and retracted steps of `episode`'s last turn."""
    if episode.turns_read < episode.turns or episode.record.is_full:
        return ["Your deductions have passed their limit in length, so no more are read."]
    lines = []
    if ignored := episode.replies[-1].deductions.ignored:
        line_count = _format_count(len(ignored), "line")
        lines += [
            f"Ignored {line_count} of <deductions>, in which no step was clear:",
            *_truncate_lines([f"- {line[:MAX_QUOTED_CHARS]!r}" for line in ignored]),
            f"Steps have these forms: {'; '.join(_render_example_steps(puzzle))}",
        ]
    render_fact = get_renderer(puzzle).render_fact
    replacements = [pair for pair in episode.record.replacements if pair.new.turn == episode.turns]
    return lines + _truncate_lines(
        [
            f"Clash: {render_fact(*new.step.fact)!r} replaces {render_fact(*old.step.fact)!r}."
            for old, new in replacements
        ]
    )


def _truncate_lines(lines: list[str]) -> list[str]:
    omitted_count = len(lines) - MAX_LISTED_LINES
    return lines[:MAX_LISTED_LINES] + [f"... and {omitted_count} more."] * (omitted_count > 0)


def _render_claimed_grid(puzzle: Puzzle, episode: LogicEpisode) -> list[str]:
    if not episode.record.active_facts:
        return ["You have made no steps so far."]
    claimed: dict[tuple[int, int], str] = {}
    for person, item, same in sorted(episode.record.active_facts):
        if same and person < puzzle.person_count:  # transitive links are left to the player
            cell = person, puzzle.get_category(item)
            claimed[cell] = format_item(puzzle, item)
    blanks = ["?"] * (len(puzzle.categories) - 1) + ["house ?"] * puzzle.has_houses
    grid = ["The grid that you have claimed:"]
    for person in range(puzzle.person_count):
        cells = [claimed.get((person, n), blank) for n, blank in enumerate(blanks, 1)]
        grid.append(f"{puzzle.values[person]}: {', '.join(cells)}")
    return grid


def _render_verdicts(puzzle: Puzzle, episode: LogicEpisode) -> list[str]:
    checked_proof = check_proof(puzzle, episode.record)
    formatter = VerdictFormatter(checked_proof)
    stated_facts = {
        logged_step.step.fact
        for logged_step in episode.record.logged_steps
        if logged_step.turn == episode.turns
    }
    return [
        f"{render_steps(puzzle, [verdict.logged_step.step])[0]}: "
        f"{formatter.format_verdict(verdict).text}."
        for fact, verdict in checked_proof.verdicts.items()
        if fact in stated_facts
    ]
