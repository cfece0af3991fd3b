"""The fraction of groups with mixed outcomes, and hence a policy gradient, for simulated learners.

Each task has a difficulty of its own, normally distributed around its level. A learner solves it
with a probability that is logistic in the distance from the learner's horizon.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import engine
from benchmarks.measure import Measurement, Row, TableRow

ENV, LEVEL_COUNT = "dynamic-programming", 25
GROUP_SIZE, BATCH_SIZE = 8, 16
LEARNERS: dict[str, Callable[[float], float]] = {
    "Improves": lambda progress: 2 + 14 * progress,
    "Stalls": lambda progress: min(2 + 24 * progress, 8),
    "Forgets": lambda progress: 2 + 24 * progress if progress < 0.5 else 6,
}
"""Each learner's horizon, by the fraction of the run that is complete."""
SLOPE = 1.5
"""Logits of success lost for each level of a task's difficulty."""
DIFFICULTY_DEVIATIONS = (0.5, 2.0)
"""Standard deviations, in levels, of a task's difficulty."""
TYPE_HORIZONS = {"path_counting": 14, "lcs": 4}


class Sampler(Protocol):
    def draw_tasks(self) -> list[engine.Task]: ...

    def report_group(self, task: engine.Task, outcomes: list[bool]) -> None: ...


class CurriculumSampler:
    def __init__(self, problem_types: list[str], **options: int) -> None:
        self._curriculum = engine.Curriculum({ENV: {"problem_types": problem_types}}, **options)
        self.report_group = self._curriculum.report_group

    def draw_tasks(self) -> list[engine.Task]:
        return [task for _, task in self._curriculum.draw_batch(BATCH_SIZE)]


@dataclass
class UniformSampler:
    rng: random.Random = field(default_factory=lambda: random.Random(1))

    def sample_level(self) -> int:
        return self.rng.randrange(LEVEL_COUNT)

    def draw_tasks(self) -> list[engine.Task]:
        return [
            engine.Task(id=str(self.rng.random()), level=self.sample_level())
            for _ in range(BATCH_SIZE)
        ]

    def report_group(self, task: engine.Task, outcomes: list[bool]) -> None:
        pass


@dataclass
class RlveSampler(UniformSampler):
    """Uniform on four levels up to `top_level`, which rises when 8 groups there are 90% solved."""

    top_level: int = 0
    top_outcomes: list[bool] = field(default_factory=list)

    def sample_level(self) -> int:
        return self.rng.randint(max(self.top_level - 3, 0), self.top_level)

    def report_group(self, task: engine.Task, outcomes: list[bool]) -> None:
        self.top_outcomes += outcomes * (task.level == self.top_level)
        if len(self.top_outcomes) >= 8 * GROUP_SIZE:
            if sum(self.top_outcomes) >= 0.9 * len(self.top_outcomes):
                self.top_level = min(self.top_level + 1, LEVEL_COUNT - 1)
            self.top_outcomes = []


def measure_mixed_percentage(
    sampler: Sampler,
    get_horizon: Callable[[engine.Task, float], float],
    deviation: float,
    step_count: int,
) -> float:
    rng, mixed_count = random.Random(0), 0
    for step in range(step_count):
        for task in sampler.draw_tasks():
            difficulty = random.Random(task.id).gauss(task.level, deviation)
            logit = SLOPE * (get_horizon(task, step / step_count) - difficulty)
            outcomes = [rng.random() < 1 / (1 + math.exp(-logit)) for _ in range(GROUP_SIZE)]
            mixed_count += 0 < sum(outcomes) < GROUP_SIZE
            sampler.report_group(task, outcomes)
    return 100 * mixed_count / (step_count * BATCH_SIZE)


def run_benchmark(quick: bool) -> Iterator[Row]:
    step_count = 10 if quick else 100
    for name, learner in LEARNERS.items():
        for deviation in DIFFICULTY_DEVIATIONS:
            samplers: dict[str, Sampler] = {
                "Curriculum": CurriculumSampler(["path_counting"]),
                "max_repeats=0": CurriculumSampler(["path_counting"], max_repeats=0),
                "RLVE's rule": RlveSampler(),
                "Uniform": UniformSampler(),
            }
            cells = {
                method: measure_mixed_percentage(
                    sampler, lambda _, progress, f=learner: f(progress), deviation, step_count
                )
                for method, sampler in samplers.items()
            }
            yield TableRow("Mixed groups, %", f"{name}, difficulty ± {deviation}", cells)
    for name, options in (("with repeats", {}), ("max_repeats=0", {"max_repeats": 0})):
        percentage = measure_mixed_percentage(
            CurriculumSampler(list(TYPE_HORIZONS), **options),
            lambda task, _: TYPE_HORIZONS[task.variant],
            DIFFICULTY_DEVIATIONS[0],
            step_count,
        )
        yield Measurement(
            f"Two DP types with horizons ten levels apart, {name}",
            percentage,
            "% mixed",
            at_least=None if quick else 80,
        )
