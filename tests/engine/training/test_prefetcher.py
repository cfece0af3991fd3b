"""Tests of task prefetching by a curriculum's workers."""

import math
import multiprocessing
import pickle
from concurrent.futures import Executor, Future

import psutil
import pytest

import engine
from engine.errors import RunError
from engine.parallel import worker_pool

DP = "dynamic-programming"
GAMES = {DP: {"problem_types": ["path_counting", "lcs"]}, "vf-thick-fog": {}}
PATHS = {DP: {"problem_types": "path_counting"}}


def simulate_training(curriculum, step_count=4):
    """Return `curriculum`'s tasks for a learner that gains two levels a step, with mixed groups."""
    history = []
    for step in range(step_count):
        for _, task in curriculum.draw_batch(12):
            curriculum.report_group(task, [task.level <= 2 * step, task.level <= 2 * step + 1])
            history.append(task)
    return history


@pytest.fixture
def generated_ids(monkeypatch):
    """Replace the worker processes with an executor that runs each call when it is submitted."""
    task_ids = []

    class ImmediateExecutor(Executor):
        def submit(self, function, *arguments):
            future = Future()
            future.set_result(function(*arguments))
            task_ids.extend(task.id for task in future.result()[0])
            return future

    monkeypatch.setattr(worker_pool, "ProcessPool", lambda worker_count: ImmediateExecutor())
    return task_ids


@pytest.fixture
def list_workers():
    existing = set(psutil.Process().children())
    return lambda: list(set(psutil.Process().children()) - existing)


def test_next_batch_is_prefetched_while_the_horizon_moves(generated_ids):
    curriculum = engine.Curriculum(PATHS, max_repeats=0, worker_count=1)
    miss_counts = []
    for step in range(16):
        prefetched_ids = set(generated_ids)
        tasks = [task for _, task in curriculum.draw_batch(16)]
        miss_counts.append(sum(task.id not in prefetched_ids for task in tasks))
        for task in tasks:
            solved_count = 8 / (1 + math.exp(task.level - 3 - step / 3))
            curriculum.report_group(task, [index + 0.5 < solved_count for index in range(8)])
    # The first steps jump several levels. Later, only a draw in the posterior's tail can miss.
    assert sum(miss_counts[4:]) <= 0.02 * 12 * 16
    assert min(task.level for task in tasks) >= 7
    assert len(generated_ids) == len(set(generated_ids))


def test_collect_rollouts_prefetches_after_the_horizon_jumps(generated_ids):
    curriculum = engine.Curriculum(PATHS, worker_count=1)
    player = engine.load(DP).players["optimal"]
    engine.collect_rollouts(curriculum, lambda batch: list(map(player, batch)), task_count=8)
    prefetched_ids = set(generated_ids)
    tasks = [task for _, task in curriculum.draw_batch(8)]
    assert max(task.level for task in tasks) > 3
    assert {task.id for task in tasks} <= prefetched_ids


def test_prefetching_does_not_change_the_state(generated_ids):
    curriculum = engine.Curriculum(GAMES, worker_count=1)
    expected = curriculum.to_json()
    curriculum.prefetch_batch(6)
    assert curriculum.to_json() == expected
    assert generated_ids[:6] == [task.id for _, task in engine.Curriculum(GAMES).draw_batch(6)]


@pytest.mark.slow
def test_tasks_do_not_depend_on_workers_closing_or_pickling(list_workers):
    reference = engine.Curriculum(GAMES)
    with engine.Curriculum(GAMES, worker_count=2) as curriculum:
        assert simulate_training(curriculum) == simulate_training(reference)
        assert len(list_workers()) == 2
        pickled = pickle.dumps(curriculum)
    assert not list_workers()
    expected = simulate_training(reference, 1)
    for instance in (curriculum, pickle.loads(pickled)):
        with instance:
            assert simulate_training(instance, 1) == expected
            assert len(list_workers()) == 2
    assert not list_workers()


@pytest.mark.slow
def test_killed_worker_raises_run_error_and_is_replaced(list_workers):
    with engine.Curriculum(PATHS, worker_count=1) as curriculum:
        curriculum.draw()
        list_workers()[0].kill()
        with pytest.raises(RunError, match="a worker process died"):
            curriculum.draw_batch(50)
        assert len(curriculum.draw_batch(3)) == 3


@pytest.mark.slow
def test_forked_daemon_child_starts_its_own_workers():
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with engine.Curriculum(PATHS, worker_count=1) as curriculum:
        curriculum.draw()
        child = context.Process(target=lambda: sender.send(simulate_training(curriculum, 2)))
        child.daemon = True
        child.start()
        assert receiver.poll(120)
        assert receiver.recv() == simulate_training(curriculum, 2)
        child.join()


@pytest.mark.slow
def test_dask_cluster_generates_the_same_tasks(tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, engine.Curriculum(PATHS, dask_address=cluster.scheduler_address) as curriculum:
        assert simulate_training(curriculum) == simulate_training(engine.Curriculum(PATHS))
