"""The `ProblemSpec` of the longest common subsequence."""

import json

from engine.dp.lcs.instance import LCS
from engine.dp.lcs.worked_solution import WORKED_SOLUTION
from engine.dp.shared.formatting import truncate_text
from engine.dp.shared.instance import Solution
from engine.dp.shared.numbers import strip_markup
from engine.dp.shared.spec import (
    InstanceGenerator,
    ProblemSpec,
    PromptSpec,
    ReplySpec,
    WitnessCodec,
)
from engine.dp.shared.strings import (
    QUOTING_NOTE,
    format_strings,
    needs_quotes,
    parse_strings,
    quote_string,
)
from engine.views import Text, View

_SEPARATORS = " \t\n,\"'*`->\u2018\u2019\u201c\u201d\u2192"


def _format_notation(instance: LCS) -> str:
    quoting = f'{QUOTING_NOTE} Quote the subsequence the same way, as in ["X Y"].'
    return quoting if needs_quotes(instance.a, instance.b) else ""


def _parse_subsequence(list_text: str, instance: LCS, claimed: int) -> str:
    """Parse the subsequence in `list_text`.

    JSON strings are parsed verbatim. Otherwise the separators that either string lacks are dropped.
    """
    try:
        elements = json.loads(f"[{list_text}]", strict=False)
    except (ValueError, RecursionError):
        elements = None
    if elements and all(isinstance(piece, str) for piece in elements):
        return "".join(elements)
    if (combined := instance.a + instance.b).isalnum():  # no separator can be in the answer
        list_text = strip_markup(list_text).rpartition(":")[2]
        list_text = list_text.upper() if combined.isascii() and combined.isupper() else list_text
    separators = (
        separator
        for separator in _SEPARATORS
        if separator not in instance.a or separator not in instance.b
    )
    letters = list_text.translate(dict.fromkeys(map(ord, separators)))
    return letters if len(letters) == claimed else letters.strip()


def _build_views(_instance: LCS, solution: Solution) -> list[View]:
    body = truncate_text(f"Length {solution.value}: {quote_string(solution.witness)}")
    return [Text("Longest common subsequence", body)]


def _load_generator() -> InstanceGenerator[LCS]:
    from engine.dp.lcs import generator

    return generator


LONGEST_COMMON_SUBSEQUENCE = ProblemSpec(
    LCS,
    PromptSpec(
        goal="Longest common subsequence. Find a longest string whose characters appear in both "
        "strings in the same order, though not necessarily side by side.",
        format_data=format_strings,
        parse_data=parse_strings,
        answer_format="[subsequence], length",
        example="for XYZ and XZY an answer is <solution>[XY], 2</solution>",
        partial_credit="for at least {} of the best length",
        format_notation=_format_notation,
    ),
    ReplySpec(
        value_words="length len l lcs size common subsequence letter letters character "
        "characters char chars symbols matches",
        detail_words="position positions index indices string",
        parse_list=_parse_subsequence,
    ),
    WORKED_SOLUTION,
    WitnessCodec(str, "".join),
    _build_views,
    _load_generator,
)
