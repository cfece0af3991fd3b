"""Parses deductions and questions. An ambiguous line is ignored."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, product
from typing import NamedTuple

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import (
    format_clue_numbers,
    group_negative_facts,
    render_fact_group,
)
from engine.csp.model.puzzle import MAX_CLUES, Fact, Puzzle
from engine.csp.reply_parser import grammar
from engine.csp.reply_parser.grammar import Claim, Part, parse_parts
from engine.csp.reply_parser.lexicon import (
    LIST_NUMBER,
    Lexicon,
    Mention,
    Word,
    can_render_lists,
    get_lexicon,
)
from engine.csp.reply_parser.word_roles import CITATION, ITEM, KNOWN_WORDS
from engine.replies import Span, plain

MAX_LINE_CHARS, MAX_LINE_STEPS = 6_000, 300
MAX_LINES = MAX_STEPS = 4_000
"""The line and step limits for one episode. Later lines and steps are ignored."""
MAX_WORDS_PARSED = 10_000
"""The word limit for one text.

Lines that differ only in their items and citations are parsed once.
"""

_NUMBER = r"[#C]?\d{1,4}+(?!\d)"
_NUMBERS = (
    rf"{_NUMBER}(?:(?:,? and |, ?| ?[&+/;-] ?| to | through | ){_NUMBER}(?! earlier| previous))*+"
)
_CITATION = re.compile(
    rf'(?=[cae])(?:(?:\bclues?[ :"}}\[]{{0,4}}(?:no\. ?|numbers? )?|(?<=[(\[])(?=C\d))({_NUMBERS})'
    r"|\b(?:all (?:of )?(?:the )?clues|every clue)\b)",
    re.IGNORECASE,
)
_BARE_CITATION = re.compile(rf"[(\[|] ?({_NUMBERS}) ?[)\]|]\.?$")
_RANGE = re.compile(r"(\d+)(?:(?: ?- ?| to | through )[#Cc]?(\d+))?")
_STEP_REFERENCES = re.compile(
    rf"(?=[sdw§])(?:\b(?:step|deduction)s? {_NUMBERS}|(?:(?<=[,;] )|(?<=\())what.if\b|§)",
    re.IGNORECASE,
)
_HOUSES = re.compile(
    r"\b(?:house|position)s? (\d\d?(?:(?:,? n?or |,? and |, ?|/|-| to | through )\d\d?\b)++)",
    re.IGNORECASE,
)
_REASON_LINE = re.compile(
    r"\W{0,10}(?:reason|justification|because|clues?\W{1,4}[\d, ]++\W*+$)", re.IGNORECASE
)
_CONTINUATION = re.compile(r"\W{0,20}then\b", re.IGNORECASE)
_LINE_BREAK = re.compile(r"\n|<br ?/?>")
_QUESTION_WORDS = re.compile(
    r"\b(?:can|could|might|you|confirm|whether|if|please|tell me)\b", re.IGNORECASE
)


class Step(NamedTuple):
    """The claim that `clues` imply that items `a` and `b` do, or do not, belong to one person."""

    a: int
    b: int
    clues: tuple[int, ...] = ()
    same: bool = True

    @property
    def fact(self) -> Fact:
        return Fact.from_items(self.a, self.b, self.same)


Statement = tuple[Step, ...]
"""The steps that one sentence makes, which share its citations."""
StepGroup = tuple[Sequence[Fact], str]
"""The facts of one rendered line, and the text of their citation."""


class Deductions(NamedTuple):
    statements: tuple[Statement, ...] = ()
    ignored: tuple[str, ...] = ()
    """The lines that make no step."""
    spans: tuple[Span, ...] = ()
    """The span of each statement's line in the parsed text."""


class _Line(NamedTuple):
    text: str
    parts: Sequence[Part] = ()
    mentions: Sequence[Mention] = ()
    citations: Sequence[frozenset[int]] = ()

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    @property
    def opens_assumption(self) -> bool:
        return any(part.assumes and not part.claims for part in self.parts[:1])

    @property
    def refutes(self) -> bool:
        return any(part.refutes for part in self.parts)


def parse_deductions(puzzle: Puzzle, text: str) -> Deductions:
    """Parse the steps in `text`, one sentence to a line, omitting those under an assumption."""
    line_texts = filter(str.strip, _LINE_BREAK.split(text)[:MAX_LINES])
    lines = list(_parse_lines(get_lexicon(puzzle), line_texts))
    hypothetical = _find_hypothetical_lines(lines)
    statements: list[Statement] = []
    ignored: list[str] = []
    previous: list[Statement] = []
    spans: list[Span] = []
    step_count = end = 0
    for index, line in enumerate(lines):
        start = text.index(line.text.strip(), end)
        end = start + len(line.text.strip())
        if previous and not previous[-1][0].clues and _REASON_LINE.match(line.text):
            statements[-1], previous = _attach_citations(previous[-1], line.citations), []
            spans[-1] = spans[-1][0], end
            continue
        previous = (
            []
            if index in hypothetical or step_count > MAX_STEPS
            else _parse_statements(puzzle, line)
        )
        step_count += sum(map(len, previous))
        statements += previous
        spans += [(start, end)] * len(previous)
        if not previous:
            ignored.append(line.text.strip())
    return Deductions(tuple(statements), tuple(ignored), tuple(spans))


def parse_steps(puzzle: Puzzle, text: str) -> list[Step]:
    """Return the steps of all the statements in `text`."""
    return [step for statement in parse_deductions(puzzle, text).statements for step in statement]


def render_steps(puzzle: Puzzle, steps: Iterable[Step]) -> list[str]:
    """Return lines that parse back to `steps`. Consecutive similar negative steps share a line."""
    return render_step_groups(
        puzzle, group_steps(steps, puzzle.person_count, can_render_lists(puzzle))
    )


def group_steps(steps: Iterable[Step], person_count: int, uses_lists: bool) -> list[StepGroup]:
    """Return `steps` grouped into lines. Only if `uses_lists` does a line have several facts."""
    groups: list[StepGroup] = []
    for clues, group in groupby(steps, key=lambda step: step.clues):
        facts = [step.fact for step in group]
        runs = group_negative_facts(facts, person_count) if uses_lists else zip(facts)
        citation = f" ({format_clue_numbers(clues)})" if clues else ""
        groups += [(run, citation) for run in runs]
    return groups


def render_step_groups(puzzle: Puzzle, groups: Iterable[StepGroup]) -> list[str]:
    """Return the line of each of `groups`."""
    renderer = get_renderer(puzzle)
    return [render_fact_group(renderer, facts) + citation for facts, citation in groups]


def parse_question(puzzle: Puzzle, text: str) -> tuple[int, int] | None:
    """Return the pair of items that `text` asks about, or None unless there is exactly one."""
    question, _, rest = " ".join(text.split()).partition("?")
    steps = parse_steps(puzzle, question) or parse_steps(puzzle, _QUESTION_WORDS.sub("", question))
    if "?" in rest or len(steps) != 1 or not steps[0].same:
        return None
    return steps[0].a, steps[0].b


def _parse_lines(lexicon: Lexicon, texts: Iterable[str]) -> Iterator[_Line]:
    seen: set[str] = set()
    word_count = 0
    for text in texts:
        found, citations = _scan_line(lexicon, text if len(text) <= MAX_LINE_CHARS else "")
        shape = " ".join([word if isinstance(word, str) else ITEM for word in found])
        if shape not in seen:
            if word_count > MAX_WORDS_PARSED:
                yield _Line(text)
                continue
            seen.add(shape)
            word_count += len(found)
        mentions = [word for word in found if isinstance(word, Mention)]
        yield _Line(text, parse_parts(shape), mentions, citations)


def _scan_line(lexicon: Lexicon, text: str) -> tuple[list[Word], list[frozenset[int]]]:
    """Return the words of `text`, with a placeholder for each citation, and the cited numbers."""
    puzzle = lexicon.puzzle
    line = LIST_NUMBER.sub("", " ".join(plain(text).split()))
    line = _STEP_REFERENCES.sub(" ", line)
    if puzzle.has_houses:
        line = _HOUSES.sub(lambda match: _expand_houses(match[1], puzzle.person_count), line)
    # The pieces alternate between text and cited numbers.
    pieces = _CITATION.split(line)
    pieces = pieces if len(pieces) > 1 else _BARE_CITATION.split(line)
    all_clues = f"1-{len(puzzle.clues)}"
    citations = [
        _expand_ranges(numbers or all_clues, len(puzzle.clues)) for numbers in pieces[1::2]
    ]
    return _resolve_puzzle_words(
        lexicon, lexicon.scan_words(f" {CITATION} ".join(pieces[::2]))
    ), citations


@lru_cache(maxsize=1024)
def _expand_ranges(text: str, max_number: int) -> frozenset[int]:
    """Expand `1, 3-5` to four numbers. A range stops at `max_number`."""
    numbers: set[int] = set()
    for first, last in set(_RANGE.findall(text)):
        start, end = int(first), int(last or first)
        numbers.update((start, end), range(start, min(end, max_number)))
    return frozenset(sorted(numbers)[: MAX_CLUES + 1])


def _expand_houses(numbers: str, house_count: int) -> str:
    *first, last = (f"house {number}" for number in sorted(_expand_ranges(numbers, house_count)))
    return " or ".join([*first, last])


def _resolve_puzzle_words(lexicon: Lexicon, found: list[Word]) -> list[Word]:
    """Resolve articles and house numbers in `found`, and drop the linking words of `lexicon`."""
    kept: list[Word] = []
    for word, following in zip(found, [*found[1:], "."], strict=False):
        if isinstance(word, Mention):
            is_article = isinstance(following, Mention) and word in lexicon.articles
            kept.append("a" if is_article else word)
        elif word in KNOWN_WORDS or word == CITATION:
            kept.append(word)
        elif word in lexicon.house_numbers and following in (".", "(", CITATION):
            kept.append(lexicon.house_numbers[word])
        elif word not in lexicon.linking_words:
            kept.append("unknown" if word == ITEM else word)
    return kept


def _find_hypothetical_lines(lines: Sequence[_Line]) -> set[int]:
    """Return the indices of `lines` up to an assumption's contradiction, or indented under it."""
    inside: set[int] = set()
    open_starts: list[int] = []
    closed: list[range] = []
    indent = None
    for index, line in enumerate(lines):
        if indent is not None and (line.indent > indent or _CONTINUATION.match(line.text)):
            if not line.refutes:
                inside.add(index)
        else:
            indent = line.indent if line.opens_assumption and not line.refutes else None
        if line.opens_assumption and not line.refutes:
            open_starts.append(index)
        elif line.refutes and not line.opens_assumption and open_starts:
            span = range(open_starts.pop(), index)
            while closed and closed[-1].start > span.start:
                closed.pop()
            closed.append(span)
            indent = indent if open_starts else None
    return inside.union(*closed)


def _parse_statements(puzzle: Puzzle, line: _Line) -> list[Statement]:
    """Return the statements of `line`. A part without a claim passes its citations to the next."""
    found: list[Statement] = []
    pending_citations: list[frozenset[int]] = []
    is_assuming = refuted = False
    for part in line.parts:
        if part.claims and part.citations and not (part.concludes or is_assuming):
            pending_citations = []
        pending_citations += [line.citations[index] for index in part.citations]
        is_assuming &= not (refuted and part.concludes)
        if not is_assuming and (steps := _resolve_claims(puzzle, line.mentions, part)):
            if part.concludes and found and found[-1][0].clues:
                pending_citations = pending_citations or [frozenset(found[-1][0].clues)]
            elif part.concludes and found and pending_citations:
                found.pop()  # in "A, so B (clue 2)", A is a reason
            found.append(_attach_citations(steps, pending_citations))
            pending_citations = []
        is_assuming |= part.assumes
        refuted = part.refutes or (refuted and not part.assumes)
    if found and pending_citations:
        found[-1] = _attach_citations(
            found[-1], [frozenset(found[-1][0].clues), *pending_citations]
        )
    return found


def _attach_citations(steps: Iterable[Step], citations: Sequence[frozenset[int]]) -> Statement:
    clues = _sort_citation(citations[0] if len(citations) == 1 else frozenset().union(*citations))
    return tuple([Step(step.a, step.b, clues, step.same) for step in steps])


@lru_cache(maxsize=256)  # every line of a reply may cite all clues
def _sort_citation(numbers: frozenset[int]) -> tuple[int, ...]:
    return tuple(sorted(numbers))


def _resolve_claims(puzzle: Puzzle, mentions: Sequence[Mention], part: Part) -> list[Step]:
    """Return the claims of `part` as steps, or no steps if any claim is ambiguous."""
    steps: list[Step] = []
    for claim in part.claims:
        if len(steps) + len(claim.subjects) * len(claim.objects) > MAX_LINE_STEPS:
            return []
        pairs = list(_resolve_pairs(puzzle, mentions, claim, part.claims[0].objects[0]))
        categories = {puzzle.get_category(pair[1]) for pair in pairs if pair}
        if None in pairs or (claim.of_one_category and len(categories) > 1):
            return []
        steps += [Step(min(pair), max(pair), (), claim.same) for pair in pairs if pair]
    if len(steps) > 1:
        given = [(step.a, puzzle.get_category(step.b)) for step in set(steps) if step.same]
        if len(set(given)) < len(given):  # as in "Ann has the cat and the dog"
            return []
    return steps


def _resolve_pairs(
    puzzle: Puzzle, mentions: Sequence[Mention], claim: Claim, earlier: int
) -> Iterator[tuple[int, int] | None]:
    for subject, other in product(claim.subjects, claim.objects):
        seconds = mentions[other].items
        if subject < 0:
            firsts = _resolve_pronoun(puzzle, subject, mentions[:earlier], seconds[0])
        else:
            firsts = mentions[subject].items
        pairs = [
            (a, b)
            for a, b in product(firsts, seconds)
            if a // puzzle.person_count != b // puzzle.person_count
        ]
        if len(pairs) > 1:  # a name that is also a value is a name when it comes bare
            pairs = [pair for pair in pairs if pair[0] < puzzle.person_count] or [
                pair for pair in pairs if pair[1] < puzzle.person_count
            ]
        if len(pairs) == 1:
            yield pairs[0]
        elif claim.same or subject < 0 or len(firsts) * len(seconds) > 1:
            yield None


def _resolve_pronoun(
    puzzle: Puzzle, pronoun: int, earlier: Sequence[Mention], value: int
) -> tuple[int, ...]:
    """Resolve `pronoun` to the only person named in `earlier`, or else to the subject.

    The subject applies only if values like `value` were excluded.
    """
    items = [mention.items[0] for mention in earlier]
    names = {item for item in items if item < puzzle.person_count}
    if pronoun == grammar.HE_OR_SHE and names:
        return tuple(names) if len(names) == 1 else ()
    categories = set(map(puzzle.get_category, items[1:]))
    return earlier[0].items if categories == {puzzle.get_category(value)} else ()
