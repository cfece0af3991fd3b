"""Stage 4: find the fenced code blocks of a reply, even where a fence is misplaced."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

_FENCE = re.compile(
    r"""
    # At the start of a line, perhaps of a list item, a fence may be followed by anything.
    ^[ \t]*+(?:(?:[-*]|\d{1,2}\.)[ ])?(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<label>[\w+#.-]*+)
        (?P<rest>[^\n`]*+)(?:\n|\Z)
    # After prose or code, it must end its line.
    | (?<!`)(?P<late_fence>`{3,}+)(?P<late_label>[\w+#.-]*+)[ \t]*+(?:\n|\Z)
    """,
    re.MULTILINE | re.VERBOSE,
)
_FENCE_TO_END_OF_LINE = re.compile(r"(?:```|~~~).*\n?")
_MAX_FENCES_PER_END = 500
"""The number of fences examined at each end of a reply.

If a reply repeats a block until the token limit, the fences in the middle are skipped.
"""
_INLINE_BLOCK = re.compile(r"```(?:python3?|py)?[ \t]*+(def [^`\n]++)```")


class CodeBlock(NamedTuple):
    start: int
    end: int
    code: str
    has_label: bool = True
    is_closed: bool = True


def find_code_blocks(text: str, languages: Collection[str]) -> list[CodeBlock]:
    """Return the non-empty blocks of `text` with no label or one of the lower-case `languages`."""
    inline_matches = _limit_to_both_ends(_INLINE_BLOCK.finditer(text))
    blocks = [CodeBlock(*match.span(), match[1]) for match in inline_matches]
    open_fence, block_start, code_start, language = "", 0, 0, ""
    for match in _find_fences(text):
        fence = match["fence"] or match["late_fence"]
        label = (match["label"] or match["late_label"] or "").lower()
        opens_program = bool(match["fence"]) and label in languages
        # A different fence is only text, unless it opens a program inside another language.
        if open_fence and not fence.startswith(open_fence):
            if not opens_program or language in languages:
                continue
        elif open_fence and not opens_program:
            if not language or language in languages:
                code = text[code_start : match.start()]
                end = match.end("fence" if match["fence"] else "late_fence")
                blocks.append(CodeBlock(block_start, end, code, bool(language)))
            open_fence = ""
            continue
        open_fence, block_start, code_start, language = fence, match.start(), match.end(), label
    if open_fence and (not language or language in languages):
        blocks.append(CodeBlock(block_start, len(text), text[code_start:], bool(language), False))
    return sorted(block for block in blocks if block.code.strip())


def _limit_to_both_ends(matches: Iterator[re.Match[str]]) -> list[re.Match[str]]:
    """Return the first and the last `_MAX_FENCES_PER_END` of `matches`, in order."""
    return [*islice(matches, _MAX_FENCES_PER_END), *deque(matches, _MAX_FENCES_PER_END)]


def _find_fences(text: str) -> Iterator[re.Match[str]]:
    """Yield the matches of `_FENCE` in `text`, searching only lines with fence characters."""
    for line in _limit_to_both_ends(_FENCE_TO_END_OF_LINE.finditer(text)):
        yield from _FENCE.finditer(text, text.rfind("\n", 0, line.start()) + 1, line.end())
