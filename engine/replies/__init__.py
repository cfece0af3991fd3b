"""The reply pipeline that all games share. It runs in linear time and never raises.

1. `engine.messages` normalizes any provider's message.
2. `turn_boundaries` drops an echoed prompt, and any text after the end of the turn.
3. `reasoning_markers` removes reasoning blocks.
4. `wrappers` and `code_blocks` find answer candidates, `qualifiers` detects hedges, negations and
   corrections, and `selection` chooses among the candidates.
5. The game's `AnswerFormat.parse` parses the chosen candidate.

`pipeline` runs stages 1 to 3.
"""

from engine.replies.code_blocks import find_code_blocks
from engine.replies.markup import normalize_punctuation, plain, strip_markdown
from engine.replies.pipeline import MAX_REPLY_CHARS, extract_visible_text, visible_text
from engine.replies.selection import (
    MAX_CANDIDATES,
    AnswerFormat,
    Selection,
    last_tagged,
    select_answer,
)
from engine.replies.source_text import SourceText, Span
from engine.replies.wrappers import (
    ANSWER_TAGS,
    Candidate,
    Rank,
    find_elements,
    find_labeled_answers,
    is_placeholder,
    mask_reasoning_elements,
    unwrap_boxes,
)

__all__ = [
    "ANSWER_TAGS",
    "MAX_CANDIDATES",
    "MAX_REPLY_CHARS",
    "AnswerFormat",
    "Candidate",
    "Rank",
    "Selection",
    "SourceText",
    "Span",
    "extract_visible_text",
    "find_code_blocks",
    "find_elements",
    "find_labeled_answers",
    "is_placeholder",
    "last_tagged",
    "mask_reasoning_elements",
    "normalize_punctuation",
    "plain",
    "select_answer",
    "strip_markdown",
    "unwrap_boxes",
    "visible_text",
]
