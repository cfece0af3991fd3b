"""Finding and opening saved runs, in the native format or in verifiers' format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import engine
from engine.errors import InputError
from engine.evaluation.level_set import TaskBaselineSource
from engine.evaluation.saved_runs import storage, verifiers_traces
from engine.evaluation.saved_runs.metadata import Design, RunMetadata
from engine.evaluation.saved_runs.storage import EPISODES_FILE, METADATA_FILE
from engine.evaluation.saved_runs.verifiers_traces import TRACES_FILE
from engine.game import AnyGame, Task
from engine.metrics.baselines import CEILING_PLAYER, FLOOR_PLAYERS, play_task_baselines
from engine.metrics.episode_result import EpisodeResult
from engine.validation import prefix_errors


@dataclass(frozen=True)
class SavedRun:
    path: Path
    metadata: RunMetadata
    is_native: bool
    """Whether the run is in the native format, as opposed to verifiers' format."""

    @cached_property
    def game(self) -> AnyGame:
        with prefix_errors(str(self.path)):
            return self.metadata.load_game()

    def parse_task(self, episode: EpisodeResult) -> Task:
        with prefix_errors(f"{self.path}: task {episode.index}"):
            task: Task = self.game.task_from_json(episode.task)
        return task

    def read_episodes(self, with_baselines: bool = True) -> Iterator[EpisodeResult]:
        """Yield the episodes one at a time.

        Args:
            with_baselines: Whether to play the baselines that a run by verifiers does not store.

        Raises:
            InputError: If a line is damaged.
        """
        if self.is_native:
            return map(self._check_episode, storage.read_episodes(self.path))
        return map(self._check_episode, self._import_episodes(with_baselines))

    def _import_episodes(self, with_baselines: bool) -> Iterator[EpisodeResult]:
        level_source = TaskBaselineSource(self.game)

        @lru_cache(maxsize=256)
        def play_baselines(task_json: str) -> dict[str, float]:
            return play_task_baselines(self.game, self.game.task_from_json(task_json))

        for episode in verifiers_traces.read_episodes(self.path):
            task = self.parse_task(episode)
            episode = replace(episode, variant=task.variant, level=task.level)
            if with_baselines and self.metadata.design is Design.FIXED:
                episode = replace(episode, baselines=play_baselines(episode.task))
            elif with_baselines and task.level is not None:
                episode = replace(episode, level_baseline=level_source.measure_baseline(task))
            yield episode

    def _check_episode(self, episode: EpisodeResult) -> EpisodeResult:
        """Validate the fields of `episode` that depend on the game and on the run's design."""
        game, has_levels = self.game, self.metadata.design is not Design.FIXED
        level_count = self.metadata.get_level_count()
        with prefix_errors(f"{self.path}: task {episode.index}"):
            if has_levels and episode.level not in range(level_count):
                raise InputError(f"level must be from 0 to {level_count - 1}, got {episode.level}")
            if has_levels and self.is_native and episode.level_baseline is None:
                raise InputError("level_baseline is missing")
            needs_baselines = self.is_native and self.metadata.design is not Design.ADAPTIVE
            if (needs_baselines or episode.baselines) and not (
                CEILING_PLAYER in episode.baselines and episode.baselines.keys() & FLOOR_PLAYERS
            ):
                raise InputError(f"baselines is incomplete: {episode.baselines}")
            for name in (game.luck_free_metric, game.horizon_metric if has_levels else None):
                if name and episode.is_scored and name not in episode.metrics:
                    raise InputError(f"the metric {name} is missing")
        return episode


def is_run_directory(path: Path) -> bool:
    return _is_native(path) or (path / TRACES_FILE).is_file()


def _is_native(path: Path) -> bool:
    return (path / METADATA_FILE).is_file() and (path / EPISODES_FILE).is_file()


def open_run(path: Path) -> SavedRun:
    """Open the run in the directory `path`, or raise `InputError`."""
    if _is_native(path):
        return SavedRun(path, storage.read_metadata(path), is_native=True)
    if not is_run_directory(path):
        raise InputError(f"{path}: not a saved run, which has {EPISODES_FILE} or {TRACES_FILE}")
    return SavedRun(path, verifiers_traces.read_metadata(path), is_native=False)


def find_runs(paths: Sequence[Path]) -> list[Path]:
    """Return each run that is one of `paths`, or is below one and has an episode, once.

    Raises:
        InputError: If a path holds no run.
    """
    return list({run.resolve(): run for path in paths for run in _find_runs_below(path)}.values())


def _find_runs_below(path: Path) -> list[Path]:
    if is_run_directory(path):
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such directory")
    files = [*path.rglob(EPISODES_FILE), *path.rglob(TRACES_FILE)]
    runs = {file.parent for file in files if file.stat().st_size and is_run_directory(file.parent)}
    if not runs:
        raise InputError(
            f"{path}: no saved run here; a run is a directory with {EPISODES_FILE} or {TRACES_FILE}"
        )
    ranks = {env: rank for rank, env in enumerate(engine.IDS)}
    return sorted(runs, key=lambda run: (run.parent, ranks.get(run.name, len(ranks)), run.name))
