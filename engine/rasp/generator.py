"""Selection of each task's puzzle, and the rule that assigns a puzzle to a split."""

from functools import cache, lru_cache
from itertools import accumulate
from operator import itemgetter
from random import Random

from engine.rasp.levels import LEVELS, BudgetLevel, ChainLevel
from engine.rasp.puzzles.chains import list_shapes
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import measure_reference
from engine.rasp.puzzles.long.steps import SOURCE, VARIANT_COUNT, format_long_name
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.task import Budget
from engine.seeding import rng_from, split_of
from engine.settings import Split

_STAGE_COUNT_WEIGHTS = {1: 1, 2: 5, 3: 4}
_MAX_SHAPE_WEIGHT = 6  # so that shapes with many variants do not dominate a level


def get_split(name: str) -> Split:
    """Return the split that the puzzle `name` is assigned to, under all settings."""
    if name in EVAL_PUZZLE_NAMES:
        return "eval"
    if name.startswith(SOURCE):
        # Two names may sample the same parameters, so the description identifies a long puzzle.
        return split_of(get_puzzle(name).description)
    return split_of(name)


def _list_train_chains(seed: int, stage_count: int) -> list[str]:
    """Return every train chain of `stage_count` stages, round-robin over their shapes.

    The first tasks are thus as varied as possible, and none repeats.
    """
    rng, ranked = rng_from("rasp schedule", seed, stage_count), []
    for shape in list_shapes(stage_count):
        variants = map(shape.format_name, range(shape.variant_count))
        names = [name for name in variants if get_split(name) == "train"]
        rng.shuffle(names)
        ranked += [(round_index + rng.random(), name) for round_index, name in enumerate(names)]
    return [name for _, name in sorted(ranked)]


@lru_cache(maxsize=8)
def _build_schedule(seed: int, stage_counts: tuple[int, ...]) -> list[str]:
    """Interleave the chains of each of `stage_counts` in proportion to weight, while any remain."""
    ranked = [
        ((index + 0.5) / _STAGE_COUNT_WEIGHTS[stage_count], name)
        for stage_count in stage_counts
        for index, name in enumerate(_list_train_chains(seed, stage_count))
    ]
    return [name for _, name in sorted(ranked, key=itemgetter(0))]


def get_train_puzzle_name(seed: int, stage_counts: list[int], index: int) -> str:
    """Return the puzzle of train task `index` when no level is set."""
    schedule = _build_schedule(seed, tuple(sorted(set(stage_counts))))
    return schedule[index % len(schedule)]


@cache
def _compute_cumulative_weights(stage_count: int) -> list[int]:
    return list(
        accumulate(
            min(shape.variant_count, _MAX_SHAPE_WEIGHT) for shape in list_shapes(stage_count)
        )
    )


def _sample_chain(level: ChainLevel, split: Split, rng: Random) -> str:
    while True:
        [shape] = rng.choices(
            list_shapes(level.stages), cum_weights=_compute_cumulative_weights(level.stages)
        )
        name = shape.format_name(rng.randrange(shape.variant_count))
        if get_split(name) == split and measure_reference(name).heads in level.heads:
            return name


def _sample_long_puzzle(level: BudgetLevel, split: Split, rng: Random) -> str:
    families = [rng.choice(choices) for choices in level.steps]
    rng.shuffle(families)
    while True:
        name = format_long_name({family: rng.randrange(VARIANT_COUNT) for family in families})
        if get_split(name) == split:
            return name


def sample_level_puzzle(
    level_index: int, split: Split, seed: int, index: int
) -> tuple[str, Budget | None]:
    """Return the puzzle name and the budget of task `index` at level `level_index`."""
    level, rng = LEVELS[level_index], rng_from("rasp level", level_index, split, seed, index)
    if isinstance(level, ChainLevel):
        return _sample_chain(level, split, rng), None
    name = _sample_long_puzzle(level, split, rng)
    size = measure_reference(name)
    return name, Budget(layers=size.layers + level.slack, heads=size.heads + level.slack)
