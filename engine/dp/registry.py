"""The problem types by name, and parsing of the public problem format."""

import reprlib
from typing import Any

from engine.dp.coin_change.spec import COIN_CHANGE
from engine.dp.edit_distance.spec import EDIT_DISTANCE
from engine.dp.knapsack.spec import KNAPSACK
from engine.dp.lcs.spec import LONGEST_COMMON_SUBSEQUENCE
from engine.dp.path_counting.spec import PATH_COUNTING
from engine.dp.shared.instance import Instance
from engine.dp.shared.spec import ProblemSpec
from engine.errors import InputError
from engine.game import Problem
from engine.validation import validate_model

_SPECS: list[ProblemSpec[Any]] = [
    KNAPSACK,
    LONGEST_COMMON_SUBSEQUENCE,
    COIN_CHANGE,
    PATH_COUNTING,
    EDIT_DISTANCE,
]
PROBLEM_SPECS = {spec.name: spec for spec in _SPECS}


def get_spec_by_name(name: object) -> ProblemSpec[Any]:
    """Return the spec of the problem type `name`.

    Raises:
        InputError: `name` is not a key of `PROBLEM_SPECS`.
    """
    if not isinstance(name, str) or name not in PROBLEM_SPECS:
        raise InputError(
            f"type must be one of {', '.join(PROBLEM_SPECS)}, got {reprlib.repr(name)}"
        )
    return PROBLEM_SPECS[name]


def get_spec(instance: Instance) -> ProblemSpec[Any]:
    """Return the spec of the problem type of `instance`."""
    return get_spec_by_name(instance.type)


def parse_instance(problem: Problem) -> Instance:
    """Return `problem` as typed data, without its `id`.

    Raises:
        InputError: The type is unknown or a field is invalid.
    """
    instance_type: type[Instance] = get_spec_by_name(problem.get("type")).instance_type
    return validate_model(
        instance_type, {key: value for key, value in problem.items() if key != "id"}
    )
