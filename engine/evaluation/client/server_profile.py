"""The request workarounds that a run has found its server to require."""

import logging

from engine.evaluation.client.request_format import Workaround, Workarounds, is_streamed

_logger = logging.getLogger("engine.evaluation")

_SHARED_WORKAROUNDS = frozenset(Workaround) - {
    Workaround.REPAIR_HISTORY,
    Workaround.OMIT_PROVIDER_FIELDS,
}
"""The workarounds that all conversations share.

The others depend on one conversation's history, so they apply to that conversation alone.
"""
_WARNINGS = {
    Workaround.MERGE_SYSTEM_MESSAGE: (
        "The server rejects system messages, so each is merged into the first user message."
    ),
    Workaround.DISABLE_STREAM: (
        "The server rejects streaming, so --timeout applies to each whole reply."
    ),
}


class ServerProfile:
    """The workarounds that new requests start with. One is kept only after it has succeeded.

    A server that streams without `usage` may report it in unstreamed replies, so requests then go
    unstreamed, until that proves to bring no usage either or to time out.
    """

    def __init__(self, workarounds: Workarounds = frozenset()) -> None:
        self.is_stream_verified = False
        self._workarounds = workarounds
        self._is_stream_missing_usage = False
        self._may_disable_stream = True

    def get_workarounds(self) -> Workarounds:
        if self._is_stream_missing_usage and self._may_disable_stream:
            return self._workarounds | {Workaround.DISABLE_STREAM}
        return self._workarounds

    def record_workarounds(self, workarounds: Workarounds) -> None:
        """Keep `workarounds`, which turned a rejected request into a successful one."""
        for workaround in (workarounds & _SHARED_WORKAROUNDS) - self._workarounds:
            self._workarounds |= {workaround}
            if workaround in _WARNINGS:
                _logger.warning(_WARNINGS[workaround])

    def record_reply(self, workarounds: Workarounds, is_stream: bool, has_usage: bool) -> None:
        """Record a successful request under `workarounds`, answered with a stream or not."""
        self.is_stream_verified |= is_streamed(workarounds)
        if is_stream and not has_usage:
            self._is_stream_missing_usage = True
        elif not has_usage:
            self._may_disable_stream = False

    def record_timeout(self, workarounds: Workarounds) -> None:
        if not is_streamed(workarounds):
            self._may_disable_stream = False
