"""Validation of the integer arguments of the training API."""

from numbers import Integral

from engine.errors import InputError


def validate_integer(name: str, value: object, minimum: int = 0, maximum: int | None = None) -> int:
    """Return the argument `name` as an `int`. numpy integers are accepted, and booleans are not.

    Raises:
        InputError: If `value` is not an integer from `minimum` to `maximum`.
    """
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= minimum and (maximum is None or number <= maximum):
            return number
    bounds = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
    raise InputError(f"{name} is {value!r}, expected an integer {bounds}")


def validate_level_range(level_range: object) -> tuple[int, int]:
    """Return `level_range` as (lowest, highest), or raise `InputError` if it is no such pair."""
    if not (isinstance(level_range, tuple | list) and len(level_range) == 2):
        raise InputError(f"level_range is {level_range!r}, expected a pair (lowest, highest)")
    lowest = validate_integer("level_range[0]", level_range[0])
    return lowest, validate_integer("level_range[1]", level_range[1], minimum=lowest)
