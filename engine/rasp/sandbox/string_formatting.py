"""String formatting, with field widths and result sizes checked in advance."""

import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine.rasp.language.errors import RaspError
from engine.rasp.sandbox.limits import MAX_ITEMS, charge_steps, check_size
from engine.rasp.sandbox.values import charge_traversal

_NUMBER = re.compile(r"\d+")
_PERCENT_FIELD = re.compile(r"%(?:%|(\([^()]*+\))?([-+ #.*\d]*+)(\(?))")


def _charge_text(text: str) -> str:
    check_size(len(text))
    charge_steps(16 + len(text))
    return text


def convert_value(value: Any, convert: Callable[[Any], str] = str) -> str:
    """Return `convert(value)`, where `convert` is `str`, `repr` or `ascii`."""
    charge_traversal(value)
    return _charge_text(convert(value))


def _sum_field_widths(spec: str) -> int:
    charge_steps(6 + len(spec))
    numbers = [number.lstrip("0") for number in _NUMBER.findall(spec)]
    return sum(int(number or 0) if len(number) < 9 else MAX_ITEMS + 1 for number in numbers)


def format_value(value: Any, spec: str = "", /) -> str:
    if spec:
        check_size(_sum_field_widths(spec))
    charge_traversal(value)
    return _charge_text(format(value, spec))


def apply_percent_format(template: str, values: Any) -> str:
    """Return `template % values`."""
    weight, size = charge_traversal(values), 0
    charge_steps(10 + len(template) + 6 * weight)  # `%.0s` formats a value and discards the text
    for name, spec, unparsed_name in _PERCENT_FIELD.findall(template):
        if "*" in spec or unparsed_name:
            raise RaspError("this kind of % field is not supported; use an f-string")
        size += _sum_field_widths(spec) + (weight if name else 0)
        charge_steps(30)
    check_size(size)
    return _charge_text(template % values)


class _Formatter(string.Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "." in field_name:
            raise RaspError("a format field cannot read attributes; use an f-string")
        charge_steps(70 + len(field_name))
        return super().get_field(field_name, args, kwargs)

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        charge_traversal(value)
        converted_value = super().convert_field(value, conversion)
        return _charge_text(converted_value) if conversion else converted_value

    def format_field(self, value: Any, format_spec: str) -> str:
        return format_value(value, format_spec)


def apply_format_method(template: str, /, *args: Any, **kwargs: Any) -> str:
    """Return `template.format(*args, **kwargs)`."""
    charge_steps(60 + 2 * len(template))
    return _charge_text(_Formatter().vformat(template, args, kwargs))
