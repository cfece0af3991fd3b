"""Substrings of a message that can map their offsets back to the message's content."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]
"""A start offset and an exclusive end offset."""


class SourceText(NamedTuple):
    """A concatenation of slices of `parent`, or the raw content itself if there is no parent."""

    text: str
    parent: "SourceText | None" = None
    slice_starts: tuple[int, ...] = ()
    """The offset of each slice in `text`."""
    parent_starts: tuple[int, ...] = ()
    """The offset of each slice in `parent.text`."""

    def select_spans(self, spans: Iterable[Span]) -> "SourceText":
        """Return the concatenation of `spans` of this text."""
        slices, slice_starts, parent_starts, length = [], [], [], 0
        for start, end in spans:
            slices.append(self.text[start:end])
            slice_starts.append(length)
            parent_starts.append(start)
            length += len(slices[-1])
        return SourceText("".join(slices), self, tuple(slice_starts), tuple(parent_starts))

    def select_span(self, start: int, end: int) -> "SourceText":
        """Return `text[start:end]`, for non-negative offsets."""
        return self if start == 0 and end >= len(self.text) else self.select_spans([(start, end)])

    def get_source_span(self, start: int, end: int) -> Span:
        """Return the span of the raw content that covers the non-empty `text[start:end]`."""
        return self._get_source_offset(start), self._get_source_offset(end - 1) + 1

    def _get_source_offset(self, offset: int) -> int:
        if self.parent is None:
            return offset
        index = bisect_right(self.slice_starts, offset) - 1
        parent_offset = self.parent_starts[index] + offset - self.slice_starts[index]
        return self.parent._get_source_offset(parent_offset)
