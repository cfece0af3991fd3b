import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

import engine
from engine.parallel.process_pool import ProcessPool

TIMEOUT = 120


def start_script(directory, source, **options):
    """Run `source`, which has no `__main__` guard, with a one-worker `pool` defined."""
    preamble = """
        import os, sys, time
        from engine.parallel.process_pool import ProcessPool
        print("started", flush=True)
        pool = ProcessPool(1)
        worker_pid = pool.submit(os.getpid).result()
    """
    path = directory / "train.py"
    path.write_text(dedent(preamble) + dedent(source))
    environment = os.environ | {"PYTHONPATH": str(Path(engine.__file__).parents[1])}
    command = [sys.executable, path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **options)


def wait_for_exit(pid):
    """Return whether process `pid` ends within the timeout. An orphan may remain a zombie."""
    for _ in range(TIMEOUT * 20):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        threading.Event().wait(0.05)
    return False


def test_results_exceptions_and_worker_exit_propagate():
    with ProcessPool(1) as pool:
        assert pool.submit(os.getpid).result() != os.getpid()
        with pytest.raises(ValueError, match="'x'"):
            pool.submit(int, "x").result()
        assert pool.submit(int, "11", base=2).result() == 3
        for future in (pool.submit(os._exit, 1), pool.submit(int)):
            with pytest.raises(BrokenExecutor):
                future.result(timeout=TIMEOUT)
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(int)


def test_unpicklable_argument_or_result_fails_only_its_call():
    with ProcessPool(1) as pool:
        for future in (pool.submit(id, threading.Lock()), pool.submit(threading.Lock)):
            with pytest.raises(TypeError, match="pickle"):
                future.result(timeout=TIMEOUT)
        assert pool.submit(abs, -2).result() == 2


def test_pool_starts_outside_the_main_thread_and_ends_on_garbage_collection():
    with ThreadPoolExecutor(1) as threads:
        pool = threads.submit(ProcessPool, 1).result()
    worker_pid = pool.submit(os.getpid).result()
    del pool
    gc.collect()
    assert not psutil.pid_exists(worker_pid)


def test_worker_imports_the_same_files_as_its_parent(tmp_path, monkeypatch):
    for name in ("engine", "psutil"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    (tmp_path / "user_module.py").write_text("VALUE = 7")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    expressions = ["__import__('engine').__file__", "__import__('psutil').__file__"]
    with ProcessPool(1) as pool:
        assert list(pool.map(eval, expressions)) == [engine.__file__, psutil.__file__]
        assert pool.submit(eval, "__import__('user_module').VALUE").result() == 7


def test_script_without_main_guard_runs_once_and_exits_with_calls_pending(tmp_path):
    source = """
        pending = [pool.submit(time.sleep, 1000) for _ in range(3)]
        print(worker_pid)
    """
    with start_script(tmp_path, source) as process:
        first_line, worker_pid = process.communicate(timeout=TIMEOUT)[0].split()
    assert (first_line, process.returncode) == ("started", 0)
    assert not psutil.pid_exists(int(worker_pid))


def test_busy_worker_exits_when_its_parent_is_killed(tmp_path):
    source = """
        call = f"import time; print({worker_pid}, flush=True); time.sleep(1000)"
        pool.submit(exec, call).result()
    """
    with start_script(tmp_path, source) as process:
        process.stdout.readline()
        worker_pid = int(process.stdout.readline())
        process.kill()
    assert wait_for_exit(worker_pid)


def test_worker_survives_a_group_interrupt_and_the_exit_of_a_forked_child(tmp_path):
    source = f"""
        try:
            os.killpg(0, {signal.SIGINT})
            time.sleep({TIMEOUT})
        except KeyboardInterrupt:
            pass
        if not os.fork():
            sys.exit()
        os.wait()
        print(pool.submit(os.getpid).result() == worker_pid)
    """
    source = "import signal; signal.signal(2, signal.default_int_handler)" + dedent(source)
    with start_script(tmp_path, source, start_new_session=True) as process:
        assert process.communicate(timeout=TIMEOUT)[0].split() == ["started", "True"]
