import errno
import json
import os
import signal
import socket
import subprocess
import sys
from itertools import repeat

import psutil
import pytest

import engine
from engine.errors import RunError
from engine.parallel import worker_pool
from puzzle_cli.export import RowOptions, generate_rows
from tests.support.cli import COMMAND, read_jsonl, run_cli, wait_until, write_jsonl

DP = "dynamic-programming"
LCS = {"type": "lcs", "a": "ABCDGH", "b": "AEDFHR"}


def generate_file(path, *options, env=DP):
    result = run_cli("generate", env, "-o", path, *options)
    assert (result.exit_code, result.stdout) == (0, ""), result.stderr
    return path


def test_tasks_come_from_the_train_split_at_the_start_index(tmp_path):
    rows = read_jsonl(
        generate_file(tmp_path / "a.jsonl", "-n", 3, "--start", 7, "-a", '{"seed": 5}')
    )
    game = engine.load(DP, split="train", seed=5)
    assert [row["task"] for row in rows] == [game.task(i).to_json() for i in (7, 8, 9)]
    assert {(row["format"], row["env"], row["split"]) for row in rows} == {(2, DP, "train")}


def test_a_fixed_set_caps_the_count(tmp_path):
    options = ["-a", '{"split": "eval"}', "-o", tmp_path / "a.jsonl"]
    result = run_cli("generate", "transformerpuzzles", "-n", 50, "--start", 6, *options)
    assert "the set has 8" in result.stderr
    assert [row["split"] for row in read_jsonl(tmp_path / "a.jsonl")] == ["eval"] * 2
    result = run_cli("generate", "transformerpuzzles", "--start", 8, *options)
    assert (result.exit_code, "past the end" in result.stderr) == (2, True)


@pytest.mark.slow
def test_own_problems_keep_their_rules_in_a_worker_and_are_never_overwritten(tmp_path):
    source = write_jsonl(tmp_path / "own.jsonl", [LCS | {"id": name} for name in "abc"])
    settings = json.dumps({"problems_file": str(source), "use_think": False})
    rows = read_jsonl(generate_file(tmp_path / "a.jsonl", "-a", settings, "--jobs", 2))
    game = engine.load(DP, problems_file=source, use_think=False)
    assert [(row["id"], row["split"]) for row in rows] == [(name, "own") for name in "abc"]
    assert [row["prompt"] for row in rows] == [game.prompt(game.task(i)) for i in range(3)]
    assert run_cli("generate", DP, "-a", settings, "-o", source).exit_code == 2
    assert len(read_jsonl(source)) == 3


@pytest.mark.slow
def test_the_file_is_the_same_for_any_number_of_workers(tmp_path):
    one, two = (
        generate_file(tmp_path / f"{jobs}.parquet", "-n", 900, "--jobs", jobs, env="vf-thick-fog")
        for jobs in (1, 2)
    )
    assert one.read_bytes() == two.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "a.csv"], "end in .jsonl or .parquet"),
        (["-o", "missing/a.jsonl"], "its directory does not exist"),
        (["-o", "a.jsonl", "-a", '{"sed": 1}'], "unknown setting 'sed'"),
        (["-o", "a.jsonl", "-n", 0], "-n"),
        (["-o", "a.jsonl", "--levels", "9-3"], "--levels must be a level or a range"),
        (["-o", "a.jsonl", "--levels", "30-40"], "from 0 to 24, got 30"),
        (["-o", "a.jsonl", "--levels", "3", "-a", '{"level": 2}'], "with the setting level"),
        (["-o", "a.jsonl", "--weights", "1,2"], "a number for each of the 1 games"),
        (["-o", "a.jsonl", "--weights", "nan"], "must be a number from 0 to"),
        (["-o", "a.jsonl", "--weights", '{"vf-thick-fog": 1}'], "not one of the games"),
        (["-o", "a.jsonl", "--player", "best"], "unknown player 'best'"),
        (["-o", "a.jsonl", "--jobs", 2, "--dask", "tcp://127.0.0.1:1"], "combined with --dask"),
    ],
)
def test_invalid_option_is_refused_and_writes_no_file(options, message):
    result = run_cli("generate", DP, *options)
    assert (result.exit_code, message in result.stderr, os.listdir()) == (2, True, [])


@pytest.fixture
def existing_file(tmp_path):
    """An existing output file.

    A failed run must not modify it or create other files in its directory.
    """
    path = tmp_path / "a.jsonl"
    path.write_text("old")
    yield path
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("signal_target", "number", "code"),
    [("group", signal.SIGINT, 130), ("parent", signal.SIGTERM, 143), ("worker", signal.SIGKILL, 1)],
)
@pytest.mark.slow
def test_interrupted_run_leaves_the_old_file_and_no_workers(
    existing_file, signal_target, number, code
):
    command = [
        *COMMAND,
        "generate",
        "vf-thick-fog",
        "-n",
        "100000000",
        "-j",
        "2",
        "-o",
        existing_file,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            wait_until(
                lambda: any(file.stat().st_size > 10**5 for file in existing_file.parent.iterdir())
            )
            pool = psutil.Process(process.pid).children()
            os.kill(
                {"group": -process.pid, "parent": process.pid, "worker": pool[0].pid}[
                    signal_target
                ],
                number,
            )
            stderr = process.communicate(timeout=120)[1].decode()
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in stderr) == (code, False)
    assert ("a worker process died" in stderr) == (signal_target == "worker")
    assert [worker.is_running() for worker in pool] == [False, False]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
@pytest.mark.slow
def test_a_write_that_fails_midway_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "
    command = [sys.executable, "-B", "-c", limit + COMMAND[-1], "generate", "vf-thick-fog"]
    completed = subprocess.run([*command, "-n", "500", "-j", "1", "-o", path], capture_output=True)
    assert completed.returncode == 1
    assert completed.stderr.decode() == f"Error: {path} was not written: File too large\n"
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_full_disk_that_shows_only_at_the_sync_leaves_the_old_file(existing_file, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    result = run_cli("generate", DP, "-n", 1, "-o", existing_file)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)


def test_a_link_is_written_through_and_the_mode_kept(tmp_path):
    target, link = tmp_path / "target.jsonl", tmp_path / "link.jsonl"
    target.touch(mode=0o600)
    link.symlink_to(target)
    generate_file(link, "-n", 1)
    assert link.is_symlink()
    assert (len(read_jsonl(target)), target.stat().st_mode & 0o777) == (1, 0o600)


@pytest.fixture
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as cluster:
        yield cluster


@pytest.mark.slow
def test_cluster_survives_a_killed_worker_and_reports_a_lost_scheduler(cluster, tmp_path):
    game, indices = engine.load("vf-thick-fog", split="train"), range(3000)
    rows = []
    for row in generate_rows(
        zip(repeat(game), indices), RowOptions(), None, cluster.scheduler_address
    ):
        rows.append(row)
        if len(rows) == 300:
            nanny = next(iter(cluster.workers.values()))
            nanny.auto_restart = False
            os.kill(nanny.pid, signal.SIGKILL)
    assert rows == list(generate_rows(zip(repeat(game), indices), RowOptions(), 1, None))

    path = tmp_path / "a.jsonl"
    generate_file(path, "-n", 5, "--dask", cluster.scheduler_address, env="vf-thick-fog")
    assert read_jsonl(path) == rows[:5]

    unbounded_rows = generate_rows(
        zip(repeat(game), range(10**9)), RowOptions(), None, cluster.scheduler_address
    )
    next(unbounded_rows)
    cluster.close()
    with pytest.raises(RunError, match="lost the Dask scheduler"):
        list(unbounded_rows)


def test_unreachable_scheduler_gives_one_error_message(existing_file, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(worker_pool, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        result = run_cli("generate", DP, "-o", existing_file, "--dask", address)
    assert (result.exit_code, result.stderr) == (
        1,
        f"Error: no Dask scheduler answers at {address}\n",
    )


@pytest.mark.slow
def test_user_engine_module_does_not_shadow_the_package_in_workers(tmp_path):
    (tmp_path / "engine.py").write_text("raise SystemExit")
    (tmp_path / "mine.py").write_text("def play(messages): return 'no answer'")
    # Like the installed script, -P starts without the working directory on sys.path.
    command = [sys.executable, "-P", *COMMAND[1:], "generate", "vf-thick-fog", "-n", "6"]
    for jobs in "12":
        options = ["--player", "mine:play", "-j", jobs, "-o", f"{jobs}.jsonl"]
        subprocess.run([*command, *options], cwd=tmp_path, check=True)
    assert (tmp_path / "1.jsonl").read_text() == (tmp_path / "2.jsonl").read_text()


def test_step_labels_are_equal_in_jsonl_and_parquet(tmp_path):
    import pyarrow.parquet as pq

    options = ("-n", 6, "-j", 1, "--step-labels")
    rows = read_jsonl(generate_file(tmp_path / "a.jsonl", *options, env="logic-puzzle-solver"))
    parquet_path = generate_file(tmp_path / "a.parquet", *options, env="logic-puzzle-solver")
    assert pq.read_table(parquet_path).to_pylist() == rows
    for row in rows:
        assert row["prompt"].startswith("Solve this logic puzzle.")
        assert len(row["completions"]) == len(row["labels"]) > 0
    assert {label for row in rows for label in row["labels"]} == {True, False}
    assert len(run_cli("solve", parquet_path, "--json").stdout.splitlines()) == 6


@pytest.mark.parametrize(
    ("options", "message"), [((), "has no reasoning steps"), (("--transcripts",), "combined")]
)
def test_unsupported_step_labels_request_writes_no_file(tmp_path, options, message):
    path = tmp_path / "a.jsonl"
    result = run_cli("generate", DP, "-o", path, "-n", 1, "-j", 1, "--step-labels", *options)
    assert (result.exit_code, message in result.stderr, path.exists()) == (2, True, False)
