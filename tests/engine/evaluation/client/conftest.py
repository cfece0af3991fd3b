import asyncio

import pytest

from engine.evaluation.client import model_client, rate_limiter


class VirtualClock:
    """A mock clock that a sleep advances immediately."""

    def __init__(self):
        self.now = 0.0
        self.delays = []

    async def sleep(self, seconds):
        wake_time = self.now + seconds
        self.delays.append(seconds)
        await asyncio.sleep(0.001)
        self.now = max(self.now, wake_time)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = VirtualClock()
    monkeypatch.setattr(rate_limiter, "monotonic", lambda: clock.now)
    monkeypatch.setattr(rate_limiter, "sleep", clock.sleep)
    monkeypatch.setattr(model_client, "sleep", clock.sleep)
    return clock
