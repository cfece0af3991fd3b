"""Stage 4, last part: choose the reply's answer among its candidates.

The last candidate of the best rank is the answer. A later one of a worse rank replaces it only
after an explicit correction. Negated candidates are skipped, and candidates that are offered as
alternatives are returned together.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, zip_longest
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from engine.replies.markup import plain
from engine.replies.qualifiers import (
    CONTEXT_CHARS,
    Link,
    classify_link,
    find_bare_alternatives,
    has_bare_alternative,
    is_correction,
    is_hypothetical,
    is_negated,
    is_retracted,
    is_rhetorical,
    is_weighted_pair,
    normalize_context,
)
from engine.replies.wrappers import (
    ANSWER_TAGS,
    Candidate,
    Rank,
    find_boxed_answers,
    find_opened_tags,
    find_tagged_answers,
    is_placeholder,
    mask_reasoning_elements,
    unwrap_boxes,
)

AnswerT = TypeVar("AnswerT")

MAX_CANDIDATES = 20
"""The number of candidates of each wrapper that are considered, counted from the end."""
MAX_ALTERNATIVES = 3

_CANDIDATE_OVERHEAD_CHARS = 20
_FINAL_LABEL = re.compile(r"\bfinal answer\W*+(?:is\W*+)?\Z")
_INTEGER = re.compile(r"-?\d++")
_SENTENCE_BREAK = re.compile(r"\n|[.!?] ")


class AnswerFormat(NamedTuple, Generic[AnswerT]):
    """A game's answer syntax and parser, as the reply pipeline uses them."""

    parse: Callable[[str], AnswerT | None]
    """Stage 5: parses a candidate's text, and returns None if it is invalid."""
    tag: str | None = None
    """The tag that the prompt asks for."""
    is_attempt: Callable[[str], object] = lambda text: not is_placeholder(text)
    """Whether a wrapper's text tries to answer, as opposed to describing the format."""
    is_partial: Callable[[str], bool] = lambda _: False
    """Whether a text is only part of an answer, which adjacent candidates may complete."""
    find_unwrapped: Callable[[str], Iterable[Candidate]] = lambda _: ()
    """Finds the candidates in a text that are in neither a tag nor a box."""
    max_chars: int = 2_000_000
    """The total length of one wrapper's texts after which earlier ones are not examined."""
    is_paraphrase: Callable[[str], object] = lambda _: False
    """Whether the unwrapped text after "or" describes the answer, and is not an alternative."""

    def has_answer(self, text: str) -> bool:
        """Return whether `text` presents any candidate as an answer."""
        candidates = _find_candidates(mask_reasoning_elements(text), self)
        return any(candidate.rank <= Rank.STATED for candidate in candidates)


class Selection(NamedTuple, Generic[AnswerT]):
    alternatives: tuple[AnswerT, ...]
    """The distinct answers offered. Several are a hedge, unless all of them are right."""
    candidate: Candidate | None = None
    """The chosen candidate, even if it is invalid or hedged."""

    @property
    def answer(self) -> AnswerT | None:
        """The answer, if the reply commits to exactly one."""
        return self.alternatives[0] if len(self.alternatives) == 1 else None


def select_answer(text: str, answer_format: AnswerFormat[AnswerT]) -> Selection[AnswerT]:
    """Choose and parse the answer of a reply.

    Args:
        text: The reply's visible text, from `extract_visible_text`.
        answer_format: The game's description of its answers.

    Returns:
        The selection, which has no alternatives if the answer is missing, invalid or negated.
    """
    text = text if answer_format.tag == "reasoning" else mask_reasoning_elements(text)
    candidates = list(_join_parts(text, _find_candidates(text, answer_format), answer_format))
    group, context = _choose_group(text, _group_alternatives(text, candidates), answer_format)
    if not group:
        return Selection(())
    bare_alternatives = [
        alternative
        for alternative in find_bare_alternatives(*context)
        if not _is_restatement(alternative, group[-1].text, answer_format)
    ]
    answers: list[AnswerT] = []
    for answer_text in [*(candidate.text for candidate in group), *bare_alternatives]:
        if (answer := answer_format.parse(answer_text)) is None:
            return Selection((), group[-1])
        if answer not in answers:
            answers.append(answer)
    return Selection(tuple(answers) if len(answers) <= MAX_ALTERNATIVES else (), group[-1])


def last_tagged(text: str, tag: str) -> str | None:
    r"""Return the answer that a reply gives in `<tag>…</tag>`.

    Args:
        text: The reply's visible text, from `visible_text`.
        tag: The tag that the prompt asks for. If it is `answer`, `solution` or `final_answer`,
            the other two and `\boxed{}` are accepted in its absence.

    Returns:
        The content of the last such element, or None if there is none, or it is hedged or negated.
    """
    selection = select_answer(text, AnswerFormat(lambda body: plain(unwrap_boxes(body)), tag))
    if selection.candidate is None or selection.answer is None:
        return None
    return (
        unwrap_boxes(selection.candidate.text) if tag in ANSWER_TAGS else selection.candidate.text
    )


def _find_candidates(text: str, answer_format: AnswerFormat[AnswerT]) -> list[Candidate]:
    """Return the candidates in `text` by offset. Of two that overlap, the better one is kept."""
    tag = answer_format.tag
    wrapped = [find_tagged_answers(text, tag, Rank.REQUESTED)] if tag else []
    if tag is None or tag in ANSWER_TAGS:
        wrapped.append(find_boxed_answers(text))
        other_tags = sorted(find_opened_tags(text, ANSWER_TAGS) - {tag})
        wrapped += [find_tagged_answers(text, other, Rank.WRAPPED) for other in other_tags]
    found = [one for source in wrapped if source for one in _keep_attempts(source, answer_format)]
    found += answer_format.find_unwrapped(text)
    if len(found) < 2:
        return found
    kept: list[Candidate] = []
    for candidate in sorted(found, key=attrgetter("rank")):
        if not any(candidate.start < other.end and other.start < candidate.end for other in kept):
            kept.append(candidate)
    return sorted(kept)


def _keep_attempts(
    candidates: list[Candidate], answer_format: AnswerFormat[AnswerT]
) -> list[Candidate]:
    """Return the last of `candidates` that are attempts, within both limits."""
    attempts: list[Candidate] = []
    remaining_chars = answer_format.max_chars
    for candidate in reversed(candidates):
        if remaining_chars <= 0 or len(attempts) == MAX_CANDIDATES:
            break
        remaining_chars -= len(candidate.text) + _CANDIDATE_OVERHEAD_CHARS
        if answer_format.is_attempt(candidate.text):
            attempts.append(candidate)
    return attempts


def _get_context(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the normalized text before `start` and after `end`."""
    before, after = text[max(0, start - CONTEXT_CHARS) : start], text[end : end + CONTEXT_CHARS]
    return before and normalize_context(before), after and normalize_context(after)


def _get_link(text: str, first: Candidate, second: Candidate) -> Link | None:
    if second.start - first.end > CONTEXT_CHARS:
        return None
    return classify_link(normalize_context(text[first.end : second.start]))


def _is_complete(text: str, answer_format: AnswerFormat[AnswerT]) -> bool:
    return not answer_format.is_partial(text) and answer_format.parse(text) is not None


def _is_restatement(text: str, answer_text: str, answer_format: AnswerFormat[AnswerT]) -> bool:
    """Return whether `text` paraphrases an answer or repeats a part: `[1, 3], 21 (or [3, 1])`."""
    if answer_format.is_paraphrase(text):
        return not has_bare_alternative(text)
    numbers = set(_INTEGER.findall(text))
    is_subset = bool(numbers) and numbers <= set(_INTEGER.findall(answer_text))
    return is_subset and answer_format.is_partial(text)


def _join_parts(
    text: str, candidates: list[Candidate], answer_format: AnswerFormat[AnswerT]
) -> Iterator[Candidate]:
    r"""Yield `candidates`, with the parts of an answer joined: `\boxed{[1, 3]}, \boxed{32}`."""
    for is_partial, run in groupby(candidates, lambda one: answer_format.is_partial(one.text)):
        parts = list(run)
        joined = _join_last_parts(text, parts, answer_format) if is_partial else None
        for part in parts:
            if joined is None or part.end <= joined.start:
                is_demoted = is_partial and part.rank is not Rank.REQUESTED
                yield part._replace(rank=Rank.PARTIAL) if is_demoted else part
        if joined is not None:
            yield joined


def _join_last_parts(
    text: str, parts: list[Candidate], answer_format: AnswerFormat[AnswerT]
) -> Candidate | None:
    """Complete the last of `parts` with the one before it, with all, or with its own sentence."""
    last = parts[-1]
    for joined in (parts[-2:], parts) if len(parts) > 1 else ():
        joined_text = ",\n".join(part.text for part in joined)
        is_one_answer = not any(
            _get_link(text, first, second) in (Link.DISJUNCTION, Link.POSSIBILITY)
            or is_negated(*_get_context(text, second.start, second.end))
            for first, second in zip(joined, islice(joined, 1, None), strict=False)
        )
        if is_one_answer and _is_complete(joined_text, answer_format):
            return Candidate(joined[0].start, last.end, joined_text, last.rank)
    if last.rank is not Rank.WRAPPED:
        return None
    head = _SENTENCE_BREAK.split(text[max(0, last.start - CONTEXT_CHARS) : last.start])[-1]
    tail = _SENTENCE_BREAK.split(text[last.end : last.end + CONTEXT_CHARS])[0]
    sentence = head + last.text + tail
    return last._replace(text=sentence) if _is_complete(sentence, answer_format) else None


def _group_alternatives(text: str, candidates: list[Candidate]) -> list[list[Candidate]]:
    """Split `candidates` into runs that are offered as alternatives to each other."""
    groups: list[list[Candidate]] = []
    for candidate in candidates:
        if groups and _are_alternatives(text, groups[-1][-1], candidate):
            groups[-1].append(candidate)
        else:
            groups.append([candidate])
    return groups


def _are_alternatives(text: str, first: Candidate, second: Candidate) -> bool:
    worst_rank, is_same_rank = max(first.rank, second.rank), first.rank == second.rank
    if _are_weighted_alternatives(text, first, second):
        return True
    match _get_link(text, first, second):
        case Link.DISJUNCTION:
            return worst_rank <= Rank.UNMARKED
        case Link.POSSIBILITY:
            return worst_rank <= (Rank.STATED if is_same_rank else Rank.WRAPPED)
        case Link.ENUMERATION:
            is_contrast = text[first.end : second.start].strip(" $") == "," and (
                _get_context(text, first.start, first.end)[0].split()[-1:] == ["not"]
            )  # "not A, B"
            return not is_contrast and worst_rank <= (
                Rank.UNMARKED if is_same_rank else Rank.WRAPPED
            )
        case Link.ADJACENCY:
            return is_same_rank and worst_rank is Rank.WRAPPED
    return False


def _are_weighted_alternatives(text: str, first: Candidate, second: Candidate) -> bool:
    """Return whether `first` and `second` are items of one list, each with a probability.

    A marked answer is not an item of an unmarked list that precedes it or starts on another line.
    """
    gap = text[first.end : second.start]
    if len(gap) > CONTEXT_CHARS or not _INTEGER.search(gap):
        return False
    first_rank, second_rank = max(first.rank, Rank.WRAPPED), max(second.rank, Rank.WRAPPED)
    if second_rank < first_rank or (second_rank > first_rank and "\n" in gap):
        return False
    before, after = _get_context(text, first.start, second.end)
    return is_weighted_pair(before, normalize_context(gap), after)


def _choose_group(
    text: str, groups: list[list[Candidate]], answer_format: AnswerFormat[AnswerT]
) -> tuple[list[Candidate], tuple[str, str]]:
    """Return the one of `groups` that is the final answer, or an empty list, and its context."""
    chosen: list[Candidate] = []
    context, retracted_rank = ("", ""), Rank.PARTIAL
    for group, next_group in zip_longest(groups, groups[1:]):
        before, after = _get_context(text, group[0].start, group[-1].end)
        if chosen and is_rhetorical(before, after):
            continue
        if is_negated(before, after):
            denied = [answer_format.parse(candidate.text) for candidate in group] if chosen else []
            if denied and answer_format.parse(chosen[-1].text) in denied:
                chosen, retracted_rank = [], Rank.STATED
        elif (
            _replaces_choice(text, chosen, group, answer_format)
            if chosen
            else (group[0].rank <= retracted_rank)
        ):
            chosen, context = group, (before, after)
            if next_group is not None:
                gap_end = min(next_group[0].start, group[-1].end + CONTEXT_CHARS)
                after = normalize_context(text[group[-1].end : gap_end])
            if is_retracted(after):
                chosen, retracted_rank = [], max(Rank.UNMARKED, group[0].rank)
    return chosen, context


def _replaces_choice(
    text: str, chosen: list[Candidate], group: list[Candidate], answer_format: AnswerFormat[AnswerT]
) -> bool:
    """Return whether the later `group` replaces the `chosen` group."""
    rank, chosen_rank = (min(one.rank for one in candidates) for candidates in (group, chosen))
    if rank <= chosen_rank:
        return True
    if rank > Rank.STATED or not _is_complete(group[-1].text, answer_format):
        return False
    start = group[0].start
    gap = normalize_context(text[max(chosen[-1].end, start - CONTEXT_CHARS) : start])
    if is_hypothetical(gap):
        return False
    if rank is Rank.WRAPPED and answer_format.parse(chosen[-1].text) is None:
        return True  # the earlier wrapper holds the working
    is_final = _FINAL_LABEL.search(gap) is not None
    return is_correction(gap) or (is_final and (chosen_rank > Rank.REQUESTED or len(chosen) > 1))
