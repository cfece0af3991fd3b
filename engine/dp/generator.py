"""Selects the problem type, difficulty and seed of a task, and calls that type's generator."""

from engine.dp.registry import get_spec_by_name
from engine.dp.settings import DEFAULT_DIFFICULTY_RANGE, DPSettings
from engine.dp.shared.instance import Instance
from engine.seeding import rng_from, split_of
from engine.settings import Split


def generate_instance(
    settings: DPSettings, split: Split, index: int
) -> tuple[Instance, int | None]:
    """Return the instance of task `index` in `split`, and its difficulty (None at a level)."""

    def is_in_split(split_key: object) -> bool:
        return split_of(split_key) == split

    problem_type = settings.problem_types[index % len(settings.problem_types)]
    generator = get_spec_by_name(problem_type).load_generator()
    labels = "dynamic-programming", problem_type, split, settings.seed, index
    if (level := settings.level) is not None:
        return generator.generate_at_level(rng_from(*labels, level), level, is_in_split), None
    rng = rng_from(*labels)
    difficulty = rng.randint(*settings.difficulty_range or DEFAULT_DIFFICULTY_RANGE)
    return generator.generate_at_difficulty(rng, difficulty, is_in_split), difficulty
