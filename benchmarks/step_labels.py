"""Step labels: export rate, agreement with an independent checker, and leakage through the text."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import mean

import numpy as np

import engine
from benchmarks.measure import Measurement, Row, measure_cpu_time
from engine.game import AnyGame
from engine.taskfile import create_step_label_cells, task_row
from tests.engine.csp.step_oracle import label_lines

SEED = 8675309
FEATURE_COUNT, FOLD_COUNT = 4096, 5


def run_benchmark(quick: bool) -> Iterator[Row]:
    game = engine.load("logic-puzzle-solver", split="train", seed=SEED)
    for index in range(10**6, 10**6 + 20):  # load the kernels
        _export_row(game, index)
    rows, seconds = measure_cpu_time(
        lambda: [_export_row(game, n) for n in range(300 if quick else 2000)]
    )
    label_count = sum(len(row["labels"]) for row in rows)
    yield Measurement(
        "Export rate", label_count / seconds * 3600, "labels a CPU-hour", at_least=1e6
    )
    yield from _describe_errors([row["labels"] for row in rows])
    yield from _check_labels(game, rows, 1_000 if quick else 20_000)
    advantage = abs(_measure_classifier_accuracy(rows) - 50)
    target = None if quick else 5  # the quick sample's standard error is about 2 points
    yield Measurement("Text-only classifier, from chance", advantage, "points", at_most=target)


def _export_row(game: AnyGame, index: int) -> dict:
    task = game.task(index)
    return task_row(game, task, game.split) | create_step_label_cells(game, task)


def _describe_errors(proofs: list[list[bool]]) -> Iterator[Row]:
    invalid = [labels for labels in proofs if not all(labels)]
    yield Measurement("Proofs with an error", 100 * len(invalid) / len(proofs), "%")
    continuation = mean(len(labels) - labels.index(False) - 1 for labels in invalid)
    yield Measurement("Mean length after the error", continuation, "steps")


def _check_labels(game: AnyGame, rows: list[dict], min_step_count: int) -> Iterator[Row]:
    """Relabel exported rows with the tests' checker, and raise on any disagreement."""
    counts: Counter[str] = Counter()
    for row in rows:
        task = game.task_from_json(row["task"])
        expected = label_lines(task.problem, engine.solve(task.problem)["rows"], row["completions"])
        actual = [step.label for step in game.label_steps(task, game.sample_step_transcript(task))]
        if actual != expected or row["labels"] != [label == "valid" for label in expected]:
            raise AssertionError(f"{task.id}: expected the labels {expected}, got {actual}")
        counts.update(expected)
        if counts.total() >= min_step_count:
            break
    yield Measurement(
        "Labels confirmed by the checker", counts.total(), "steps", at_least=min_step_count
    )
    for label, count in sorted(counts.items()):
        yield Measurement(f"Of those, {label}", 100 * count / counts.total(), "%")


def _hash_features(line: str) -> list[int]:
    """Return the hashed word unigrams and bigrams of `line`, its length and its citation count."""
    words = re.findall(r"\w+", line)
    features = [*words, *map(" ".join, pairwise(words))]
    features += [f"length {len(words)}", f"citations {line.partition('(clue')[2].count(' ')}"]
    return [zlib.crc32(feature.encode()) % FEATURE_COUNT for feature in features]


def _measure_classifier_accuracy(rows: list[dict]) -> float:
    """Return the cross-validated balanced accuracy, in percent, of a logistic regression.

    It separates planted errors (each proof's first invalid step) from all valid steps.
    """
    examples = [
        (_hash_features(line), not is_valid, row_index % FOLD_COUNT)
        for row_index, row in enumerate(rows)
        for index, (line, is_valid) in enumerate(
            zip(row["completions"], row["labels"], strict=True)
        )
        if is_valid or index == row["labels"].index(False)
    ]
    feature_lists, is_error, folds = zip(*examples, strict=True)
    is_error, folds = np.array(is_error), np.array(folds)
    columns = np.concatenate(feature_lists)
    owners = np.repeat(np.arange(len(examples)), [*map(len, feature_lists)])
    predictions = np.zeros(len(examples), bool)
    for fold in range(FOLD_COUNT):
        is_train = folds != fold
        class_sizes = np.bincount(is_error[is_train])
        sample_weights = is_train / class_sizes[is_error.astype(int)]
        weights = np.zeros(FEATURE_COUNT)
        for _ in range(150):  # gradient descent on the class-balanced, L2-regularized log loss
            logits = np.bincount(owners, weights[columns])
            residuals = sample_weights * (1 / (1 + np.exp(-logits)) - is_error)
            gradient = np.bincount(columns, residuals[owners], FEATURE_COUNT) + 0.02 * weights
            weights -= 0.5 * gradient
        predictions[~is_train] = logits[~is_train] > 0
    return 50 * float(predictions[is_error].mean() + 1 - predictions[~is_error].mean())
