"""The options that several commands share, and their parsing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.game import AnyGame

_ID_HELP = (
    "logic-puzzle-solver, dynamic-programming, transformerpuzzles, vf-thick-fog"
    " or an installed game"
)


EnvId = Annotated[str, typer.Argument(metavar="ID", help=f"{_ID_HELP}.")]
RequiredEnvIds = Annotated[list[str], typer.Argument(metavar="ID", help=f"{_ID_HELP}.")]
EnvIds = Annotated[
    list[str] | None, typer.Argument(metavar="ID", help=f"{_ID_HELP}. Default: all.")
]
EnvArgs = Annotated[
    str | None,
    typer.Option(
        "-a",
        "--env-args",
        metavar="JSON",
        help="The game's settings. With several games, key them by id.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option("-j", "--jobs", min=1, metavar="N", help="Processes. Default: one per core."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]
MaxTokens = Annotated[
    int | None,
    typer.Option("-t", "--max-tokens", min=1, metavar="N", help="Each reply's token limit."),
]
Temperature = Annotated[
    float | None, typer.Option("-T", "--temperature", metavar="X", help="Sampling temperature.")
]
Sampling = Annotated[
    str | None,
    typer.Option("--sampling", metavar="JSON", help="Other parameters for each request."),
]


def parse_json_object(text: str | None, flag: str) -> dict[str, Any]:
    """Parse `text`, the value of `flag`, as a JSON object. An omitted flag gives an empty one."""
    from engine.validation import parse_json, prefix_errors

    if text is None:
        return {}
    with prefix_errors(flag):
        value = parse_json(text)
        if not isinstance(value, dict):
            raise InputError(f"""expected a JSON object, such as '{{"seed": 1}}', got {text}""")
    return value


def parse_level_range(text: str | None) -> range | None:
    """Parse `text`, the value of `--levels`, which is one level or an inclusive range."""
    if text is None:
        return None
    ends = re.fullmatch(r"(\d{1,9})(?:(?:-|\.\.|:)(\d{1,9}))?", text.strip())
    if not (ends and (levels := range(int(ends[1]), int(ends[2] or ends[1]) + 1))):
        raise InputError(f"--levels must be a level or a range, such as 8 or 4-12, got {text!r}")
    return levels


def parse_settings(ids: Sequence[str] | None, env_args: str | None) -> dict[str, dict[str, Any]]:
    """Return the settings that `env_args` gives each of `ids` (default: all), by hyphenated id."""
    import engine
    from engine.registry import get_game_class

    selected = list(dict.fromkeys(get_game_class(env).id for env in ids or engine.IDS))
    given = parse_json_object(env_args, "-a")
    by_id = {key.replace("_", "-"): value for key, value in given.items()}
    if len(selected) == 1 and not by_id.keys() & set(engine.IDS):
        return {selected[0]: given}
    if len(by_id) < len(given):
        raise InputError(f"-a: an environment is named twice among {', '.join(given)}")
    for key, (env, settings) in zip(given, by_id.items(), strict=True):
        if env not in selected:
            raise InputError(
                f"-a: {key!r} is not one of the environments being run ({', '.join(selected)}). "
                f"""Key the settings by id, as in '{{"{selected[0]}": {{"seed": 1}}}}'"""
            )
        if not isinstance(settings, dict):
            raise InputError(f"-a: the settings of {env} must be a JSON object, got {settings!r}")
    return {env: by_id.get(env, {}) for env in selected}


def load_games(settings_by_id: dict[str, dict[str, Any]]) -> list[AnyGame]:
    """Load each game in `settings_by_id` with its settings. An `InputError` names the game."""
    import engine
    from engine.validation import prefix_errors

    games = []
    for env, settings in settings_by_id.items():
        with prefix_errors(env):
            games.append(engine.load(env, **settings))
    return games
