"""Suggests valid sentences that are similar to one that cannot be parsed."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import permutations

from engine.csp.english.clue_renderer import ClueRenderer
from engine.csp.english.item_phrasing import format_category_name
from engine.csp.english.sentence_parser import normalize_text, parse_number
from engine.csp.english.sentence_templates import (
    DISTRACTOR_TEMPLATES,
    TEMPLATES,
    Comparison,
    Slots,
    parse_template,
)
from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle

SUGGESTION_COUNT = 3
MAX_ITEMS = 4
MAX_COMPARED_CHARS = 300


def suggest_sentences(puzzle: Puzzle, sentence: str) -> list[str]:
    """Return template sentences about the items that `sentence` mentions, most similar first."""
    renderer, text = ClueRenderer(puzzle), normalize_text(sentence)[:MAX_COMPARED_CHARS]
    mentioned_items = _find_mentioned_items(puzzle, text)
    stop_words = {"the", *" ".join(map(format_category_name, puzzle.categories)).split()}

    def get_content_words(text: str) -> list[str]:
        return [word for word in re.findall(r"\w\w+", text) if word not in stop_words]

    best: dict[str, tuple[int, float, str]] = {}
    for name in TEMPLATES.keys() - DISTRACTOR_TEMPLATES.keys():
        for items, slots in _iter_slot_values(puzzle, name, mentioned_items, text):
            words = renderer.render_template(name, slots)
            similarity = SequenceMatcher(
                None, get_content_words(text), get_content_words(normalize_text(words))
            ).ratio()
            rank = (-len({*items} ^ {*mentioned_items}), similarity, words)
            best[name] = max(rank, best.get(name, rank))
    return [f"{words}." for *_, words in sorted(best.values(), reverse=True)[:SUGGESTION_COUNT]]


def _find_mentioned_items(puzzle: Puzzle, text: str) -> list[int]:
    items_by_offset = {
        matched.start(): item
        for item, value in enumerate(puzzle.values)
        if (matched := re.search(rf"(?<!\w){re.escape(normalize_text(value))}(?!\w)", text))
    }
    return [items_by_offset[start] for start in sorted(items_by_offset)][:MAX_ITEMS]


def _iter_slot_values(
    puzzle: Puzzle, name: str, mentioned_items: list[int], text: str
) -> Iterator[tuple[list[int], Slots]]:
    """Yield the items used and the slot values for template `name`, padding with example items."""
    roles = dict(
        sorted((piece.slot, piece.role) for piece in parse_template(name, True) if piece.role)
    )
    items = [*dict.fromkeys([*mentioned_items, 0, puzzle.person_count, 1, puzzle.person_count + 1])]
    slot_roles = [*roles.values()]
    if slot_roles == ["whos"]:
        chosen = items[: max(3, len(mentioned_items))]
        yield chosen, (chosen,)
    elif slot_roles == ["clause", "clause"]:
        yield items[:4], (Clue("same", tuple(items[:2])), Clue("same", tuple(items[2:4])))
    elif "clause" not in slot_roles and "clauses" not in slot_roles:
        last = _list_last_slot_values(puzzle, slot_roles[-1], text)
        chosen = items[: len(slot_roles) - (last is not None)]
        for order in permutations(chosen):
            if len({*map(puzzle.get_category, order)}) > 1 or "does" not in "".join(slot_roles):
                for extra in [()] if last is None else last:
                    yield chosen, (*order, *extra)


def _list_last_slot_values(puzzle: Puzzle, role: str, text: str) -> list[Slots] | None:
    """Return the candidate values of a slot in `role`, or None if the role takes an item."""
    digits = re.search(r"\b\d{1,9}\b", text)
    number = int(digits[0]) if digits else 1
    match role:
        case "house":
            return [(puzzle.get_house_item(min(max(1, number), puzzle.person_count)),)]
        case "gap":
            return [(min(number, puzzle.person_count - 2),)]
        case "compares":
            by = parse_number(digits[0]) if digits else None
            ordered = filter(puzzle.get_category_numbers, range(len(puzzle.categories)))
            return [(Comparison(c, by, lower),) for c in ordered for lower in (True, False)]
    return None
