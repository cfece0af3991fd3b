"""Task selection and message conversion, shared by the verifiers and Inspect adapters."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import engine
from engine.game import AnyGame, Task
from engine.messages import Message, normalize_messages

# verifiers saves episodes through the default executor, which a few slow gradings would exhaust.
_EXECUTOR = ThreadPoolExecutor(max_workers=256, thread_name_prefix="engine")
_load_default_game = cache(engine.load)  # a task carries its rules, so settings are irrelevant


def iterate_tasks(game: AnyGame, ladder: bool, min_count: int = 0) -> Iterator[Task]:
    """Iterate over `game`'s task set, extended to `min_count` tasks if it is generated.

    With `ladder`, task `index` has level `index % game.levels`.
    """
    if not ladder:
        return map(game.task, range(max(game.size, game.cap_task_count(min_count))))
    if game.settings.level is not None:
        raise engine.InputError(f"level is {game.settings.level}, expected none with ladder=True")
    games = [game.at_level(level) for level in range(game.levels or 1)]  # raises if it has none
    count = min_count or max(game.eval_size, game.levels)
    return (games[index % game.levels].task(index // game.levels) for index in range(count))


@lru_cache(maxsize=256)
def _load_task(game_id: str, task_json: str) -> tuple[AnyGame, Task]:
    game = _load_default_game(game_id)
    return game, game.task_from_json(task_json)


async def call_game_method(game_id: str, task_json: str, name: str, *arguments: Any) -> Any:
    """Return `game.<name>(task, *arguments)`, computed on a thread so other rollouts continue."""

    def call_method() -> Any:
        game, task = _load_task(game_id, task_json)
        return getattr(game, name)(task, *arguments)

    return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, call_method)


def convert_message(source: Any, finish_reason: str | None = None) -> Message:
    """Convert `source`, either library's message, to the engine's format with `finish_reason`."""
    (message,) = normalize_messages([source])
    return message | {"finish_reason": finish_reason} if finish_reason else message
