"""Summaries of saved runs for a report, without their transcripts in memory."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from engine.errors import InputError
from engine.evaluation.saved_runs.metadata import Design
from engine.evaluation.saved_runs.reader import SavedRun, open_run
from engine.evaluation.summary import RunSummarizer, Summary
from engine.game import Task
from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.baselines import get_comparison_value
from engine.metrics.comparison import average_by_problem
from engine.metrics.episode_result import EpisodeResult
from engine.metrics.horizon import Horizon


class ReportRun:
    """One game of one evaluation.

    Args:
        path: The run's directory.
        needs_scores: Whether to play the baselines that a fixed run by verifiers does not store.

    Raises:
        InputError: If the run is damaged or has no episodes.
    """

    def __init__(self, path: Path, needs_scores: bool = True) -> None:
        self.saved: SavedRun = open_run(path)
        self.path, self.metadata, self.game = path, self.saved.metadata, self.saved.game
        self.qualifier = ""
        """The label that distinguishes this run from the same model's other runs of this game."""
        self.style_index = 0
        """The index of this run's color and marker in every chart."""
        self._tasks: dict[str, Task] = {}
        with_baselines = needs_scores or self.metadata.design is not Design.FIXED
        self.episodes = sorted(
            (replace(episode, messages=[]) for episode in self.saved.read_episodes(with_baselines)),
            key=lambda episode: (episode.index or 0, episode.rollout, episode.variant or ""),
        )
        if not self.episodes:
            raise InputError(f"{path}: the run has no episodes")
        summarizer = RunSummarizer(self.metadata, path)
        for episode in self.episodes:
            summarizer.add(episode)
        self.results = [Result(self, one, summarizer) for one in summarizer.build_summaries()]

    @property
    def model(self) -> str:
        prefix = "built-in:" if self.metadata.kind == "built-in player" else ""
        return prefix + self.metadata.player

    @property
    def label(self) -> str:
        return f"{self.model} ({self.qualifier})" if self.qualifier else self.model

    @property
    def is_adaptive(self) -> bool:
        return self.metadata.design is Design.ADAPTIVE

    @cached_property
    def key(self) -> str:
        """Identifies the run in the page's URL, whichever other runs the report has."""
        return compute_digest(str(self.path.resolve()), self.model)

    @cached_property
    def outcome_counts(self) -> Counter[str]:
        """The number of episodes with each outcome, including errors."""
        return Counter(episode.outcome for episode in self.episodes)

    def get_task(self, episode: EpisodeResult) -> Task:
        if episode.task not in self._tasks:
            self._tasks[episode.task] = self.saved.parse_task(episode)
        return self._tasks[episode.task]

    def aggregate_episodes(self, episodes: Iterable[EpisodeResult]) -> EpisodeAggregator:
        totals = EpisodeAggregator(self.game)
        for episode in episodes:
            totals.add(episode)
        return totals

    @cached_property
    def scores_by_problem(self) -> dict[str, tuple[float, float]]:
        """The scores, keyed by problem content.

        Runs may index a problem differently or vary its rules.
        """
        return average_by_problem(
            (self._serialize_problem(episode), self._get_score(episode), episode.timed_out)
            for episode in self.episodes
        )

    def _serialize_problem(self, episode: EpisodeResult) -> str:
        return json.dumps(self.get_task(episode).problem | {"id": None}, sort_keys=True)

    def _get_score(self, episode: EpisodeResult) -> float | None:
        if episode.reward is None:
            return None
        return get_comparison_value(self.game, episode.reward, episode.metrics)


@dataclass(frozen=True, eq=False)
class Result:
    """One row of a run's summary: all of a fixed run, or one variant of a run over levels."""

    run: ReportRun
    summary: Summary
    _summarizer: RunSummarizer = field(repr=False)

    @property
    def has_levels(self) -> bool:
        return self.run.metadata.design is not Design.FIXED

    @property
    def variant(self) -> str | None:
        return self.summary.row["variant"] if self.has_levels else None

    @property
    def part_name(self) -> str:
        """The game's id, followed by the variant if there is one."""
        return "/".join(filter(None, (self.run.game.id, self.variant)))

    @property
    def label(self) -> str:
        has_several = len(self.run.results) > 1
        return f"{self.run.label}, {self.variant}" if has_several else self.run.label

    @property
    def totals(self) -> EpisodeAggregator:
        return self._summarizer.totals[self.variant]

    @cached_property
    def horizons_by_budget(self) -> dict[int, Horizon]:
        return dict(self._summarizer.levels[self.variant].estimate_horizons_by_budget())


def compute_digest(*values: object) -> str:
    """Return a short hash of JSON-serializable `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
