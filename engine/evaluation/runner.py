"""The rollout runner: plays the episodes of several games under one concurrency limit."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from engine.evaluation.circuit_breaker import OutageBreaker
from engine.evaluation.episode import CallRunner, TokenLimits, create_error_result, play_episode
from engine.evaluation.errors import ErrorCode
from engine.evaluation.job import Job
from engine.evaluation.policy import Conversation
from engine.evaluation.schedules import Assignment, Schedule, attach_task
from engine.game import AnyGame, Task
from engine.metrics.episode_result import EpisodeResult

T = TypeVar("T")


@dataclass(frozen=True)
class _CallRunners:
    """The runners of one game's blocking calls: one per type of call, to prevent starvation."""

    tasks: CallRunner
    turns: CallRunner
    baselines: CallRunner


async def _run_inline(function: Callable[..., T], /, *args: Any) -> T:
    return function(*args)


def _create_thread_runner(stack: ExitStack, thread_count: int) -> CallRunner:
    executor = ThreadPoolExecutor(thread_count, thread_name_prefix="engine")
    stack.callback(executor.shutdown, wait=False, cancel_futures=True)

    def run_in_thread(function: Callable[..., T], /, *args: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(executor, function, *args)

    return run_in_thread


class Runner:
    """Plays every episode that the jobs' schedules assign.

    Args:
        jobs: One for each game. They take turns to start episodes.
        start_conversation: Returns the source of replies for one episode of a game.
        limits: The token limits.
        concurrency: The maximum number of episodes in flight, or None to play a local player's
            one at a time, which needs no event loop. Otherwise the engine's work runs in threads,
            so that generating tasks and compiling solvers overlap with requests.
        report_progress: Called after each episode.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        start_conversation: Callable[[AnyGame], Conversation],
        limits: TokenLimits,
        concurrency: int | None,
        report_progress: Callable[[], None],
    ) -> None:
        self.breaker = OutageBreaker()
        self._jobs = jobs
        self._start_conversation = start_conversation
        self._limits = limits
        self._concurrency = concurrency
        self._report_progress = report_progress
        self._rotation = deque((job, schedule) for job in jobs for schedule in job.schedules)

    async def run_jobs(self) -> None:
        """Play episodes until every schedule is exhausted or the outage circuit breaker trips."""
        if self._concurrency is None:
            await self._run_sequentially()
        else:
            await self._run_concurrently(self._concurrency)

    async def _run_sequentially(self) -> None:
        for job, schedule, assignment in self._take_assignments(sys.maxsize):
            task = schedule.get_task(assignment.task_index)
            episode = await self._play_task(job, task, _run_inline)
            baselines = schedule.get_baselines(assignment.task_index)
            self._record_episode(job, schedule, attach_task(episode, assignment, task, baselines))

    async def _run_concurrently(self, concurrency: int) -> None:
        pending: dict[asyncio.Task[EpisodeResult], tuple[Job, Schedule]] = {}
        completed: asyncio.Queue[asyncio.Task[EpisodeResult]] = asyncio.Queue()
        with ExitStack() as stack:
            runners = {job: self._create_call_runners(stack) for job in self._jobs}
            try:
                while not self.breaker.is_tripped:
                    free_slots = concurrency - len(pending)
                    for job, schedule, assignment in self._take_assignments(free_slots):
                        episode = self._play_assignment(job, schedule, assignment, runners[job])
                        future = asyncio.create_task(episode)
                        future.add_done_callback(completed.put_nowait)
                        pending[future] = job, schedule
                    if not pending:
                        return
                    self.breaker.record_concurrency(len(pending))
                    future = await completed.get()
                    job, schedule = pending.pop(future)
                    self._record_episode(job, schedule, future.result())
            finally:
                for future in pending:
                    future.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

    def _record_episode(self, job: Job, schedule: Schedule, episode: EpisodeResult) -> None:
        # A resumed run plays its saved timeouts first. That they time out again is no outage.
        if not (episode.error_code == ErrorCode.TIMEOUT and job.has_saved_timeout(episode)):
            self.breaker.record_episode(episode)
        job.record_episode(schedule, episode)
        self._report_progress()

    def _create_call_runners(self, stack: ExitStack) -> _CallRunners:
        return _CallRunners(*(_create_thread_runner(stack, count) for count in (2, 4, 1)))

    def _take_assignments(self, count: int) -> Iterator[tuple[Job, Schedule, Assignment]]:
        """Yield up to `count` assignments, from the schedules in rotation."""
        idle_count = 0
        while count > 0 and idle_count < len(self._rotation):
            job, schedule = self._rotation[0]
            self._rotation.rotate(-1)
            is_rejected = job.breaker.is_tripped(self.breaker.failure_limit)
            if is_rejected or (assignment := schedule.take_assignment()) is None:
                idle_count += 1
            else:
                count, idle_count = count - 1, 0
                yield job, schedule, assignment

    async def _play_assignment(
        self, job: Job, schedule: Schedule, assignment: Assignment, runners: _CallRunners
    ) -> EpisodeResult:
        task = await runners.tasks(schedule.get_task, assignment.task_index)
        baselines = asyncio.ensure_future(
            runners.baselines(schedule.get_baselines, assignment.task_index)
        )
        try:
            episode = await self._play_task(job, task, runners.turns)
            return attach_task(episode, assignment, task, await baselines)
        finally:
            baselines.cancel()

    async def _play_task(self, job: Job, task: Task, run: CallRunner) -> EpisodeResult:
        conversation = self._start_conversation(job.game)
        try:
            return await play_episode(job.game, task, conversation, self._limits, run)
        except TimeoutError as error:  # a game's wall-clock limit on grading
            return create_error_result(ErrorCode.GRADING, str(error))
