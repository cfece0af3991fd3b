"""Parses an answer of the form `[list], number`, as models write it, in linear time."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from engine.dp.answer import Answer
from engine.dp.registry import get_spec
from engine.dp.shared.instance import Instance, InvalidWitnessError
from engine.dp.shared.value_parser import is_breakdown, parse_claimed_value
from engine.messages import Message
from engine.replies import (
    AnswerFormat,
    Candidate,
    extract_visible_text,
    find_labeled_answers,
    is_placeholder,
    normalize_punctuation,
    plain,
    select_answer,
)

_DIGIT = re.compile("[0-9\uff10-\uff19]")
_FORMAT_DESCRIPTION = re.compile(
    r"\[|\b(?:answer|number|value|above|tags?|closing)\b", re.IGNORECASE
)
_STARTS_WITH_VALUE = re.compile(r"(?:either)?\W*+\d")


def parse_reply(
    instance: Instance, message: Message, prompt: Sequence[Message] = ()
) -> Answer | None:
    """Return the answer of a normalized `message`, or None if it is missing, invalid or hedged.

    Offering several optimal solutions is not a hedge, since each of them is right.
    """
    answer_format = AnswerFormat(
        partial(_parse_answer, instance),
        tag="solution",
        is_attempt=_is_attempt,
        is_partial=partial(_is_partial, instance),
        find_unwrapped=partial(_find_labeled_attempts, instance),
        is_paraphrase=lambda text: is_breakdown(text, get_spec(instance).reply.detail_words),
    )
    text = extract_visible_text(message, answer_format.has_answer, prompt).text
    selection = select_answer(text, answer_format)
    if len(selection.alternatives) > 1 and all(
        answer.value == instance.best_answer.value and _is_consistent(instance, answer)
        for answer in selection.alternatives
    ):
        return selection.alternatives[-1]
    return selection.answer


def _parse_answer(instance: Instance, text: str) -> Answer | None:
    spec = get_spec(instance).reply
    # Inside ASCII brackets, CJK punctuation may be part of a subsequence.
    text = text if "[" in text else normalize_punctuation(text)
    list_text, value_text = (_split_value_only if instance.is_value_only else _split_list)(text)
    if (value := parse_claimed_value(value_text, spec.value_words, spec.detail_words)) is None:
        return None
    witness = spec.parse_list(list_text, instance, value)
    return None if witness is None else Answer(value, witness)


def _is_attempt(text: str) -> bool:
    """Return whether `text` is more than a description such as `[item numbers], total value`."""
    if _DIGIT.search(text) or _is_subsequence_list(text):
        return True
    return not (is_placeholder(text) or _FORMAT_DESCRIPTION.search(text))


def _is_subsequence_list(text: str) -> bool:
    """Return whether `text` is a bracketed upper-case subsequence alone, such as `[ADH]`."""
    text = text.strip()
    return text.endswith("]") and re.sub(r"\\[a-z]++", "", text).isupper()


def _is_partial(instance: Instance, text: str) -> bool:
    """Return whether `text` may be only the list or only the value of an answer."""
    if instance.is_value_only:
        return False
    if (parts := _split_at_brackets(text)) is not None:
        before, list_text, after = parts
        return not (_DIGIT.search(before) or _DIGIT.search(after) or "]" in list_text)
    # Without brackets, the last element of a list looks like the value.
    answer = _parse_answer(instance, text)
    if answer is None:
        return not _DIGIT.search(text) and plain(text).count(" ") <= text.count(",")
    return not _is_consistent(instance, answer)


def _is_consistent(instance: Instance, answer: Answer) -> bool:
    """Return whether the witness of `answer` is valid and has the claimed value."""
    if instance.is_value_only:
        return True
    try:
        return instance.evaluate_witness(answer.solution) == answer.value
    except InvalidWitnessError:
        return False


def _find_labeled_attempts(instance: Instance, text: str) -> Iterator[Candidate]:
    """Yield the candidates after labels in `text`, except prose such as "the answer is optimal"."""
    for candidate in find_labeled_answers(text):
        if _STARTS_WITH_VALUE.match(candidate.text) or _parse_answer(instance, candidate.text):
            yield candidate


def _split_at_brackets(text: str) -> tuple[str, str, str] | None:
    """Return the parts of `text` before, inside and after the outermost square brackets."""
    start, stop = text.find("["), text.rfind("]")
    return (text[:start], text[start + 1 : stop], text[stop + 1 :]) if 0 <= start < stop else None


def _split_list(text: str) -> tuple[str, str]:
    """Split `text` into the text of its list and the text of its value."""
    for _ in range(2):  # the whole answer may be in brackets of its own
        if (parts := _split_at_brackets(text)) is None:
            break
        before, list_text, after = parts
        if _DIGIT.search(after):
            return list_text, after
        if "]" not in list_text:
            return list_text, f"{before},{after}"
        text = list_text + after
    list_text, _comma, value_text = plain(text).rpartition(",")
    return list_text, value_text


def _split_value_only(text: str) -> tuple[str, str]:
    """Split `text` as `_split_list` does, but ignore the list and allow the value in brackets."""
    if (parts := _split_at_brackets(text)) is None:
        return "", text
    before, list_text, after = parts
    if _DIGIT.search(after):
        return "", after
    return "", f"{before}({list_text}){after}"
