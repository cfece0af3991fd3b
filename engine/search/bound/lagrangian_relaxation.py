"""An upper bound on the expected reward of any policy, by Lagrangian decomposition.

An episode's cost is partitioned among all 3x3 windows that intersect the board. Each window may
follow its own policy, which can only lower the total, and its subproblem is small enough to solve
exactly. Lagrange multipliers, indexed by the state of two windows' overlap, the move and n,
penalize disagreement between neighbours. They cancel under any single policy, so the bound is valid
for all multipliers, and subgradient ascent tightens it. See docs/reference/fog-method.md.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from engine.errors import InputError
from engine.kernels import kernel
from engine.search.bound.windows import (
    GUESS,
    MOVES,
    PROBES,
    SIDES,
    SYMMETRIES,
    Windows,
    connect_windows,
)
from engine.search.levels import RULES_CACHE_SIZE
from engine.search.rules import Rules
from engine.search.solvers.backward_induction import Floats, Scales, compute_scales

ROUNDS = 600
MAX_RADII = 32
MAX_WORK = 3_000_000
"""The limit on rounds times `_estimate_round_work`. Larger games get a looser bound."""
MIN_ROUNDS = 100

SAMPLE_COST_WEIGHTS = np.outer([1, 2, 1], [1, 2, 1]).ravel() / 16
"""The partition of a cell's sampling cost among the nine windows that contain it."""
STEP_SIZES = (0.1, 0.002)
TEMPERATURES = (0.03, 0.003)
"""The initial and final temperature of the soft policy, in units of one sample's cost."""


class Costs(NamedTuple):
    """A window's part of each cost, indexed [state, n]."""

    sample: Floats
    miss: Floats


class Relaxation:
    """The subproblem of one window."""

    def __init__(self, rules: Rules, windows: Windows, dtype: DTypeLike) -> None:
        self.windows = windows
        self.scales = compute_scales(rules, _get_planning_horizon(rules), dtype)
        self.costs = _compute_costs(rules, windows, self.scales)
        states, step_count = self.costs.sample.shape
        self.zero_multipliers = np.zeros((windows.multiplier_index.max() + 1, step_count), dtype)
        self._costs_to_go = np.zeros((states, step_count), dtype)
        self._action_costs = np.zeros((states, MOVES, step_count), dtype)

    def compute_lower_bound(self, multipliers: Floats) -> float:
        """Return the sum of the windows' minimum costs under `multipliers`.

        It is a lower bound on any policy's cost.
        """
        _run_backward_induction(
            self.windows,
            self.scales,
            self.costs,
            multipliers,
            self._costs_to_go,
            self._action_costs,
        )
        return float((self.windows.starts * self._costs_to_go[:, 0]).sum())

    def compute_subgradient(self, multipliers: Floats, temperature: float) -> Floats:
        """Return the smoothed subgradient of the lower bound with respect to `multipliers`."""
        self.compute_lower_bound(multipliers)
        _convert_to_soft_policy(
            self._action_costs, self._costs_to_go, self.costs.sample, np.float32(temperature)
        )
        subgradient = np.zeros_like(multipliers)
        _accumulate_subgradient(self.windows, self.scales, self._action_costs, subgradient)
        return subgradient


@lru_cache(maxsize=RULES_CACHE_SIZE)
def compute_upper_bound(rules: Rules, rounds: int = ROUNDS) -> float:
    """Return an upper bound on any policy's expected reward. More `rounds` tighten it."""
    max_rounds = int(MAX_WORK / _estimate_round_work(rules))
    if len(rules.radii) > MAX_RADII or max_rounds < MIN_ROUNDS:
        raise InputError(
            f"d_min={rules.d_min}, d_max={rules.d_max} and max_pings={rules.max_pings} are too "
            "large for the bound: narrow the range of d "
            f"(at most {MAX_RADII} values), or lower max_pings"
        )
    windows = connect_windows(rules)
    multipliers = optimize_multipliers(
        Relaxation(rules, windows, np.float32), min(rounds, max_rounds)
    )
    exact = Relaxation(rules, windows, np.float64)
    min_cost = max(
        exact.compute_lower_bound(multipliers.astype(np.float64)),
        exact.compute_lower_bound(exact.zero_multipliers),
    )
    # Round up by a margin that exceeds any double-precision error.
    return min(
        rules.correct_reward, math.ceil((rules.correct_reward - min_cost) * 1000 + 0.01) / 1000
    )


def optimize_multipliers(relaxation: Relaxation, rounds: int) -> Floats:
    """Maximize the lower bound of `relaxation` for `rounds` steps of Adam.

    Adam is used because subgradient components differ widely in scale.
    """
    multipliers, mean, square = (relaxation.zero_multipliers.copy() for _ in range(3))
    schedule = zip(
        np.geomspace(*STEP_SIZES, rounds), np.geomspace(*TEMPERATURES, rounds), strict=True
    )
    for round_number, (step, temperature) in enumerate(schedule, 1):
        subgradient = relaxation.compute_subgradient(multipliers, temperature)
        mean += 0.1 * (subgradient - mean)
        square += 0.01 * (subgradient * subgradient + 1e-24 - square)
        multipliers += float(step) * math.sqrt(1 - 0.99**round_number) * mean / np.sqrt(square)
    return multipliers


def _get_planning_horizon(rules: Rules) -> int:
    """Return the sample count at which the relaxation of `rules` assumes a correct guess.

    Episodes rarely reach it.
    """
    return min(rules.max_pings, 12 * (2 * rules.d_max + 1) + 20)


def _estimate_round_work(rules: Rules) -> float:
    """Return a proxy for a round's time under `rules`: states x relevant readings x samples."""
    radii = len(rules.radii)
    return radii * (radii + 14) * (_get_planning_horizon(rules) + 1) / 10


def _compute_costs(rules: Rules, windows: Windows, scales: Scales) -> Costs:
    # A cell's weight is the sum over d from its residual upward, and 0 if it is eliminated.
    pairs = np.pad(scales.current[rules.d_min :, rules.d_min :], ((0, 0), (0, 1), (0, 0)))
    tails = pairs[:, ::-1].cumsum(axis=1)[:, ::-1]
    min_d, residuals = windows.min_d - rules.d_min, windows.residuals - rules.d_min
    sample, miss = (np.zeros_like(tails[min_d, 0]) for _ in range(2))
    for cell, weight in enumerate(SAMPLE_COST_WEIGHTS.tolist()):
        sample += weight * tails[min_d, residuals[:, cell]]
    for order in SYMMETRIES:
        # In row-major order, all cells but the first are misses. Cell 7 has seven predecessors.
        shared_from = np.maximum(residuals[:, order[7]], residuals[:, order[:7]].min(axis=1))
        miss += rules.correct_reward / len(SYMMETRIES) * tails[min_d, shared_from]
    if _get_planning_horizon(rules) < rules.max_pings:
        miss[:, -1] = 0
    return Costs(sample, miss)


@kernel
def _run_backward_induction(
    windows: Windows,
    scales: Scales,
    costs: Costs,
    multipliers: Floats,
    costs_to_go: Floats,
    action_costs: Floats,
) -> None:
    """Compute `costs_to_go[state, n]` and `action_costs[state, move, n]`."""
    step_count, self_loops = costs_to_go.shape[1], np.empty(PROBES, costs_to_go.dtype)
    for state in range(len(costs_to_go) - 1, -1, -1):
        min_d, state_costs = windows.min_d[state], action_costs[state]
        for move in range(MOVES):
            for n in range(step_count):
                state_costs[move, n] = (
                    costs.miss[state, n] if move == GUESS else costs.sample[state, n]
                )
            for side in range(SIDES):
                sign = costs_to_go.dtype.type(windows.sign[state, move, side])
                multiplier_index, other_d = (
                    windows.multiplier_index[state, move, side],
                    windows.overlap_min_d[state, side],
                )
                for n in range(step_count):
                    state_costs[move, n] += (
                        sign * scales.current[min_d, other_d, n] * multipliers[multiplier_index, n]
                    )
        for probe in range(PROBES):
            self_loops[probe] = windows.repeats[state, probe] / (2 * min_d + 1)
            slot = state * PROBES + probe
            for link in range(windows.first_link[slot], windows.first_link[slot + 1]):
                next_state = windows.links[link]
                other_d = windows.min_d[next_state]
                for n in range(step_count - 1):
                    state_costs[probe, n] += (
                        scales.successor[min_d, other_d, n] * costs_to_go[next_state, n + 1]
                    )
        for n in range(step_count):
            costs_to_go[state, n] = state_costs[GUESS, n]
        _resolve_self_loops(costs_to_go[state], state_costs, self_loops)


@kernel
def _resolve_self_loops(cost_to_go: Floats, ping_costs: Floats, self_loops: Floats) -> None:
    """Replace one state's guessing cost in `cost_to_go` by the best move's cost, for each n.

    The self-loop terms, of weight `self_loops[probe]`, are added to `ping_costs[probe, n]`.
    """
    for n in range(len(cost_to_go) - 2, -1, -1):
        best, next_cost = cost_to_go[n], cost_to_go[n + 1]
        for probe in range(len(self_loops)):
            ping_costs[probe, n] += self_loops[probe] * next_cost
            best = min(best, ping_costs[probe, n])
        cost_to_go[n] = best


@kernel
def _convert_to_soft_policy(
    action_costs: Floats, costs_to_go: Floats, mass: Floats, temperature: np.float32
) -> None:
    """Replace `action_costs` by action probabilities, with a rational approximation of softmax."""
    step_count, one = costs_to_go.shape[1], np.float32(1)
    total = np.empty(step_count, np.float32)
    for state in range(len(costs_to_go)):
        probabilities, width = action_costs[state], np.float32(8) * temperature * mass[state]
        total[:] = 0
        for move in range(MOVES):
            for n in range(step_count):
                regret = min(
                    probabilities[move, n] - costs_to_go[state, n], np.float32(6) * width[n]
                )
                probabilities[move, n] = np.divide(width[n], width[n] + abs(regret)) ** 8
                total[n] += probabilities[move, n]
        for move in range(MOVES):
            for n in range(step_count):
                probabilities[move, n] = np.divide(probabilities[move, n], total[n])
            probabilities[move, -1] = one if move == GUESS else 0


@kernel
def _accumulate_subgradient(
    windows: Windows, scales: Scales, probabilities: Floats, subgradient: Floats
) -> None:
    """Propagate state occupancy forward, and add each multiplier's signed flow to `subgradient`."""
    states, _, step_count = probabilities.shape
    occupancy, action_flow = (
        np.zeros((states, step_count), np.float32),
        np.empty(step_count, np.float32),
    )
    for state in range(states):
        min_d, flow = windows.min_d[state], occupancy[state]
        flow[0] = windows.starts[state]
        for n in range(step_count - 1):
            self_loop = np.float32(0)
            for probe in range(PROBES):
                self_loop += (
                    np.float32(windows.repeats[state, probe]) * probabilities[state, probe, n]
                )
            inflow = flow[n + 1] + self_loop * scales.successor[min_d, min_d, n] * flow[n]
            flow[n + 1] = inflow if inflow > 1e-12 else 0  # subnormal numbers are slow
        for move in range(MOVES):
            for n in range(step_count):
                action_flow[n] = flow[n] * probabilities[state, move, n]
            for side in range(SIDES):
                sign = np.float32(windows.sign[state, move, side])
                multiplier_index, other_d = (
                    windows.multiplier_index[state, move, side],
                    windows.overlap_min_d[state, side],
                )
                for n in range(step_count):
                    subgradient[multiplier_index, n] += (
                        sign * scales.current[min_d, other_d, n] * action_flow[n]
                    )
            if move != GUESS:
                slot = state * PROBES + move
                for link in range(windows.first_link[slot], windows.first_link[slot + 1]):
                    next_state = windows.links[link]
                    other_d = windows.min_d[next_state]
                    for n in range(step_count - 1):
                        occupancy[next_state, n + 1] += (
                            scales.successor[min_d, other_d, n] * action_flow[n]
                        )
