"""The mapping from row indices to tasks, in a file that mixes games and levels."""

from collections.abc import Iterator, Mapping, Sequence

from engine.errors import InputError
from engine.game import AnyGame
from engine.taskfile.weighted_schedule import WeightedSchedule
from engine.validation import prefix_errors


class TaskSelection:
    """Games are scheduled by weight, and each game cycles through its levels.

    A row depends only on its index, so a file can be written in shards. Rows past the end of a
    game's fixed task set are omitted.
    """

    def __init__(
        self,
        games: Sequence[AnyGame],
        weights: Mapping[str, float] | None = None,
        levels: range | None = None,
    ) -> None:
        self._schedule = WeightedSchedule([game.id for game in games], weights)
        self._games_by_env: dict[str, list[AnyGame]] = {}
        for game in games:
            with prefix_errors(game.id):
                leveled = [game] if levels is None else _create_level_games(game, levels)
                self._games_by_env[game.id] = leveled

    @property
    def size(self) -> int:
        """The total size of the games that have a positive weight."""
        weights = self._schedule.weights
        return sum(games[0].size for env, games in self._games_by_env.items() if weights[env])

    def count_tasks(self, rows: range) -> int:
        """Return how many of `rows` have a task."""
        return sum(
            game.cap_task_count(self._schedule.count_entries(env, rows.stop))
            - game.cap_task_count(self._schedule.count_entries(env, rows.start))
            for env, (game, *_) in self._games_by_env.items()
        )

    def select_tasks(self, rows: range) -> Iterator[tuple[AnyGame, int]]:
        """Yield the game, at its level, and the task index for each of `rows` that has a task."""
        remaining_count = self.count_tasks(rows)
        for row in rows:
            if not remaining_count:
                return
            env, occurrence = self._schedule.get_entry(row)
            task_index, level_index = divmod(occurrence, len(self._games_by_env[env]))
            game = self._games_by_env[env][level_index]
            if task_index < game.cap_task_count(task_index + 1):
                remaining_count -= 1
                yield game, task_index


def _create_level_games(game: AnyGame, levels: range) -> list[AnyGame]:
    """Return `game` at each of `levels` that it has, since games differ in level count."""
    if game.settings.level is not None:
        raise InputError(
            f"--levels cannot be combined with the setting level, got level={game.settings.level}"
        )
    available = range(levels.start, min(levels.stop, game.levels))
    return [game.at_level(level) for level in available or levels[:1]]
