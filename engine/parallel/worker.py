"""The main program of a worker process: it runs the calls that arrive on its connection.

`ProcessPool` runs this file as a script. It imports only the standard library until it has
adopted the parent's import state, and it never imports the parent's `__main__`.
"""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from multiprocessing.connection import Connection

PARENT_POLL_SECONDS = 0.5


class ParentModuleFinder:
    """Resolves each top-level module that the parent has imported to the parent's file.

    `sys.path` alone does not: a directory inserted after startup, such as the one with a user's
    player, may hold an `engine.py` that shadows a module which the parent imported earlier.
    """

    def __init__(self, directories: dict[str, str]) -> None:
        self._directories = directories

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        directory = self._directories.get(name)
        return None if directory is None else PathFinder.find_spec(name, [directory])


def exit_with_parent(parent_pid: int) -> None:
    """Exit once `parent_pid` has exited, even during a call or if a fork holds the connection."""
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)


def serve_calls(connection: Connection) -> None:
    """Answer each pickled call on `connection` with a pickled (result, exception) pair."""
    sys.path[:], directories = connection.recv()
    sys.meta_path.insert(0, ParentModuleFinder(directories))
    while True:
        request = connection.recv_bytes()
        try:
            response = pickle.dumps((pickle.loads(request)(), None))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            response = pickle.dumps((None, error))
        sys.stdout.flush()  # the pool ends a worker with SIGKILL
        connection.send_bytes(response)


if __name__ == "__main__":
    descriptor, parent_pid = map(int, sys.argv[1:])
    os.set_inheritable(descriptor, False)
    threading.Thread(target=exit_with_parent, args=(parent_pid,), daemon=True).start()
    with suppress(EOFError, OSError):
        serve_calls(Connection(descriptor))
