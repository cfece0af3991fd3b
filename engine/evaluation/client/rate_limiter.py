"""A concurrency limit with additive increase and multiplicative decrease (AIMD), as in TCP.

A rate-limit response suspends all requests for a shared backoff delay and halves the limit. Each
success raises the limit by its reciprocal. If the rate limit outlasts the first delay, one request
at a time probes the server.
"""

import asyncio
import logging
import math
from asyncio import sleep
from collections import deque
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar

from engine.evaluation.client.error_parsing import is_permanent_limit
from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.errors import ErrorCode

T = TypeVar("T")

INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 20.0
"""The delay doubles up to this value. A longer `Retry-After` is still honored."""
MIN_LOGGED_DELAY_SECONDS = 5.0

_logger = logging.getLogger("engine.evaluation")


class RateLimiter:
    """Schedules all requests to one server.

    Args:
        timeout: The seconds that a request, or the server as a whole, may stay rate-limited.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._concurrency_limit = math.inf
        self._recovery_limit = math.inf
        """The concurrency limit to restore once a request succeeds."""
        self._active_count = 0
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._resume_time = 0.0
        self._backoff_seconds = INITIAL_BACKOFF_SECONDS
        self._backoff_count = 0
        self._limited_since: float | None = None

    async def send_request(self, request: Callable[[], Awaitable[T]]) -> T:
        """Await `request()`, and repeat it while it is rate-limited.

        Raises:
            ProviderError: `request` failed otherwise, or the rate limit outlasts the timeout.
        """
        total_delay = 0.0
        while True:
            await self._acquire_slot()
            try:
                while (remaining_delay := self._resume_time - monotonic()) > 0:
                    await sleep(remaining_delay)
                if self._active_count > self._concurrency_limit:  # it fell during the delay
                    continue
                backoff_count = self._backoff_count
                try:
                    result = await request()
                except ProviderError as error:
                    if not (error.is_rate_limit and self._timeout):
                        raise
                    # Requests that were in flight together are rejected together, and count once.
                    is_new_event = self._backoff_count == backoff_count
                    total_delay += self._start_backoff(error, is_new_event, total_delay)
                    continue
                self._record_success()
                return result
            finally:
                self._release_slot()

    def _record_success(self) -> None:
        self._recovery_limit += 1 / self._recovery_limit
        self._concurrency_limit = self._recovery_limit
        self._backoff_seconds, self._limited_since = INITIAL_BACKOFF_SECONDS, None

    def _start_backoff(self, error: ProviderError, is_new_event: bool, total_delay: float) -> float:
        """Suspend all requests after `error` and return the delay, or raise past the timeout."""
        now = monotonic()
        is_first_event = self._limited_since is None
        if self._limited_since is None:
            self._limited_since = now
        delay = max(error.retry_after or 0, self._backoff_seconds if is_new_event else 0)
        elapsed = max(total_delay, now - self._limited_since)
        if is_permanent_limit(error.body) or elapsed + delay > self._timeout:
            raise ProviderError(ErrorCode.RATE_LIMIT, error.message, error.status)
        self._resume_time = max(self._resume_time, now + delay)
        if is_new_event:
            self._backoff_count += 1
            self._backoff_seconds = min(2 * self._backoff_seconds, MAX_BACKOFF_SECONDS)
            if is_first_event or self._recovery_limit == math.inf:
                halved_limit = max(1, min(self._concurrency_limit, self._active_count) / 2)
                self._concurrency_limit = self._recovery_limit = halved_limit
            else:
                self._concurrency_limit = 1
            if delay >= MIN_LOGGED_DELAY_SECONDS:
                _logger.warning(
                    "The provider's rate limit was reached. Resuming in %.0f s at concurrency %d.",
                    delay,
                    self._recovery_limit,
                )
        return delay

    async def _acquire_slot(self) -> None:
        """Wait, in FIFO order, until the number of active requests is below the limit."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._wake_waiters()
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():  # the slot was granted just before the cancellation
                self._release_slot()
            raise

    def _release_slot(self) -> None:
        self._active_count -= 1
        self._wake_waiters()

    def _wake_waiters(self) -> None:
        while self._waiters and self._active_count + 1 <= self._concurrency_limit:
            waiter = self._waiters.popleft()
            if not waiter.cancelled():
                self._active_count += 1
                waiter.set_result(None)
