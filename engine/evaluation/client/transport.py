"""One HTTP attempt through the openai SDK, streamed or not, with every failure a `ProviderError`.

The SDK supplies the connection pool, the decoding of server-sent events and typed errors. Its
retries are off, because they would hide timeouts and rate limits from the caller, and they do not
cover a stream that breaks. Bodies stay plain JSON, because servers depart from the SDK's schema.
"""

import json
import logging
import ssl
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any

import openai

import engine
from engine.errors import InputError, RunError
from engine.evaluation.client.endpoint import Endpoint
from engine.evaluation.client.error_parsing import extract_error_message, parse_retry_after
from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.client.redaction import Redactor
from engine.evaluation.client.stream_accumulator import StreamAccumulator
from engine.evaluation.errors import ErrorCode

CONNECT_TIMEOUT_SECONDS = 15.0
PROBE_TIMEOUT_SECONDS = 10.0
MIN_IDLE_TIMEOUT_SECONDS = 10.0
"""A connection that closes after this long without a response met a gateway's idle timeout."""
SESSION_HEADER = "X-Session-ID"
"""The HTTP header with an episode's id, so a router can keep its turns on one replica's cache."""

_PLACEHOLDER_KEY = "EMPTY"
# Matched by class name, since the SDK uses httpx or httpx2 according to its version.
_CONNECT_ERROR_NAMES = ("ConnectError", "ConnectTimeout", "ProxyError")
_EVENT_PREFIXES = (b"data:", b"event:", b":")

_logger = logging.getLogger("engine.evaluation")


@dataclass(frozen=True)
class Response:
    """A response with a 2xx status. Its body may still report an error."""

    body: Any
    is_streamed: bool
    """Whether any part of a reply arrived as a server-sent event."""
    retry_after: float | None


class Transport:
    """Sends requests to `endpoint` alone: redirects are not followed.

    Args:
        endpoint: The server.
        timeout: The longest time without data from the server, in seconds.

    Raises:
        InputError: The HTTP client rejects the URL or the proxy settings in the environment.
    """

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._url = endpoint.url
        self._timeout = timeout
        self.redactor = Redactor([endpoint.key])
        try:
            self._client = _create_sdk_client(endpoint, timeout)
        except Exception as error:  # the HTTP library's own classes cannot be imported
            reason = self.redactor.redact(_describe_exception(error))
            raise InputError(f"cannot create an HTTP client for {self._url}: {reason}") from None

    async def check_reachable(self) -> None:
        """Raise `RunError` if no connection can be opened. Any HTTP response is accepted."""
        timeout = openai.Timeout(PROBE_TIMEOUT_SECONDS, connect=CONNECT_TIMEOUT_SECONDS)
        try:
            await self._client.get("/models", cast_to=bytes, options={"timeout": timeout})
            return
        except openai.APIError as error:
            if not _is_connect_error(error):
                if isinstance(error, openai.APITimeoutError):  # it may be loading a model
                    _logger.warning(
                        "%s is not responding yet; each request waits up to --timeout", self._url
                    )
                return
            reason = self.redactor.redact(_describe_exception(error))
        raise RunError(f"cannot connect to {self._url} ({reason}); is the server running?")

    async def post_request(self, request: dict[str, Any], session_id: str) -> Response:
        """Return the response to the chat completion `request`, whether or not it is streamed."""
        start_time = monotonic()
        try:
            stream = await self._client.post(
                "/chat/completions",
                body=request,
                cast_to=object,
                options={"headers": {SESSION_HEADER: session_id}},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
        except openai.APIStatusError as error:
            retry_after = parse_retry_after(error.response.headers)
            body = error.response.text or error.response.reason_phrase
            if location := error.response.headers.get("location"):
                body = f"the redirect to {location} was not followed"
            raise ProviderError.from_response(error.status_code, body, retry_after) from None
        except Exception as error:  # the SDK does not wrap a failure to read an error's body
            is_idle_timeout = monotonic() - start_time >= MIN_IDLE_TIMEOUT_SECONDS
            raise self._convert_transport_error(error, is_idle_timeout) from None
        retry_after = parse_retry_after(stream.response.headers)
        try:
            if "text/event-stream" not in stream.response.headers.get("content-type", ""):
                content = await stream.response.aread()
                if not content.lstrip().startswith(_EVENT_PREFIXES):
                    return Response(_decode_json(stream.response.text), False, retry_after)
            return await _read_stream(stream, retry_after)
        except ProviderError:
            raise
        except Exception as error:  # openai 2 does not wrap the HTTP library's errors here
            raise self._convert_transport_error(error, is_interrupted=True) from None
        finally:
            await stream.close()

    async def close(self) -> None:
        await self._client.close()

    def _convert_transport_error(self, error: Exception, is_interrupted: bool) -> ProviderError:
        reason = _describe_exception(error)
        if _is_connect_error(error):
            return ProviderError(ErrorCode.CONNECTION, f"cannot connect to {self._url}: {reason}")
        if isinstance(error, openai.APITimeoutError) or type(error).__name__ == "ReadTimeout":
            message = f"the server sent no data within the timeout of {self._timeout:g} s"
            return ProviderError(ErrorCode.TIMEOUT, message)
        if is_interrupted:
            return ProviderError(ErrorCode.TIMEOUT, f"the response was interrupted: {reason}")
        return ProviderError(ErrorCode.CONNECTION, f"the connection was lost: {reason}")


def _create_sdk_client(endpoint: Endpoint, timeout: float) -> openai.AsyncOpenAI:
    key = endpoint.key or _PLACEHOLDER_KEY
    # The caller limits concurrency, and a wait for the pool must not count against `timeout`.
    limits = type(openai.DEFAULT_CONNECTION_LIMITS)(
        max_connections=None,
        max_keepalive_connections=openai.DEFAULT_CONNECTION_LIMITS.max_keepalive_connections,
    )
    http_client = openai.DefaultAsyncHttpxClient(
        limits=limits,
        follow_redirects=False,
        trust_env=not endpoint.is_loopback,
        verify=_load_system_ssl_context() if endpoint.is_loopback else True,
    )
    return openai.AsyncOpenAI(
        base_url=endpoint.url,
        api_key=key,
        timeout=openai.Timeout(timeout, connect=CONNECT_TIMEOUT_SECONDS),
        max_retries=0,
        http_client=http_client,
        # An explicit header takes precedence over other credentials in the SDK's variables.
        default_headers={
            "Authorization": f"Bearer {key}",
            "User-Agent": f"puzzle-engine/{engine.__version__}",
        },
    )


@cache
def _load_system_ssl_context() -> ssl.SSLContext:
    """Return a context that honors SSL_CERT_FILE, which `trust_env=False` would ignore."""
    return ssl.create_default_context()


async def _read_stream(stream: openai.AsyncStream[object], retry_after: float | None) -> Response:
    accumulator = StreamAccumulator()
    try:
        async for chunk in stream:
            accumulator.add_chunk(chunk)
    except Exception as error:
        if isinstance(error, openai.APIError) and error.body is not None:  # an error event
            accumulator.add_chunk({"error": error.body})
        elif not accumulator.is_finished:  # after the finish reason, only usage can be lost
            raise
    if not accumulator.is_finished:
        raise ProviderError(ErrorCode.TIMEOUT, "the stream ended without a finish_reason")
    return Response(accumulator.build_body(), accumulator.is_started, retry_after)


def _decode_json(text: str) -> Any:
    """Decode `text`, allowing a byte order mark and unescaped line breaks in strings."""
    try:
        return json.loads(text.removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        summary = extract_error_message(text) or "the body is empty"
        raise ProviderError(
            ErrorCode.INVALID_RESPONSE, f"the response is not JSON: {summary}"
        ) from None


def _is_connect_error(error: Exception) -> bool:
    return type(error.__cause__).__name__ in _CONNECT_ERROR_NAMES


def _describe_exception(error: Exception) -> str:
    """Return the message of `error`, or of the HTTP library's exception that the SDK wrapped."""
    cause = (error.__cause__ if isinstance(error, openai.APIError) else None) or error
    return extract_error_message(str(cause)) or type(cause).__name__
