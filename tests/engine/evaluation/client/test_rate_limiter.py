"""Rate limits, on a virtual clock."""

import asyncio

import pytest
from aiohttp import web

from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.client.rate_limiter import RateLimiter
from engine.evaluation.errors import ErrorCode
from tests.support.scripted_server import REPLY, run_conversations


def create_limit_response(message="Rate limit reached", status=429, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


@pytest.mark.parametrize(
    "create_response",
    [
        lambda: create_limit_response(retry_after="60"),
        lambda: create_limit_response(retry_after="1"),
        lambda: create_limit_response(status=503, retry_after="60"),
        lambda: web.json_response({"error": {"code": 429, "message": "Slow down"}}),
        lambda: create_limit_response(status=200),
        create_limit_response,
    ],
)
def test_requests_resume_after_one_minute_limit(clock, create_response, caplog):
    result = run_conversations(
        lambda _: create_response() if clock.now < 60 else None,
        conversation_count=4,
        is_concurrent=True,
        retries=5,
    )
    assert [completion.message["content"] for completion in result.completions] == [REPLY] * 4
    assert 60 <= clock.now <= 80
    assert len(result.exchanges) < 25
    assert result.timeout_count == 0
    assert "rate limit" in caplog.text


@pytest.mark.parametrize(
    ("create_response", "max_seconds"),
    [
        (create_limit_response, 360),
        (lambda: create_limit_response(retry_after="86400"), 0),
        (lambda: create_limit_response("Rate limit reached: insufficient_quota"), 0),
        (lambda: create_limit_response(status=402), 0),
    ],
)
def test_persistent_limit_is_error(clock, create_response, max_seconds):
    result = run_conversations(
        lambda _: create_response(), conversation_count=3, is_concurrent=True, retries=5
    )
    assert [error.code for error in result.errors] == [ErrorCode.RATE_LIMIT] * 3
    assert all("Rate limit reached" in error.message for error in result.errors)
    assert max_seconds - 20 <= clock.now <= max_seconds


def test_limit_is_not_awaited_without_retries(clock):
    result = run_conversations(lambda _: create_limit_response(retry_after="1"), retries=0)
    assert (result.error.code, len(result.exchanges), clock.now) == (ErrorCode.RATE_LIMIT, 1, 0)


def record_concurrency(clock, retry_after, requests_per_worker):
    """Return (time, requests in flight) for each request of 32 workers under a 60 s limit."""
    limiter, active_count, samples = RateLimiter(timeout=100), 0, []

    async def send_request():
        nonlocal active_count
        active_count += 1
        samples.append((clock.now, active_count))
        await asyncio.sleep(0)
        active_count -= 1
        if clock.now < 60:
            raise ProviderError.from_response(429, "slow down", retry_after)

    async def run_worker():
        for _ in range(requests_per_worker):
            await limiter.send_request(send_request)

    async def run_workers():
        await asyncio.gather(*(run_worker() for _ in range(32)))

    asyncio.run(run_workers())
    return samples


def test_concurrency_is_halved_by_limit_and_then_recovers(clock):
    counts = [count for _, count in record_concurrency(clock, 60, requests_per_worker=10)]
    assert len(counts) == 32 + 320
    assert (max(counts[:32]), max(counts[32:48])) == (32, 16)
    assert max(counts[48:]) > 24


def test_limit_without_retry_after_halves_concurrency_only_once(clock):
    samples = record_concurrency(clock, None, requests_per_worker=1)
    assert 16 <= max(count for time, count in samples if time >= 60) <= 18


def test_cancelled_requests_release_their_slots():
    async def cancel_then_send():
        limiter = RateLimiter(timeout=100)
        errors = [ProviderError.from_response(429, "slow down")]

        async def fail_once():  # reduces the concurrency limit
            if errors:
                raise errors.pop()

        await limiter.send_request(fail_once)
        tasks = [asyncio.create_task(limiter.send_request(asyncio.Event().wait)) for _ in range(8)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        return await asyncio.wait_for(limiter.send_request(lambda: asyncio.sleep(0, "sent")), 5)

    assert asyncio.run(cancel_then_send()) == "sent"
