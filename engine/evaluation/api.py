"""`engine.run_evaluation`, the Python API of `puzzles eval`."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import engine
from engine.errors import InputError
from engine.evaluation.evaluator import LOGGER, Evaluator, ProgressCallback
from engine.evaluation.plan import create_plan, merge_sampling, read_plan, update_plan
from engine.evaluation.players import get_function_name
from engine.game import TextPlayer
from engine.metrics.aggregation import SummaryRow
from engine.registry import get_game_class

T = TypeVar("T")
GameSelection = str | Iterable[str] | Mapping[str, Mapping[str, Any]]

DEFAULT_OUTPUT_DIRECTORY = Path("outputs")


def run_evaluation(
    envs: GameSelection | None = None,
    *,
    model: str | None = None,
    base_url: str | None = None,
    player: str | TextPlayer | None = None,
    task_count: int | None = None,
    rollout_count: int | None = None,
    ladder: bool = False,
    levels: tuple[int, int] | None = None,
    suite: str | None = None,
    max_tokens: int | None = None,
    max_episode_tokens: int | None = None,
    temperature: float | None = None,
    sampling: Mapping[str, Any] | None = None,
    key_variable: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    save: bool = False,
    output_directory: str | PathLike[str] | None = None,
    resume: str | PathLike[str] | None = None,
    on_progress: ProgressCallback | None = None,
) -> list[SummaryRow]:
    """Evaluate a model or a player. This blocks, and may be called inside a running event loop.

    Args:
        envs: A game id, several ids, or a mapping from each id to its settings. Default: all games.
        model: The name of a model behind an OpenAI-compatible API.
        base_url: That API's URL. Default: `$OPENAI_BASE_URL`.
        player: In place of a model: a built-in player's name, a `module:function`, or a function
            from the messages to a reply. Default: `optimal`.
        task_count: Tasks of each game; with `ladder`, episodes of each variant.
        rollout_count: Episodes of each task. Default: 1.
        ladder: Choose each task's level adaptively, to find the horizon.
        levels: The first and the last level of a fixed sweep.
        suite: A frozen benchmark, such as `standard-v1`. It fixes the games, counts and budget.
        max_tokens: The limit on completion tokens for each reply.
        max_episode_tokens: The limit on completion tokens for a whole episode.
        temperature: The sampling temperature.
        sampling: Other parameters to send with each request.
        key_variable: The environment variable that holds the key. Default: `OPENAI_API_KEY`.
        concurrency: The maximum number of episodes in flight, over all games. Default: 32.
        timeout: The longest silence of a request, in seconds. Default: 1200.
        retries: How often a failed request is repeated. Default: 5.
        save: Save a player's run. A model's run is always saved.
        output_directory: Save in a new directory under this one. Default: `outputs`.
        resume: The directory of a run to finish, or to extend with a larger `task_count`.
        on_progress: Called about once a second with a `JobProgress` for each game.

    Returns:
        The rows that `puzzles eval --json` prints: one for each game or, over several levels, for
        each variant. A suite's score is the last row.

    Raises:
        InputError: If an argument is invalid, or conflicts with the run to resume.
        RunError: If the endpoint is unreachable or the run cannot be completed. Once episodes have
            been played it is an `IncompleteRunError`, whose `rows` hold the scores so far.
    """
    if resume is not None and output_directory is not None:
        raise InputError(
            "--resume saves in the run's own directory, so it cannot be combined with -o"
        )
    player_function = player if callable(player) else None
    options = {
        "settings": None if envs is None else _normalize_selection(envs),
        "model": model,
        "player": get_function_name(player) if callable(player) else player,
        "tasks": task_count,
        "rollouts": rollout_count,
        "ladder": ladder or None,
        "levels": levels,
        "suite": suite,
        "sampling": merge_sampling(sampling or {}, max_tokens, temperature) or None,
        "max_episode_tokens": max_episode_tokens,
        "base_url": base_url,
        "key_variable": key_variable,
        "concurrency": concurrency,
        "timeout": timeout,
        "retries": retries,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if resume is not None:
        plan = update_plan(read_plan(Path(resume)), given)
    else:
        if model is None:
            given.setdefault("player", "optimal")
        if suite is None and envs is None:
            given["settings"] = {env: {} for env in list_default_games(ladder or bool(levels))}
        plan = create_plan(given)
    parent = None
    if output_directory is not None or save or model is not None:
        parent = Path(output_directory or DEFAULT_OUTPUT_DIRECTORY)
    evaluator = Evaluator(plan, player_function)
    resume_directory = None if resume is None else Path(resume)
    run = _run_without_loop if plan.model is None else _run_coroutine
    try:
        return run(evaluator.run_plan(parent, resume_directory, on_progress))
    except KeyboardInterrupt:
        if evaluator.resume_command:
            LOGGER.warning("Interrupted. To continue: %s", evaluator.resume_command)
        raise


def list_default_games(needs_levels: bool) -> list[str]:
    """Return the ids of all installed games or, if `needs_levels`, of those with levels."""
    return [
        env for env in engine.IDS if not needs_levels or get_game_class(env).settings_type.levels
    ]


def _normalize_selection(envs: GameSelection) -> dict[str, Mapping[str, Any]]:
    if isinstance(envs, str):
        envs = [envs]
    if not isinstance(envs, Mapping):
        envs = {env: {} for env in envs}
    for env in envs:
        if not isinstance(env, str):
            raise InputError(f"envs must hold game ids, got {type(env).__name__}")
    return {get_game_class(env).id: settings for env, settings in envs.items()}


def _run_without_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a `coroutine` that never suspends, so that a user's player can call `asyncio.run`."""
    with closing(coroutine):
        try:
            coroutine.send(None)
        except StopIteration as stop:
            result: T = stop.value
            return result
    raise RuntimeError("the coroutine suspended, but it has no event loop")


def _run_coroutine(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` to completion, in a thread if this one already has a running loop."""
    if not _has_running_loop():
        return asyncio.run(coroutine)
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as executor:
        task = loop.create_task(coroutine)
        try:
            return executor.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)  # which matters after a KeyboardInterrupt


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
