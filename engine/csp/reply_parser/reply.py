"""Splits one reply into its deductions, its question and its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.grid import Claims, is_complete_grid, parse_grid
from engine.csp.reply_parser.steps import MAX_LINES, Deductions, parse_deductions, parse_question
from engine.csp.settings import Scoring
from engine.messages import Message
from engine.replies import (
    AnswerFormat,
    Candidate,
    Rank,
    SourceText,
    extract_visible_text,
    find_elements,
    find_labeled_answers,
    is_placeholder,
    mask_reasoning_elements,
    select_answer,
)

TAGS = ("reasoning", "deductions", "question", "answer")
MAX_ANSWER_CHARS, MAX_ANSWER_LINES = 50_000, 1_000
MAX_DEDUCTION_CHARS = 250_000
"""Only the end of a longer element is parsed. The proof of a 10x10 puzzle takes a fifth of this."""
MAX_QUESTION_CHARS = 2_000
MAX_LABELED_ANSWER_CHARS = 5_000


@dataclass(frozen=True, eq=False)
class Reply:
    """The elements of a reply. Deductions and the question are parsed on first access."""

    puzzle: Puzzle
    has_reasoning: bool
    is_nested: bool
    """Whether all its other elements are inside `<reasoning>`."""
    unclosed: tuple[str, ...]
    """Tags that were opened and never closed."""
    deductions_source: SourceText
    question_text: str
    has_answer: bool
    """Whether it attempts an answer, even an invalid or hedged one."""
    answer: Claims

    def is_well_formed(self, scoring: Scoring) -> bool:
        """Return whether the reply has the elements that the prompt for `scoring` asks for."""
        if scoring == "strict":
            return bool(self.question_text or self.has_answer)
        has_content = self.deductions_source.text or self.question_text or self.has_answer
        return bool(self.has_reasoning and not self.is_nested and has_content)

    @cached_property
    def deductions(self) -> Deductions:
        return parse_deductions(self.puzzle, self.deductions_source.text)

    @cached_property
    def question(self) -> tuple[int, int] | None:
        return parse_question(self.puzzle, self.question_text) if self.question_text else None


def extract_reply_text(
    puzzle: Puzzle, message: Message, prompt: Sequence[Message], turn_index: int
) -> SourceText:
    """Return the visible text of a normalized `message`, for `parse_reply`."""
    return extract_visible_text(
        message, lambda text: _create_answer_format(puzzle).has_answer(text), prompt, turn_index
    )


@lru_cache(maxsize=256)  # each turn replays the turns before it
def parse_reply(puzzle: Puzzle, source: SourceText) -> Reply:
    """Return the deductions, question and answer elements of the visible text `source`."""
    outside = mask_reasoning_elements(source.text)
    selection = select_answer(outside, _create_answer_format(puzzle))
    is_offered = selection.candidate is not None and selection.candidate.rank is not Rank.PARTIAL
    has_answer = is_offered or bool(_find_nonempty_elements(outside, "answer"))
    deductions = _find_nonempty_elements(outside, "deductions", "deduction")
    questions = _find_nonempty_elements(outside, "question")
    # Steps and a question count inside `<reasoning>` if the reply has nothing else.
    if is_nested := not (has_answer or deductions or questions):
        deductions = _find_nonempty_elements(source.text, "deductions")
        questions = _find_nonempty_elements(source.text, "question")
    question = questions[-1][1] if questions else ""
    return Reply(
        puzzle,
        has_reasoning=any(match[1].strip() for match in find_elements(source.text, "reasoning")),
        is_nested=is_nested,
        unclosed=tuple(
            tag
            for tag in TAGS
            if f"<{tag}>" in (source.text if tag == "reasoning" else outside)
            and not find_elements(source.text, tag)
        ),
        deductions_source=_join_deductions(source, deductions),
        question_text=question.rstrip()[-MAX_QUESTION_CHARS:],
        has_answer=has_answer,
        answer=(selection.answer or {}) if is_offered else {},
    )


def _create_answer_format(puzzle: Puzzle) -> AnswerFormat[Claims]:
    parse = cache(partial(_parse_answer, puzzle))
    return AnswerFormat(
        parse,
        tag="answer",
        is_attempt=parse,  # `<answer>see above</answer>` gives nobody a value
        is_partial=lambda text: not is_complete_grid(puzzle, parse(text) or {}),
        find_unwrapped=_find_labeled_grids,
        max_chars=MAX_ANSWER_CHARS,
    )


def _parse_answer(puzzle: Puzzle, text: str) -> Claims | None:
    text = text.rstrip()
    return parse_grid(puzzle, text[_find_tail(text, MAX_ANSWER_CHARS, MAX_ANSWER_LINES) :]) or None


def _find_labeled_grids(text: str) -> list[Candidate]:
    """Return the part of `text` after each label such as `Final answer:`, up to the next tag."""
    candidates, last_element_end = [], text.rfind("</answer>")
    for candidate in find_labeled_answers(text, is_multiline=True):
        if candidate.start > last_element_end:  # an earlier one is outranked, and costly to parse
            body = candidate.text[:MAX_LABELED_ANSWER_CHARS].partition("<")[0]
            candidates.append(candidate._replace(end=candidate.start + len(body), text=body))
    return candidates


def _find_nonempty_elements(text: str, *tags: str) -> list[re.Match[str]]:
    """Return the non-placeholder elements in `text` of the first of `tags` that has any."""
    for tag in tags:
        if elements := [one for one in find_elements(text, tag) if not is_placeholder(one[1])]:
            return elements
    return []


def _join_deductions(source: SourceText, elements: list[re.Match[str]]) -> SourceText:
    """Join the bodies of `elements` with newlines, within the limits on deductions."""
    # Each newline takes the offset of the closing tag's first character.
    joined = source.select_spans((one.start(1), one.end(1) + 1) for one in elements)
    text = "\n".join(element[1] for element in elements).rstrip()
    start = _find_tail(text, MAX_DEDUCTION_CHARS, MAX_LINES)
    return joined._replace(text=text).select_span(start, len(text))


def _find_tail(text: str, max_chars: int, max_lines: int) -> int:
    """Return the offset of the longest suffix of `text` that is within both limits."""
    return len(text) - len("\n".join(text[-max_chars:].split("\n")[-max_lines:]))
