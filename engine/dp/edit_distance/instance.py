"""Edit distance: the fewest insertions, deletions and substitutions from one string to another."""

import reprlib
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from rapidfuzz.distance import Levenshtein

from engine.dp.shared.instance import BoundedString, Instance, InvalidWitnessError, Solution
from engine.dp.shared.numbers import format_entry

Edit = tuple[str, int, str]
"""`insert`, `delete` or `replace`; a 1-based position in the original first string, before which
an insertion goes; and the new or deleted character. A plain tuple is the fastest to construct."""


class EditDistance(Instance):
    """An edit distance instance. Its witness is the edits, from left to right."""

    type: Literal["edit_distance"] = "edit_distance"
    a: BoundedString
    b: BoundedString
    is_value_only: ClassVar[bool] = True

    def evaluate_witness(self, witness: Sequence[Edit]) -> int:
        chunks, consumed = [], 0
        for number, (op, position, letter) in enumerate(witness, 1):
            if op not in ("insert", "delete", "replace") or len(letter) != 1:
                raise InvalidWitnessError(
                    f"edit {number} must insert, delete or replace one character, "
                    f"got op={reprlib.repr(op)} and letter={reprlib.repr(letter)}"
                )
            if not consumed < position <= (max_position := len(self.a) + (op == "insert")):
                raise InvalidWitnessError(
                    f"edit {number} has position {format_entry(position)}, "
                    f"outside the expected range {consumed + 1} to {max_position}"
                )
            chunks += [self.a[consumed : position - 1], "" if op == "delete" else letter]
            consumed = position - (op == "insert")
        if (edited := "".join(chunks) + self.a[consumed:]) != self.b:
            raise InvalidWitnessError(
                f"the edits produce {reprlib.repr(edited)}, expected {reprlib.repr(self.b)}"
            )
        return len(witness)

    def _compute_optimum(self) -> Solution:
        a, b = self.a, self.b
        # For similar strings, `score_hint` restricts rapidfuzz to a narrow band of the table.
        band = len(a) // 50
        distance = Levenshtein.distance(a, b, score_cutoff=band)
        hint = distance if distance <= band else None
        steps: list[Any] = Levenshtein.editops(a, b, score_hint=hint).as_list()
        edits = [(op, i + 1, a[i] if op == "delete" else b[j]) for op, i, j in steps]
        return Solution(len(edits), tuple(edits))
