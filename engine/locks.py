"""Locks that a child process can still acquire after `os.fork`.

A fork copies every lock in its current state, but only the calling thread. A lock that another
thread held would never be released in the child. Data loaders and `multiprocessing` fork while
other threads generate or score tasks, so all locks in `engine` come from this module.
"""

import os
import sys
import threading
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import Any

_LOCKS: "weakref.WeakSet[ForkSafeLock]" = weakref.WeakSet()


class ForkSafeLock:
    """A non-reentrant lock for `with` statements that is unlocked in a forked child.

    The child does not finish a critical section that another thread was executing, so the guarded
    state must be usable after any of its statements.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _LOCKS.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def hold_during_fork(lock: Any) -> None:
    """Make each fork wait for `lock`, a library's reentrant lock whose state cannot be reset."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


def _find_cached_properties() -> Iterator[Any]:
    """Yield every `cached_property` of a module-level class in the imported `engine` modules."""
    for name, module in list(sys.modules.items()):
        if name.startswith("engine."):
            for value in vars(module).values():
                if isinstance(value, type) and value.__module__ == name:
                    yield from (m for m in vars(value).values() if isinstance(m, cached_property))


def _reset_locks() -> None:
    for lock in _LOCKS:
        lock._lock = threading.Lock()
    if sys.version_info < (3, 12):  # there, all instances of a class share a property's lock
        for descriptor in _find_cached_properties():
            descriptor.lock = threading.RLock()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_reset_locks)
