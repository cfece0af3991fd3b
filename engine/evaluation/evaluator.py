"""Execution of a `Plan`: validation, playing its games, and saving and summarizing the runs."""

import logging
import resource
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import RunError
from engine.evaluation.episode import TokenLimits
from engine.evaluation.errors import ErrorCode
from engine.evaluation.job import Job
from engine.evaluation.plan import Plan
from engine.evaluation.players import PlayerConversation, load_player, wrap_user_player
from engine.evaluation.policy import Conversation
from engine.evaluation.progress import JobProgress, measure_progress
from engine.evaluation.runner import Runner
from engine.evaluation.saved_runs.metadata import PolicyKind
from engine.evaluation.saved_runs.storage import create_run_directory, lock_directory
from engine.evaluation.summary import list_rows
from engine.game import AnyGame, Player, TextPlayer
from engine.loader import load
from engine.metrics.aggregation import SummaryRow
from engine.validation import prefix_errors

if TYPE_CHECKING:
    from engine.evaluation.client.endpoint import Endpoint
    from engine.evaluation.client.model_client import ModelClient

LOGGER = logging.getLogger("engine.evaluation")
PROGRESS_INTERVAL_SECONDS = 1.0
PROGRESS_COST_FACTOR = 20
"""Progress updates are throttled to at most 1 / `PROGRESS_COST_FACTOR` of the run time."""
SPARE_FILE_DESCRIPTORS = 256

ProgressCallback = Callable[[Sequence[JobProgress]], None]


class IncompleteRunError(RunError):
    """An evaluation stopped early, or a game has no score. `rows` holds the partial results."""

    def __init__(self, message: str, rows: Sequence[SummaryRow] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


class Evaluator:
    """Checks the games, the player and the endpoint of `plan`, before anything is written."""

    def __init__(self, plan: Plan, player_function: TextPlayer | None = None) -> None:
        self._jobs: list[Job] = []
        self._players: dict[str, Player] = {}
        for env, settings in plan.settings.items():
            with prefix_errors(env):
                game = load(env, **settings)
                self._jobs.append(Job(plan, game, _get_policy_kind(plan, game)))
            if player_function is not None:
                self._players[game.id] = wrap_user_player(player_function, plan.policy_name)
            elif plan.player is not None:
                self._players[game.id] = load_player(game, plan.player)
        self._endpoint: Endpoint | None = None
        self._client: ModelClient | None = None
        if plan.model is not None:
            from engine.evaluation.client.endpoint import resolve_endpoint

            self._endpoint = resolve_endpoint(plan.base_url, plan.key_variable)
            plan = plan.model_copy(update={"base_url": self._endpoint.url})
        self._plan = plan
        self.resume_command: str | None = None
        """The command that continues the run, once it is being saved."""

    async def run_plan(
        self, parent: Path | None, resume: Path | None, on_progress: ProgressCallback | None
    ) -> list[SummaryRow]:
        """Run the plan, saving to the directory `resume`, a new one in `parent`, or nowhere."""
        async with AsyncExitStack() as stack:
            await self._connect_client(stack)
            directory = resume or (parent and create_run_directory(parent, self._plan.policy_name))
            if directory is not None:
                stack.enter_context(lock_directory(directory))
                self._start_saving(directory)
            self._log_token_limit()
            runner = self._create_runner(on_progress)
            failure = None
            try:
                await runner.run_jobs()
                if not runner.breaker.is_tripped:
                    for job in self._jobs:
                        job.remove_unscheduled_episodes()
            except RunError as error:
                failure = str(error)
        for job in self._jobs:
            job.finish()
        scored_jobs = [job for job in self._jobs if job.has_score]
        rows = list_rows([one for job in scored_jobs for one in job.summarizer.build_summaries()])
        if failure := failure or self._describe_failure(runner.breaker.is_tripped):
            raise IncompleteRunError(self._add_resume_hint(failure), rows)
        if self.resume_command and any(row.get("errors") for row in rows):
            LOGGER.info("To play the failed episodes again: %s", self.resume_command)
        return rows

    async def _connect_client(self, stack: AsyncExitStack) -> None:
        if self._endpoint is None:
            return
        from engine.evaluation.client.model_client import ModelClient

        plan = self._plan
        sampling = {name: value for name, value in plan.sampling.items() if name != "max_tokens"}
        _raise_open_file_limit(2 * plan.concurrency + SPARE_FILE_DESCRIPTORS)
        self._client = ModelClient(
            self._endpoint, plan.policy_name, sampling, timeout=plan.timeout, retries=plan.retries
        )
        stack.push_async_callback(self._client.close)
        await self._client.check_reachable()

    def _start_saving(self, directory: Path) -> None:
        # All are checked first, so that a run which cannot be resumed is left unchanged.
        for job in self._jobs:
            job.check_saved_run(directory / job.game.id)
        self._plan.save(directory)
        for job in self._jobs:
            job.start(directory / job.game.id)
        self.resume_command = f"puzzles eval --resume {shlex.quote(str(directory))}"
        action = f"Asking {self._endpoint.url}, and saving" if self._endpoint else "Saving"
        LOGGER.info("%s in %s", action, directory)

    def _log_token_limit(self) -> None:
        if self._client is not None and (budget := self._plan.max_episode_tokens):
            episode_count = sum(job.metadata.planned or 0 for job in self._jobs)
            LOGGER.info(
                "%s plays at most %s episodes of %s tokens: at most %s completion tokens.",
                self._plan.suite or "This run",
                *(f"{count:,}" for count in (episode_count, budget, episode_count * budget)),
            )

    def _create_runner(self, on_progress: ProgressCallback | None) -> Runner:
        plan, next_report_time = self._plan, 0.0

        def report_progress() -> None:
            nonlocal next_report_time
            if on_progress is not None and (start := time.monotonic()) >= next_report_time:
                on_progress([measure_progress(job.summarizer) for job in self._jobs])
                cost = time.monotonic() - start  # which grows with the number of episodes
                next_report_time = start + max(
                    PROGRESS_INTERVAL_SECONDS, PROGRESS_COST_FACTOR * cost
                )

        report_progress()
        if self._client is None:
            return Runner(
                self._jobs, self._start_conversation, TokenLimits(), None, report_progress
            )
        limits = TokenLimits(plan.sampling.get("max_tokens"), plan.max_episode_tokens)
        return Runner(
            self._jobs, self._start_conversation, limits, plan.concurrency, report_progress
        )

    def _start_conversation(self, game: AnyGame) -> Conversation:
        if self._client is None:
            return PlayerConversation(self._players[game.id])
        return self._client.start_conversation()

    def _describe_failure(self, has_outage: bool) -> str | None:
        """Return why the run is incomplete, with advice, or None if it is complete."""
        failed_jobs = self._jobs if has_outage else [j for j in self._jobs if not j.has_score]
        failing = [
            (job, totals)
            for job in failed_jobs
            for totals in job.summarizer.totals.values()
            if totals.errors
        ]
        if not failing:
            return None
        _, totals = max(failing, key=lambda pair: pair[1].errors.total())
        code, message = totals.most_common_error
        names = ", ".join(dict.fromkeys(job.game.id for job, _ in failing))
        location = f" at {self._endpoint.url}" if self._endpoint else ""
        cause = "requests keep failing" if has_outage else "every episode failed"
        advice = self._endpoint.get_advice(ErrorCode(code)) if self._endpoint else ""
        return f"{names}: stopped, as {cause}{location}: {message}\n{advice}".strip()

    def _add_resume_hint(self, message: str) -> str:
        if self.resume_command is None:
            return message
        saved = "The scores so far are saved. " if any(j.has_score for j in self._jobs) else ""
        return f"{message}\n{saved}To continue: {self.resume_command}"


def _get_policy_kind(plan: Plan, game: AnyGame) -> PolicyKind:
    if plan.model is not None:
        return "model"
    return "built-in player" if plan.player in game.players else "own player"


def _raise_open_file_limit(count: int) -> None:
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft_limit < count:
        with suppress(ValueError, OSError):  # beyond the hard limit, requests report the error
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard_limit))
