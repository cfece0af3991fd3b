"""The state space and transitions of a 3x3 window of the board.

A window's state is its nine maximum residuals in row-major order, clamped to [`d_min`, `d_max` +
1], where the last value means eliminated or outside the board. Within a window, any probe is
equivalent to its projection onto the window plus a constant, so there are ten *moves*: nine probes
and the guess. Adjacent windows share an *overlap* of 2x3 cells. States that differ by a rotation or
a reflection are merged.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.search.rules import Rules
from engine.search.solvers.backward_induction import Floats, Ints

PROBES = GUESS = 9
MOVES = 10
SIDES = 4

GRID = np.arange(9).reshape(3, 3)
SYMMETRIES = np.array([np.rot90(grid, k).ravel() for grid in (GRID, GRID.T) for k in range(4)])
_COORDINATES = np.indices((3, 3)).reshape(2, 9).T
_DISTANCES = np.abs(_COORDINATES[:, None] - _COORDINATES).sum(axis=2)
_OVERLAP_MOVES = 7


class Windows(NamedTuple):
    """Arrays indexed by state first, with states in topological order."""

    residuals: Ints
    min_d: Ints
    starts: Floats
    """The number of windows that start in this state, times the prior of one (cell, d) pair."""
    repeats: Ints
    """The number of readings that leave the state unchanged, indexed [state, probe]."""
    first_link: Ints
    """The other readings of a probe are `links[first_link[i]:first_link[i + 1]]`, where i is
    state * PROBES + probe."""
    links: Ints
    overlap_min_d: Ints
    """The smallest d that is consistent with the overlap, indexed [state, side]."""
    multiplier_index: Ints
    """The index of the multiplier for the overlap's state and move, indexed [state, move, side]."""
    sign: Ints
    """The multiplier's sign, opposite in the two windows, indexed [state, move, side]."""


def connect_windows(rules: Rules) -> Windows:
    eliminated = rules.d_max + 1
    digits = (len(rules.radii) + 1) ** np.arange(9)

    def encode_keys(residuals: Ints) -> Ints:
        canonical: Ints = ((residuals - rules.d_min) @ digits[SYMMETRIES].T).min(axis=-1)
        return canonical

    def decode_keys(keys: Ints) -> Ints:
        residuals: Ints = keys[:, None] // digits % digits[1] + rules.d_min
        return residuals

    readings = np.arange(-rules.d_max, rules.d_max + _DISTANCES.max() + 1)
    evidence = np.clip(np.abs(readings[:, None] - _DISTANCES[:, None]), rules.d_min, eliminated)
    distinct = [np.unique(rows, axis=0, return_counts=True) for rows in evidence]

    def compute_successors(keys: Ints, probe: int) -> Ints:
        return encode_keys(np.maximum(decode_keys(keys)[:, None], distinct[probe][0]))

    on_board, copies = _enumerate_placements(rules.side)
    first_keys = encode_keys(np.where(on_board, rules.d_min, eliminated))
    empty = encode_keys(np.full(9, eliminated))
    keys = frontier = np.unique(first_keys)
    while len(frontier):
        reached = np.concatenate(
            [np.unique(compute_successors(frontier, probe)) for probe in range(PROBES)]
        )
        frontier = np.setdiff1d(reached, np.append(keys, empty))
        keys = np.union1d(keys, frontier)
    # Residuals never decrease, so a state's key is below the keys of its successors.

    repeats = np.zeros((len(keys), PROBES), np.int64)
    sources, targets = [], []
    for probe, (_, counts) in enumerate(distinct):
        after = compute_successors(keys, probe)
        repeats[:, probe] = (after == keys[:, None]) @ counts
        state, reading = np.nonzero((after != keys[:, None]) & (after != empty))
        sources.append(np.repeat(state * PROBES + probe, counts[reading]))
        targets.append(np.repeat(keys.searchsorted(after[state, reading]), counts[reading]))
    source = np.concatenate(sources)
    order = source.argsort(kind="stable")
    first_link = source[order].searchsorted(np.arange(repeats.size + 1))

    residuals = decode_keys(keys)
    prior = 1 / (rules.side**2 * len(rules.radii))
    starts = np.bincount(keys.searchsorted(first_keys), copies, len(keys)) * prior
    return Windows(
        residuals,
        residuals.min(axis=1),
        starts,
        repeats,
        first_link,
        np.concatenate(targets)[order],
        *_index_overlaps(residuals, rules.d_max),
    )


def _enumerate_placements(side: int) -> tuple[NDArray[np.bool_], Ints]:
    """Return each pattern of on-board cells in a window, and the number of windows that have it."""
    lines = np.arange(-2, side)[:, None] + np.arange(3)
    patterns, counts = np.unique((lines >= 0) & (lines < side), axis=0, return_counts=True)
    on_board = patterns[:, None, :, None] & patterns[None, :, None, :]
    return on_board.reshape(-1, 9), np.outer(counts, counts).ravel()


def _index_overlaps(residuals: Ints, d_max: int) -> tuple[Ints, Ints, Ints]:
    """Index the multipliers. Neighbours see an overlap mirrored, and the lower key has sign 1."""
    digits = (d_max + 2) ** np.arange(6)

    def encode_overlaps(rotated: Ints, mirrored: bool) -> Ints:
        """Return a key per move for the first two rows of `rotated`, invariant to reversal."""
        options = []
        for view in (rotated, rotated[:, ::-1]):
            row, column = _COORDINATES[view.ravel().argsort()].T
            cells, row = view[:2], np.minimum(row, 1)
            if mirrored:
                cells, row = cells[::-1], 1 - row
            moves = np.append(3 * row + column, _OVERLAP_MOVES - 1)
            options.append((residuals[:, cells.ravel()] @ digits)[:, None] * _OVERLAP_MOVES + moves)
        lower: Ints = np.minimum(*options)
        return lower

    rotations = [np.rot90(GRID, side) for side in range(SIDES)]
    own_keys, neighbour_keys = (
        np.stack([encode_overlaps(rotated, mirrored) for rotated in rotations], axis=-1)
        for mirrored in (False, True)
    )
    min_d = np.stack(
        [residuals[:, rotated[:2].ravel()].min(axis=1) for rotated in rotations], axis=-1
    )
    multiplier_index = np.unique(np.minimum(own_keys, neighbour_keys), return_inverse=True)[
        1
    ].reshape(own_keys.shape)
    sign = np.sign(neighbour_keys - own_keys) * (min_d <= d_max)[:, None]
    return np.minimum(min_d, d_max), multiplier_index, sign
