"""The options of one evaluation, saved as `plan.json` so that it can be resumed."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from engine.errors import InputError
from engine.evaluation.suites import get_suite
from engine.game import AnyGame
from engine.io.atomic_write import write_atomically
from engine.loader import load
from engine.registry import get_game_class
from engine.settings import Settings
from engine.validation import ENCODING, parse_json, prefix_errors, validate_model

PLAN_FILE = "plan.json"
DEFAULT_TASK_COUNT, DEFAULT_ADAPTIVE_EPISODES, DEFAULT_TASKS_PER_LEVEL = 10, 60, 5

_RESERVED_PARAMETERS = ("model", "messages", "tools", "stream_options", "n")
_CONNECTION_FIELDS = ("base_url", "key_variable", "concurrency", "timeout", "retries")
"""The fields of `Plan` that a resumed run may change."""
_FLAGS_FIXED_BY_SUITE = {
    "tasks": "-n",
    "rollouts": "-r",
    "levels": "--levels",
    "max_episode_tokens": "--max-episode-tokens",
    "settings": "an id or -a",
}


class Plan(BaseModel):
    """The options of an evaluation. It stores the name of the API key's variable, never the key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    settings: dict[str, dict[str, Any]] = Field(min_length=1)
    """Each game's settings, by id."""
    model: str | None = None
    player: str | None = None
    tasks: int | None = Field(None, ge=1)
    rollouts: int = Field(1, ge=1)
    ladder: bool = False
    levels: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """The first and the last level of a sweep."""
    suite: str | None = None
    sampling: dict[str, Any] = {}
    max_episode_tokens: int | None = Field(None, ge=1)
    base_url: str | None = None
    key_variable: str | None = None
    concurrency: int = Field(32, ge=1)
    timeout: float = 1200
    retries: int = Field(5, ge=0)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.model is None) == (self.player is None):
            raise InputError(f"-m is {self.model!r} and --player {self.player!r}; give one of them")
        if self.model is None and (self.base_url or self.key_variable):
            raise InputError("-b and -k need a model, but there is none; name it with -m")
        if self.model is not None and not self.model.strip():
            raise InputError(f"-m needs a model's name, got {self.model!r}")
        if self.ladder and self.rollouts > 1:
            raise InputError(
                f"--ladder plays each task once, so -r must be 1, got {self.rollouts}; raise -n"
            )
        if self.ladder and self.levels:
            raise InputError("--ladder is adaptive, so it cannot be combined with --levels")
        if self.levels and self.levels[0] > self.levels[1]:
            raise InputError(f"--levels must go from low to high, got {self.levels}")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"--timeout must be a number of seconds above 0, got {self.timeout}")
        return self

    @property
    def policy_name(self) -> str:
        return self.model or self.player or ""

    def list_levels(self, game: AnyGame) -> range:
        """Return the levels of a sweep that `game` has. It is empty for any other run."""
        if self.levels is None:
            return range(0)
        first, last = self.levels
        if first >= game.levels:
            found = f"levels 0 to {game.levels - 1}" if game.levels else "no levels"
            raise InputError(f"--levels starts at {first}, but this game has {found}")
        return range(first, min(last + 1, game.levels))

    def count_tasks(self, game: AnyGame) -> int:
        """Return the number of tasks of `game`; in an adaptive run, of each of its variants."""
        if self.suite:
            return get_suite(self.suite).games[game.id].episode_count
        if self.ladder:
            return self.tasks or DEFAULT_ADAPTIVE_EPISODES
        if levels := self.list_levels(game):
            return self.tasks or DEFAULT_TASKS_PER_LEVEL * len(levels) * len(game.variants)
        return game.cap_task_count(self.tasks or min(DEFAULT_TASK_COUNT, game.size))

    def count_episodes(self, game: AnyGame) -> int:
        return self.count_tasks(game) * (len(game.variants) if self.ladder else self.rollouts)

    def save(self, directory: Path) -> None:
        with write_atomically(directory / PLAN_FILE) as file:
            file.write(self.model_dump_json(indent=2).encode())


def create_plan(options: Mapping[str, Any]) -> Plan:
    """Return the plan of a new run. `options` has the fields of `Plan` that the user gave."""
    options = dict(options)
    if "suite" in options:
        _check_suite_options(options)
        suite = get_suite(options["suite"])
        options["settings"] = {env: game.settings for env, game in suite.games.items()}
        options |= {"ladder": True, "max_episode_tokens": suite.max_episode_tokens}
    settings = options["settings"].items()
    options["settings"] = {env: resolve_settings(env, given) for env, given in settings}
    return validate_model(Plan, options)


def update_plan(saved: Plan, options: Mapping[str, Any]) -> Plan:
    """Return `saved` under the options of a resuming call.

    Raises:
        InputError: If an option would mix two different runs.
    """
    options = dict(options)
    if saved.suite:
        _check_suite_options(options | {"suite": saved.suite})
    given_settings = options.pop("settings", {})
    if given_settings:
        _check_unchanged("environments", sorted(saved.settings), sorted(given_settings))
    for env, given in given_settings.items():
        # Only the given settings are compared, since a default may change with the version.
        old, new = resolve_settings(env, saved.settings[env]), resolve_settings(env, given)
        for name in given:
            _check_unchanged(name, old.get(name), new.get(name))
    if "tasks" in options:
        games = (load(env, **settings) for env, settings in saved.settings.items())
        if options["tasks"] < (task_count := max(map(saved.count_tasks, games))):
            raise InputError(
                f"--resume: the run has -n {task_count}, which can grow but not shrink"
            )
    for name, value in options.items():
        if name not in (*_CONNECTION_FIELDS, "tasks"):
            _check_unchanged(name, getattr(saved, name), value)
    return validate_model(Plan, saved.model_dump() | options)


def _check_suite_options(options: Mapping[str, Any]) -> None:
    flags = [flag for name, flag in _FLAGS_FIXED_BY_SUITE.items() if name in options]
    if "max_tokens" in options.get("sampling", {}):
        flags.append("-t")
    if flags:
        raise InputError(
            f"--suite {options['suite']} fixes the tasks, the episode counts and the token budget, "
            f"so it cannot be combined with {' or '.join(flags)}"
        )


def _check_unchanged(name: str, saved_value: object, given_value: object) -> None:
    if given_value != saved_value:
        raise InputError(
            f"--resume: the run has {name} = {saved_value!r}, not {given_value!r}. "
            "Give --resume alone, or start a new run"
        )


def read_plan(directory: Path) -> Plan:
    """Return the plan that was saved in `directory`, or raise `InputError`."""
    path = directory / PLAN_FILE
    if not path.is_file():
        nearby = sorted(directory.glob(f"*/{PLAN_FILE}")) or list(directory.glob(f"../{PLAN_FILE}"))
        hint = f"; did you mean {nearby[-1].parent.resolve()}?" if nearby else ""
        raise InputError(f"--resume: {directory} has no {PLAN_FILE} from `puzzles eval`{hint}")
    with prefix_errors(str(path)):
        return validate_model(Plan, parse_json(path.read_text(ENCODING, errors="replace")))


def resolve_settings(env: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return all settings of the game `env` as JSON values, with paths made absolute."""
    with prefix_errors(env):
        settings_type = get_game_class(env).settings_type
        settings: Settings = validate_model(settings_type, given, noun="setting")
    if settings.problems_file is not None:
        settings = settings.model_copy(update={"problems_file": settings.problems_file.absolute()})
    return settings.model_dump(mode="json")


class _KnownSampling(BaseModel):
    model_config = ConfigDict(strict=True)

    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    reasoning_effort: str | None = None


def merge_sampling(
    given: Mapping[str, Any], max_tokens: int | None, temperature: float | None
) -> dict[str, Any]:
    """Return `--sampling`, `-t` and `-T` as one flat, validated set of request parameters."""
    extra_body = given.get("extra_body") or {}
    if not isinstance(extra_body, dict):
        raise InputError(f"--sampling: extra_body must be a JSON object, got {extra_body!r}")
    flags = {"max_tokens": max_tokens, "temperature": temperature}
    sampling: dict[str, Any] = {}
    for name, value in (*extra_body.items(), *given.items(), *flags.items()):
        name = "max_tokens" if name == "max_completion_tokens" else name
        if name in _RESERVED_PARAMETERS or (name == "stream" and value is not False):
            raise InputError(f"--sampling cannot set {name!r}")
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, got {value}")
        if name != "extra_body" and value is not None and sampling.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {sampling[name]!r} and as {value!r}")
    with prefix_errors("sampling"):
        validate_model(_KnownSampling, sampling)
    return sampling
