"""Aggregating episodes into the scores that every table and report shows.

Failing replies tend to be the long ones, so they time out and are sampled again, and a retry's
score is biased upward. Scores therefore have two estimates: the *high* one scores the retries,
and the *low* one counts every episode with a timeout as failed.
"""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from engine.game import AnyGame
from engine.metrics.baselines import (
    CEILING_PLAYER,
    FLOOR_PLAYERS,
    BaselineGap,
    get_comparison_value,
)
from engine.metrics.episode_result import TOKEN_KINDS, EpisodeResult
from engine.metrics.intervals import (
    Interval,
    MetricAccumulator,
    estimate_mean,
    estimate_pass_at_k,
)

SummaryRow = dict[str, Any]
"""One line of `--json` output."""


@dataclass(frozen=True)
class BaselineComparison:
    """The scored episodes compared with the heuristic and optimal baselines on the same tasks."""

    task_count: int
    score: float
    """The mean comparison metric."""
    gap: BaselineGap
    floor_player: str
    normalized_score: Interval | None
    """The score scaled between the baselines, or None if they are within 1% of each other."""


class ScoreRange(NamedTuple):
    low: float
    high: float
    is_wide: bool
    """Whether the low and high estimates differ by over a standard error.

    No point estimate is then given.
    """


class TimeoutReadings:
    """One metric's low estimate (timeouts count as failures) and high estimate (retries count)."""

    def __init__(self) -> None:
        self.low, self.high = MetricAccumulator(), MetricAccumulator()

    def add(self, value: float | None, timed_out: bool, task_key: int | None) -> None:
        """Add an episode's `value`, which is None if it has no score. A failure scores 0."""
        if value is not None:
            self.high.add(value, task_key)
        if timed_out:
            self.low.add(min(value or 0.0, 0.0), task_key)
        elif value is not None:
            self.low.add(value, task_key)

    def estimate_range(self) -> ScoreRange | None:
        if not self.high:
            return None
        estimates = self.low.estimate_mean(), self.high.estimate_mean()
        low, high = sorted(estimates, key=lambda estimate: estimate.mean)
        standard_error = max(low.standard_error or 0, high.standard_error or 0)
        return ScoreRange(low.mean, high.mean, high.mean - low.mean > standard_error + 1e-12)


class EpisodeAggregator:
    """Accumulates each episode's numbers and none of its text. The order does not matter."""

    def __init__(self, game: AnyGame | type[AnyGame]) -> None:
        self.game = game
        self.episode_count = 0
        self.truncated_count = 0
        self.timeout_count = 0
        self.rollout_count = 1
        self.errors: Counter[tuple[str, str]] = Counter()
        """The error counts, by code and message."""
        self.outcomes: Counter[str] = Counter()
        """The outcome counts of the scored episodes."""
        self.diagnostics: Counter[str] = Counter()
        self.token_totals: Counter[str] = Counter()
        self.reward, self.solved = TimeoutReadings(), TimeoutReadings()
        self.comparison_metric = TimeoutReadings()
        self._metrics: dict[str, MetricAccumulator] = defaultdict(MetricAccumulator)
        self._token_episode_counts: Counter[str] = Counter()
        self._baselines: dict[str, MetricAccumulator] = defaultdict(MetricAccumulator)
        self._task_digests: dict[int, bytes] = {}

    def add(self, episode: EpisodeResult) -> None:
        index, reward = episode.index, episode.reward
        self.episode_count += 1
        self.timeout_count += episode.timed_out
        self.rollout_count = max(self.rollout_count, episode.rollout + 1)
        if index is not None:
            self._task_digests[index] = _hash_text(episode.task)
        value = None if reward is None else get_comparison_value(self.game, reward, episode.metrics)
        self.reward.add(reward, episode.timed_out, index)
        self.comparison_metric.add(value, episode.timed_out, index)
        self.solved.add(None if reward is None else episode.solved, episode.timed_out, index)
        if reward is None:
            self.errors[episode.error_code or "", episode.error_message or ""] += 1
            return
        self.truncated_count += episode.truncated
        self.outcomes[episode.outcome] += 1
        self.diagnostics.update(episode.diagnostics)
        self.token_totals.update(episode.tokens)
        self._token_episode_counts.update(episode.tokens.keys())
        for name, metric in episode.metrics.items():
            self._metrics[name].add(metric, index)
        for player, baseline in episode.baselines.items():
            self._baselines[player].add(baseline, index)

    @property
    def scored_count(self) -> int:
        return self.outcomes.total()

    @property
    def mean_metrics(self) -> dict[str, float]:
        return {name: metric.estimate_mean().mean for name, metric in self._metrics.items()}

    @property
    def mean_tokens(self) -> dict[str, float | None]:
        """The mean token count per scored episode, by token type. None if never reported."""
        counts = self._token_episode_counts
        return {
            kind: self.token_totals[kind] / counts[kind] if counts[kind] else None
            for kind in TOKEN_KINDS
        }

    @property
    def most_common_error(self) -> tuple[str, str]:
        """The code and the message of the most frequent error."""
        return min(self.errors, key=lambda error: (-self.errors[error], error))

    @property
    def has_wide_range(self) -> bool:
        """Whether timeouts leave the score too uncertain for a point estimate."""
        if not self.timeout_count:
            return False
        ranges = (readings.estimate_range() for readings in (self.reward, self.solved))
        return any(score_range is not None and score_range.is_wide for score_range in ranges)

    @property
    def score_limits(self) -> tuple[float, float]:
        """The range of a task's comparison metric that intervals assume.

        It covers a failure's 0, and every task's score and baselines. Without baselines, the
        optimal score is taken to be 1.
        """
        metrics = [self.comparison_metric.high, *self._baselines.values()]
        estimates = [metric.estimate_mean() for metric in metrics if metric]
        values = [value for estimate in estimates for value in (estimate.minimum, estimate.maximum)]
        values += [0.0] if self._baselines else [0.0, 1.0]
        return min(values), max(values)

    def compare_with_baselines(self) -> BaselineComparison | None:
        """Compare the high estimate with the baselines, or return None if no episode has any."""
        if not self._baselines:
            return None
        means = {name: metric.estimate_mean().mean for name, metric in self._baselines.items()}
        floor_player = max((name for name in FLOOR_PLAYERS if name in means), key=means.__getitem__)
        gap = BaselineGap(means[floor_player], means[CEILING_PLAYER])
        score = self.comparison_metric.high.estimate_mean()
        normalized = gap.normalize_score(score.mean)
        interval = None
        if normalized is not None:
            interval = self._compute_interval(normalized, gap, floor_player)
        return BaselineComparison(score.task_count, score.mean, gap, floor_player, interval)

    def _compute_interval(self, normalized: float, gap: BaselineGap, floor_player: str) -> Interval:
        """Return `normalized`'s interval by the delta method, as baselines also vary by task."""
        floors = self._baselines[floor_player].compute_task_means()
        ceilings = self._baselines[CEILING_PLAYER].compute_task_means()
        gap_width = gap.ceiling - gap.floor
        linearized_scores = (
            normalized
            + (score - floors[task] - normalized * (ceilings[task] - floors[task])) / gap_width
            for task, score in self.comparison_metric.high.compute_task_means().items()
        )
        lower_limit, upper_limit = ((limit - gap.floor) / gap_width for limit in self.score_limits)
        _, low, high = estimate_mean(linearized_scores).compute_interval(lower_limit, upper_limit)
        # A linearized score can exceed `upper_limit`, but the normalized score cannot.
        return Interval(normalized, low, None if high is None else min(high, upper_limit))

    def build_row(self, rollout_count: int = 1) -> SummaryRow:
        """Return the scores as `--json` prints them. An undefined statistic is None."""
        rollout_count = max(rollout_count, self.rollout_count)
        comparison, solved = self.compare_with_baselines(), self.solved.high.group_by_task()
        reward_range, solved_range = self.reward.estimate_range(), self.solved.estimate_range()
        ks = sorted({2**power for power in range(1, rollout_count.bit_length())} | {rollout_count})
        normalized = comparison and comparison.normalized_score
        point_estimates = {
            "reward": self.reward.high.mean,
            "reward_se": _get_standard_error(self.reward.high),
            "solved": self.solved.high.mean,
            "gap_closed": normalized and normalized.mean,
            "gap_metric_se": _get_standard_error(self.comparison_metric.high),
        }
        pass_at_k = {str(k): estimate_pass_at_k(solved.values(), k) for k in ks}
        metrics: dict[str, Any] = self.mean_metrics
        if self.scored_count:
            metrics["solved"] = point_estimates["solved"]
        if self.has_wide_range:
            point_estimates, pass_at_k = dict.fromkeys(point_estimates), dict.fromkeys(pass_at_k)
            metrics = dict.fromkeys(metrics)
        if self.scored_count:
            billed = self.token_totals["prompt_tokens"] + self.token_totals["completion_tokens"]
            metrics["token_cost"] = billed / self.scored_count
        digests = b"".join(digest for _, digest in sorted(self._task_digests.items()))
        return {
            "episodes": self.episode_count,
            "errors": self.errors.total(),
            "truncated": self.truncated_count,
            "timeouts": self.timeout_count,
            **point_estimates,
            "reward_low": reward_range and reward_range.low,
            "reward_high": reward_range and reward_range.high,
            "solved_low": solved_range and solved_range.low,
            "solved_high": solved_range and solved_range.high,
            "pass_at_k": pass_at_k,
            "floor": comparison and comparison.gap.floor,
            "ceiling": comparison and comparison.gap.ceiling,
            "floor_player": comparison and comparison.floor_player,
            "gap_metric": self.game.luck_free_metric or "reward",
            "metrics": metrics,
            "outcomes": dict(sorted(self.outcomes.items(), key=lambda item: (-item[1], item[0]))),
            **self.mean_tokens,
            "tasks": len(self._task_digests),
            "rollouts": rollout_count,
            "tasks_hash": hashlib.sha256(digests).hexdigest()[:16],
        }

    def list_warnings(self) -> list[str]:
        """Return the warnings to print with the scores."""
        counts: dict[str, int] = {}
        if self.errors:
            _, message = self.most_common_error
            counts[f"failed, and have no score. The most common error is: {message}"] = (
                self.errors.total()
            )
        if self.timeout_count:
            counts[
                "had a request that timed out or broke. The low reading counts them as failed, and "
                "the high reading scores their retries"
            ] = self.timeout_count
        if self.truncated_count:
            counts["were truncated by a token limit or the model's context, and are scored"] = (
                self.truncated_count
            )
        metrics = self.mean_metrics
        return [
            *(f"{n:,} of {self.episode_count:,} episodes {text}" for text, n in counts.items()),
            *(text for name, text in self.game.warnings.items() if metrics.get(name)),
        ]


def _get_standard_error(metric: MetricAccumulator) -> float | None:
    return metric.estimate_mean().standard_error if metric else None


def _hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
