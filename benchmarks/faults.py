"""Fault injection: `puzzles eval` against an unreliable server, and an audit of the saved run."""

import asyncio
import json
import math
import random
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from aiohttp import web
from aiohttp.typedefs import Handler

import engine
from benchmarks.measure import Measurement, Row
from benchmarks.processes import build_puzzles_command
from engine.evaluation.client.transport import SESSION_HEADER
from engine.evaluation.errors import ErrorCode
from engine.evaluation.saved_runs.reader import find_runs, open_run
from engine.evaluation.saved_runs.storage import EPISODES_FILE
from engine.game import AnyGame, Player
from engine.messages import Message, assistant_messages
from engine.metrics.episode_result import EpisodeResult
from tests.support.model_server import (
    add_usage,
    create_error_response,
    encode_event,
    encode_stream,
    serve_players,
)

MODEL = "unreliable"
FAULT_RATE = 0.1
ROLLOUT_COUNT = 4


class Fault(Enum):
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    DROPPED_CONNECTION = auto()
    EMPTY_BODY = auto()
    NO_CHOICES = auto()
    EMPTY_REPLY_WITHOUT_TOKENS = auto()
    HANG = auto()
    GATEWAY_TIMEOUT = auto()
    BROKEN_STREAM = auto()
    ERROR_EVENT = auto()
    FILTERED = auto()
    EMPTY_REPLY = auto()
    TRUNCATED_REPLY = auto()


TIMEOUT_FAULTS = {Fault.HANG, Fault.GATEWAY_TIMEOUT, Fault.BROKEN_STREAM, Fault.ERROR_EVENT}
MODEL_FAULTS = {Fault.EMPTY_REPLY, Fault.TRUNCATED_REPLY}
"""These are scored. `FILTERED` is an error, and a retry must recover from every other fault."""


def run_benchmark(quick: bool) -> Iterator[Row]:
    task_count = 50 if quick else 500
    game = engine.load("logic-puzzle-solver")
    injector, player = FaultInjector(), memoize_player(game.players["optimal"])
    middlewares = [injector.inject_fault, add_usage]
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_players({MODEL: player}, middlewares) as url,
    ):
        arguments = f"eval {game.id} -m {MODEL} -b {url} -n {task_count} -r {ROLLOUT_COUNT} -c 128"
        command = [*build_puzzles_command(), *arguments.split(), "--timeout", "10", "-o", directory]
        peak_megabytes = measure_memory_by_quarter(command, Path(directory))
        (run_directory,) = find_runs([Path(directory)])
        counts = audit_run(game, player, run_directory, injector, task_count)
    episode_count = task_count * ROLLOUT_COUNT
    yield Measurement("Faults injected", injector.fault_counts.total(), "faults")
    yield Measurement("Saved exactly once", counts["saved"], "episodes", at_least=episode_count)
    yield Measurement("Replies filtered", injector.fault_counts[Fault.FILTERED], "replies")
    yield Measurement("Counted as errors", counts["errors"], "episodes")
    yield Measurement("Counted as timeouts", counts["timeouts"], "episodes")
    if not quick:  # a short run ends before its memory reaches a steady state
        growth = 100 * (peak_megabytes[3] / peak_megabytes[1] - 1)
        yield Measurement("Peak memory", max(peak_megabytes), "MB")
        yield Measurement("Memory growth, second quarter to last", growth, "%", at_most=5)


def memoize_player(player: Player) -> Player:
    """Return `player` with its replies cached, so that a task's rollouts are solved once."""
    replies: dict[tuple[str, ...], Message] = {}

    def get_reply(messages: Sequence[Message]) -> Message:
        key = tuple(message.get("content") or "" for message in messages)
        if key not in replies:
            replies[key] = player(messages)
        return dict(replies[key])

    return get_reply


class FaultInjector:
    """Replaces the fraction `FAULT_RATE` of responses with each `Fault` in rotation."""

    def __init__(self) -> None:
        self.fault_counts: Counter[Fault] = Counter()
        self.faults_by_session: dict[str, set[Fault]] = defaultdict(set)
        self._rng = random.Random(0)

    @web.middleware
    async def inject_fault(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request)
        if request.method != "POST":
            return response
        completion, session_id = json.loads(response.text), request.headers[SESSION_HEADER]
        # The reasoning is saved and not scored, so it links a saved episode to its faults.
        completion["choices"][0]["message"]["reasoning_content"] = session_id
        if self._rng.random() >= FAULT_RATE:
            return web.json_response(completion)
        fault = list(Fault)[self.fault_counts.total() % len(Fault)]
        self.fault_counts[fault] += 1
        self.faults_by_session[session_id].add(fault)
        return await create_faulty_response(fault, request, completion)


async def create_faulty_response(
    fault: Fault, request: web.Request, completion: dict[str, Any]
) -> web.StreamResponse:
    choice = completion["choices"][0]
    message = choice["message"]
    match fault:
        case Fault.RATE_LIMIT:
            return create_error_response(429, "injected")
        case Fault.SERVER_ERROR:
            return create_error_response(500, "injected")
        case Fault.GATEWAY_TIMEOUT:
            return create_error_response(504, "injected")
        case Fault.HANG:
            await asyncio.Future()  # cancelled when the client disconnects
        case Fault.EMPTY_BODY:
            return web.Response(content_type="application/json")
        case Fault.DROPPED_CONNECTION:
            request.transport.abort()
        case Fault.BROKEN_STREAM | Fault.ERROR_EVENT:
            response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await response.prepare(request)
            await response.write(b"".join(encode_stream(completion, 16, has_usage=False)[:3]))
            if fault is Fault.ERROR_EVENT:
                await response.write(encode_event({"error": {"code": 502, "message": "injected"}}))
            else:
                request.transport.close()
            return response
        case Fault.NO_CHOICES:
            completion["choices"] = []
        case Fault.EMPTY_REPLY_WITHOUT_TOKENS:
            choice["message"], completion["usage"] = {"role": "assistant"}, None
        case Fault.FILTERED:
            choice.update(message={"role": "assistant"}, finish_reason="content_filter")
        case Fault.EMPTY_REPLY:
            message["content"] = None
        case Fault.TRUNCATED_REPLY:
            message["content"] = message["content"][: len(message["content"]) // 2]
            choice["finish_reason"] = "length"
    return web.json_response(completion)


def audit_run(
    game: AnyGame, player: Player, directory: Path, injector: FaultInjector, task_count: int
) -> Counter[str]:
    """Count the saved episodes, errors and timeouts. Raise if any is lost, repeated or wrong."""

    @cache
    def compute_optimal_reward(index: int) -> float:
        task = game.task(index)
        return game.score(task, game.play(task, player)).reward

    def is_correct(episode: EpisodeResult, faults: set[Fault]) -> bool:
        if episode.reward is None:
            return episode.error_code == ErrorCode.CONTENT_FILTER
        if Fault.FILTERED in faults or (faults & TIMEOUT_FAULTS and not episode.timed_out):
            return False
        if episode.truncated != (Fault.TRUNCATED_REPLY in faults):
            return False
        return bool(faults & MODEL_FAULTS) or math.isclose(
            episode.reward, compute_optimal_reward(episode.index)
        )

    counts: Counter[str] = Counter()
    keys = []
    for episode in open_run(directory).read_episodes():
        replies = assistant_messages(episode.messages)
        faults = injector.faults_by_session[replies[0]["reasoning_content"]] if replies else set()
        if not is_correct(episode, faults):
            raise AssertionError(
                f"task {episode.index} has reward {episode.reward} and error "
                f"{episode.error_message!r} after the faults {faults}"
            )
        keys.append((episode.index, episode.rollout))
        counts.update(saved=1, errors=episode.reward is None, timeouts=episode.timed_out)
    expected_keys = [divmod(index, ROLLOUT_COUNT) for index in range(task_count * ROLLOUT_COUNT)]
    if sorted(keys) != expected_keys:
        raise AssertionError(f"expected {len(expected_keys)} distinct episodes, got {len(keys)}")
    if counts["errors"] != (filtered_count := injector.fault_counts[Fault.FILTERED]):
        raise AssertionError(f"expected {filtered_count} errors, got {counts['errors']}")
    return counts


def measure_memory_by_quarter(command: list[str], output_directory: Path) -> list[float]:
    """Run `command`, and return its peak RSS in MB during each quarter of its output, and after."""
    samples = []
    with (
        tempfile.TemporaryFile() as stderr,
        psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as process,
    ):
        while process.poll() is None:
            saved_bytes = sum(file.stat().st_size for file in output_directory.rglob(EPISODES_FILE))
            samples.append((saved_bytes, process.memory_info().rss / 1e6))
            time.sleep(0.1)
        if process.returncode:
            stderr.seek(0)
            raise AssertionError(stderr.read().decode())
    peaks = [0.0] * 5
    for saved_bytes, megabytes in samples:
        quarter = 4 * saved_bytes // samples[-1][0]
        peaks[quarter] = max(peaks[quarter], megabytes)
    return peaks
