"""The exact Bayesian posterior over the target and the noise radius.

Noise is uniform, so n samples have likelihood (2d+1)^-n at a cell if d is at least the cell's
maximum residual, and 0 otherwise. One integer per cell is therefore a sufficient statistic, and a
cell whose residual exceeds `d_max` is eliminated. Only candidates are stored: none before the first
sample, an L1 ring after it, and a few dozen cells once two rings have intersected.
"""

from collections.abc import Iterable
from copy import copy
from operator import index

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from engine.kernels import in_place_kernel
from engine.search.rules import MAX_NOISE, MAX_TARGET_RANGE, Cell

Cells = NDArray[np.int16]
"""Three rows: x, y and the maximum residual, sorted by x. An eliminated cell has a residual in
(`d_max`, 2 * `d_max` + 2], and is removed once most cells are eliminated.
"""

_MAX_READING = 5 * MAX_TARGET_RANGE  # exceeds every possible reading
_NO_CELLS: Cells = np.empty((3, 0), np.int16)


class ImpossibleEvidenceError(InputError):
    """The samples have likelihood zero under every cell and every allowed noise radius."""


class Posterior:
    """The posterior over the target and the noise radius d, from uniform priors.

    Args:
        target_range: The maximum of |x| and |y| on the board.
        d_min: The minimum noise radius.
        d_max: The maximum noise radius.
        samples: Initial (x, y, reading) observations.

    Raises:
        InputError: If a parameter is out of range, or `samples` is impossible.
    """

    __slots__ = ("_candidate_count", "cells", "d_max", "d_min", "sample_count", "target_range")

    def __init__(
        self,
        target_range: int,
        d_min: int,
        d_max: int,
        samples: Iterable[tuple[int, int, int]] = (),
    ) -> None:
        if not 0 <= target_range <= MAX_TARGET_RANGE:
            raise InputError(f"target_range is {target_range}; expected 0 to {MAX_TARGET_RANGE}")
        if not 0 <= d_min <= d_max <= MAX_NOISE:
            raise InputError(
                f"d_min is {d_min} and d_max is {d_max}; "
                f"expected 0 <= d_min <= d_max <= {MAX_NOISE}"
            )
        self.target_range, self.d_min, self.d_max = index(target_range), index(d_min), index(d_max)
        self.sample_count = 0
        self._candidate_count = (2 * self.target_range + 1) ** 2
        self.cells = _NO_CELLS
        for x, y, reading in samples:
            self.update(x, y, reading)

    def update(self, x: int, y: int, reading: int) -> None:
        """Condition on one sample. The posterior is unchanged if this raises.

        Args:
            x: The probe's x coordinate.
            y: The probe's y coordinate.
            reading: The measured distance.

        Raises:
            InputError: If the probe is outside the board.
            ImpossibleEvidenceError: If no cell is consistent with all samples.
        """
        x, y, reading, target_range = index(x), index(y), index(reading), self.target_range
        if not (-target_range <= x <= target_range and -target_range <= y <= target_range):
            raise InputError(
                f"probe ({x}, {y}) is outside the board: target_range is {target_range}"
            )
        if not -_MAX_READING < reading < _MAX_READING:
            candidate_count = 0
        elif self.sample_count:
            candidate_count = _update_residuals(self.cells, x, y, reading, self.d_max)
            if not candidate_count:
                self.cells[2, self.cells[2] > self.d_max + 1] -= self.d_max + 2
            elif (
                candidate_count != self._candidate_count
                and 4 * candidate_count < self.cells.shape[1]
            ):
                self.cells = _compact_cells(self.cells, candidate_count, self.d_max)
        else:
            self.cells = _enumerate_ring(target_range, x, y, reading, self.d_max)
            candidate_count = self.cells.shape[1]
        if not candidate_count:
            raise ImpossibleEvidenceError(
                f"impossible evidence: with d_max={self.d_max}, no cell is consistent with a "
                f"reading of {reading} at ({x}, {y}) and the {self.sample_count} earlier samples"
            )
        self._candidate_count = candidate_count
        self.sample_count += 1

    def copy(self) -> "Posterior":
        duplicate = copy(self)
        duplicate.cells = self.cells.copy()
        return duplicate

    @property
    def candidate_count(self) -> int:
        """The number of cells with nonzero probability."""
        return self._candidate_count

    def probability(self, x: int, y: int) -> float:
        """Return the posterior probability that (`x`, `y`) is the target."""
        if max(abs(x), abs(y)) > self.target_range:
            return 0.0
        if not self.sample_count:
            return 1 / self._candidate_count
        xs, ys, residuals = self.cells
        column = slice(xs.searchsorted(np.int16(x)), xs.searchsorted(np.int16(x), "right"))
        return float(
            self._compute_residual_probabilities()[residuals[column][ys[column] == y]].sum()
        )

    def best(self) -> tuple[Cell, float]:
        """Return the maximum a posteriori cell and its probability."""
        return self.likeliest(1)[0]

    def likeliest(self, count: int) -> list[tuple[Cell, float]]:
        """Return up to `count` cells with their probabilities, most probable first."""
        count = max(0, min(count, self._candidate_count))
        if not self.sample_count:
            target_range = self.target_range
            coordinates = (divmod(cell_index, 2 * target_range + 1) for cell_index in range(count))
            return [
                (Cell(x - target_range, y - target_range), 1 / self._candidate_count)
                for x, y in coordinates
            ]
        residuals = self.cells[2]
        order = [residuals.argmin()] if count == 1 else residuals.argsort(kind="stable")[:count]
        probabilities = self._compute_residual_probabilities().tolist()
        top_cells = self.cells.T[order].tolist()
        return [(Cell(x, y), probabilities[residual]) for x, y, residual in top_cells]

    def noise_probabilities(self) -> dict[int, float]:
        """Return the marginal posterior probability of each allowed d."""
        radii = range(self.d_min, self.d_max + 1)
        if not self.sample_count:
            return dict.fromkeys(radii, 1 / len(radii))
        cell_counts, probabilities = self._compute_noise_weights()
        return {d: float(cell_counts[d] * probabilities[d]) for d in radii}

    def bounds(self) -> tuple[Cell, Cell]:
        """Return the minimum and maximum corners of the candidates' bounding box."""
        if not self.sample_count:
            target_range = self.target_range
            return Cell(-target_range, -target_range), Cell(target_range, target_range)
        coordinates = _compact_cells(self.cells, self._candidate_count, self.d_max)[:2]
        return Cell(*coordinates.min(axis=1).tolist()), Cell(*coordinates.max(axis=1).tolist())

    def grid(self, low: Cell, high: Cell, step: int = 1) -> NDArray[np.float64]:
        """Return the probabilities of a rectangle of the board.

        Args:
            low: The rectangle's minimum corner.
            high: Its maximum corner, inclusive.
            step: The side of the square blocks of cells to sum.

        Returns:
            An array of block probabilities, indexed [x, y].
        """
        x_edges, y_edges = (
            np.append(np.arange(first, last + 1, step), last + 1) - 0.5
            for first, last in zip(low, high, strict=True)
        )
        if not self.sample_count:
            return np.outer(np.diff(x_edges) / self._candidate_count, np.diff(y_edges))
        xs, ys, residuals = self.cells
        probabilities = self._compute_residual_probabilities()[residuals]
        blocks: NDArray[np.float64] = np.histogram2d(
            xs, ys, (x_edges, y_edges), weights=probabilities
        )[0]
        return blocks

    def _compute_noise_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return, by d, the number of consistent cells and the probability of one (cell, d)."""
        histogram = np.zeros(2 * self.d_max + 3, np.int64)
        _count_residuals(self.cells, histogram)
        cell_counts = histogram[: self.d_max + 1].cumsum()
        min_d = max(self.d_min, self.d_max + 1 - int(np.count_nonzero(cell_counts)))
        widths = np.arange(2 * min_d + 1, 2 * self.d_max + 2, 2)
        likelihoods = np.zeros(self.d_max + 1)
        # Relative to the largest likelihood, to avoid underflow.
        likelihoods[min_d:] = (widths[0] / widths) ** self.sample_count
        return cell_counts, likelihoods / (cell_counts * likelihoods).sum()

    def _compute_residual_probabilities(self) -> NDArray[np.float64]:
        probabilities = np.append(self._compute_noise_weights()[1], np.zeros(self.d_max + 2))
        return probabilities[::-1].cumsum()[::-1].clip(max=1.0)


def _enumerate_ring(
    target_range: int, probe_x: int, probe_y: int, reading: int, d_max: int
) -> Cells:
    """Return the cells that are consistent with a first `reading`, without visiting the others."""
    arguments = target_range, probe_x, probe_y, reading, d_max
    cells = np.empty((3, _fill_ring(*arguments, _NO_CELLS)), np.int16)
    _fill_ring(*arguments, cells)
    return cells


def _compact_cells(cells: Cells, candidate_count: int, d_max: int) -> Cells:
    """Return a copy of `cells` without the eliminated ones."""
    candidates = np.empty((3, candidate_count), np.int16)
    _copy_candidates(cells, d_max, candidates)
    return candidates


@in_place_kernel
def _fill_ring(
    target_range: int, probe_x: int, probe_y: int, reading: int, d_max: int, cells: Cells
) -> int:
    """Return the ring's cell count, and write its cells unless `cells` is empty."""
    count = 0
    for x in range(-target_range, target_range + 1):
        y_distance = reading - abs(x - probe_x)
        near, far = y_distance - d_max, y_distance + d_max
        for is_above in range(2):
            first = max(probe_y + max(near, 0) if is_above else probe_y - far, -target_range)
            last = min(probe_y + far if is_above else probe_y - max(near, 1), target_range)
            length = max(last + 1 - first, 0)
            for offset in range(length if cells.size else 0):
                index, y = np.uint64(count + offset), first + offset
                cells[0, index], cells[1, index] = x, y
                cells[2, index] = abs(y_distance - abs(y - probe_y))
            count += length
    return count


@in_place_kernel
def _update_residuals(cells: Cells, probe_x: int, probe_y: int, reading: int, d_max: int) -> int:
    """Update the maximum residuals in `cells` with one sample, and return the candidate count.

    A cell that this sample eliminates has `d_max` + 2 added to its residual, so that it can be
    restored. The loop is branch-free and uses 16-bit arithmetic, so it compiles to SIMD code. On
    the largest boards an error of 65,536 overflows to 0, which the halved error detects.
    """
    i16, u16, candidate_count = np.int16, np.uint16, np.int32(0)
    x, y, limit, low_byte = i16(probe_x), i16(probe_y), u16(d_max), u16(0xFF)
    half_reading = u16((reading + low_byte) >> 1)  # offsets a small halved error into the low byte
    xs, ys, residuals = cells[0], cells[1], cells[2]
    for cell in range(len(residuals)):
        dx = u16(max(xs[cell], x) - min(xs[cell], x))
        dy = u16(max(ys[cell], y) - min(ys[cell], y))
        error = u16(u16(reading) - u16(dx + dy))
        half_error = u16(half_reading - u16(u16(dx >> u16(1)) + u16(dy >> u16(1))))
        old = u16(residuals[cell])
        new = max(max(min(error, u16(u16(0) - error)), u16(half_error & u16(~low_byte))), old)
        eliminated = u16(old + u16(d_max + 2)) if old <= limit else u16(d_max + 1)
        residuals[cell] = new if new <= limit else eliminated
        candidate_count = np.int32(candidate_count + (new <= limit))
    return candidate_count  # type: ignore[return-value]


@in_place_kernel
def _copy_candidates(cells: Cells, d_max: int, candidates: Cells) -> None:
    count = np.uint64(0)
    for cell in range(cells.shape[1]):
        if cells[2, cell] <= d_max:
            for field in range(3):
                candidates[field, count] = cells[field, cell]
            count += np.uint64(1)


@in_place_kernel
def _count_residuals(cells: Cells, histogram: NDArray[np.int64]) -> None:
    """Add each cell's residual to `histogram`. `np.bincount` would first copy them to 64 bits."""
    for cell in range(cells.shape[1]):
        histogram[cells[2, cell]] += 1
