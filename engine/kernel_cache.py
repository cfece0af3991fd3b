"""A numba disk cache that is keyed on everything that a kernel compiles in.

numba invalidates a function's cache only when the function's own file changes. It also compiles
callees and global constants into the machine code, so a change to one in another file would leave
stale code in use. Here the cache file's name contains a hash of all of them.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.extending import is_jitted


class DependencyKeyedCache(NullCache):  # type: ignore[misc]
    """A numba cache that computes its key on first use, once the kernel's globals are defined."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        return self._cache.load_overload(signature, target_context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):  # a full disk costs only another compilation
            self._cache.save_overload(signature, compile_result)

    @cached_property
    def _cache(self) -> Any:
        function = self._dispatcher.py_func
        try:
            disk_cache = FunctionCache(function)
        except RuntimeError:  # neither the install directory nor the user's cache is writable
            return NullCache()
        directory = Path(disk_cache.cache_path)
        if numba.config.CACHE_DIR:  # content-addressed names let all installations share it
            directory = Path(numba.config.CACHE_DIR, "puzzle-engine")
            directory.mkdir(exist_ok=True)
        digest = hash_dependencies(self._dispatcher)
        disk_cache._cache_file = IndexDataCacheFile(
            str(directory), f"{function.__name__}-{digest}", 0
        )
        return disk_cache


def hash_dependencies(dispatcher: Callable[..., Any]) -> str:
    """Hash the bytecode of `dispatcher` and its callees, their constants, and their compiler."""
    description = "\n".join([_hash_compiler(), *_describe_value(dispatcher, set(), set())])
    return hashlib.sha256(description.encode()).hexdigest()[:20]


@cache
def _hash_compiler() -> str:
    """Hash the versions of Python and numba, and the source of the modules `engine.kernel*`."""
    digest = hashlib.sha256(f"{sys.implementation.cache_tag} {numba.__version__}".encode())
    for file in sorted(resources.files("engine").iterdir(), key=lambda file: file.name):
        if file.name.startswith("kernel") and file.name.endswith(".py"):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _describe_value(value: Any, names: set[str], visited: set[int]) -> Iterator[str]:
    """Yield text that identifies `value`.

    `names` are the attributes that the calling code may read.
    """
    if is_jitted(value):
        yield f"{value._compiler.pipeline_class.__name__} {sorted(value.targetoptions.items())}"
        yield from _describe_value(value.py_func, names, visited)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if _is_first_party(value.__module__) and id(value) not in visited:
            visited.add(id(value))
            yield from _describe_function(value, visited)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if _is_first_party(value.__name__):
            for name in sorted(names & vars(value).keys()):
                yield from _describe_value(vars(value)[name], names - {name}, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield repr(getattr(value, "_fields", len(value)))
        for item in value:
            yield from _describe_value(item, names, visited)
    elif isinstance(value, type):
        members = getattr(value, "_fields", None) or getattr(value, "__members__", None)
        yield f"{value.__module__}.{value.__qualname__} {members!r}"
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_argcount}"
        yield from _describe_value(value.co_consts, names, visited)
    elif hasattr(value, "__wrapped__"):  # a numba intrinsic
        yield from _describe_value(value.__wrapped__, names, visited)
    elif callable(value):
        yield getattr(value, "__name__", type(value).__name__)
    else:
        yield repr(sorted(value, key=repr) if isinstance(value, frozenset) else value)


def _describe_function(function: FunctionType, visited: set[int]) -> Iterator[str]:
    names = set(_list_names(function.__code__))
    closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
    global_values = (function.__globals__[n] for n in sorted(names & function.__globals__.keys()))
    for value in (function.__code__, function.__defaults__, closure, *global_values):
        yield from _describe_value(value, names, visited)


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


def _is_first_party(module_name: str) -> bool:
    return module_name.partition(".")[0] not in ("numba", "numpy", "llvmlite", "math", "builtins")
