"""The error codes of unscored episodes.

Saved runs store the code, and behavior depends on it alone.
"""

from dataclasses import dataclass
from enum import StrEnum


class ErrorCode(StrEnum):
    TIMEOUT = "timeout"
    """No data within the timeout, a gateway's timeout, or a stream that broke."""
    CONNECTION = "connection"
    SERVER = "server"
    RATE_LIMIT = "rate_limit"
    """A rate limit that outlasted the retries, or an exhausted quota."""
    AUTHENTICATION = "authentication"
    NOT_FOUND = "not_found"
    INVALID_RESPONSE = "invalid_response"
    """A response that is not a finished chat completion."""
    CONTEXT_OVERFLOW = "context_overflow"
    CONTENT_FILTER = "content_filter"
    INVALID_REQUEST = "invalid_request"
    PLAYER = "player"
    """A user's player raised an exception or returned something other than a message."""
    GRADING = "grading"
    """Grading exceeded the wall-clock limit that the game's settings give."""
    MISSING = "missing"
    """A batch has no result for the task."""
    UNKNOWN = "unknown"

    @property
    def is_task_specific(self) -> bool:
        """Whether the error may be caused by one task, so that other tasks can still succeed."""
        return self in (
            ErrorCode.TIMEOUT,
            ErrorCode.CONTEXT_OVERFLOW,
            ErrorCode.CONTENT_FILTER,
            ErrorCode.INVALID_REQUEST,
            ErrorCode.PLAYER,
            ErrorCode.GRADING,
        )


@dataclass
class RequestError(Exception):
    """A request for a reply failed, after any retries."""

    code: ErrorCode
    message: str
    """A one-line, human-readable message, with API keys already redacted."""
    status: int | None = None
    """The HTTP status, if there was a response."""

    def __str__(self) -> str:
        return self.message
