"""Scoring results that were produced elsewhere, and scoring a saved run again, as an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import engine
from engine.errors import InputError
from engine.evaluation.batch_results import get_result_id, parse_result
from engine.evaluation.episode import TokenLimits, create_error_result, score_transcript
from engine.evaluation.errors import ErrorCode, RequestError
from engine.evaluation.level_set import HARD_SAMPLE_SIZE
from engine.evaluation.saved_runs import storage
from engine.evaluation.saved_runs.metadata import Design, RunMetadata
from engine.evaluation.saved_runs.reader import SavedRun, find_runs, open_run
from engine.evaluation.schedules import Assignment, EpisodeBaselines, attach_task
from engine.evaluation.summary import Summary, list_rows, summarize_episodes, summarize_run
from engine.io.storage import Row, StoredRow, is_parquet, parse_row, read_stored_rows
from engine.messages import is_truncated
from engine.metrics.aggregation import SummaryRow
from engine.metrics.baselines import measure_level_baseline, play_task_baselines
from engine.metrics.episode_result import EpisodeResult
from engine.parallel.executors import map_on_cores
from engine.taskfile import RequestFailedError, grade_transcript, open_task
from engine.validation import prefix_errors

LocatedRow = tuple[str, StoredRow]
"""A row, after its file and line for an error message."""


@dataclass(frozen=True)
class _TaskToGrade:
    index: int
    task_row: Row
    results: list[LocatedRow]
    is_in_sweep: bool
    needs_depth: bool


def grade_results(
    results_path: Path,
    tasks_path: Path | None,
    *,
    model: str | None = None,
    output_directory: Path | None = None,
    worker_count: int | None = None,
    on_task: Callable[[], None] = lambda: None,
) -> list[SummaryRow]:
    """Join results to their tasks, score them, and return the rows of `puzzles eval --json`.

    A failed or missing result is an error, not a zero. Several results for a task are rollouts.

    Args:
        results_path: Batch output, or rows with an `id` and a `completion`, in any order.
        tasks_path: The task file. Without it, each result must hold its own task.
        model: The name to report. Default: the results' own, or else the file's name.
        output_directory: Save the run in a new directory under this one.
        worker_count: The number of processes. Default: one for each core.
        on_task: Called as each task is graded.

    Raises:
        InputError: If a row is invalid, or a result matches no task.
    """
    results = _index_results(results_path)
    tasks_by_env = _join_results(tasks_path or results_path, results, tasks_path is not None)
    model = model or _find_model_name(tasks_by_env.values()) or results_path.stem
    graded_runs = []
    for env, tasks in tasks_by_env.items():
        design = Design.SWEEP if tasks[0].is_in_sweep else Design.FIXED
        episodes: list[EpisodeResult] = []
        with closing(map_on_cores(_grade_task, tasks, worker_count)) as graded:
            for task_episodes in graded:
                episodes += task_episodes
                on_task()
        metadata = RunMetadata(env=env, player=model, design=design, planned=len(episodes))
        graded_runs.append((metadata, episodes))
    return _summarize_and_save(graded_runs, output_directory)


def _read_located_rows(path: Path) -> Iterator[LocatedRow]:
    unit = "row" if is_parquet(path) else "line"
    return ((f"{path}, {unit} {number}", stored) for number, stored in read_stored_rows(path))


def _index_results(path: Path) -> dict[str, list[LocatedRow]]:
    results: dict[str, list[LocatedRow]] = defaultdict(list)
    for location, stored in _read_located_rows(path):
        with prefix_errors(location):
            results[get_result_id(parse_row(stored))].append((location, stored))
    if not results:
        raise InputError(f"{path}: the file has no rows")
    return dict(results)


def _join_results(
    path: Path, results: dict[str, list[LocatedRow]], is_task_file: bool
) -> dict[str, list[_TaskToGrade]]:
    rows: dict[str, tuple[Row, str, str | None, int | None]] = {}
    for location, stored in _read_located_rows(path):
        with prefix_errors(location):
            row = parse_row(stored)
            if is_task_file and "body" in row and "task" not in row:
                raise InputError("this is a batch request; give --tasks the .tasks.jsonl beside it")
            game, task = open_task(row)
            task_id = get_result_id(row)
            if task_id in rows and rows[task_id][0]["task"] != row["task"]:
                raise InputError(f"two different tasks have the id {task_id!r}")
        rows[task_id] = {"env": game.id, "task": row["task"]}, game.id, task.variant, task.level
    if unknown := [task_id for task_id in results if task_id not in rows]:
        location, _ = results[unknown[0]][0]
        raise InputError(
            f"{location}: {path} has no task with the id {unknown[0]!r}; "
            f"{len(unknown):,} of {len(results):,} ids match no task"
        )
    levels_by_env: dict[str, set[int | None]] = defaultdict(set)
    for _, env, _, level in rows.values():
        levels_by_env[env].add(level)
    tasks_by_env: dict[str, list[_TaskToGrade]] = defaultdict(list)
    level_counts: Counter[tuple[str, str | None, int | None]] = Counter()
    for task_id, (task_row, env, variant, level) in rows.items():
        level_counts[env, variant, level] += 1
        tasks_by_env[env].append(
            _TaskToGrade(
                index=len(tasks_by_env[env]),
                task_row=task_row,
                results=results.get(task_id, []),
                is_in_sweep=len(levels_by_env[env]) > 1 and None not in levels_by_env[env],
                needs_depth=level_counts[env, variant, level] <= HARD_SAMPLE_SIZE,
            )
        )
    return tasks_by_env


def _find_model_name(task_lists: Iterable[list[_TaskToGrade]]) -> str | None:
    names: set[str | None] = set()
    for tasks in task_lists:
        for _, stored in (result for task in tasks for result in task.results):
            try:
                names.add(parse_result(parse_row(stored)).model)
            except RequestError:
                continue
    if len(known := sorted(filter(None, names))) > 1:
        raise InputError(
            f"the results are of several models ({', '.join(known)}); "
            "grade each model's file apart, or name them as one with -m"
        )
    return known[0] if known else None


def _grade_task(item: _TaskToGrade) -> list[EpisodeResult]:
    """Return an episode for each result in `item`, omitting failed requests that were retried."""
    game, task = open_task(item.task_row)
    attempts = [_grade_result(item.task_row, *result) for result in item.results]
    timed_out = any(attempt.timed_out for attempt in attempts)
    missing = create_error_result(ErrorCode.MISSING, "it has no result")
    episodes = [one for one in attempts if one.is_scored] or attempts[-1:] or [missing]
    episodes[-1] = replace(episodes[-1], timed_out=timed_out)
    level_baseline = None
    if item.is_in_sweep:
        level_baseline = measure_level_baseline(game, [task], int(item.needs_depth))
    baselines = EpisodeBaselines(play_task_baselines(game, task), level_baseline)
    return [
        attach_task(episode, Assignment(item.index, rollout), task, baselines)
        for rollout, episode in enumerate(episodes)
    ]


def _check_same_task(result_row: Row, task_row: Row) -> None:
    """Check that `result_row` and `task_row` have the same task.

    Ids do not depend on most settings, so the wrong task file may still have each id.
    """
    if "env" not in result_row or result_row.get("task") in (None, task_row["task"]):
        return
    if not open_task(result_row)[1].is_same_problem(open_task(task_row)[1]):
        raise InputError("its task differs from the one that has its id in --tasks")


def _grade_result(task_row: Row, location: str, stored: StoredRow) -> EpisodeResult:
    with prefix_errors(location):
        try:
            row = parse_row(stored)
            _check_same_task(row, task_row)
            result = parse_result(row)
            graded = grade_transcript(result.cells | task_row)
        except RequestError as error:
            return create_error_result(error.code, error.message)
        except TimeoutError as error:
            return create_error_result(ErrorCode.GRADING, str(error))
        except RequestFailedError as error:
            return create_error_result(ErrorCode.UNKNOWN, str(error))
    has_truncation = any(map(is_truncated, graded.messages))
    return EpisodeResult.from_score(
        graded.score, messages=graded.messages, truncated=has_truncation, tokens=result.usage
    )


def rescore_runs(
    path: Path, output_directory: Path | None = None, on_episode: Callable[[], None] = lambda: None
) -> list[SummaryRow]:
    """Score the runs at or below `path` again with this version. They are left unchanged.

    Args:
        path: A saved run, or a directory with runs below it.
        output_directory: Save the new scores in a new directory under this one.
        on_episode: Called as each episode is scored.

    Returns:
        The rows of `puzzles eval --json`.
    """
    rows = []
    runs = map(open_run, find_runs([path]))
    for _, siblings in groupby(runs, key=lambda run: (run.path.parent, run.metadata.player)):
        rescored = [
            (
                run.metadata.model_copy(update={"version": engine.__version__}),
                _rescore_episodes(run, on_episode),
            )
            for run in siblings
        ]
        rows += _summarize_and_save(rescored, output_directory)
    return rows


def _rescore_episodes(run: SavedRun, on_episode: Callable[[], None]) -> Iterator[EpisodeResult]:
    limits = TokenLimits(per_episode=run.metadata.max_episode_tokens)
    for episode in run.read_episodes():
        if episode.is_scored:
            is_over_budget = limits.is_exceeded(episode.tokens)
            task = run.parse_task(episode)
            score = score_transcript(run.game, task, episode.messages, is_over_budget)
            new = EpisodeResult.from_score(score)
            episode = replace(
                episode,
                reward=new.reward,
                solved=new.solved,
                outcome=new.outcome,
                metrics=new.metrics,
            )
        on_episode()
        yield episode


def _summarize_and_save(
    runs: Sequence[tuple[RunMetadata, Iterable[EpisodeResult]]], output_directory: Path | None
) -> list[SummaryRow]:
    summaries: list[Summary] = []
    directory = None
    for metadata, episodes in runs:
        if output_directory is None:
            summaries += summarize_episodes(metadata, episodes)
            continue
        if directory is None or (directory / metadata.env).exists():
            directory = storage.create_run_directory(output_directory, metadata.player)
        storage.write_run(directory / metadata.env, metadata, episodes)
        summaries += summarize_run(open_run(directory / metadata.env))
    return list_rows(summaries)
