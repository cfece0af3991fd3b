"""A ragged batch: sequences of any lengths, concatenated into flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from engine.rasp.language.columns import Array, Column, broadcast_array, create_column


class Block(NamedTuple):
    """A block of the attention matrices, indexed [sequence, destination, source].

    A short sequence is padded by repeating its last position, so every cell is a valid pair and
    padding cannot raise an error.
    """

    sources: Array
    """Flat positions, of shape (sequences, 1, width)."""
    destinations: Array
    """Flat positions, of shape (sequences, rows, 1)."""
    is_unpadded: Array
    """Whether each source is a position of its sequence, as opposed to padding."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.sources), self.destinations.shape[1], self.sources.shape[2]


class Batch:
    def __init__(self, sequences: Iterable[Sequence[Any]]) -> None:
        rows = list(sequences)
        self.lengths = np.array([len(row) for row in rows], np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.size = int(self.lengths.sum())
        self.tokens = create_column(list(chain.from_iterable(rows)))
        self.sequence_indices = np.repeat(np.arange(len(rows)), self.lengths)
        """The index of the sequence that contains each flat position."""
        self.indices = Column(np.arange(self.size) - self.starts[self.sequence_indices])

    def broadcast_column(self, column: Column) -> Column:
        """Return `column` with one entry per position, expanding a constant."""
        return Column(broadcast_array(column.data, (self.size,)), column.palette)

    def split_rows(self, column: Column) -> list[list[Any]]:
        flat = self.broadcast_column(column).tolist()
        return [flat[start:end] for start, end in pairwise([*self.starts.tolist(), self.size])]

    def iterate_blocks(self, cell_count: int) -> Iterator[Block]:
        """Yield all position pairs of each sequence, in blocks of about `cell_count` cells."""
        classes = np.frexp(np.maximum(self.lengths, 16) - 1)[1] * (self.lengths > 0)
        for size_class in sorted(set(classes.tolist()) - {0}):
            members = np.flatnonzero(classes == size_class)
            lengths, starts = self.lengths[members, None], self.starts[members, None]
            width = int(lengths.max())
            offsets = np.arange(width)
            positions, is_unpadded = starts + np.minimum(offsets, lengths - 1), offsets < lengths
            sequences_per_block, rows = max(1, cell_count // width**2), max(1, cell_count // width)
            for first in range(0, len(members), sequences_per_block):
                chunk = slice(first, first + sequences_per_block)
                for row in range(0, width, rows):
                    destinations = positions[chunk, row : row + rows, None]
                    yield Block(positions[chunk, None], destinations, is_unpadded[chunk, None])
