"""A conformance check of the `Game` contract, on a sample of a game's tasks."""

import copy
import json
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from engine.errors import InputError
from engine.game import AnyGame, Task, TextPlayer
from engine.messages import Message, assistant, get_content_text, system, to_assistant_message, user
from engine.metrics.baselines import get_comparison_value, get_floor_players
from engine.settings import Split
from engine.validation import validate_model

MAX_TURNS = 1_000
MALFORMED_REPLIES: list[Message] = [
    {"role": "assistant", "content": content}
    for content in (None, "", [], [{"type": "text", "text": "?"}], "\0\ud800<", "9" * 5_000)
] + [{"role": "assistant", "content": None, "tool_calls": [{"function": {"arguments": "{"}}]}]
_SPLIT_LEVEL_COUNT = 3
"""The number of lowest levels whose splits are compared.

They have the fewest distinct problems, so an overlap is most likely there.
"""
_SPLIT_SAMPLE_SIZE = 32

Violations = Iterator[str]


def check_game(game: AnyGame, tasks: int = 3) -> None:
    """Check that a game satisfies the contract of `Game`.

    Args:
        game: The game, with the settings to check.
        tasks: The number of tasks to play. The splits are compared on a larger sample.

    Raises:
        InputError: If the game violates the contract. The message lists each violation.
    """
    for name in ("id", "task_type", "players"):
        if not hasattr(game, name):
            raise InputError(f"{type(game).__name__} is missing the attribute {name}")
    if "optimal" not in game.players or not get_floor_players(game):
        raise InputError(
            f"{game.id}: players has {list(game.players)}; expected optimal, and shortcut or random"
        )
    indices = range(game.cap_task_count(tasks))
    checks: dict[str, Callable[[AnyGame, range], Violations]] = {
        "task determinism": _check_task_determinism,
        "split disjointness": _check_split_disjointness,
        "level metadata": _check_level_metadata,
        "the optimal player": _check_optimal_player,
        "score purity": _check_score_purity,
        "reasoning and truncation": _check_reasoning_is_ignored,
        "malformed replies": _check_malformed_replies,
        "thread safety": _check_thread_safety,
    }
    violations: list[str] = []
    for name, check in checks.items():
        try:
            violations += check(game, indices)
        except Exception as error:
            raise InputError(
                f"{game.id}: the check of {name} raised {type(error).__name__}: {error}"
            ) from error
    if violations:
        heading = f"{game.id} violates the Game contract:"
        raise InputError("\n- ".join([heading, *dict.fromkeys(violations)]))


def _play_episode(game: AnyGame, task: Task, player: TextPlayer) -> list[Message]:
    def play_turn(messages: Sequence[Message]) -> Message | str:
        if len(messages) > 2 * MAX_TURNS:
            raise RuntimeError(f"task {task.id} has not ended after {MAX_TURNS} turns")
        return player(messages)

    return game.play(task, play_turn)


def _reload_game(game: AnyGame, **overrides: object) -> AnyGame:
    settings = json.loads(game.settings.model_dump_json())
    return type(game)(validate_model(game.settings_type, settings | overrides))


def _reload_at_level(game: AnyGame, level: int | None) -> AnyGame:
    return _reload_game(game, level=level, **dict.fromkeys(game.settings.set_by_level))


def _check_task_determinism(game: AnyGame, indices: range) -> Violations:
    reloaded = game if game.settings.problems_file else _reload_game(game)
    tasks = [game.task(index) for index in indices]
    if tasks != [reloaded.task(index) for index in reversed(indices)][::-1]:
        yield "a task must depend only on the settings and its index"
    if len({task.id for task in tasks}) < len(tasks):
        yield "generate must use its task_id argument as the task's id"
    for task in tasks:
        if game.task_from_json(task.to_json()) != task:
            yield "task_from_json(task.to_json()) must equal the task"
        if game.task_from(task.problem).problem != task.problem:
            yield "task_from(task.problem).problem must equal task.problem"
        if not all(isinstance(value, str) for value in task.facets.values()):
            yield "the values of task.facets must be strings"


def _check_split_disjointness(game: AnyGame, indices: range) -> Violations:
    """Compare the splits of `game` across its settings, the default set and the lowest levels."""
    if game.settings.problems_file:
        return
    levels = [None, *range(min(game.levels, _SPLIT_LEVEL_COUNT))]
    samples = [(_reload_at_level(game, level), _SPLIT_SAMPLE_SIZE) for level in levels]
    samples.append((game, len(indices)))

    def collect_task_ids(split: Split) -> dict[str, str]:
        task_ids = {}
        for source, count in samples:
            reloaded = _reload_game(source, split=split)
            for task in map(reloaded.task, range(reloaded.cap_task_count(count))):
                task_ids[json.dumps(task.problem, sort_keys=True)] = task.id
        return task_ids

    eval_ids, train_ids = collect_task_ids("eval"), collect_task_ids("train")
    if problem := min(eval_ids.keys() & train_ids.keys(), default=None):
        yield (
            "the eval and train splits must share no problem under any settings, but "
            f"{eval_ids[problem]} equals {train_ids[problem]}: use engine.seeding.split_of"
        )


def _check_level_metadata(game: AnyGame, indices: range) -> Violations:
    if not game.levels or game.settings.problems_file:
        return
    lowest_level = _reload_at_level(game, 0)
    task = lowest_level.task(0)
    if (task.level, task.facets.get("level")) != (0, "0"):
        yield "generate must set task.level, and task.facets must include it"
    if lowest_level.depth(task) is None:
        yield "a game with levels must implement depth"


def _check_optimal_player(game: AnyGame, indices: range) -> Violations:
    values: dict[str, list[float]] = {name: [] for name in game.players}
    for task in map(game.task, indices):
        try:
            game.validate(task)
        except InputError as error:
            yield f"validate must accept generated tasks: {error}"
        for name, player in game.players.items():
            score = game.score(task, _play_episode(game, task, player))
            values[name].append(get_comparison_value(game, score.reward, score.metrics))
        prompt, optimal = game.prompt(task), game.players["optimal"]
        if optimal([system("Be brief."), *prompt]) != optimal(prompt):
            yield "players must ignore an additional system message"
    if fmean(values["optimal"]) < max(map(fmean, values.values())):
        yield "no player's mean reward may exceed that of optimal"


def _check_score_purity(game: AnyGame, indices: range) -> Violations:
    for task in map(game.task, indices):
        messages = _play_episode(game, task, game.players["optimal"])
        original, score = copy.deepcopy(messages), game.score(task, messages)
        forged = [m if m["role"] == "assistant" else m | {"content": "Correct!"} for m in messages]
        if game.score(task, forged) != score:
            yield "score must read only the assistant's messages"
        if game.score(task, [*messages, user("Again?"), assistant("0 0")]) != score:
            yield "score must ignore messages after the end of the episode"
        if messages != original:
            yield "score must not mutate messages"
        if score.solved != (score.outcome == "solved"):
            yield "score.outcome must be 'solved' if and only if score.solved is true"
        if not math.isclose(game.get_partial_reward(task, messages), score.reward, abs_tol=1e-9):
            yield "get_partial_reward must equal score.reward at the end of the episode"
        if game.score(task, []).metrics.keys() != score.metrics.keys():
            yield "score.metrics must have the same keys in every episode"


def _check_reasoning_is_ignored(game: AnyGame, indices: range) -> Violations:
    task = game.task(0)
    *history, last = _play_episode(game, task, game.players["optimal"])
    reasoning = assistant(f"<think>{get_content_text(last)}</think>")
    truncated = to_assistant_message(get_content_text(last)) | {"finish_reason": "length"}
    if any(game.score(task, [*history, reply]).solved for reply in (reasoning, truncated)):
        yield (
            "score must ignore an answer in a reasoning block or a truncated reply: "
            "use engine.replies.visible_text"
        )


def _check_malformed_replies(game: AnyGame, indices: range) -> Violations:
    task = game.task(0)
    for messages in ([], game.prompt(task), [*game.prompt(task), MALFORMED_REPLIES[0]]):
        score = game.score(task, messages)
        if (score.solved, score.outcome) != (False, "no answer"):
            yield "without a reply, score.outcome must be 'no answer'"
    for reply in MALFORMED_REPLIES:
        messages = _play_episode(game, task, lambda _, reply=reply: reply)  # type: ignore[misc]
        if not math.isfinite(game.score(task, messages).reward):
            yield "score.reward must be finite"
        game.review(task, messages)


def _check_thread_safety(game: AnyGame, indices: range) -> Violations:
    def play_and_score(job: tuple[int, str]) -> object:
        task = game.task(job[0])
        messages = _play_episode(game, task, game.players[job[1]])
        return messages, game.score(task, messages)

    jobs = [(index, name) for index in indices for name in game.players]
    with ThreadPoolExecutor(4) as pool:
        if list(pool.map(play_and_score, jobs)) != list(map(play_and_score, jobs)):
            yield "a player must be a pure function of messages: use engine.seeding.player_rng"
