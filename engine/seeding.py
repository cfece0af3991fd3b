"""Seeds and generators that depend only on their labels, not on the process or on call order."""

import hashlib
import json
import random
from collections.abc import Sequence

from engine.messages import Message
from engine.settings import Split


def derive_seed(*labels: object) -> int:
    """Return a 63-bit hash of JSON-serializable `labels`."""
    digest = hashlib.blake2b(json.dumps(labels).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def rng_from(*labels: object) -> random.Random:
    """Return a generator that is seeded by JSON-serializable `labels`."""
    return random.Random(derive_seed(*labels))


def player_rng(messages: Sequence[Message]) -> random.Random:
    """Return a generator seeded by `messages`, so that a random player is deterministic."""
    return rng_from("player", [message.get("content") or "" for message in messages])


def split_of(content: object) -> Split:
    """Return the split of a task by a hash of its `content`, so that no seed can change it."""
    return "train" if derive_seed("split", content) % 2 else "eval"
