"""An executor over worker processes that each have their own connection.

`ProcessPoolExecutor` and loky send all results through one pipe, and deadlock if a worker is killed
while it writes a large one. Here the exit of either end closes the connection, which the other
detects. Workers are new interpreters, not `multiprocessing` children: a fork would copy the locks
of other threads, and `spawn` would run a training script that has no `__main__` guard again.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any

WORKER_SCRIPT = Path(__file__).with_name("worker.py")

CallQueue = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
"""Calls that wait for a worker. Each None stops one dispatcher thread."""
ImportState = tuple[list[str], dict[str, str]]
"""`sys.path`, and the directory of each top-level module that has been imported."""


class ProcessPool(Executor):
    """Runs calls in submission order on `worker_count` processes.

    The workers end on `shutdown`, when the pool is garbage-collected, and when this process exits.
    """

    def __init__(self, worker_count: int) -> None:
        self._calls: CallQueue = SimpleQueue()
        processes: list[subprocess.Popen[bytes]] = []
        self._finalizer = weakref.finalize(self, _kill_workers, processes, self._calls, os.getpid())
        import_state = _get_import_state()
        for _ in range(worker_count):
            parent_end, worker_end = Pipe()
            with worker_end:
                processes.append(_start_worker(worker_end.fileno()))
            # A daemon thread, so that queued calls do not delay the interpreter's exit.
            arguments = parent_end, self._calls, import_state
            threading.Thread(target=_dispatch_calls, args=arguments, daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if not self._finalizer.alive:
            raise RuntimeError("cannot submit a call after shutdown")
        future: Future[Any] = Future()
        self._calls.put((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill the workers, ignoring `wait` and `cancel_futures`.

        Unfinished calls raise `BrokenExecutor`.
        """
        self._finalizer()


def _get_import_state() -> ImportState:
    directories = {}
    for name, module in list(sys.modules.items()):
        spec = None if "." in name else getattr(module, "__spec__", None)
        if spec and spec.name == name and spec.has_location:
            is_package = spec.submodule_search_locations is not None
            directories[name] = str(Path(spec.origin).absolute().parents[is_package])
    return list(sys.path), directories


def _start_worker(descriptor: int) -> subprocess.Popen[bytes]:
    # -P keeps the script's directory off `sys.path`. A separate process group receives neither a
    # terminal's Ctrl-C nor a notebook's interrupt, which the parent handles.
    return subprocess.Popen(
        [sys.executable, "-P", WORKER_SCRIPT, str(descriptor), str(os.getpid())],
        stdin=subprocess.DEVNULL,
        pass_fds=[descriptor],
        process_group=0,
    )


def _dispatch_calls(connection: Connection, calls: CallQueue, import_state: ImportState) -> None:
    """Send `calls` over `connection` to one worker, one at a time, and resolve their futures."""
    preamble = [pickle.dumps(import_state)]
    with connection:
        for future, call in iter(calls.get, None):
            if not future.set_running_or_notify_cancel():
                continue
            try:
                requests, preamble = [*preamble, pickle.dumps(call)], []
                result, error = pickle.loads(_exchange_messages(connection, requests))
            except Exception as transport_error:
                result, error = None, transport_error
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)


def _exchange_messages(connection: Connection, requests: list[bytes]) -> bytes:
    try:
        for request in requests:
            connection.send_bytes(request)
        return connection.recv_bytes()
    except (EOFError, OSError):
        raise BrokenExecutor("a worker process exited") from None


def _kill_workers(
    processes: list[subprocess.Popen[bytes]], calls: CallQueue, owner_pid: int
) -> None:
    if os.getpid() != owner_pid:  # a forked copy of the pool does not own the workers
        return
    for process in processes:
        process.kill()
        calls.put(None)
    for process in processes:
        process.wait()
