"""A word-level tokenizer that keeps transcripts short enough for a CPU.

A token is a stem and the whitespace that follows it. A stem is a word, a symbol, or a frequent line
such as a sentence of the rules. A number has one token for each digit, least significant first,
which is the order in which a sum can be computed.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

from engine import Message

SUFFIXES = ("", " ", "\n", "\n\n")
"""A token's id is `len(SUFFIXES) * stem index + suffix index`."""
SPECIAL_STEMS = ("<|end|>", "<|reply|>", "<|unknown|>")
END, REPLY, UNKNOWN = (index * len(SUFFIXES) for index in range(len(SPECIAL_STEMS)))
MIN_LINE_FREQUENCY = 0.5
"""The fraction of transcripts that must contain a line for it to be one stem."""

_WORD_PATTERN = re.compile(r"(</?[a-z]+>|[A-Za-z]+|.|\n)(\n\n?| ?)")
_LINE_PATTERN = re.compile(r"(.+|\n)(\n{0,2})")


def reverse_digits(text: str) -> str:
    return re.sub(r"\d+", lambda match: match[0][::-1], text)


class Tokenizer:
    """Its stems are those of `transcripts`."""

    def __init__(self, transcripts: Sequence[list[Message]]) -> None:
        texts = [
            reverse_digits("\n".join(message["content"] for message in transcript))
            for transcript in transcripts
        ]
        line_counts = Counter(line for text in texts for line in set(text.split("\n")))
        min_count = MIN_LINE_FREQUENCY * len(texts)
        self._lines = {line for line, count in line_counts.items() if count >= min_count}
        stems = {stem for text in texts for stem, _ in self._split_text(text)}
        self.stem_count = len(SPECIAL_STEMS) + len(stems)
        self._tokens = list(product([*SPECIAL_STEMS, *sorted(stems)], SUFFIXES))
        self._ids = {token: index for index, token in enumerate(self._tokens)}

    def encode_text(self, text: str) -> list[int]:
        return [self._ids.get(token, UNKNOWN) for token in self._split_text(reverse_digits(text))]

    def encode_prompt(self, messages: Sequence[Message]) -> list[int]:
        return [*self.encode_text("\n".join(message["content"] for message in messages)), REPLY]

    def decode_reply(self, token_ids: Sequence[int]) -> str:
        return reverse_digits("".join("".join(self._tokens[i]) for i in token_ids if i != END))

    def _split_text(self, text: str) -> list[tuple[str, str]]:
        tokens = []
        for line, suffix in _LINE_PATTERN.findall(text):
            is_stem = line in self._lines
            tokens += [(line, suffix)] if is_stem else _WORD_PATTERN.findall(line + suffix)
        return tokens
