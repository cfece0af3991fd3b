"""The syntax of a cell in prose. Each form has a rank, by which the reply pipeline chooses.

1. After a label: `Answer: 12 -7`.
2. Stated to be the target, concluded, or alone in its sentence.
3. Any other pair that looks like a cell: `(12, -7)`, `x=12, y=-7` or `12 -7`.
4. A pair that may also be a list or a range, `12, -7` or `[12, -7]`, or else the last two integers.
"""

import re
from collections.abc import Iterator

from engine.replies import Candidate, Rank
from engine.replies.wrappers import AFTER_TENTATIVE_WORD, create_lookbehind

_MAX_CELLS_PER_FORM = 3


def _compile_last_match(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` so that `match` finds the occurrence that starts last."""
    return re.compile(rf".*(?:{pattern})", re.DOTALL | re.IGNORECASE | re.ASCII)


def _create_named_pair_pattern(number: str) -> str:
    """Return a pattern for `x = 12, y = -7` in either order. An empty group means y is first."""
    x, y = (
        rf"\b(?:[a-z]{{1,8}}_)?{axis}(?:_[a-z]{{1,8}}|[- ]coordinate)?"
        rf"""["']? ?(?:[=:]|is) ?["']?({number})"""
        for axis in "xy"
    )
    link = r"""(?:[\s,;.$\\()"'-]|and|the|2\.){1,12}+"""
    return rf"{x}{link}{y}|(){y}{link}{x}"


_SIGN = r"(?<![\w.+-])[-+]?"
_DIGITS = r"(?:\d{1,3},\d{3}\b|\d++)"
_INTEGER_END = r"(?:\.0++)?+(?![\w%]|\.\d)"
_INTEGER = rf"{_SIGN}{_DIGITS}{_INTEGER_END}"
_NUMBER = rf"{_SIGN}{_DIGITS}(?:\.\d++)?+"

_AFTER_COMMITTING_WORD = create_lookbehind("my", "our", "best", "final", "I", "I'll", "will")
_LABEL = (
    r"\bfinal (?:coordinates|position|location)\b"
    rf"|\b(?=answer\b)(?<!/)(?!{AFTER_TENTATIVE_WORD})answer"
    # A guess in mid-sentence is often one that the writer is only considering.
    rf"|\b(?=guess\b)(?<!/)(?!{AFTER_TENTATIVE_WORD})(?:{_AFTER_COMMITTING_WORD}|(?<![a-z] ))guess"
)
_LEAD_IN = (
    r"""(?:[\s:=$"'(\[{}\\>#\u2014]|- |[xy], ?[xy][)\]]?"""
    r"|(?:is|would be|will be|the|target|located|at|most likely"
    r"|coordinates|position|cell|point)\b){0,24}+"
)
_LABELED = _compile_last_match(
    rf"(?:{_LABEL}){_LEAD_IN}(?:{_create_named_pair_pattern(_NUMBER)}|({_NUMBER})(?:[\s,;]|and){{1,6}}+({_NUMBER}))"
)

_BARE_INTEGER = rf"((?>{_INTEGER}))"  # outside brackets, 10,201 is one number
_NO_UNIT = r"(?! pings| samples)"
_BRACKETED_PAIR = rf" ?({_INTEGER})(?: ?[,;] ?| )({_INTEGER}) ?"
_SPACED = rf"(?=[-+\d])(?<!\d[, ]){_BARE_INTEGER} {_BARE_INTEGER}(?! [-+]?\d){_NO_UNIT}"
_CELL = rf"{_create_named_pair_pattern(_INTEGER)}|\({_BRACKETED_PAIR}\)|{_SPACED}"
_LISTED = (
    rf"\[{_BRACKETED_PAIR}\]|(?=[-+\d])(?<!\d,)(?<!\d, ){_BARE_INTEGER} ?, ?{_BARE_INTEGER}"
    rf"(?!, ?[-+]?\d++(?![ %]|\.\d)){_NO_UNIT}"  # not part of a longer list
)
_PAIR = rf"(?:{_CELL}|{_LISTED})"

_AFTER_ASSUMING_WORD = create_lookbehind(
    "if", "if the", "whether the", "suppose the", "assume the", "second", "next"
)
_LOCATION_NOUN = r"(?:cell|candidate|location|position|coordinates|point|estimate)"
_LIKELIEST = r"(?:best|likeliest|most likely|most probable|only|remaining|hidden)"
_IS = r"(?:[:=]|(?:is|are|lies|sits|at|(?:(?:has|appears|seems) to|to|must|should) be)\b)"
_THE_TARGET = (
    rf"\b(?=[tblmorh])(?!{_AFTER_ASSUMING_WORD})(?<!-)"
    rf"(?:target(?:'s)?(?: {_LOCATION_NOUN})?"
    rf"|(?:the|{_LIKELIEST}(?: [a-z]{{1,12}})?) {_LOCATION_NOUN}) ?{_IS}"
)
_CHOICE = (
    r"\b(?:I(?:'ll| will)? (?:pick|choose|say|conclude|go with|settle on)"
    r"|I(?:'m| am) going with|(?:best|final) estimate|(?:it is|it's|located) at)\b"
)
_ADVERB = (
    r"(?: (?:probably|likely|therefore|thus|then|exactly|(?:almost )?(?:certainly|surely))\b)?"
)
_CONCLUSION = r"(?:\A|\n|[.!?] |\b(?:so|thus|therefore|hence|leaves|it is|it's)\b,?) ?"
_CLAUSE_ENDS = r"(?= ?(?:[.,;!(\n]|\Z)| (?:is (?:the target|my)|with|after)\b)(?!, ?[-+(]*\d)"
_STATED = _compile_last_match(
    rf"(?:{_THE_TARGET}|{_CHOICE}){_ADVERB}{_LEAD_IN}[(\[]?{_PAIR}|{_CONCLUSION}{_PAIR}{_CLAUSE_ENDS}"
)
_UNMARKED, _AMBIGUOUS = _compile_last_match(_CELL), _compile_last_match(_LISTED)

_LAST_INTEGER = _compile_last_match(rf"({_SIGN}\d++{_INTEGER_END})")
_Y_THEN_X = re.compile(r"\by, ?x[)\]]? ?[=:] ?[(\[]?\Z", re.IGNORECASE)

_PINGED_CELLS = re.compile(
    r"\bping ?\([^()]{0,60}\)"
    r"|\b(?:ping|prob|sampl)(?:e|es|ed|s|ing)(?: at| from|:)?(?:,?(?: and)? \([-+\d, ]{3,20}\))++",
    re.IGNORECASE,
)


def find_labeled_cells(text: str) -> list[Candidate]:
    """Return the last few cells after a label in `text`. The text of each candidate is `x y`."""
    return list(_find_last_cells(_LABELED, text, Rank.WRAPPED))


def find_cells(text: str) -> list[Candidate]:
    """Return the last few cells of each form in `text`. The text of each candidate is `x y`."""
    labeled = find_labeled_cells(text)
    text = _PINGED_CELLS.sub(lambda match: ";" * len(match[0]), text)
    if labeled:  # only a later correction can replace these
        return [*labeled, *_find_last_cells(_STATED, text, Rank.STATED, labeled[0].end)]
    forms = ((_STATED, Rank.STATED), (_UNMARKED, Rank.UNMARKED), (_AMBIGUOUS, Rank.AMBIGUOUS))
    if cells := [cell for form, rank in forms for cell in _find_last_cells(form, text, rank)]:
        return cells
    y = _LAST_INTEGER.match(text)
    x = y and _LAST_INTEGER.match(text, 0, y.start(1))
    return [Candidate(x.start(1), y.end(1), f"{x[1]} {y[1]}", Rank.AMBIGUOUS)] if x and y else []


def _find_last_cells(
    form: re.Pattern[str], text: str, rank: Rank, start: int = 0
) -> Iterator[Candidate]:
    """Yield the matches of `form` from the end of `text` backwards."""
    end = len(text)
    for _ in range(_MAX_CELLS_PER_FORM):
        if (match := form.match(text, start, end)) is None:
            return
        first, second = (group for group, number in enumerate(match.groups(), 1) if number)
        end = match.start(first)
        is_y_first = "" in match.groups() or _Y_THEN_X.search(text, max(0, end - 12), end)
        x, y = match.group(second, first) if is_y_first else match.group(first, second)
        yield Candidate(end, match.end(second), f"{x} {y}", rank)
