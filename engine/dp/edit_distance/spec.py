"""The `ProblemSpec` of edit distance."""

from collections.abc import Iterable
from operator import index
from typing import Any

from engine.dp.edit_distance.instance import Edit, EditDistance
from engine.dp.edit_distance.worked_solution import WORKED_SOLUTION
from engine.dp.shared.formatting import build_table
from engine.dp.shared.instance import Solution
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


def _encode_edits(edits: Iterable[Edit]) -> list[dict[str, Any]]:
    return [{"op": op, "position": position, "letter": letter} for op, position, letter in edits]


def _decode_edits(edits: Any) -> list[Edit]:
    return [(edit["op"], index(edit["position"]), "" + edit["letter"]) for edit in edits]


def _build_views(_instance: EditDistance, solution: Solution) -> list[View]:
    edits = [[op, position, quote_string(letter)] for op, position, letter in solution.witness]
    summary = Text("Edit distance", f"Distance {solution.value}.")
    return [summary, *build_table("Edits", ["edit", "position in string 1", "letter"], edits)]


def _load_generator() -> InstanceGenerator[EditDistance]:
    from engine.dp.edit_distance import generator

    return generator


EDIT_DISTANCE = ProblemSpec[EditDistance](
    EditDistance,
    PromptSpec(
        goal="Edit distance. Find the fewest edits that turn string 1 into string 2. An edit "
        "inserts, deletes or replaces one character.",
        format_data=format_strings,
        parse_data=parse_strings,
        answer_format="[], number of edits",
        example="CAT to CART takes <solution>[], 1</solution>",
        format_notation=lambda instance: (
            QUOTING_NOTE if needs_quotes(instance.a, instance.b) else ""
        ),
    ),
    ReplySpec(
        value_words="edit edits distance levenshtein operation operations op ops step steps "
        "change changes moves cost character characters letter letters single-character d",
        detail_words="insert inserts insertion insertions ins delete deletes deletion deletions "
        "del replace replaces replacement replacements substitute substitution substitutions sub "
        "subs position positions index string",
    ),
    WORKED_SOLUTION,
    WitnessCodec(_encode_edits, _decode_edits),
    _build_views,
    _load_generator,
)
