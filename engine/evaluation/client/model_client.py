"""The client that requests replies from a model, with retries and workarounds for its server."""

import json
import logging
import random
import uuid
from asyncio import sleep
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from engine.errors import InputError
from engine.evaluation.client.endpoint import Endpoint
from engine.evaluation.client.error_parsing import (
    Rejection,
    find_rejections,
    parse_remaining_tokens,
)
from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.client.rate_limiter import RateLimiter
from engine.evaluation.client.request_format import Request, Workaround, Workarounds
from engine.evaluation.client.response_parsing import (
    build_history_message,
    parse_completion,
    recover_failed_tool_call,
    sanitize_json,
)
from engine.evaluation.client.server_profile import ServerProfile
from engine.evaluation.client.transport import Transport
from engine.evaluation.errors import ErrorCode, RequestError
from engine.evaluation.policy import Completion, Conversation
from engine.messages import Message

INITIAL_RETRY_DELAY_SECONDS = 0.5
MAX_RETRY_DELAY_SECONDS = 8.0
RATE_LIMIT_SECONDS_PER_ATTEMPT = 60
"""The rate-limit timeout is this many seconds times the number of attempts allowed."""

_logger = logging.getLogger("engine.evaluation")
_jitter_rng = random.Random()


class ModelClient:
    """One model on one OpenAI-compatible server, shared by any number of concurrent episodes.

    Args:
        endpoint: The server.
        model: The model's name on that server.
        sampling: Request parameters other than `max_tokens`, sent as they are. `"stream": False`
            turns streaming off.
        timeout: The longest time without data from the server, in seconds.
        retries: How often a failed request is repeated. It also scales the wait for a rate limit.

    Raises:
        InputError: `sampling` is not JSON, or the environment's proxy settings are invalid.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        sampling: Mapping[str, Any],
        *,
        timeout: float,
        retries: int,
    ) -> None:
        parameters = dict(sampling)
        try:
            json.dumps(parameters, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"sampling must be JSON-serializable: {error}") from None
        is_stream_enabled = parameters.pop("stream", True)
        workarounds = frozenset(() if is_stream_enabled else {Workaround.DISABLE_STREAM})
        self._shared = _SharedState(
            model=model,
            sampling=parameters,
            retries=retries,
            transport=Transport(endpoint, timeout),
            limiter=RateLimiter(RATE_LIMIT_SECONDS_PER_ATTEMPT * (retries + 1) if retries else 0),
            profile=ServerProfile(workarounds),
        )

    async def check_reachable(self) -> None:
        """Raise `RunError` if no connection to the server can be opened."""
        await self._shared.transport.check_reachable()

    def start_conversation(self) -> Conversation:
        """Return a `Conversation` that sends one episode's requests."""
        return _ModelConversation(self._shared)

    async def close(self) -> None:
        """Close all connections."""
        await self._shared.transport.close()


@dataclass(frozen=True)
class _SharedState:
    model: str
    sampling: Mapping[str, Any]
    retries: int
    transport: Transport
    limiter: RateLimiter
    profile: ServerProfile


class _ModelConversation:
    def __init__(self, shared: _SharedState) -> None:
        self.timeout_count = 0
        self._shared = shared
        self._session_id = uuid.uuid4().hex
        self._workarounds: Workarounds = frozenset()
        self._history_messages: dict[int, Message] = {}
        """Each reply in the provider's format, for later requests, by transcript index."""

    async def complete(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], max_tokens: int | None
    ) -> Completion:
        history = [
            self._history_messages.get(index) or _remove_finish_reason(message)
            for index, message in enumerate(messages)
        ]
        request = Request(self._shared.model, self._shared.sampling, history, tools, max_tokens)
        try:
            completion, history_message = await self._send_with_retries(request)
        except ProviderError as error:
            message = self._shared.transport.redactor.redact(error.message)
            redacted_error = RequestError(error.code, sanitize_json(message, str), error.status)
        else:
            self._history_messages[len(messages)] = history_message
            return completion
        raise redacted_error  # outside the handler, so that `__context__` cannot hold the key

    async def _send_with_retries(self, request: Request) -> tuple[Completion, Message]:
        """Send `request` until it succeeds. An adapted request is not counted as a retry."""
        profile = self._shared.profile
        added: Workarounds = frozenset()
        requested_limit = request.max_tokens
        retry_count = 0
        while True:
            workarounds = profile.get_workarounds() | self._workarounds | added
            try:
                result = await self._shared.limiter.send_request(
                    partial(self._send_attempt, request, workarounds)
                )
            except ProviderError as error:
                if _can_lower_limit(request, error):
                    is_lowered = request.max_tokens != requested_limit
                    request = _lower_limit(request, error, is_lowered)
                elif workaround := request.select_workaround(
                    error, workarounds, profile.is_stream_verified
                ):
                    added |= {workaround}
                elif error.is_retryable and retry_count < self._shared.retries:
                    await self._wait_before_retry(error, retry_count)
                    retry_count += 1
                else:
                    raise
            else:
                self._workarounds |= added
                profile.record_workarounds(added)
                return result

    async def _send_attempt(
        self, request: Request, workarounds: Workarounds
    ) -> tuple[Completion, Message]:
        transport, profile = self._shared.transport, self._shared.profile
        response = None
        try:
            response = await transport.post_request(
                request.build_body(workarounds), self._session_id
            )
            body = sanitize_json(response.body, transport.redactor.redact_reply)
            completion = parse_completion(body, request.max_tokens)
        except RecursionError:
            message = "the response's JSON is nested too deeply"
            raise ProviderError(ErrorCode.INVALID_RESPONSE, message) from None
        except ProviderError as error:
            with suppress(ValueError, RecursionError):
                body = sanitize_json(json.loads(error.body), transport.redactor.redact_reply)
                if (recovered := recover_failed_tool_call(body)) is not None:
                    return recovered, build_history_message(body, recovered)
            if response is not None:
                error.retry_after = response.retry_after
                error.is_interrupted |= response.is_streamed and bool(error.body)
            if error.counts_as_timeout:
                self.timeout_count += 1
                profile.record_timeout(workarounds)
            raise
        profile.record_reply(workarounds, response.is_streamed, bool(completion.usage))
        return completion, build_history_message(body, completion)

    async def _wait_before_retry(self, error: ProviderError, retry_count: int) -> None:
        """Sleep for the longer of an exponential backoff and a capped `error.retry_after`."""
        backoff = min(
            INITIAL_RETRY_DELAY_SECONDS * 2 ** min(retry_count, 16), MAX_RETRY_DELAY_SECONDS
        )
        requested_delay = min(error.retry_after or 0, RATE_LIMIT_SECONDS_PER_ATTEMPT)
        delay = max(backoff * _jitter_rng.uniform(0.75, 1), requested_delay)
        message = self._shared.transport.redactor.redact(error.message)
        _logger.debug("Retrying in %.1f s after: %s", delay, message)
        await sleep(delay)


def _remove_finish_reason(message: Message) -> Message:
    return {name: value for name, value in message.items() if name != "finish_reason"}


def _can_lower_limit(request: Request, error: ProviderError) -> bool:
    """Return whether `error` rejects `max_tokens` as too high, though the prompt may fit."""
    remaining_tokens = parse_remaining_tokens(error.body)
    return (
        request.max_tokens is not None
        and Rejection.MAX_TOKENS_VALUE in find_rejections(error.status, error.body)
        and (remaining_tokens is None or remaining_tokens > 0)
    )


def _lower_limit(request: Request, error: ProviderError, is_lowered: bool) -> Request:
    """Return `request` with the limit that `error` states, or else with none.

    Without a limit, a server generates until its context is full, which is less than was asked.
    """
    remaining_tokens = parse_remaining_tokens(error.body)
    if is_lowered or (remaining_tokens or 0) >= (request.max_tokens or 0):
        remaining_tokens = None
    return replace(request, max_tokens=remaining_tokens)
