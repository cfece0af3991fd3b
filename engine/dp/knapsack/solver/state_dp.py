"""Dynamic programming over undominated states, one flip per step, with pruning by bounds.

A *state* is a subset of the processed flips: a row of its total weight, value and cost, and a
history. States are sorted by weight and value, and may be infeasible. A *block* is `BLOCK_STEPS`
steps. The low bits of a history mark the state's flips in the current block, and the high bits
index its ancestor at the end of the previous block. Only the histories of past blocks are stored.
"""

from dataclasses import dataclass

import numpy as np

from engine.dp.knapsack.solver.flips import (
    COST,
    COST_UNIT,
    INFINITY,
    NEXT_COST,
    VALUE,
    WEIGHT,
    CompletionBound,
)
from engine.dp.knapsack.solver.lp_relaxation import Ints, Relaxation
from engine.kernel_linking import dynamically_linked
from engine.kernels import inner_kernel, scalar_kernel

BLOCK_STEPS = 36
MAX_STATES = 3_000_000
MAX_HISTORIES = 30_000_000
MIN_DOMINANCE_WINDOW = 64
"""The minimum number of later flips that are tested for dominance by a rejected flip."""

HISTORY = 3
# The indices of the progress array, which the kernels update in place.
NEXT_FLIP, STEP, COUNT, VISITS, BEST, BEST_HISTORY, BEST_STEP = range(7)


class StateLimitError(Exception):
    """The DP exceeds `MAX_STATES` or `MAX_HISTORIES`. Its current states remain valid."""


@dataclass
class Incumbent:
    """The maximum gain over the break solution so far, and the ids of its flips if known."""

    gain: int
    flips: Ints | None = None


class StateDP:
    def __init__(
        self, flips: Ints, flip_ids: Ints, relaxation: Relaxation, min_excluded_cost: int = INFINITY
    ) -> None:
        """Modifies `flips`. `min_excluded_cost` bounds the cost of any flip not in `flips`."""
        self.flips, self.flip_ids, self.relaxation = flips, flip_ids, relaxation
        flips[:-1, NEXT_COST], flips[-1:, NEXT_COST] = flips[1:, COST], min_excluded_cost
        np.minimum.accumulate(flips[::-1, NEXT_COST], out=flips[::-1, NEXT_COST])
        self._buffers = np.empty((2, 512, 4), np.int64)  # double buffer, swapped at each step
        self._buffers[0, 0] = 0
        self._progress = np.array([0, 0, 1, 0, 0, 0, 0], np.int64)
        self._flip_at_step = np.empty(len(flips), np.int64)
        self._block_histories: list[Ints] = []

    @property
    def states(self) -> Ints:
        states: Ints = self._buffers[self._progress[STEP] % 2, : self._progress[COUNT]]
        return states

    @property
    def position(self) -> int:
        """The number of flips processed."""
        return int(self._progress[NEXT_FLIP])

    @property
    def is_finished(self) -> bool:
        return not self._progress[COUNT] or self.position == len(self.flips)

    @property
    def visits(self) -> int:
        return int(self._progress[VISITS])

    @property
    def _block_end(self) -> int:
        return BLOCK_STEPS * (len(self._block_histories) + 1)

    def process_flips(
        self, incumbent: Incumbent, visits: int, bound: CompletionBound | None = None
    ) -> None:
        """Visit about `visits` more states, pruned by `bound`, and update `incumbent`.

        Raises:
            StateLimitError: The states or the histories exceed their limit.
        """
        progress, last_visit = self._progress, self.visits + visits
        progress[BEST] = incumbent.gain
        try:
            while not _process_flips(
                self.flips, self._flip_at_step, self._buffers, progress, self.relaxation.residual,
                self.relaxation.max_gain, self._block_end, last_visit, bound,
            ):  # fmt: skip
                self._extend_storage()
        finally:
            if progress[BEST] > incumbent.gain:
                incumbent.gain, history, step = progress[BEST : BEST_STEP + 1].tolist()
                incumbent.flips = self._trace_flips(history, step // BLOCK_STEPS)

    def get_state_flips(self, state: int) -> Ints:
        """Return the ids of the flips in the state at index `state`."""
        return self._trace_flips(int(self.states[state, HISTORY]), len(self._block_histories))

    def retain_states(self, states: Ints) -> None:
        """Discard all states except those at the ascending indices `states`."""
        self.states[: len(states)] = self.states[states]
        self._progress[COUNT] = len(states)

    def _extend_storage(self) -> None:
        states, step = self.states, self._progress[STEP]
        if len(states) > MAX_STATES or sum(map(len, self._block_histories)) > MAX_HISTORIES:
            raise StateLimitError
        if step == self._block_end:
            self._block_histories.append(states[:, HISTORY].copy())
            states[:, HISTORY] = np.arange(len(states)) << BLOCK_STEPS
        else:
            self._buffers = np.empty((2, min(8 * len(states), 2 * MAX_STATES + 1), 4), np.int64)
            self._buffers[step % 2, : len(states)] = states

    def _trace_flips(self, history: int, last_block: int) -> Ints:
        steps = []
        for block in range(last_block, -1, -1):
            bits = history & (1 << BLOCK_STEPS) - 1
            steps += [
                block * BLOCK_STEPS + bit for bit in range(bits.bit_length()) if bits >> bit & 1
            ]
            history = int(self._block_histories[block - 1][history >> BLOCK_STEPS]) if block else 0
        return self.flip_ids[self._flip_at_step[steps]]


@scalar_kernel
def _process_flips(
    flips: Ints,
    flip_at_step: Ints,
    buffers: Ints,
    progress: Ints,
    residual: int,
    max_gain: float,
    last_step: int,
    last_visit: int,
    bound: CompletionBound | None,
) -> bool:
    """Run DP steps. Return False if a new block or larger buffers are needed first.

    If `bound` is None, numba prunes the branches that use it, which shortens compilation.
    """
    while progress[COUNT] and progress[NEXT_FLIP] < len(flips) and progress[VISITS] < last_visit:
        flip, step, count = progress[NEXT_FLIP], progress[STEP], progress[COUNT]
        if step == last_step or 2 * count >= buffers.shape[1]:
            return False
        progress[NEXT_FLIP] = flip + 1
        gap = (max_gain - (progress[BEST] + 1)) / COST_UNIT
        if flips[flip, COST] <= gap:
            old, new = buffers[step & 1], buffers[~step & 1]
            has_new_state = _merge_states(
                old, new, flips[flip], progress, residual, int(gap), bound
            )
            flip_at_step[step] = flip
            progress[STEP], progress[VISITS] = step + 1, progress[VISITS] + count
            if bound is not None and not has_new_state:
                _fix_dominated_flips(flips, flip, MIN_DOMINANCE_WINDOW + 4 * count)
    return True


@dynamically_linked
@scalar_kernel
def _merge_states(
    old: Ints,
    new: Ints,
    flip: Ints,
    progress: Ints,
    residual: int,
    gap: int,
    bound: CompletionBound | None,
) -> bool:
    """Merge `old` with its copies that apply `flip` into `new`. Return whether a copy is kept."""
    count, best, bit = progress[COUNT], progress[BEST], 1 << progress[STEP] % BLOCK_STEPS
    flip_weight, flip_value, flip_cost = flip[WEIGHT], flip[VALUE], flip[COST]
    # A state is evaluated when it is created, so any further gain needs another flip.
    max_cost = gap - flip[NEXT_COST]
    old[count, WEIGHT] = INFINITY  # sentinel for both merge inputs
    unflipped = flipped = kept = segment = histories = 0
    max_value = -INFINITY
    while unflipped + flipped < 2 * count:
        if old[unflipped, WEIGHT] <= old[flipped, WEIGHT] + flip_weight:
            weight, value = old[unflipped, WEIGHT], old[unflipped, VALUE]
            cost, history = old[unflipped, COST], old[unflipped, HISTORY]
            unflipped += 1
        else:
            weight, value = old[flipped, WEIGHT] + flip_weight, old[flipped, VALUE] + flip_value
            cost, history = old[flipped, COST] + flip_cost, old[flipped, HISTORY] | bit
            flipped += 1
        if value <= max_value:  # dominated
            continue
        max_value = value
        if value > best and weight <= residual:
            best = progress[BEST] = value
            progress[BEST_HISTORY], progress[BEST_STEP] = history, progress[STEP]
        if cost > max_cost:
            continue
        if bound is not None:
            if residual - weight < bound.residuals[-1]:
                break
            while residual - weight < bound.residuals[segment]:
                segment += 1
            fraction = (residual - weight - bound.residuals[segment]) * bound.slopes[segment]
            if fraction + bound.error < best + 1 - value - bound.gains[segment]:
                continue
        if kept and new[kept - 1, WEIGHT] == weight:
            kept -= 1
        new[kept, WEIGHT], new[kept, VALUE] = weight, value
        new[kept, COST], new[kept, HISTORY] = cost, history
        kept, histories = kept + 1, histories | history
    progress[COUNT] = kept
    return bool(histories & bit)


@inner_kernel
def _fix_dominated_flips(flips: Ints, rejected: int, window: int) -> None:
    """Exclude each of the next `window` flips that `rejected` dominates in weight and value.

    `rejected` could replace them in any solution, and it has just produced no surviving state.
    """
    for later in range(rejected + 1, min(len(flips), rejected + window)):
        heavier = flips[later, WEIGHT] >= flips[rejected, WEIGHT]
        if heavier and flips[later, VALUE] <= flips[rejected, VALUE]:
            flips[later, COST] = INFINITY
