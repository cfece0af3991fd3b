"""Scores every heuristic of a problem type on generated tasks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.difficulty.dp import coin_heuristics, knapsack_heuristics, lcs_heuristics
from benchmarks.difficulty.dp.estimates import EDIT_ESTIMATES, PATH_ESTIMATES, SEARCH_ESTIMATES
from engine.dp.answer import IMPOSSIBLE, Answer
from engine.dp.registry import get_spec
from engine.dp.scoring import grade_answer

HEURISTIC_SETS = {
    "knapsack": knapsack_heuristics.HEURISTICS,
    "lcs": lcs_heuristics.HEURISTICS,
    "coin_change": coin_heuristics.HEURISTICS,
}


class Family(StrEnum):
    BASELINE = "shortcut"
    SINGLE_PASS = "one pass"
    LOCAL_SEARCH = "local search"
    SMALL_SEARCH = "small search"
    LEARNED = "trees"
    LEARNED_LOCAL_SEARCH = "trees, then local search"


ESTIMATES = {
    "path_counting": {Family.SINGLE_PASS: PATH_ESTIMATES},
    "edit_distance": {Family.SINGLE_PASS: EDIT_ESTIMATES, Family.SMALL_SEARCH: SEARCH_ESTIMATES},
}

Outputs = tuple[Family, str, Sequence[Any]]
"""A heuristic's family and name, and its solution or number for each instance."""


class HeuristicResult(NamedTuple):
    family: Family
    name: str
    reward: float
    """The mean under tiered scoring."""
    solved_fraction: float


def evaluate_heuristics(
    test: Sequence[Any], train: Sequence[Any], use_trees: bool = False
) -> list[HeuristicResult]:
    """Score each heuristic on the `test` instances, starting with the `shortcut` player's.

    Args:
        test: Instances of one problem type.
        train: Instances on which the estimates' offsets and the trees are fitted.
        use_trees: Whether to include the learned heuristics, which need LightGBM.

    Raises:
        AssertionError: A heuristic gave an invalid answer, which would understate its success.
    """

    def grade_answers(family: Family, name: str, answers: Iterator[Answer]) -> HeuristicResult:
        grades = list(map(grade_answer, test, answers))
        if errors := {grade.outcome for grade in grades} & {"invalid", "misreported"}:
            raise AssertionError(f"{name} has the outcomes {errors}, expected valid answers")
        solved = fmean(grade.outcome == "solved" for grade in grades)
        return HeuristicResult(family, name, fmean(grade.reward for grade in grades), solved)

    outputs = [*(_run_estimates(test, train) if test[0].is_value_only else _run_heuristics(test))]
    if use_trees:
        outputs += _run_trees(test, train)
    baseline = map(get_spec(test[0]).load_generator().solve_heuristically, test)
    return [
        grade_answers(Family.BASELINE, "shortcut", baseline),
        *(grade_answers(*label, map(_build_answer, test, each)) for *label, each in outputs),
    ]


def _run_heuristics(instances: Sequence[Any]) -> Iterator[Outputs]:
    heuristics = HEURISTIC_SETS[instances[0].type]
    for name, run_pass in heuristics.greedy_passes.items():
        solutions = list(map(run_pass, instances))
        yield Family.SINGLE_PASS, name, solutions
        yield Family.LOCAL_SEARCH, name, list(map(_run_local_search, instances, solutions))
    for name, run_search in heuristics.searches.items():
        yield Family.SMALL_SEARCH, name, list(map(run_search, instances))


def _run_trees(test: Sequence[Any], train: Sequence[Any]) -> Iterator[Outputs]:
    from benchmarks.difficulty.dp.learned import LEARNERS  # LightGBM is in the `bench` group

    solutions = LEARNERS[test[0].type](train, test)
    yield Family.LEARNED, "boosted trees", solutions
    if not test[0].is_value_only:
        improved = list(map(_run_local_search, test, solutions))
        yield Family.LEARNED_LOCAL_SEARCH, "boosted trees", improved


def _run_local_search(instance: Any, solution: Any) -> Any:
    improve_solution = HEURISTIC_SETS[instance.type].improve_solution
    while (improved := improve_solution(instance, solution)) != solution:
        solution = improved
    return solution


def _build_answer(instance: Any, output: Any) -> Answer:
    if instance.is_value_only:
        return Answer(output)
    if instance.type == "knapsack":
        return Answer(knapsack_heuristics.sum_values(instance, output), [i + 1 for i in output])
    if instance.type == "coin_change" and sum(output) != instance.target:
        return Answer(IMPOSSIBLE)
    return Answer(len(output), output)


def _run_estimates(test: Sequence[Any], train: Sequence[Any]) -> Iterator[Outputs]:
    """Add to each estimate its modal error on `train`, overall and for the instance's size."""
    groupings: dict[str, Callable[[Any], int]] = {
        "": lambda p: 0,
        " for its size": lambda p: len(p.grid if p.type == "path_counting" else p.a),
    }
    for family, estimates in ESTIMATES[test[0].type].items():
        for name, estimate in estimates.items():
            errors = [p.optimum.value - estimate(p) for p in train]
            guesses = list(map(estimate, test))
            for suffix, get_group in groupings.items():
                counts: dict[int, Counter[int]] = defaultdict(lambda: Counter({0: 0}))
                for p, error in zip(train, errors, strict=True):
                    counts[get_group(p)][error] += 1
                offsets = [counts[get_group(p)].most_common(1)[0][0] for p in test]
                answers = list(map(sum, zip(guesses, offsets, strict=True)))
                yield family, f"{name}, with the best offset{suffix}", answers
