"""Importing a user's `module:function`, and describing an exception that it raised."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from engine.errors import InputError


def import_function(name: str) -> Callable[..., Any]:
    """Import `module:function`, searching the current directory first.

    Raises:
        InputError: If `name` is malformed, the import fails, or there is no such function.
    """
    module_name, _, function_name = name.partition(":")
    if not all(part.isidentifier() for part in f"{module_name}.{function_name}".split(".")):
        raise InputError(f"expected a module:function, such as mine:play for mine.py, got {name!r}")
    if Path(module_name).is_file():
        module_name = module_name.removesuffix(".py")
    if (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, working_directory)
    try:
        target = resolve_name(f"{module_name}:")
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(
            f"{error.name}."
        ):
            raise InputError(
                f"{name}: there is no module {module_name} here or installed"
            ) from None
        raise InputError(
            f"{name}: importing your module raised {describe_exception(error)}"
        ) from None
    for attribute in function_name.split("."):
        target = getattr(target, attribute, None)
    if not callable(target):
        raise InputError(f"{name}: the module {module_name} has no function {function_name}")
    function: Callable[..., Any] = target
    return function


def describe_exception(error: BaseException) -> str:
    """Return one line with `error` and the last traceback frame in the user's own files."""
    root = Path(__file__).parents[2]
    library_directories = [
        root / "engine",
        root / "puzzle_cli",
        Path(sys.prefix),
        Path(sys.base_prefix),
    ]
    user_frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<")
        and not any(map(Path(frame.filename).is_relative_to, library_directories))
    ]
    description = f"{type(error).__name__}: {error}".removesuffix(": ")
    if not user_frames:
        return description
    return f"{description} ({Path(user_frames[-1].filename).name}, line {user_frames[-1].lineno})"
