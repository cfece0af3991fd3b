"""Circuit breakers that stop a run if the endpoint is down or rejects every task of a game."""

from collections import Counter

from engine.evaluation.errors import ErrorCode
from engine.metrics.episode_result import EpisodeResult

MIN_FAILURE_LIMIT = 8
TIMEOUT_LIMIT_FACTOR = 8
"""The factor on `MIN_FAILURE_LIMIT` for timeouts, since long replies time out without an outage."""


class OutageBreaker:
    """A circuit breaker for all games.

    It trips when a full window of consecutive episodes fails at the endpoint.
    """

    def __init__(self) -> None:
        self.failure_limit = MIN_FAILURE_LIMIT
        self._outage_count = self._timeout_count = 0

    def record_concurrency(self, pending_count: int) -> None:
        """Record `pending_count` concurrent episodes, which may all fail in one brief outage."""
        self.failure_limit = max(self.failure_limit, pending_count)

    def record_episode(self, episode: EpisodeResult) -> None:
        if episode.error_code is None:
            self._outage_count = self._timeout_count = 0
        elif episode.error_code == ErrorCode.TIMEOUT:
            self._timeout_count += 1
        elif not ErrorCode(episode.error_code).is_task_specific:
            self._outage_count += 1

    @property
    def is_tripped(self) -> bool:
        timeout_limit = max(TIMEOUT_LIMIT_FACTOR * MIN_FAILURE_LIMIT, 2 * self.failure_limit)
        return self._outage_count >= self.failure_limit or self._timeout_count >= timeout_limit


class RejectionBreaker:
    """A circuit breaker for one game.

    It trips when many different tasks fail before any has a score.
    """

    def __init__(self) -> None:
        self._has_score = False
        self._failures_by_task: Counter[tuple[str | None, int | None]] = Counter()

    def record_episode(self, episode: EpisodeResult) -> None:
        if episode.error_code is None:
            self._has_score = True
        elif not self._has_score and ErrorCode(episode.error_code).is_task_specific:
            self._failures_by_task[episode.variant, episode.index] += 1

    def is_tripped(self, failure_limit: int) -> bool:
        return (
            not self._has_score
            and self._failures_by_task.total() >= failure_limit
            and len(self._failures_by_task) >= MIN_FAILURE_LIMIT
        )
