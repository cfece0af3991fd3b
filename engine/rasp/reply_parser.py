"""Extraction of the program that defines a puzzle's function from a reply."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache, partial

from engine.messages import Message
from engine.rasp.sandbox.limits import MAX_SOURCE
from engine.replies import (
    MAX_CANDIDATES,
    AnswerFormat,
    Candidate,
    Rank,
    extract_visible_text,
    find_code_blocks,
    select_answer,
)

_PYTHON_LABELS = frozenset({"py", "py3", "python", "python3", "rasp", "raspy"})
_FUNCTION = re.compile(r"def |lambda")
_RETURN = re.compile(r"^(?![ \t]*+#).*?\b(?:return(?! *+\.\.\.)|lambda)\b", re.MULTILINE)


def extract_programs(
    message: Message, function_name: str, prompt: Sequence[Message] = (), turn_index: int = 0
) -> tuple[str, ...]:
    """Return the program in a normalized `message`, or several if it offers alternatives.

    Blocks that only call the function, or show its output or signature, are skipped. If no block
    defines it, the likeliest block is returned so that the feedback can report the error.
    """
    answer_format = AnswerFormat(
        _normalize_source,
        is_attempt=partial(_defines_function, function_name),
        find_unwrapped=partial(_find_program_blocks, function_name),
    )
    text = extract_visible_text(message, answer_format.has_answer, prompt, turn_index).text
    return select_answer(text, answer_format).alternatives


def _find_program_blocks(function_name: str, text: str) -> list[Candidate]:
    """Return the blocks of `text` that define `function_name`, or else the likeliest program."""
    blocks = find_code_blocks(text, _PYTHON_LABELS)
    if definitions := [block for block in blocks if _defines_function(function_name, block.code)]:
        return [
            Candidate(start, end, code, Rank.REQUESTED if is_closed else Rank.UNMARKED)
            for start, end, code, _, is_closed in definitions[-MAX_CANDIDATES:]
        ]
    programs = [block for block in blocks if block.has_label or _FUNCTION.search(block.code)]
    ranked = sorted(programs or blocks[:1], key=lambda block: block.is_closed)
    return [Candidate(block.start, block.end, block.code, Rank.AMBIGUOUS) for block in ranked[-1:]]


def _defines_function(function_name: str, code: str) -> bool:
    """Return whether `code` binds `function_name` and has a function that returns a value."""
    code = code[: MAX_SOURCE + 1]
    return bool(
        function_name in code
        and _compile_binding(function_name).search(code)
        and _RETURN.search(code)
    )


@cache
def _compile_binding(name: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:[^\S\n]*+def\s++{name}\b|{name} *=(?!=))", re.MULTILINE)


def _normalize_source(code: str) -> str:
    """Return `code` without list indentation or the no-break spaces of some chat interfaces."""
    if len(code) > MAX_SOURCE:  # it is refused for its length, so the rest is not needed
        return code[: MAX_SOURCE + 1]
    return textwrap.dedent(code.replace("\u00a0", " ")).rstrip()
