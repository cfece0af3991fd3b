"""Task generation, from the prior that the prompt states or from a user's problem."""

from engine.game import Problem
from engine.search.settings import FogSettings
from engine.search.task import FogProblem, FogTask
from engine.seeding import derive_seed
from engine.settings import Split
from engine.validation import validate_model

NOISE_SEEDS_PER_SPLIT = 2**52  # so that a seed survives JSON readers that use doubles


def sample_problem(settings: FogSettings, split: Split, index: int) -> Problem:
    """Sample problem `index`. Only the parity of `noise_seed` separates the splits."""
    rules = settings.get_rules()
    level_labels = () if settings.level is None else ("level", settings.level)

    def sample_int(name: str, stop: int) -> int:
        return derive_seed("fog", split, settings.seed, index, name, *level_labels) % stop

    return {
        "target": [sample_int(axis, rules.side) - rules.target_range for axis in "xy"],
        "d": rules.d_min + sample_int("d", len(rules.radii)),
        "noise_seed": 2 * sample_int("noise", NOISE_SEEDS_PER_SPLIT) + (split == "train"),
    }


def create_task(settings: FogSettings, problem: Problem, task_id: str) -> FogTask:
    hidden_state = validate_model(FogProblem, problem).model_dump()
    if hidden_state["noise_seed"] is None:
        hidden_state["noise_seed"] = (
            derive_seed("fog", settings.seed, task_id, hidden_state) % 2**53
        )
    task_settings = {
        "level": settings.level,
        "rules": settings.get_rules(),
        "reward": settings.reward,
        "reward_scale": settings.reward_scale,
        "actions": settings.actions,
    }
    return validate_model(FogTask, {"id": task_id} | hidden_state | task_settings)
