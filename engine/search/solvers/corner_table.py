"""The optimal policy with two adjacent corners as the only probes, by backward induction.

Each corner measures one diagonal, u = x + y or v = x - y, with noise. The minimum and maximum
measurement of a diagonal are a sufficient statistic, so a state is two spans. States that differ by
a reflection are merged. On the *unbounded* board, so are states that differ by a translation. That
leaves the two widths and one parity, since a cell's u and v have equal parity. Reflecting a span of
odd width flips that parity, so it matters only when both widths are even.

A *batch* is one turn's request: a sample count for the diagonal with the wider span, and one for
the other. Batches are indexed by total size, then by the second count. Batch 0 is the guess.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels import in_place_kernel, inner_kernel, kernel_part, unsigned_index
from engine.search.rules import Rules
from engine.search.solvers.backward_induction import Floats, Ints, Scales, compute_scales

UNBOUNDED = -1
"""The `target_range` of a board without edges."""
MAX_PLANNING_HORIZON = 1_000
"""The maximum number of samples that a table plans for."""
TURN_TOLERANCE = 0.001
"""The maximum expected reward that a turn may lose by batching its samples."""
MAX_BATCH = 8
MAX_STORED_COSTS = 15_000_000
"""The limit on stored costs. Larger tables use smaller batches to satisfy it."""

_BATCHES = [(size - narrow, narrow) for size in range(MAX_BATCH + 1) for narrow in range(size + 1)]


class Spans(NamedTuple):
    u_low: int
    u_high: int
    v_low: int
    v_high: int


class _Layout(NamedTuple):
    """The state space of a table, in reverse topological order."""

    target_range: int
    max_batch_size: int
    tolerance: float
    states: Ints
    """By row, the key that `canonicalize_state` returns."""
    rows: Ints
    cell_counts: Ints
    """The number of consistent cells, indexed [row, d]."""
    min_d: Ints


@dataclass(frozen=True)
class CornerTable:
    target_range: int
    rows: Ints
    """By canonical key, the state's row in `choices`, or -1 if the state is impossible."""
    choices: NDArray[np.int8]
    """The index of the optimal batch, indexed [row, n]."""
    opening_sample_count: int
    """The number of samples at each corner in the first turn."""
    initial_cost: float
    """The cost-to-go of the initial state."""

    def contains_state(self, spans: Spans) -> bool:
        return self._find_row(spans) >= 0

    def _find_row(self, spans: Spans) -> int:
        key = canonicalize_state(self.target_range, self.rows.shape[-1], *spans)
        return int(self.rows[key]) if key[0] < len(self.rows) else -1

    def get_batch(self, spans: Spans, sample_count: int) -> tuple[int, int]:
        """Return the next u and v sample counts for `spans`, or (0, 0) if guessing is optimal."""
        if sample_count >= self.choices.shape[1]:
            return 0, 0
        wide, narrow = _BATCHES[self.choices[self._find_row(spans), sample_count]]
        u_is_wide = spans.u_high - spans.u_low >= spans.v_high - spans.v_low
        return (wide, narrow) if u_is_wide else (narrow, wide)


def get_planning_horizon(rules: Rules) -> int:
    return min(rules.max_pings, MAX_PLANNING_HORIZON)


def estimate_table_size(rules: Rules, target_range: int) -> int:
    """Return the approximate number of costs that `solve_corner_table` computes for `rules`."""
    offset_count = (
        2 if target_range == UNBOUNDED else (2 * target_range + rules.d_max // 3 + 1) ** 2
    )
    return (2 * rules.d_max + 1) ** 2 // 2 * offset_count * (get_planning_horizon(rules) + 1)


def solve_corner_table(rules: Rules, target_range: int) -> CornerTable:
    """Solve `rules` on a board of `target_range`, which may differ from `rules.target_range`."""
    return _solve_table(
        rules, target_range, MAX_BATCH, compute_scales(rules, get_planning_horizon(rules))
    )[0]


def solve_costs_to_go(rules: Rules, target_range: int) -> tuple[CornerTable, Floats]:
    """Return the unbatched table of `rules`, and its normalized costs-to-go, indexed [row, n]."""
    scales = compute_scales(rules, get_planning_horizon(rules))
    table, layout, costs_to_go = _solve_table(rules, target_range, 1, scales)
    for min_d in rules.radii:
        rows = np.flatnonzero(layout.min_d == min_d)
        costs_to_go[rows] /= layout.cell_counts[rows].astype(np.float32) @ scales.current[min_d]
    return table, costs_to_go


def _solve_table(
    rules: Rules, target_range: int, max_batch_size: int, scales: Scales
) -> tuple[CornerTable, _Layout, Floats]:
    planning_horizon = get_planning_horizon(rules)
    states, rows, cell_counts = _enumerate_states(rules, target_range)
    min_d = (cell_counts > 0).argmax(axis=1)
    while (
        max_batch_size > 1
        and len(states) * (planning_horizon + 1) * _get_first_batch_index(max_batch_size)
        > MAX_STORED_COSTS
    ):
        max_batch_size -= 1
    costs_to_go = np.zeros(
        (len(states), _get_first_batch_index(max_batch_size), planning_horizon + 1), np.float32
    )
    choices = np.zeros((len(states), planning_horizon + 1), np.int8)
    layout = _Layout(target_range, max_batch_size, TURN_TOLERANCE, states, rows, cell_counts, min_d)
    mass = np.empty(planning_horizon + 1, np.float32)
    action_costs = np.empty((_get_first_batch_index(max_batch_size + 1), len(mass)), np.float32)
    _run_backward_induction(
        layout, rules.correct_reward, scales, costs_to_go, choices, action_costs, mass
    )

    state_weights = _count_symmetric_states(target_range, states) / len(rules.radii)
    opening, initial_cost = _choose_opening(states, min_d, state_weights, costs_to_go[:, 0])
    return (
        CornerTable(target_range, rows, choices, opening, initial_cost),
        layout,
        costs_to_go[:, 0],
    )


def _enumerate_states(rules: Rules, target_range: int) -> tuple[Ints, Ints, Ints]:
    """Return the `states`, `rows` and `cell_counts` of a `_Layout`."""
    widths = 2 * rules.d_max + 1
    offset_count = (
        (1, 2) if target_range == UNBOUNDED else (2 * target_range + rules.d_max + 2,) * 2
    )
    shape = (widths, widths, *offset_count)
    states = np.indices(shape).reshape(4, -1).T[::-1]
    wide, narrow, _, parity = states.T
    is_canonical = (wide >= narrow) & (
        (target_range != UNBOUNDED) | (parity == 0) | ((wide | narrow) % 2 == 0)
    )
    states = np.ascontiguousarray(states[is_canonical])
    cell_counts = _count_cells(rules, target_range, states)
    is_possible = cell_counts[:, -1] > 0
    rows = np.full(shape, -1)
    rows[tuple(states[is_possible].T)] = np.arange(np.count_nonzero(is_possible))
    return states[is_possible], rows, cell_counts[is_possible]


def _count_cells(rules: Rules, target_range: int, states: Ints) -> Ints:
    """Return the count of cells consistent with each of `states` and radius, indexed [row, d].

    They form a rectangle in (u, v), so a summed-area table of the board gives the count.
    """
    spans = np.array(_get_state_spans(states.T))
    margin = int(np.abs(spans).max()) + rules.d_max + 1
    u, v = np.ogrid[-margin : margin + 1, -margin : margin + 1]
    is_on_board = (abs(u) + abs(v) <= 2 * target_range) | (target_range == UNBOUNDED)
    table = (is_on_board & ((u + v) % 2 == 0)).cumsum(axis=0).cumsum(axis=1)
    u_low, u_high, v_low, v_high = spans + margin
    cell_counts = np.zeros((len(states), rules.d_max + 1), np.int64)
    for d in rules.radii:
        u_start, v_start = u_high - d - 1, v_high - d - 1
        u_end, v_end = np.maximum(u_low + d, u_start), np.maximum(v_low + d, v_start)
        cell_counts[:, d] = (
            table[u_end, v_end]
            - table[u_start, v_end]
            - table[u_end, v_start]
            + table[u_start, v_start]
        )
    return cell_counts


def _count_symmetric_states(target_range: int, states: Ints) -> NDArray[np.float64]:
    """Return how many states each of the canonical `states` represents, per cell of the board."""
    wide, narrow, first, second = states.T
    counts: NDArray[np.float64] = np.where(wide == narrow, 1.0, 2.0)
    if target_range == UNBOUNDED:
        counts *= 1 + (wide | narrow) % 2
    else:
        for width, offset in ((wide, first), (narrow, second)):
            counts *= np.where(offset + width % 2 == 0, 1, 2) / (2 * target_range + 1)
    return counts


def _choose_opening(
    states: Ints, min_d: Ints, state_weights: NDArray[np.float64], costs_to_go: Floats
) -> tuple[int, float]:
    """Return the largest first batch per corner within `TURN_TOLERANCE`, and its expected cost."""

    def compute_cost(k: int) -> float:
        probabilities = state_weights
        for width in states.T[:2]:
            # The probability that k measurements lie in the span and include both endpoints.
            within = [(np.maximum(width + 1 - ends, 0) / (2 * min_d + 1)) ** k for ends in range(3)]
            probabilities = probabilities * (within[0] - 2 * within[1] + within[2])
        return 2 * k + float((probabilities * costs_to_go[:, 2 * k]).sum())

    max_count = (costs_to_go.shape[1] - 1) // 2
    if not max_count:
        return 0, np.inf
    opening, max_cost = 1, compute_cost(1) + TURN_TOLERANCE
    while opening < max_count and compute_cost(opening + 1) <= max_cost:
        opening += 1
    return opening, compute_cost(opening)


@inner_kernel
def canonicalize_state(
    target_range: int, offset_count: int, u_low: int, u_high: int, v_low: int, v_high: int
) -> tuple[int, int, int, int]:
    """Return a state's key: the widths of its spans, wider first, then their midpoints' offsets.

    The offset `offset_count - 1` represents all offsets that are too large for any cell.
    """
    if u_high - u_low < v_high - v_low:
        u_low, u_high, v_low, v_high = v_low, v_high, u_low, u_high
    u_sum, v_sum = u_low + u_high, v_low + v_high
    first, second = min(abs(u_sum) // 2, offset_count - 1), min(abs(v_sum) // 2, offset_count - 1)
    if target_range == UNBOUNDED:
        first, second = 0, 0 if (u_sum | v_sum) % 2 else (u_sum + v_sum) // 2 % 2
    return u_high - u_low, v_high - v_low, first, second


@inner_kernel
def _get_state_spans(state: Ints) -> tuple[Any, Any, Any, Any]:
    """Return the spans of the key `state`, or arrays of them if each of its rows is an array."""
    u_low, v_low = state[2] - state[0] // 2, state[3] - state[1] // 2
    return u_low, u_low + state[0], v_low, v_low + state[1]


@inner_kernel
def _get_first_batch_index(size: int) -> int:
    """Return the index of the first batch of `size` samples."""
    return size * (size + 1) // 2


@in_place_kernel
def _run_backward_induction(
    layout: _Layout,
    correct_reward: float,
    scales: Scales,
    costs_to_go: Floats,
    choices: NDArray[np.int8],
    action_costs: Floats,
    mass: Floats,
) -> None:
    """Set `costs_to_go[row, batch, n]`, the cost if `batch` is pending, and `choices`.

    `action_costs[batch, n]` and `mass[n]`, a state's total weight, are scratch buffers.
    """
    _, pending_batch_count, step_count = costs_to_go.shape
    for row in range(len(costs_to_go)):
        min_d, costs = layout.min_d[row], costs_to_go[row]
        for n in range(step_count):
            weight_sum = miss_cost = np.float32(0)
            for d in range(min_d, layout.cell_counts.shape[1]):
                weight, cell_count = scales.current[min_d, d, n], layout.cell_counts[row, d]
                weight_sum += np.float32(cell_count) * weight
                miss_cost += np.float32(correct_reward * (cell_count - 1)) * weight
            mass[n], action_costs[0, n] = weight_sum, miss_cost
        for batch in range(1, len(action_costs)):
            for n in range(step_count):
                action_costs[batch, n] = mass[n]
        _add_widening_transitions(layout, row, scales, costs_to_go, action_costs)

        # Self-loops: a first sample inside its span leaves the state unchanged.
        wide_self_loop = (layout.states[row, 0] + 1) / (2 * min_d + 1)
        narrow_self_loop = (layout.states[row, 1] + 1) / (2 * min_d + 1)
        for step in range(step_count - 1, -1, -1):
            n, next_n = unsigned_index(step), unsigned_index(step + 1)
            guess_cost = min_cost = chosen_cost = action_costs[0, n]
            choice = 0
            for size in range(1, min(layout.max_batch_size, step_count - 1 - step) + 1):
                first = _get_first_batch_index(size)
                best_batch, best_cost = first, np.float32(np.inf)
                for narrow in range(size + 1):
                    self_loop = narrow_self_loop if narrow == size else wide_self_loop
                    batch, rest = first + narrow, first - size + narrow - (narrow == size)
                    cost = np.float32(
                        action_costs[unsigned_index(batch), n]
                        + self_loop * costs[unsigned_index(rest), next_n]
                    )
                    if batch < pending_batch_count:
                        costs[unsigned_index(batch), n] = cost
                    if cost < best_cost:
                        best_batch, best_cost = batch, cost
                min_cost = best_cost if best_cost < min_cost else min_cost
                if best_cost <= guess_cost and best_cost <= min_cost + layout.tolerance * mass[n]:
                    choice, chosen_cost = best_batch, best_cost
            for batch in range(_get_first_batch_index(step_count - step), pending_batch_count):
                costs[batch, n] = action_costs[batch, n]  # these exceed the planning horizon
            costs[0, n], choices[row, n] = chosen_cost, choice


@kernel_part
def _add_widening_transitions(
    layout: _Layout, row: int, scales: Scales, costs_to_go: Floats, action_costs: Floats
) -> None:
    """Add to `action_costs` the transitions in which a batch's first sample widens a span.

    A batch starts on the diagonal with the wider span, unless it has no sample there.
    """
    spans, rows = _get_state_spans(layout.states[row]), layout.rows
    board, offsets = layout.target_range, rows.shape[3]
    for diagonal in range(2):
        low, high = spans[2 * diagonal], spans[2 * diagonal + 1]
        other_low, other_high = spans[2 - 2 * diagonal], spans[3 - 2 * diagonal]
        for width in range(high - low + 1, len(rows)):
            down = rows[
                canonicalize_state(board, offsets, high - width, high, other_low, other_high)
            ]
            up = rows[canonicalize_state(board, offsets, low, low + width, other_low, other_high)]
            stays_narrow, reading_count = width < other_high - other_low, 1 + (down == up)
            for side in range(3 - reading_count):
                next_row = up if side else down
                if next_row < 0:
                    continue
                weights = scales.successor[layout.min_d[row], layout.min_d[next_row]]
                for size in range(1, layout.max_batch_size + 1):
                    first = _get_first_batch_index(size)
                    for narrow in range(diagonal * size, size + diagonal):
                        rest = first - size + ((size - 1) * stays_narrow if diagonal else narrow)
                        sums, costs = action_costs[first + narrow], costs_to_go[next_row, rest]
                        for step in range(len(weights)):
                            weight = np.float32(reading_count) * weights[unsigned_index(step)]
                            sums[unsigned_index(step)] += weight * costs[unsigned_index(step + 1)]
