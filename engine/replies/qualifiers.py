"""Stage 4, second part: classify the words around a candidate as a hedge, negation or correction.

Each pattern is anchored to the candidate and sees a bounded window, so that a word elsewhere in
the reply cannot reject a correct answer. Patterns match the output of `normalize_context`.
"""

import re
from enum import Enum, auto

from engine.replies.markup import normalize_punctuation

CONTEXT_CHARS = 160


class Link(Enum):
    """How the text between two candidates presents them as alternatives."""

    DISJUNCTION = auto()
    """A disjunction, as in `A or B`."""
    POSSIBILITY = auto()
    """A second possibility, as in `A. It could also be B`."""
    ENUMERATION = auto()
    """An enumeration, as in `A, B`."""
    ADJACENCY = auto()
    """Only whitespace or list markers lie between them."""


_MARKUP = re.compile(
    r"\\(?:text\w{0,2}|math\w{2}|q?quad|displaystyle|left|right|[()\[\],;:! \\])|[$*_`{}\"]"
    r"|(?<!~)~(?!~)|</?(?:answer|solution|final_answer)>"
)
_SPACES = re.compile(r"[^\S\n]{2,}|[^\S \n]")

_ANSWER_NOUN = r"(?:answer|solution|result|guess|target|program|code|grid|distance|value|count|one)"
_LINKING_WORD = (
    r"(?:it's|it|that|is|be|was|would|could|might|may|also|even|just|simply|really|actually|the|my"
    rf"|this|(?:final|correct|right)(?= \w)"
    rf"|equals?|to|at|i|think|believe|possibly|say|pick|choose|use|submit|[xy]|{_ANSWER_NOUN})\b"
)
_UP_TO_CANDIDATE = rf"(?:[\s:,=(\[]|{_LINKING_WORD})*+\Z"
_UP_TO_CANDIDATE_IN_CLAUSE = rf"(?:[ =(\[]|answer ?:|{_LINKING_WORD})*+\Z"
_UP_TO_DISPLAYED_CANDIDATE = rf"(?: |{_LINKING_WORD})*+[\s:=(\[]*+(?:answer ?:[\s(\[]*+)?\Z"
"""The rest of a clause, then a colon or line breaks, but no new clause."""
_SENTENCE_START = r"(?:\A|[\n.!?;]) ?"
_PERHAPS = r"(?:maybe|perhaps|possibly|potentially|alternatively|otherwise|else)\b"
_CERTAINLY = r"(?:(?:definitely|certainly|clearly|surely|actually|obviously|also|still) )?"
_WRONG = r"(?:wrong|incorrect|invalid|infeasible|false|impossible|ruled out|a mistake)\b"
_RIGHT = (
    r"(?:it|right|correct|valid|true|possible"
    rf"|(?:the|my) (?:(?:final|correct|right|optimal|true|actual|real) )?{_ANSWER_NOUN})\b"
)
_NO_COMPLEMENT = (
    r"(?!-[a-z]| (?!(?:because|since|as|given|and|but|so|then|too|either|though|here|again|answer"
    r"|actually|after all|at all|in fact|(?:for|in|to) th(?:e|is) (?:problem|puzzle|task|question))"
    r"\b)[a-z])"
)
"""A pattern that rejects a predicate with a complement, which is not about the answer.

An example is "it is impossible to do better".
"""
_IS_WRONG = (
    rf"(?:(?:'s| is| was| would be| must be) {_CERTAINLY}(?:{_WRONG}|not {_RIGHT})"
    rf"| (?:isn't|wasn't|(?:can't|cannot) be) {_RIGHT}"
    rf"| (?:doesn't|does not|won't) work\b| can be ruled out){_NO_COMPLEMENT}"
)
_END_OF_SENTENCE = r"(?= ?(?:[.!\n]|\Z))"

_NEGATION_HINT = re.compile(
    r"n[o'e]|wrong|incorrect|false|rather|instead|rul|exc|rej|doubt|unlik|elim|imposs|[≠!不并]"
)
_NEGATION_BEFORE = re.compile(
    r"(?:(?<!\bor )(?<!\bif )(?<!\bwhy )\bnot\b(?: going)?|n't\b|\b(?:cannot|never|neither|nor"
    r"|reject|exclude|eliminate|rather than|instead of|rul(?:e|es|ed|ing) out|no way|no longer"
    r"|i doubt|unlikely)\b"
    r"|≠|(?<!\d)!=|\\neq?\b|不是|并非)"  # 5!= is a factorial
    rf"(?:{_UP_TO_CANDIDATE_IN_CLAUSE}|(?: |{_LINKING_WORD})*? (?:is|be)\s*+\Z)"
    # Before a colon or a line break, the negation must be about the answer. After a question,
    # "it is not" is the reply to that question.
    rf"|(?:(?:\b(?:the|my) (?:(?:final|correct|right|optimal) )?(?:answer|solution|guess|program)"
    rf"|(?:\A|(?<!\?)(?<!\? )(?<!\?\n)[\n.!;]|\banswer:) ?(?:it|this))"
    rf"(?:(?: is|'s) {_CERTAINLY}not| {_CERTAINLY}isn't| can(?:not|'t) be)|\banswer: not"
    rf"|{_SENTENCE_START}(?:not(?! really)"
    r"|(?:i )?(?:do not|don't|would not|wouldn't|will not|won't))"
    rf"|\b(?:the following|{_SENTENCE_START}this)(?: {_ANSWER_NOUN})?{_IS_WRONG}(?= ?:)"
    rf"|{_SENTENCE_START}(?:an? )?(?:wrong|incorrect|rejected) {_ANSWER_NOUN}(?= ?:| is| would)"
    r"|(?:\A|\n) ?(?:wrong|incorrect)(?= ?:)"
    r"|\b(?:false|impossible|not true|not the case) that|\bwrong to say"
    rf"|(?:, (?:and )?|\()not|\bno longer|\brather than|\binstead of)\b{_UP_TO_DISPLAYED_CANDIDATE}"
)
_NEGATION_AFTER = re.compile(
    rf"[)\]]?(?:\s?(?=\s)|\b){_IS_WRONG}|[)\]]?\? ?no(?! ?\w)"
    rf"|[ )\]]*+(?:\({_WRONG}\)|[\u2014←-] ?{_WRONG}{_END_OF_SENTENCE})"
)
_EXCEPTION_BEFORE = re.compile(
    r"(?:\A|[\n.!?;])(?P<subject>[^\n.!?;]*?)\b(?:(?:any|some|every)thing|any \w+)"
    rf" (?:but|except|other than)\b{_UP_TO_CANDIDATE_IN_CLAUSE}"
)
_NEGATIVE_WORD = re.compile(r"n't\b|\b(?:no|not|cannot|never|out|impossible|e(?:limin|xclu)\w++)\b")
_CLAUSE_END = re.compile(r"[ )\]]*+(?:[.,;!\n]|\Z)")
_QUESTION_END = re.compile(r"[ )\]]*+\?")
_RETRACTION = re.compile(
    r"(?:[\s.,;:!()\]…\u2014-]|(?:but|wait|no|actually|hmm+|oops|sorry|however|oh|please)\b)*+"
    rf"(?:(?:that|this|which|it|the above|(?:the|my) {_ANSWER_NOUN}(?: above)?)(?: {_ANSWER_NOUN})?"
    rf"{_IS_WRONG}|not this(?: one)?[.!]|scratch that|i (?:retract|withdraw|take (?:that|it) back)"
    rf"|(?:ignore|disregard) (?:that|this|the above)\b{_NO_COMPLEMENT}"
    rf"|(?:(?<=, )(?<!sorry, )i (?:was wrong|made a mistake)|never mind){_END_OF_SENTENCE})"
)
_BARE_RETRACTION = re.compile(
    r"[\s.,)\]]*+(?:but )?(?:(?:wait|actually|hmm+|oops)[\s.,!…\u2014-]++no|no,? wait)[\s.!…]*+\Z"
)
_REAFFIRMATION = re.compile(
    r"(?:\bis|'s|\bwas) (?:\w+ )?(?<!not )(?:right|correct|fine)\b|\bstands\b"
)
_CORRECTION = re.compile(
    r"\b(?:(?<!\bno )(?<!\bany )(?<!\bcommon )(?<!\bnothing )(?:wrong|incorrect|mistake|error)"
    r"|mis(?:count|read|calculat)\w*+|correct(?:ion|ed)|(?<!could )(?<!or )actually|oops|sorry"
    r"|scratch that|i meant?|or,? (?:rather|more precisely)|second thought|revised)\b"
    r"|\bno[,:.]|更正|不对"
)
_HYPOTHESIS_BEFORE = re.compile(
    r"\b(?:(?:if|unless|without|suppose|assuming)\b[^\n.!?]*+"
    r"|(?:greedy|naive\w*+|thought|tempting|think that)\b[^\n.!?,;:]*+)\s*+\Z"
)
_FALLBACK_BEFORE = re.compile(
    r"\b(?:(?:if|in case) (?:that|this|it)(?:(?:'s| is) (?:wrong|incorrect|not \w++)| fails"
    rf"| does(?:n't| not) \w++)|failing that)(?:,? (?:then|try))*+{_UP_TO_CANDIDATE}"
)
_RESOLUTION = re.compile(
    r"\b(?:wait|so|thus|therefore|hence|final\w*+|fails?|bug|issue|problem|fix\w*+|exceeds?"
    r"|better|(?<!might )(?<!could )instead|work|violat\w++|breaks?|contradict\w*+|conflict\w*+"
    r"|too \w++|suboptimal|improve\w*+|does(?:n't| not))\b"
)

_OR = r"(?:\b(?:or|oder|ou|или)\b|\\lor\b|或者?|还是|または)"
_DISJUNCTION_BEFORE = re.compile(rf"{_OR}(?:[ ,]*+(?:actually )?{_PERHAPS})?{_UP_TO_CANDIDATE}")
_DISJUNCTION_AFTER = re.compile(rf"[\s,;.()\]\u2014-]*+{_OR}(?! rather)")
_POSSIBILITY_BEFORE = re.compile(
    rf"\b(?:{_PERHAPS}|(?:could|might|may)(?: (?:also|very|well|equally|instead))*+ be|versus|vs\.?"
    r"|also possible|(?:backup|fallback|second) (?:answer|guess|choice)"
    r"|(?:another|other|second|equally) (?:\w+ )?(?:possib\w+|option|candidate|likely)|alternative"
    rf"|(?:option|possibility|candidate|answer|guess) [2-9b-d])(?!\w){_UP_TO_CANDIDATE}"
    rf"|(?:{_SENTENCE_START}|[,(] ?)(?:or|alternatively|otherwise|if not)\b[^.!?\n]*+\s*+\Z"
)
_ENUMERATION = re.compile(
    r"[\s)\]]*+(?:[,;/|&]|,? ?and\b|(?<=\n)\(?[2-9b-d][.)](?!\d))"
    r"(?: ?answer ?:)?[\s(\[]*+"
)
_ADJACENCY = re.compile(r"(?:\s|(?<=\n)(?:-|\d\d?[.)]))*+")

_BARE_ALTERNATIVE_AFTER = re.compile(
    rf"[ )\]]*+(?:[a-z]++ ?)??(?:[,;.(\u2014-] ?)*+(?:{_OR}(?: {_PERHAPS})?"
    rf"|(?<!\. ){_PERHAPS}|(?<![,;.])/(?! ?\d++ [a-z]))"
    rf"(?:[ ,]|{_LINKING_WORD})*?"
    r"(?P<alternative>(?:[(\[-]|[xy] ?= ?)*+\d++(?![\d.]*+ ?\\?%)[^\n;]*+)"
    rf"|[ )\],(]*+or (?:{_PERHAPS}|(?:more|less|fewer|so|not|something \w++)[ )]*+(?:[.,\n]|\Z))"
)
_OR_NUMBER = re.compile(rf"{_OR}(?: {_PERHAPS})? [(\[-]*+\d")
_BARE_ALTERNATIVE_BEFORE = re.compile(
    r"(?:\A|[a-z:,] |\n)(?P<alternative>[(\[]?-?\d[\d ,()\[\]-]*?)[ ,(]*+"
    rf"{_OR}(?: {_PERHAPS})?{_UP_TO_CANDIDATE_IN_CLAUSE}"
)

_PROBABILITY_NOUN = r"(?:probability|confidence|chance|\bp)"
_PROBABILITY = (
    rf"(?:with (?:an? )?)?(?:(?:{_PROBABILITY_NOUN}(?: of)?[ =:]*+)?"
    r"(?<![\d.])\d\d?(?:\.\d++)? ?\\?%"
    rf"(?: (?:{_PROBABILITY_NOUN}\b|likely|sure))?(?: of| that)?"
    rf"|{_PROBABILITY_NOUN}(?: of)?[ =:]*+0?\.\d++)"
)
_LEADING_WEIGHT = rf"{_PROBABILITY}(?:[\s:=()\[]|{_LINKING_WORD})*+"
_TRAILING_WEIGHT = rf"[\s:()\]\u2014-]*+{_PROBABILITY}"
_WEIGHT_BEFORE = re.compile(rf"{_LEADING_WEIGHT}\Z")
_WEIGHT_AFTER = re.compile(_TRAILING_WEIGHT)
_INLINE_SEPARATOR = r"(?:[ ,;|/()\[\]]|and\b|or\b)"
_SEPARATOR = rf"(?:{_INLINE_SEPARATOR}|[\n.]|- |answer ?:)"
_GAP_WITH_LEADING_WEIGHT = re.compile(rf"{_SEPARATOR}*{_LEADING_WEIGHT}")
_GAP_WITH_TRAILING_WEIGHT = re.compile(rf"{_TRAILING_WEIGHT}{_SEPARATOR}*")

_BARE_NUMBERS = r"(?P<alternative>(?<![\d.-])(?<!= )[(\[]?-?\d++(?:\]?(?:, ?| )-?\d++)*?[)\]]?)"
_WEIGHT_THEN_NUMBERS = rf"{_PROBABILITY}[ :]*+{_BARE_NUMBERS}"
_NUMBERS_THEN_WEIGHT = _BARE_NUMBERS + _TRAILING_WEIGHT
_ALTERNATIVES_WITH_LEADING_WEIGHT = (
    re.compile(rf"{_WEIGHT_THEN_NUMBERS}{_INLINE_SEPARATOR}*{_LEADING_WEIGHT}\Z"),
    re.compile(rf"\A{_INLINE_SEPARATOR}*{_WEIGHT_THEN_NUMBERS}(?= ?(?:[.;\n]|\Z|, ?\d++%))"),
)
"""Patterns for the text before and the text after a candidate, as in "70% 12, 30% 14".

Unwrapped numbers are an alternative only within the candidate's own sentence and line.
"""
_ALTERNATIVES_WITH_TRAILING_WEIGHT = (
    re.compile(rf"{_NUMBERS_THEN_WEIGHT}{_INLINE_SEPARATOR}*\Z"),
    re.compile(rf"\A{_TRAILING_WEIGHT}{_INLINE_SEPARATOR}*?{_NUMBERS_THEN_WEIGHT}"),
)
"""The same, as in "12 (70%), 14 (30%)"."""


def normalize_context(text: str) -> str:
    """Return `text` in lower case, with ASCII punctuation and a single space for any markup."""
    return _SPACES.sub(" ", _MARKUP.sub(" ", normalize_punctuation(text).lower()))


def is_negated(before: str, after: str = "") -> bool:
    """Return whether `before` or `after` negates the candidate, as in "not A" and "A is wrong"."""
    return bool(
        (
            _NEGATION_HINT.search(before)
            and _NEGATION_BEFORE.search(before)
            and not _QUESTION_END.match(after)
        )
        or _is_excepted(before, after)
        or _NEGATION_AFTER.match(after)
        or (before.rstrip(" ").endswith("~~") and after.lstrip(" ").startswith("~~"))
    )


def _is_excepted(before: str, after: str) -> bool:
    """Return whether the context is "anything but A", unlike "it cannot be anything but A"."""
    has_hint = "thing " in before or "any " in before
    exception = has_hint and _CLAUSE_END.match(after) and _EXCEPTION_BEFORE.search(before)
    return bool(exception and not _NEGATIVE_WORD.search(exception["subject"]))


def is_hypothetical(before: str) -> bool:
    """Return whether `before` makes the candidate hypothetical, as in "greedy would give A"."""
    return _HYPOTHESIS_BEFORE.search(before) is not None


def is_rhetorical(before: str, after: str) -> bool:
    """Return whether `before` and `after` put the candidate in a question, as in "Why not B?"."""
    return before.rstrip(" ([").endswith("why not") and _QUESTION_END.match(after) is not None


def is_retracted(after: str) -> bool:
    """Return whether the next sentence in `after` retracts the candidate: "Wait, that is wrong"."""
    retraction = _RETRACTION.match(after) or _BARE_RETRACTION.match(after)
    return retraction is not None and not _REAFFIRMATION.search(after, retraction.end())


def is_correction(gap: str) -> bool:
    """Return whether `gap`, the text between two candidates, says that the first was a mistake."""
    return _CORRECTION.search(gap) is not None


def classify_link(gap: str) -> Link | None:
    """Return how `gap`, the text between two candidates, makes them alternatives, or None."""
    if _ENUMERATION.fullmatch(gap):
        return Link.ENUMERATION
    if _ADJACENCY.fullmatch(gap):
        return Link.ADJACENCY
    if _FALLBACK_BEFORE.search(gap):
        return Link.POSSIBILITY
    if is_correction(gap):
        return None
    if _DISJUNCTION_BEFORE.search(gap):
        return Link.DISJUNCTION
    if _RESOLUTION.search(gap):
        return None
    is_possibility = _POSSIBILITY_BEFORE.search(gap) or (
        _DISJUNCTION_AFTER.match(gap) and ". " not in gap.lstrip(". ")
    )
    return Link.POSSIBILITY if is_possibility else None


def is_weighted_pair(before: str, gap: str, after: str) -> bool:
    """Return whether the two candidates around `gap` each have a probability: "70% A, 30% B"."""
    return bool(
        (_GAP_WITH_LEADING_WEIGHT.fullmatch(gap) and _has_leading_weight(before))
        or (_GAP_WITH_TRAILING_WEIGHT.fullmatch(gap) and _WEIGHT_AFTER.match(after))
    )


def _has_leading_weight(before: str) -> bool:
    has_hint = "%" in before or "0." in before
    return has_hint and _WEIGHT_BEFORE.search(before) is not None


def has_bare_alternative(text: str) -> bool:
    """Return whether "or" introduces a number anywhere in `text`."""
    return _OR_NUMBER.search(text) is not None


def find_bare_alternatives(before: str, after: str) -> list[str]:
    """Return the unwrapped alternatives next to a candidate in `before` or `after`: "A or 4"."""
    has_disjunction = "or" in before or not before.isascii()
    matches = [
        _BARE_ALTERNATIVE_BEFORE.search(before) if has_disjunction else None,
        _BARE_ALTERNATIVE_AFTER.match(after),
    ]
    if _WEIGHT_AFTER.match(after):
        matches += map(re.Pattern.search, _ALTERNATIVES_WITH_TRAILING_WEIGHT, (before, after))
    elif _has_leading_weight(before):
        matches += map(re.Pattern.search, _ALTERNATIVES_WITH_LEADING_WEIGHT, (before, after))
    return [match["alternative"] or "" for match in matches if match]
