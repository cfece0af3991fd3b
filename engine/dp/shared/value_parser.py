"""Parses the value that the text beside an answer's list asserts.

The text is split into clauses, and each must be of a known form:

- an *assertion* is the number among words that name it: `total value = 12 + 20 = 32`, `3 edits`;
- a *detail* gives numbers that are named as something else: `weight 5 <= 5`, `2 replacements`;
- a *remark* has no number in it, and does not qualify the answer: `checked twice`.

Anything else, such as `possibly 4`, `3 thousand` or `3%`, makes the text invalid.
"""

import re
from functools import cache

from engine.dp.shared.numbers import parse_int, strip_markup

MAX_CLAIM_CHARS = 20_000

_NEUTRAL_WORDS = (
    "a achieved all altogether an and answer are as at be being best between both by combined "
    "convert count equal equals exact exactly fewest final for found from gives greatest has hence "
    "highest i in into is it its just long longest max maximal maximum min minimal minimum namely "
    "need needed number of on only optimal optimum overall required result s selected shortest "
    "smallest so solution strings take taken takes that the there therefore this thus to total "
    "transform turn use used uses using which with within"
)
# A remark may contain any words except a number or an expression of uncertainty.
_QUANTITY_WORDS = re.compile(
    r"\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:dozen|hundred|thousand|[a-z]+illion)s?"
    r"|percent|or|at least|at most|about|around|approx\w*|roughly|estimated?|maybe|perhaps"
    r"|possibly|probably|likely|unsure|not sure|guess|might|(?:may|could) be|if not|give or take"
    r"|(?:plus|minus) one|a half|squared)\b|[<>~%?±≈≤≥或]|\A *(?:an? )?(?:lower|upper) bound *\Z"
)
_GROUPED_DIGITS = re.compile(r"(?<![0-9])[0-9]{1,3}(?:[,_ ][0-9]{3})++(?![0-9])")
_TABLE_CELL = re.compile(r"(?<!\w)[a-z]{1,12}\([^()]{0,80}\) *+=")  # D(6, 7) = 3
_VERIFICATION = re.compile(  # 3 (9 + 7 + 7 = 23)
    r"(?<=[a-z0-9]) *+\([0-9]++(?: *+(?:[+x\u00d7≤]|<=) *+[0-9]++)++(?: *+= *+[0-9]++)?\)"
)
_LIST_SUM = re.compile(r"\A *+= *+[0-9]++(?=, .*[0-9])")  # [9, 7] = 16, 2
_FORMULA = re.compile(  # \binom{14}{7} = 3432
    r"\A[\s,$]*+(?=[^=]*?[\\!^*/\u00d7])(?>\\(?:[dt]?(?:binom|frac)|choose|cdot|times"
    r"|left|right|[,;! ])"
    r"|\{[\d,]++\}|\([\d, ]++\)|[\d\s{}()!^_+*/\u00d7·=-]|\b[A-Za-z]\b)+(?<!!)=(?=[^=]*+\Z)"
)
_CLAUSE_END = re.compile(r"[(),;|\n\u2014]|\.(?![0-9])| -++ |//| # |[-=]>|[→⇒]")
_NUMBER = r"-?\.?[0-9]++(?:\.[0-9]++)?"
_SUM = r"[0-9]++(?: *+\+ *+[0-9]++)++"
_ASSERTION = re.compile(
    rf"(?P<before>[^0-9]*?)(?:{_SUM} *+= *+)?(?P<number>{_NUMBER})(?: *+= *+{_SUM})?"
    r"(?P<after>[^0-9]*+)"
)
_BARE_NUMBER = re.compile(r"[ ,]*+([0-9]++)\s*+")
_COUNT_WITH_UNIT = re.compile(r"[ ,]*+([0-9]++) ++([a-z]++)\.?")
_WORD = re.compile(r"""[^\s:=_$"'\[\]]++""")
_DETAIL_PLACEHOLDER = "\0"


def parse_claimed_value(text: str, value_words: str, detail_words: str) -> int | None:
    """Return the one integer that `text` asserts, or None if there is none or it is hedged.

    `value_words` name that integer, and `detail_words` name other numbers that may accompany it.
    """
    if len(text) > MAX_CLAIM_CHARS:
        return None
    if number := _BARE_NUMBER.fullmatch(text):
        return parse_int(number[1])
    text = _FORMULA.sub("", text)
    text = _GROUPED_DIGITS.sub(
        lambda number: re.sub("[,_ ]", "", number[0]), strip_markup(text).lower()
    )
    text = _LIST_SUM.sub("", _VERIFICATION.sub("", _TABLE_CELL.sub("", text)))
    words = {*f"{_NEUTRAL_WORDS} {value_words} {detail_words}".split(), _DETAIL_PLACEHOLDER, "+"}
    if (count := _COUNT_WITH_UNIT.fullmatch(text)) and count[2] in words:  # 3 replacements
        return parse_int(count[1])
    asserted = set()
    for clause in _CLAUSE_END.split(
        _compile_detail_pattern(detail_words).sub(f" {_DETAIL_PLACEHOLDER} ", text)
    ):
        if assertion := _ASSERTION.fullmatch(clause):
            asserted.add(parse_int(assertion["number"]))
            clause = f"{assertion['before']} {assertion['after']}"
        elif not re.search(rf"[\d{_DETAIL_PLACEHOLDER}]", clause):
            if _QUANTITY_WORDS.search(clause):
                return None
            continue
        if not set(_WORD.findall(clause)) <= words or clause.rstrip().endswith("+"):
            return None
    return asserted.pop() if len(asserted) == 1 else None


def is_breakdown(text: str, detail_words: str) -> bool:
    """Return whether `text` has several numbers, and one of `detail_words` names each of them."""
    remainder, detail_count = _compile_detail_pattern(detail_words).subn("", text)
    return detail_count > 1 and not re.search("[0-9]", remainder)


@cache
def _compile_detail_pattern(detail_words: str) -> re.Pattern[str]:
    """Return a pattern for numbers after one of `detail_words`, or a count before one."""
    name = rf"\b(?:{'|'.join(detail_words.split())})\b"
    continuation = r"(?: *+(?:[+/=≤]|<=?|\\leq?|and|(?:out )?of) *+[0-9]++)*+"
    in_brackets = r"(?:(?:,(?: and)? *+[0-9]++)++(?=[^()]{0,80}\)))?"
    counted = rf"(?<![0-9.])(?:[0-9]++|\b(?:one|two|three|four|five|six)) ++{name}(?![ :=]*+[0-9])"
    return re.compile(rf"{name}(?:[ :=#]|of|is|at)*+[0-9]++{in_brackets}{continuation}|{counted}")
