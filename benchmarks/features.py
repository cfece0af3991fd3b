"""The CPU seconds of whole commands and training calls, each on a small and a large input.

A command's time is from launch, with compiled kernels. The model is `play_short_prompts` behind a
loopback server, whose time is excluded. `INSPECT_PATH` names the `inspect` executable of an
environment that has this package.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import engine
from benchmarks.measure import Row, Skipped, TableRow, measure_cpu_time
from benchmarks.processes import build_puzzles_command, measure_command
from benchmarks.rollouts import MODEL
from benchmarks.workloads import LOGIC_ID, play_short_prompts
from engine.evaluation.saved_runs.storage import EPISODES_FILE
from engine.messages import Message
from tests.support.model_server import add_usage, serve_players

INSPECT_VARIABLE = "INSPECT_PATH"
KEY_VARIABLE = "MOCK_API_KEY"
DP_ID = "dynamic-programming"
SMALL_COUNT = 10


def run_benchmark(quick: bool) -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_players({MODEL: play_short_prompts}, [add_usage]) as url,
    ):
        runner = FeatureRunner(Path(directory), url)
        cases: list[tuple[str, Callable[[int], float], int]] = [
            ("`engine.run_evaluation`, DP", runner.call_run_evaluation, 100),
            ("`puzzles eval`, DP", partial(runner.evaluate_model, DP_ID), 100),
            ("`--ladder`, logic", partial(runner.evaluate_model, f"{LOGIC_ID} --ladder"), 100),
            (
                "`--levels 5-14`, logic",
                partial(runner.evaluate_model, f"{LOGIC_ID} --levels 5-14"),
                100,
            ),
            ("`generate --format openai-batch`, DP", runner.generate_batch, 500),
            ("`grade --tasks`, those results", runner.grade_batch, 500),
            ("`report`, that run as HTML", runner.report_batch, 500),
            ("`generate --step-labels`", runner.generate_step_labels, 500),
            ("`engine.collect_rollouts`, logic, groups of 8", measure_rollout_collection, 100),
        ]
        if vf_run := shutil.which("vf-run", path=Path(sys.executable).parent):
            cases.append(("`vf-run`, DP", partial(runner.run_verifiers, vf_run), 100))
        else:
            yield Skipped("vf-run", "the verifiers extra is not installed")
        if inspect := os.environ.get(INSPECT_VARIABLE):
            cases.append(("`inspect eval`, DP", partial(runner.run_inspect, inspect), 100))
        else:
            yield Skipped("Inspect", f"{INSPECT_VARIABLE} is not set")
        for name, measure_seconds, large_count in cases:
            cells = {f"{SMALL_COUNT} tasks": measure_seconds(SMALL_COUNT)}
            if not quick:
                cells |= {"Large": measure_seconds(large_count), "Its tasks": large_count}
            yield TableRow("CPU seconds", name, cells)
        if not quick:
            yield from runner.measure_suite()


class FeatureRunner:
    """Runs each feature in `directory`. A method takes a task count and returns CPU seconds."""

    def __init__(self, directory: Path, url: str) -> None:
        self._directory, self._url = directory, url
        self._model_options = f"-m {MODEL} -b {url} -k {KEY_VARIABLE}"

    def call_run_evaluation(self, count: int) -> float:
        program = (
            f"import engine; engine.run_evaluation({DP_ID!r}, model={MODEL!r}, "
            f"base_url={self._url!r}, key_variable={KEY_VARIABLE!r}, task_count={count})"
        )
        return self._measure_command([sys.executable, "-c", program], "")

    def evaluate_model(self, arguments: str, count: int) -> float:
        return self._measure_puzzles(f"eval {arguments} -n {count} {self._model_options}")

    def generate_batch(self, count: int) -> float:
        options = f"--levels 0-9 -n {count} --format openai-batch -m {MODEL} -j 1"
        return self._measure_puzzles(f"generate {DP_ID} {options} -o batch{count}.jsonl")

    def grade_batch(self, count: int) -> float:
        """Grade the model's replies to the requests that `generate_batch` wrote."""
        lines = (self._directory / f"batch{count}.jsonl").read_text().splitlines()
        with (self._directory / "results.jsonl").open("w") as results:
            for request in map(json.loads, lines):
                reply = play_short_prompts(request["body"]["messages"])
                row = {"custom_id": request["custom_id"], "completion": reply["content"]}
                print(json.dumps(row), file=results)
        options = f"--tasks batch{count}.tasks.jsonl -m {MODEL} -j 1 -o graded{count}"
        return self._measure_puzzles(f"grade results.jsonl {options}")

    def report_batch(self, count: int) -> float:
        return self._measure_puzzles(f"report graded{count} -o report{count}.html")

    def generate_step_labels(self, count: int) -> float:
        options = f"--step-labels -n {count} -j 1 -o labels{count}.jsonl"
        return self._measure_puzzles(f"generate {LOGIC_ID} {options}")

    def run_verifiers(self, executable: str, count: int) -> float:
        return self._measure_command(
            [executable],
            f"{DP_ID} -m {MODEL} -n {count} -r 1 --env.taskset.max-examples {count} "
            f"--client.base-url {self._url} --client.api-key-var {KEY_VARIABLE} "
            "--env.agent.runtime.type subprocess",
        )

    def run_inspect(self, executable: str, count: int) -> float:
        return self._measure_command(
            [executable],
            f"eval puzzle_engine/dynamic_programming -T max_examples={count} --display none "
            f"--model openai-api/mock/{MODEL} --model-base-url {self._url}",
        )

    def measure_suite(self) -> Iterator[Row]:
        seconds = self._measure_puzzles(f"eval --suite standard-v1 {self._model_options} -o suite")
        paths = (self._directory / "suite").rglob(EPISODES_FILE)
        episode_count = sum(len(path.read_text().splitlines()) for path in paths)
        for name, command_seconds in [
            ("`--suite standard-v1`", seconds),
            ("`report`, that run as JSON", self._measure_puzzles("report suite --json")),
        ]:
            cells = {"Large": command_seconds, "Its tasks": episode_count}
            yield TableRow("CPU seconds", name, cells)

    def _measure_puzzles(self, arguments: str) -> float:
        return self._measure_command(build_puzzles_command(), arguments)

    def _measure_command(self, command: list[str], arguments: str) -> float:
        variables = {KEY_VARIABLE: "EMPTY"}
        return measure_command([*command, *arguments.split()], self._directory, **variables)


def measure_rollout_collection(task_count: int) -> float:
    """Return the CPU seconds of `collect_rollouts` in this process, without the policy's."""
    game, policy_seconds = engine.load(LOGIC_ID, split="train", seed=task_count), 0.0

    def generate_replies(conversations: list[list[Message]]) -> list[Message]:
        nonlocal policy_seconds
        replies, seconds = measure_cpu_time(lambda: [*map(play_short_prompts, conversations)])
        policy_seconds += seconds
        return replies

    collect = partial(engine.collect_rollouts, game, generate_replies, group_size=8)
    collect(task_count=3)  # loads the kernels
    policy_seconds = 0.0
    _, total_seconds = measure_cpu_time(partial(collect, task_count=task_count))
    return total_seconds - policy_seconds
