"""Atomic file replacement: a path holds either its old content or all of the new."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engine.errors import InputError, RunError


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block exits without an exception.

    Raises:
        InputError: If `path` cannot be created.
        RunError: If writing fails, as on a full disk.
    """
    target = path.resolve()  # replace a symbolic link's target, not the link
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot be written: it is not a regular file")
    temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    with _raise_on_termination_signals():
        try:
            file = temporary.open("xb")
        except OSError as error:
            reason = error.strerror if target.parent.is_dir() else "its directory does not exist"
            raise InputError(f"{path}: cannot be written: {reason}") from None
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        except OSError as error:
            raise RunError(f"{path} was not written: {error.strerror or error}") from None
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _raise_on_termination_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, so that `finally` blocks run."""

    def raise_exit(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    signals = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) is signal.SIG_DFL  # not under nohup
        and threading.current_thread() is threading.main_thread()
    ]
    for number in signals:
        signal.signal(number, raise_exit)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
