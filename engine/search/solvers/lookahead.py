"""One-step lookahead: the state value after a sample, for every possible reading.

The value of a posterior is the maximum of guessing immediately and of continuing from the nearest
corner state, which has the widest spans that overstate no cell's residual. After pings at corners,
that state has exactly the same posterior. After other pings, its value is an estimate.

A *ring* is the set of cells at one distance from the probe, indexed from the nearest. A *level* is
a residual, indexed from the lowest. A reading affects all cells of a ring equally, so the cells are
aggregated once into two arrays, and each reading then takes one pass over the nearby rings:

    counts[ring, level]              the cells of nearer rings whose level is at most `level`
    minima[ring, level, direction]   the ring's minimum of coordinate plus residual, with lower
                                     residuals raised to `level`, in directions u, -u, v and -v
"""

from typing import Any, NamedTuple

import numpy as np

from engine.kernels import in_place_kernel, kernel_part, scalar_kernel, unsigned_index
from engine.search.posterior import Cells, Posterior
from engine.search.rules import Sample
from engine.search.solvers.backward_induction import Floats, Ints
from engine.search.solvers.corner_table import canonicalize_state

_DIRECTION_COUNT = 4
_NO_CELL = 10**8


class LookaheadValue(NamedTuple):
    """The state value after a sample."""

    expected: float
    """The exact expectation over all possible readings."""
    actual: float


def compute_lookahead(
    posterior: Posterior,
    sample: Sample,
    correct_reward: float,
    table: tuple[int, Ints, Floats],
    work_limit: int,
) -> tuple[LookaheadValue | None, int]:
    """Evaluate `posterior` after one more sample.

    Args:
        posterior: The posterior before `sample`, conditioned on at least one sample.
        sample: The probe and its actual reading.
        correct_reward: The reward for a correct guess.
        table: A corner table's target range, its rows and its normalized costs-to-go.
        work_limit: The maximum work to do.

    Returns:
        The value, or None if it needs more than `work_limit`, and the work done.
    """
    cells, d_max, (x, y, reading) = posterior.cells, posterior.d_max, sample
    scan_work = 4 * cells.shape[1]
    if scan_work > work_limit:
        return None, 0
    min_distance, max_distance, min_residual = _measure_extent(cells, x, y, d_max)
    ring_count, level_count = max_distance - min_distance + 1, d_max - min_residual + 1
    work = scan_work + 2 * (ring_count + d_max) * (4 * level_count + d_max + 10)
    if work > work_limit:
        return None, scan_work
    counts = np.zeros((ring_count + 1, level_count), np.int64)
    minima = np.empty((ring_count, level_count, _DIRECTION_COUNT), np.int64)
    minima.fill(_NO_CELL)
    _aggregate_rings(cells, x, y, min_distance, min_residual, counts, minima)
    values = _average_over_readings(
        counts,
        minima,
        np.zeros(level_count),
        reading - min_distance,
        posterior.sample_count + 1,
        max(min_residual, posterior.d_min),
        d_max,
        correct_reward,
        *table,
    )
    return LookaheadValue(*values), work


@in_place_kernel
def _measure_extent(cells: Cells, probe_x: int, probe_y: int, d_max: int) -> tuple[int, int, int]:
    """Return the minimum and maximum probe distance of candidate `cells`, and minimum residual."""
    min_distance, max_distance, min_residual = np.int64(_NO_CELL), np.int64(0), np.int64(d_max)
    for cell in range(cells.shape[1]):
        residual = np.int64(cells[2, cell])
        if residual <= d_max:
            distance = abs(cells[0, cell] - probe_x) + abs(cells[1, cell] - probe_y)
            min_distance, max_distance = min(min_distance, distance), max(max_distance, distance)
            min_residual = min(min_residual, residual)
    return min_distance, max_distance, min_residual  # type: ignore[return-value]


@in_place_kernel
def _aggregate_rings(
    cells: Cells,
    probe_x: int,
    probe_y: int,
    min_distance: int,
    min_residual: int,
    counts: Ints,
    minima: Ints,
) -> None:
    """Fill `counts`, which starts at 0, and `minima`, which starts at `_NO_CELL`."""
    ring_count, level_count, _ = minima.shape
    for cell in range(cells.shape[1]):
        x, y, level = cells[0, cell], cells[1, cell], cells[2, cell] - min_residual
        if level < level_count:
            ring = abs(x - probe_x) + abs(y - probe_y) - min_distance
            counts[unsigned_index(ring + 1), unsigned_index(level)] += 1
            coordinates = (x + y, -x - y, x - y, y - x)
            for direction in range(_DIRECTION_COUNT):
                entry = unsigned_index(ring), unsigned_index(level), direction
                minima[entry] = min(minima[entry], coordinates[direction])
    for ring in range(ring_count):
        count = 0
        for level in range(level_count):
            count += counts[ring + 1, level]
            counts[ring + 1, level] = counts[ring, level] + count
        for direction in range(_DIRECTION_COUNT):
            minimum = minima[ring, 0, direction]
            for level in range(level_count):
                minimum = min(minimum, minima[ring, level, direction])
                minima[ring, level, direction] = minimum + min_residual + level
            minimum = minima[ring, level_count - 1, direction]
            for level in range(level_count - 1, -1, -1):
                minimum = min(minimum, minima[ring, level, direction])
                minima[ring, level, direction] = minimum


@scalar_kernel
def _average_over_readings(
    counts: Ints,
    minima: Ints,
    weights: Floats,
    actual_ring: int,
    sample_count: int,
    min_d: int,
    d_max: int,
    correct_reward: float,
    target_range: int,
    rows: Ints,
    costs_to_go: Floats,
) -> tuple[float, float]:
    """Return the expected and the actual state value. `weights` is a zeroed buffer, by level."""
    ring_count, level_count, _ = minima.shape
    min_residual = d_max + 1 - level_count
    for d in range(min_d, d_max + 1):
        weights[d - min_residual] = ((2 * min_d + 1) / (2 * d + 1)) ** float(sample_count)

    total = expected = actual = 0.0
    for ring in range(-d_max, ring_count + d_max):  # the ring whose distance equals the reading
        likelihood, best_weight, best_residual = 0.0, 0.0, d_max
        for d in range(d_max, min_residual - 1, -1):
            first, last = min(max(ring - d, 0), ring_count), min(max(ring + d + 1, 0), ring_count)
            level = unsigned_index(d - min_residual)
            cell_count = counts[unsigned_index(last), level] - counts[unsigned_index(first), level]
            if cell_count == 0:
                break
            likelihood += cell_count * weights[level]
            best_weight, best_residual = best_weight + weights[level], d
        if likelihood == 0:
            continue
        u_high = u_low = v_high = v_low = np.int64(_NO_CELL)
        for other in range(max(ring - d_max, 0), min(ring + d_max + 1, ring_count)):
            ends = minima[
                unsigned_index(other), unsigned_index(max(abs(other - ring) - min_residual, 0))
            ]
            u_high, u_low = min(u_high, ends[0]), min(u_low, ends[1])
            v_high, v_low = min(v_high, ends[2]), min(v_low, ends[3])
        spans = (-u_low, u_high, -v_low, v_high)
        cost = _look_up_cost(target_range, rows, costs_to_go, spans, best_residual, sample_count)
        value = max(correct_reward * best_weight / likelihood, correct_reward - cost)
        total, expected = total + likelihood, expected + likelihood * value
        if ring == actual_ring:
            actual = value
    return expected / total, actual


@kernel_part
def _look_up_cost(
    target_range: int,
    rows: Ints,
    costs_to_go: Floats,
    spans: tuple[Any, ...],
    min_residual: int,
    sample_count: int,
) -> float:
    """Return the table's cost-to-go for `spans`, given the candidates' `min_residual`.

    An empty span represents a diagonal that is not yet measured, which costs one more sample. If
    the other span does not account for `min_residual`, the samples came from other probes, and
    they constrain this diagonal once it is measured.
    """
    u_low, u_high, v_low, v_high = spans
    if u_high - u_low < v_high - v_low:
        u_low, u_high, v_low, v_high = v_low, v_high, u_low, u_high
    unmeasured_count = (u_high < u_low) + (v_high < v_low)
    if sample_count + unmeasured_count >= costs_to_go.shape[1]:
        return np.inf
    if u_high < u_low:
        u_low = u_high = (u_low + u_high) // 2
    if v_high < v_low:
        width = 0 if u_high - u_low >= 2 * min_residual - 1 else 2 * min_residual - 1
        v_low = (v_low + v_high - width) // 2
        v_high = v_low + width
    cost, parity_count = 0.0, 1 + (unmeasured_count > 0)
    for shift in range(parity_count):
        low, high = v_low + shift, v_high + shift
        row = rows[canonicalize_state(target_range, rows.shape[3], u_low, u_high, low, high)]
        cost += np.inf if row < 0 else costs_to_go[row, sample_count + unmeasured_count]
    return unmeasured_count + cost / parity_count  # type: ignore[no-any-return]
