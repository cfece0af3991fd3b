"""Decomposition of each sample's effect on the state value into regret and a control variate.

A sample's *regret* is the state value before it, plus its cost, minus the expected state value
after it. Its *control variate*, which reports call luck, is the actual value after it minus the
expected value. That term has mean zero for any value function, so subtracting it from a reward
reduces variance without changing any policy's mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.locks import ForkSafeLock
from engine.search.episode.replay import EpisodeReplay, compute_readings
from engine.search.posterior import Posterior
from engine.search.reply_parser.pings import Call
from engine.search.rules import Ping, Sample
from engine.search.solvers.lookahead import LookaheadValue
from engine.search.solvers.value_function import ValueFunction, get_value_function
from engine.search.task import FogTask

MAX_LOOKAHEAD_WORK = 60_000_000
"""The lookahead work limit per episode.

Work is counted, not timed, so scores do not depend on the machine.
"""
RESERVED_WORK = MAX_LOOKAHEAD_WORK // 4
"""The part of the limit reserved for later samples, which are cheaper and matter more."""
MAX_CACHE_BYTES = 64_000_000


class CallAttribution(NamedTuple):
    """The regret and the control variate of one call, summed over its samples."""

    regret: float
    control_variate: float


@dataclass(frozen=True, slots=True)
class RewardDecomposition:
    value_function: ValueFunction | None
    optimal_baseline: float
    """The value of the initial state, or `correct_reward` if there is no value function."""
    state_value: float
    posterior: Posterior
    attributions: tuple[CallAttribution, ...] = ()
    regret: float = 0.0
    work: int = 0

    @property
    def size_in_bytes(self) -> int:
        return 2_000 + self.posterior.cells.nbytes + 150 * len(self.attributions)


def decompose_reward(
    task: FogTask, episode: EpisodeReplay, should_cache: bool = False
) -> RewardDecomposition:
    """Return the decomposition of `episode`. With `should_cache`, the next turn extends it."""
    calls = tuple(episode.calls)
    if decomposition := _CACHE.get(task, calls):
        return decomposition
    previous_call_count = episode.turn_starts[-1] if calls else 0
    decomposition = _CACHE.pop(task, calls[:previous_call_count]) or _create_decomposition(task)
    decomposition = _extend_decomposition(
        decomposition, task, calls[len(decomposition.attributions) :]
    )
    if should_cache:
        _CACHE.put(task, calls, decomposition)
    return decomposition


def _create_decomposition(task: FogTask) -> RewardDecomposition:
    rules, value_function = task.rules, get_value_function(task.rules)
    optimal_baseline = value_function.optimal_baseline if value_function else rules.correct_reward
    return RewardDecomposition(
        value_function,
        optimal_baseline,
        optimal_baseline,
        Posterior(rules.target_range, rules.d_min, rules.d_max),
    )


def _extend_decomposition(
    decomposition: RewardDecomposition, task: FogTask, calls: Sequence[Call]
) -> RewardDecomposition:
    value_function, posterior, attributions = (
        decomposition.value_function,
        decomposition.posterior.copy(),
        [],
    )
    state_value, total_regret, work = (
        decomposition.state_value,
        decomposition.regret,
        decomposition.work,
    )
    budget = task.rules.max_pings
    for call, readings in zip(
        calls, compute_readings(task, calls, posterior.sample_count), strict=True
    ):
        regret = control_variate = 0.0
        for reading in readings:
            assert isinstance(call, Ping)
            sample, lookahead = Sample(call.x, call.y, reading), None
            if value_function and posterior.sample_count:
                work_limit = (
                    MAX_LOOKAHEAD_WORK - RESERVED_WORK * (budget - posterior.sample_count) // budget
                )
                lookahead, sample_work = value_function.evaluate_sample(
                    posterior, sample, work_limit - work
                )
                work += sample_work
            elif (
                value_function and value_function.starts_with_ping
            ):  # all first samples count as optimal
                lookahead = LookaheadValue(state_value + 1, state_value + 1)
            expected, actual = lookahead or (state_value, state_value)
            regret, control_variate, state_value = (
                regret + state_value + 1 - expected,
                control_variate + actual - expected,
                actual,
            )
            posterior.update(*sample)
        attributions.append(CallAttribution(regret, control_variate))
        total_regret += regret
    return RewardDecomposition(
        value_function,
        decomposition.optimal_baseline,
        state_value,
        posterior,
        (*decomposition.attributions, *attributions),
        total_regret,
        work,
    )


class _DecompositionCache:
    """A FIFO cache of the latest decomposition of each running episode, bounded in bytes."""

    def __init__(self) -> None:
        self._decompositions: dict[tuple[FogTask, tuple[Call, ...]], RewardDecomposition] = {}
        self._bytes = 0
        self._lock = ForkSafeLock()

    def get(self, task: FogTask, calls: tuple[Call, ...]) -> RewardDecomposition | None:
        return self._decompositions.get((task, calls))

    def pop(self, task: FogTask, calls: tuple[Call, ...]) -> RewardDecomposition | None:
        with self._lock:
            if decomposition := self._decompositions.pop((task, calls), None):
                self._bytes -= decomposition.size_in_bytes
            return decomposition

    def put(
        self, task: FogTask, calls: tuple[Call, ...], decomposition: RewardDecomposition
    ) -> None:
        with self._lock:
            if self._decompositions.setdefault((task, calls), decomposition) is decomposition:
                self._bytes += decomposition.size_in_bytes
            while self._bytes > MAX_CACHE_BYTES:
                self._bytes -= self._decompositions.pop(
                    next(iter(self._decompositions))
                ).size_in_bytes


_CACHE = _DecompositionCache()
