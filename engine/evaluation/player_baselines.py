"""`puzzles baseline`: every player on the same tasks, directly on the engine, with its CPU time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from engine.evaluation.episode import create_error_result
from engine.evaluation.errors import RequestError
from engine.evaluation.saved_runs.metadata import RunMetadata
from engine.evaluation.summary import RunSummarizer
from engine.game import AnyGame, Player, Task
from engine.metrics.aggregation import SummaryRow
from engine.metrics.baselines import get_comparison_value, play_task_baselines
from engine.metrics.episode_result import EpisodeResult


def compare_players(
    game: AnyGame, user_players: Mapping[str, Player], task_count: int, on_task: Callable[[], None]
) -> list[SummaryRow]:
    """Return a row for each built-in player and each of `user_players`, with `cpu_seconds`."""
    players = {**game.players, **user_players}
    summarizers = {
        name: RunSummarizer(
            RunMetadata(
                env=game.id,
                player=name,
                kind="built-in player" if name in game.players else "own player",
                settings=game.settings.model_dump(mode="json"),
                planned=task_count,
            )
        )
        for name in players
    }
    cpu_seconds = dict.fromkeys(players, 0.0)
    play_task_baselines(game, game.task(0))  # so that compilation is not timed
    for index in range(task_count):
        task, episodes = game.task(index), {}
        for name, player in players.items():
            start = time.process_time()
            episodes[name] = _play_task(game, task, player)
            cpu_seconds[name] += time.process_time() - start
        baselines = {
            name: get_comparison_value(game, episode.reward, episode.metrics)
            for name, episode in episodes.items()
            if name in game.players and episode.reward is not None
        }
        task_json = task.to_json()
        for name, episode in episodes.items():
            summarizers[name].add(
                replace(
                    episode, index=index, variant=task.variant, task=task_json, baselines=baselines
                )
            )
        on_task()
    return [
        summary.row
        | {"metrics": summarizer.totals[None].mean_metrics, "cpu_seconds": cpu_seconds[name]}
        for name, summarizer in summarizers.items()
        for summary in summarizer.build_summaries()
    ]


def _play_task(game: AnyGame, task: Task, player: Player) -> EpisodeResult:
    try:
        return EpisodeResult.from_score(game.score(task, game.play(task, player)))
    except RequestError as error:
        return create_error_result(error.code, error.message)
