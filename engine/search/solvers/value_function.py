"""The state value function: the expected future reward of the corner policy from a posterior."""

from dataclasses import dataclass
from functools import lru_cache

from engine.locks import ForkSafeLock
from engine.search.levels import RULES_CACHE_SIZE
from engine.search.posterior import Posterior
from engine.search.rules import Rules, Sample
from engine.search.solvers.backward_induction import Floats, Ints
from engine.search.solvers.corner_table import (
    UNBOUNDED,
    estimate_table_size,
    get_planning_horizon,
    solve_costs_to_go,
)
from engine.search.solvers.lookahead import LookaheadValue, compute_lookahead
from engine.search.solvers.policy import SMALL_BOARD_RANGE, compute_tableless_value

MAX_WORK = 445_000_000
"""The limit on `_estimate_work`, so that grading, with solving the table, takes under a second."""

_WORK_PER_SAMPLE = 22_000
_FINITE_DIFFERENCE_STEP = 0.01


@dataclass(frozen=True)
class ValueFunction:
    rules: Rules
    optimal_baseline: float
    """The value of the initial state."""
    starts_with_ping: bool
    target_range: int
    rows: Ints
    costs_to_go: Floats

    def evaluate_sample(
        self, posterior: Posterior, sample: Sample, work_limit: int
    ) -> tuple[LookaheadValue | None, int]:
        """Return the value after `sample`, which must not be the first, and the work done.

        The value is None if it needs more than `work_limit`, which does not depend on the reading.
        """
        table = self.target_range, self.rows, self.costs_to_go
        return compute_lookahead(posterior, sample, self.rules.correct_reward, table, work_limit)


def get_value_function(rules: Rules) -> ValueFunction | None:
    """Return the cached value function of `rules`, or None if its table is too large."""
    with _SOLVER_LOCK:  # so that concurrent rollouts share one solution
        return _solve_cached(rules)


@lru_cache(maxsize=64)
def compute_mean_sample_count(rules: Rules) -> float | None:
    """Return the optimal corner policy's mean sample count under `rules`, or None if no table.

    The optimal value is `correct_reward` * P(hit) - E[samples]. By the envelope theorem, its
    derivative with respect to `correct_reward` is P(hit).
    """
    rewards = (
        rules.correct_reward * (1 + step)
        for step in (-_FINITE_DIFFERENCE_STEP, _FINITE_DIFFERENCE_STEP)
    )
    low, high = (
        _solve_value_function(rules.model_copy(update={"correct_reward": reward}))
        for reward in rewards
    )
    if low is None or high is None:
        return None
    hit_reward = (high.optimal_baseline - low.optimal_baseline) / (2 * _FINITE_DIFFERENCE_STEP)
    return max(0.0, round(hit_reward - (high.optimal_baseline + low.optimal_baseline) / 2, 1))


def _solve_value_function(rules: Rules) -> ValueFunction | None:
    ranges = (
        [rules.target_range, UNBOUNDED] if rules.target_range <= SMALL_BOARD_RANGE else [UNBOUNDED]
    )
    target_range = next(
        (
            target_range
            for target_range in ranges
            if _estimate_work(rules, target_range) <= MAX_WORK
        ),
        None,
    )
    if target_range is None:
        return None
    table, costs_to_go = solve_costs_to_go(rules, target_range)
    by_table = (rules.correct_reward - table.initial_cost, 1)
    optimal_baseline, sample_count = max(
        compute_tableless_value(rules), by_table, key=lambda option: option[0]
    )
    return ValueFunction(
        rules, optimal_baseline, sample_count > 0, target_range, table.rows, costs_to_go
    )


def _estimate_work(rules: Rules, target_range: int) -> float:
    """Return a proxy for the time to solve the table of `rules` and grade the slowest episode."""
    step_count = get_planning_horizon(rules) + 1
    # Each reading of a state costs one pass over the steps, plus a constant overhead.
    per_reading = step_count + 60 if target_range == UNBOUNDED else 3 * (step_count + 160)
    table = estimate_table_size(rules, target_range) / step_count * (rules.d_max + 10) * per_reading
    return table + rules.grading_work + _WORK_PER_SAMPLE * rules.max_pings


_solve_cached = lru_cache(maxsize=RULES_CACHE_SIZE)(_solve_value_function)
_SOLVER_LOCK = ForkSafeLock()
