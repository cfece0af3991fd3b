"""The error of one request attempt, with the fields that decide whether and how to retry."""

from dataclasses import dataclass, field
from typing import Self

from engine.evaluation.client.error_parsing import classify_error, extract_error_message
from engine.evaluation.errors import ErrorCode, RequestError

_RETRYABLE_CODES = (
    ErrorCode.TIMEOUT,
    ErrorCode.CONNECTION,
    ErrorCode.SERVER,
    ErrorCode.INVALID_RESPONSE,
)


@dataclass
class ProviderError(RequestError):
    """A failed request attempt.

    Its text is not yet redacted, so a `Conversation` raises a redacted copy instead.
    """

    body: str = field(default="", repr=False)
    """The provider's error response, if there was one."""
    retry_after: float | None = None
    is_interrupted: bool = False
    """Whether the reply had started when the attempt failed."""

    @classmethod
    def from_response(cls, status: int | None, body: str, retry_after: float | None = None) -> Self:
        """Classify the error response `body`. An error inside a 200 may have no `status`."""
        code = classify_error(status, body)
        prefix = "the provider reported an error" if status is None else f"HTTP {status}"
        message = f"{prefix}: {extract_error_message(body)}".removesuffix(": ")
        code = ErrorCode.SERVER if code is ErrorCode.UNKNOWN else code
        return cls(code, message, status, body, retry_after)

    @property
    def is_retryable(self) -> bool:
        return self.code in _RETRYABLE_CODES

    @property
    def is_rate_limit(self) -> bool:
        """Whether the server asks all requests to slow down. A 402 asks for payment instead."""
        if self.code is ErrorCode.RATE_LIMIT:
            return self.status != 402
        return self.code is ErrorCode.SERVER and self.retry_after is not None

    @property
    def counts_as_timeout(self) -> bool:
        """Whether a longer reply is more likely to fail this way, so that a retry biases scores."""
        return self.code is ErrorCode.TIMEOUT or self.is_interrupted
