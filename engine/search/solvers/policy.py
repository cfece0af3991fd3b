"""The near-optimal policy: corner tables choose the pings, and the posterior chooses the guess."""

from collections.abc import Sequence
from functools import lru_cache

from engine.locks import ForkSafeLock
from engine.search.levels import RULES_CACHE_SIZE
from engine.search.posterior import Posterior
from engine.search.rules import Action, Cell, Guess, Ping, Rules, Sample
from engine.search.solvers.corner_table import (
    UNBOUNDED,
    CornerTable,
    Spans,
    estimate_table_size,
    solve_corner_table,
)

SMALL_BOARD_RANGE = 6
"""Boards up to this `target_range` get an exact table. Larger ones use that table near edges."""
EDGE_DEPTH = 3
"""The distance from an edge within which the small board's table replaces the unbounded one."""
MAX_SMALL_TABLE = 30_000_000
_EDGE_EFFECT_RANGE = 20
"""Above this `target_range`, the size limit of the edge table shrinks, as edges matter less."""

Measurements = tuple[list[int], list[int]]
"""Noisy values of x + y, and of x - y."""


class Policy:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        edge_table_range = min(rules.target_range, SMALL_BOARD_RANGE)
        max_table_size = (
            MAX_SMALL_TABLE * _EDGE_EFFECT_RANGE / max(rules.target_range, _EDGE_EFFECT_RANGE)
        )
        is_affordable = estimate_table_size(rules, edge_table_range) <= max_table_size
        self._edge_table = solve_corner_table(rules, edge_table_range) if is_affordable else None
        exact = self._edge_table if edge_table_range == rules.target_range else None
        self._main_table = exact or solve_corner_table(rules, UNBOUNDED)
        self._opening, self._follows_table = self._choose_opening()

    def choose_action(self, samples: Sequence[Sample]) -> Action:
        """Return the next action after `samples`, which may be from any probes."""
        pings = self._choose_pings(samples) if samples else list(self._opening)
        if pings:
            return pings[0] if len(pings) == 1 else pings
        return Guess(*self._compute_posterior(samples).best()[0])

    def _choose_opening(self) -> tuple[list[Ping], bool]:
        """Choose between guessing after zero or one samples, and following the table."""
        value, sample_count = compute_tableless_value(self.rules)
        if value >= self.rules.correct_reward - self._main_table.initial_cost:
            return [self._create_corner_ping(0)] * sample_count, False
        if self._main_table.target_range != UNBOUNDED:  # on a small board, one sample may suffice
            return [self._create_corner_ping(0)], True
        return [
            self._create_corner_ping(diagonal, self._main_table.opening_sample_count)
            for diagonal in (0, 1)
        ], True

    def _choose_pings(self, samples: Sequence[Sample]) -> list[Ping]:
        samples_left = self.rules.max_pings - len(samples)
        if samples_left <= 0:
            return []
        us, vs = self._get_corner_measurements(samples)
        if not (us and vs) or len(us) + len(vs) < len(samples):
            posterior = self._compute_posterior(samples)
            if self._is_confident(posterior):
                return []
            us, vs = _infer_measurements(samples, posterior)
        if not (us and vs):
            return [self._create_corner_ping(1 if us else 0)] if self._follows_table else []
        spans = Spans(min(us), max(us), min(vs), max(vs))
        # The unbounded table would keep sampling to eliminate cells outside the board.
        if (
            not self._edge_table
            and self._is_near_an_edge(spans)
            and self._is_confident(self._compute_posterior(samples))
        ):
            return []
        table, spans = self._select_table(spans)
        if not table.contains_state(spans):
            return []  # inconsistent samples, for which the posterior will raise
        u_count, v_count = table.get_batch(spans, len(us) + len(vs))
        # The table does not count samples that measured neither diagonal.
        counts = min(u_count, samples_left), min(v_count, samples_left - u_count)
        return [self._create_corner_ping(diagonal, k) for diagonal, k in enumerate(counts) if k > 0]

    def _is_confident(self, posterior: Posterior) -> bool:
        """Return whether a wrong guess's expected cost under `posterior` is at most a sample's."""
        return self.rules.correct_reward * (1 - posterior.best()[1]) <= 1

    def _is_near_an_edge(self, spans: Spans) -> bool:
        return max(map(abs, _get_midpoint(spans))) >= self.rules.target_range - EDGE_DEPTH

    def _select_table(self, spans: Spans) -> tuple[CornerTable, Spans]:
        """Return the table for `spans`. Near an edge, translate `spans` onto the small board."""
        edge_table, target_range = self._edge_table, self.rules.target_range
        if edge_table and self._is_near_an_edge(spans):
            max_shift = target_range - edge_table.target_range
            x, y = (
                max(-max_shift, min(max_shift, coordinate)) for coordinate in _get_midpoint(spans)
            )
            u, v = x + y, x - y
            shifted = Spans(spans.u_low - u, spans.u_high - u, spans.v_low - v, spans.v_high - v)
            if edge_table.contains_state(shifted):
                return edge_table, shifted
        return self._main_table, spans

    def _create_corner_ping(self, diagonal: int, k: int = 1) -> Ping:
        target_range = self.rules.target_range
        return Ping(-target_range, target_range if diagonal else -target_range, k)

    def _get_corner_measurements(self, samples: Sequence[Sample]) -> Measurements:
        target_range = self.rules.target_range
        return (
            [reading - 2 * target_range for x, y, reading in samples if x == y == -target_range],
            [
                reading - 2 * target_range
                for x, y, reading in samples
                if -x == y == target_range > 0
            ],
        )

    def _compute_posterior(self, samples: Sequence[Sample]) -> Posterior:
        return Posterior(self.rules.target_range, self.rules.d_min, self.rules.d_max, samples)


def _get_midpoint(spans: Spans) -> Cell:
    u, v = spans.u_low + spans.u_high, spans.v_low + spans.v_high
    return Cell((u + v + 2) // 4, (u - v + 2) // 4)


def compute_tableless_value(rules: Rules) -> tuple[float, int]:
    """Return the best reward under `rules` of guessing after 0 or 1 samples, and that count."""
    blind_value = rules.correct_reward / rules.side**2
    zero_noise_probability = sum(1 / (2 * d + 1) for d in rules.radii) / len(rules.radii)
    # One cell per diagonal is guessed. The two extreme ones also cover out-of-range readings.
    one_sample_value = blind_value * (4 * rules.target_range * zero_noise_probability + 1) - 1
    return (
        (one_sample_value, 1)
        if rules.max_pings and one_sample_value > blind_value
        else (blind_value, 0)
    )


def _infer_measurements(samples: Sequence[Sample], posterior: Posterior) -> Measurements:
    """Return diagonal measurements of `samples` whose probe has all candidates in one quadrant."""
    low, high = posterior.bounds()
    us, vs = [], []
    for x, y, reading in samples:
        east = 1 if x <= low.x else -1 if x >= high.x else 0
        north = 1 if y <= low.y else -1 if y >= high.y else 0
        if east * north > 0:
            us.append(x + y + east * reading)
        elif east * north < 0:
            vs.append(x - y + east * reading)
    return us, vs


_build_cached_policy = lru_cache(maxsize=RULES_CACHE_SIZE)(Policy)
_SOLVER_LOCK = ForkSafeLock()


def get_policy(rules: Rules) -> Policy:
    with _SOLVER_LOCK:  # so that concurrent rollouts share one solution
        return _build_cached_policy(rules)
