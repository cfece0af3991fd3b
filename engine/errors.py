"""The errors that the engine raises on purpose. Any other exception is a bug."""


class InputError(ValueError):
    """A setting, a problem or a file is invalid. Commands exit with status 2."""


class RunError(Exception):
    """The input was valid, but the work could not be completed. Commands exit with status 1."""
