"""One game's part of an evaluation: its schedules, its saved episodes and its running totals."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import engine
from engine.errors import InputError
from engine.evaluation.circuit_breaker import RejectionBreaker
from engine.evaluation.plan import Plan
from engine.evaluation.saved_runs import storage, verifiers_traces
from engine.evaluation.saved_runs.metadata import Design, PolicyKind, RunMetadata
from engine.evaluation.saved_runs.reader import SavedRun, is_run_directory, open_run
from engine.evaluation.schedules import (
    AdaptiveSchedule,
    Assignment,
    FixedSchedule,
    Schedule,
    attach_task,
)
from engine.evaluation.summary import RunSummarizer
from engine.game import AnyGame
from engine.metrics.episode_result import EpisodeResult


class Job:
    """One game's part of an evaluation.

    It validates its settings on creation, and writes nothing before `start`.
    """

    def __init__(self, plan: Plan, game: AnyGame, kind: PolicyKind) -> None:
        self.game = game
        task_count, levels = plan.count_tasks(game), plan.list_levels(game)
        self.schedules: list[Schedule]
        if plan.ladder:
            design, variants = Design.ADAPTIVE, game.variants
            self.schedules = [
                AdaptiveSchedule(variant_game, variant, task_count)
                for variant, variant_game in variants.items()
            ]
        else:
            design, variants = Design.SWEEP if levels else Design.FIXED, {}
            self.schedules = [FixedSchedule(game, task_count, plan.rollouts, levels)]
        self.metadata = RunMetadata(
            env=game.id,
            player=plan.policy_name,
            kind=kind,
            settings=game.settings.model_dump(mode="json"),
            sampling=plan.sampling,
            max_episode_tokens=plan.max_episode_tokens,
            design=design,
            level_count=game.levels or None,
            suite=plan.suite,
            rollouts=plan.rollouts,
            planned=plan.count_episodes(game),
            adaptive_variants=list(variants),
        )
        self.summarizer = RunSummarizer(self.metadata)
        self.breaker = RejectionBreaker()
        self._saved_run: SavedRun | None = None
        self._saved_timeouts: dict[tuple[str, int, int], EpisodeResult] = {}

    def check_saved_run(self, directory: Path) -> None:
        """Open the saved run in `directory` for resuming, if there is one.

        Raises:
            InputError: If one of its tasks differs from the task now generated at its index.
        """
        if not is_run_directory(directory):
            return
        self._saved_run = run = open_run(directory)
        # Hard tasks are slow to generate. The same generator needs only a spot check.
        is_same_generator = (
            run.metadata.version == engine.__version__
            and run.metadata.settings == self.metadata.settings
            and self.game.settings.problems_file is None
        )
        for episode in run.read_episodes(with_baselines=False):
            if episode.is_scored:
                self._check_task_unchanged(episode)
                if is_same_generator:
                    break

    def _check_task_unchanged(self, episode: EpisodeResult) -> None:
        with suppress(IndexError, InputError):
            task = self._find_schedule(episode).get_task(episode.index or 0)
            if task.is_same_problem(self.game.task_from_json(episode.task)):
                return
        raise InputError(
            f"--resume: task {episode.index} of {self.game.id} has changed since the run was "
            "started, with the problems file or with this package's version. The run is unchanged; "
            "start a new one"
        )

    def _find_schedule(self, episode: EpisodeResult) -> Schedule:
        for schedule in self.schedules:
            if schedule.owns_episode(episode):
                return schedule
        raise InputError(f"variant is {episode.variant!r}, expected one of {[*self.game.variants]}")

    def start(self, directory: Path) -> None:
        """Save in `directory` from now on, and restore the episodes that it already has."""
        self.summarizer.path = directory
        run = self._saved_run
        storage.write_run(directory, self.metadata, self._read_kept_episodes(run) if run else ())
        if run is None:
            return
        if not run.is_native:
            verifiers_traces.remove_unredacted_errors(directory)
        is_converted = (directory / verifiers_traces.TRACES_FILE).is_file()
        for schedule in self.schedules:
            episodes = filter(schedule.owns_episode, storage.read_episodes(directory))
            scored = (episode for episode in episodes if episode.is_scored)
            schedule.restore_episodes(scored, is_converted)
        for episode in storage.read_episodes(directory):
            if episode.is_scored:
                self.summarizer.add(episode)
                self.breaker.record_episode(episode)
            else:
                self._saved_timeouts[episode.key] = episode

    def _read_kept_episodes(self, run: SavedRun) -> Iterator[EpisodeResult]:
        """Read the episodes of `run`, without errors other than timeouts.

        A timeout is kept so that replaying its episode is recorded as a retry.
        """
        for episode in run.read_episodes(with_baselines=False):
            if not (episode.is_scored or episode.timed_out):
                continue
            if not run.is_native:
                assignment = Assignment(episode.index or 0, episode.rollout)
                baselines = self._find_schedule(episode).get_baselines(assignment.task_index)
                episode = attach_task(episode, assignment, run.parse_task(episode), baselines)
            yield episode

    def has_saved_timeout(self, episode: EpisodeResult) -> bool:
        """Return whether the resumed run has a timeout, and no score, for `episode.key`."""
        return episode.key in self._saved_timeouts

    def record_episode(self, schedule: Schedule, episode: EpisodeResult) -> None:
        """Save the finished `episode` of `schedule`, and add it to the totals."""
        if self.has_saved_timeout(episode):
            episode = replace(episode, timed_out=True)
        if self.summarizer.path is not None:
            storage.append_episode(self.summarizer.path, episode)
        self._saved_timeouts.pop(episode.key, None)
        self.summarizer.add(episode)
        self.breaker.record_episode(episode)
        schedule.report_episode(episode)

    def finish(self) -> None:
        """Add the saved timeouts that were not retried to the totals."""
        while self._saved_timeouts:
            self.summarizer.add(self._saved_timeouts.popitem()[1])

    def remove_unscheduled_episodes(self) -> None:
        """Move to a separate file the saved episodes that a finished, resumed schedule did not
        reach.

        They were chosen after errors that have now been replaced by scores. Without them the run
        equals one that had no errors.
        """
        directory = self.summarizer.path
        if self._saved_run is None or directory is None:
            return

        def is_scheduled(episode: EpisodeResult) -> bool:
            return self._find_schedule(episode).includes_episode(episode)

        unscheduled = list(filterfalse(is_scheduled, storage.read_episodes(directory)))
        if not unscheduled:
            return
        for episode in unscheduled:
            storage.append_episode(directory, episode, storage.UNSCHEDULED_FILE)
        storage.write_run(
            directory, self.metadata, filter(is_scheduled, storage.read_episodes(directory))
        )
        self.summarizer = RunSummarizer(self.metadata, directory)
        self._saved_timeouts.clear()
        for episode in storage.read_episodes(directory):
            self.summarizer.add(episode)

    @property
    def has_score(self) -> bool:
        return any(totals.scored_count for totals in self.summarizer.totals.values())
