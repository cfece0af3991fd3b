"""The errors that reject a RASP program."""


class RaspError(ValueError):
    """A program violates a rule of the language or the sandbox. The message gives a correction."""

    is_name_error = False
    """Whether the cause was a `NameError` in the program."""


class LimitError(RaspError):
    """A program exceeds one of the sandbox's resource limits."""


CATCHABLE_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    RuntimeError,
    StopIteration,
    TypeError,
    ValueError,
)
"""The built-in exception classes that a program can raise and catch, with their subclasses."""


class ProgramError(Exception):
    """A program's `Exception(...)`, as a class of its own to distinguish it from host errors."""


ProgramError.__name__ = "Exception"


def set_error_line(error: BaseException, line: int) -> None:
    """Record the source `line` that raised `error`, unless an inner line is already recorded."""
    if line:
        error.__dict__.setdefault("line", line)


def get_error_line(error: BaseException) -> int:
    """Return the source line that raised `error`, or 0 if it is unknown."""
    line: int = error.__dict__.get("line", 0)
    return line
