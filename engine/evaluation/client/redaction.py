"""Removal of API keys from a provider's text, in any encoding in which it may quote them.

Providers quote a rejected key whole, masked or truncated. So the unit of matching is the n-gram:
every run of `NGRAM_LENGTH` characters of a key is replaced, wherever it occurs.
"""

import base64
import html
import re
import string
from collections.abc import Iterable, Iterator

REDACTED = "[key]"
NGRAM_LENGTH = 8

_ESCAPE_SEQUENCE = re.compile(
    r"(?<!\\)\\++(?:(?:u00|x)(?P<code>[0-9a-fA-F]{2})|(?P<symbol>[^\w\s]))"
    r"|%(?:25)*(?P<percent>[0-9a-fA-F]{2})|&(?:amp;)*(?P<entity>#?\w{1,8};)"
)
# Form decoding turns + into a space, and URL-safe base64 has - and _ for + and /.
_FOLDING_TABLE = str.maketrans(f"{string.ascii_uppercase} -_", f"{string.ascii_lowercase}++/")
_ORDINARY_TEXT = re.compile(r"[\W_]*[A-Z]?[a-z\W_]*|[A-Z\W_]*|[\d\W_]*")


class Redactor:
    """Replaces `keys` with `[key]`, also under JSON, URL and HTML escapes, hex and base64."""

    def __init__(self, keys: Iterable[str]) -> None:
        keys = list(filter(None, keys))
        self._alphabet = set("".join(keys))
        # A short placeholder key such as `x` also occurs inside ordinary words.
        short_keys = "|".join(re.escape(key) for key in keys if len(key) < NGRAM_LENGTH)
        self._short_key_pattern = (
            re.compile(rf"(?<!\w)(?:{short_keys})(?!\w)") if short_keys else None
        )
        long_keys = [key for key in keys if len(key) >= NGRAM_LENGTH]
        self._folded_ngrams = {
            ngram
            for key in long_keys
            for encoded_key in (key, *_encode_key(key))
            for ngram in _iterate_ngrams(encoded_key.translate(_FOLDING_TABLE))
        }
        self._distinctive_ngrams = {
            ngram for key in long_keys for ngram in _select_distinctive_ngrams(key)
        }

    def redact(self, text: str) -> str:
        """Return `text` with every n-gram of a key replaced. Use it for errors and logs."""
        if self._short_key_pattern is not None:
            text = self._short_key_pattern.sub(REDACTED, text)
        unescaped = self._unescape_key_characters(text)
        match_starts = [
            index
            for index, ngram in enumerate(_iterate_ngrams(unescaped.translate(_FOLDING_TABLE)))
            if ngram in self._folded_ngrams
        ]
        if not match_starts:
            return text
        segments, end = [unescaped[: match_starts[0]]], match_starts[0]
        for start in match_starts:
            if start > end:
                segments.append(unescaped[end:start])
            end = start + NGRAM_LENGTH
        return REDACTED.join([*segments, unescaped[end:]])

    def redact_reply(self, text: str) -> str:
        """Return `text`, redacted only if it certainly quotes a key. Use it for text that is
        scored.

        A word of a placeholder such as `sk-no-key-required` must not alter a model's answer.
        """
        if not self._distinctive_ngrams:
            return text
        ngrams = _iterate_ngrams(self._unescape_key_characters(text))
        return text if self._distinctive_ngrams.isdisjoint(ngrams) else self.redact(text)

    def _unescape_key_characters(self, text: str) -> str:
        """Decode the JSON, URL and HTML escapes in `text` that stand for a character of a key."""

        def decode_escape(escape: re.Match[str]) -> str:
            if hex_digits := escape["code"] or escape["percent"]:
                character = chr(int(hex_digits, 16))
            else:
                character = escape["symbol"] or html.unescape(f"&{escape['entity']}")
            return character if character in self._alphabet else escape[0]

        return _ESCAPE_SEQUENCE.sub(decode_escape, text)


def _iterate_ngrams(text: str) -> Iterator[str]:
    return (text[start : start + NGRAM_LENGTH] for start in range(len(text) - NGRAM_LENGTH + 1))


def _encode_key(key: str) -> Iterator[str]:
    """Yield `key` in hexadecimal, and in base64 at each of the three byte alignments."""
    key_bytes = key.encode(errors="replace")
    yield key_bytes.hex()
    for offset in range(3):
        yield base64.b64encode(key_bytes[offset:]).decode()


def _select_distinctive_ngrams(key: str) -> list[str]:
    """Return the n-grams of `key`, plain or encoded, that a reply would not contain by chance."""
    ngrams = list(_iterate_ngrams(key))
    distinctive = [ngram for ngram in ngrams if not _ORDINARY_TEXT.fullmatch(ngram)]
    if 2 * len(distinctive) <= len(ngrams):  # the key consists mostly of words
        return distinctive
    encoded = (ngram for encoded_key in _encode_key(key) for ngram in _iterate_ngrams(encoded_key))
    # A run of digits in a hexadecimal key may also be a numeric answer.
    return [ngram for ngram in (*ngrams, *encoded) if not ngram.isdigit()]
