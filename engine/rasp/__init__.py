"""RASP, a language that models transformer computation, and a sandbox for untrusted programs."""

from engine.rasp.language.errors import LimitError, RaspError
from engine.rasp.language.expressions import (
    Selector,
    SOp,
    aggregate,
    identity,
    indices,
    key,
    query,
    select,
    tokens,
    where,
)
from engine.rasp.sandbox.program import evaluate

__all__ = [
    "LimitError",
    "RaspError",
    "SOp",
    "Selector",
    "aggregate",
    "evaluate",
    "identity",
    "indices",
    "key",
    "query",
    "select",
    "tokens",
    "where",
]
