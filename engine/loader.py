"""Creating a game from its id and settings."""

from typing import Any

from engine.game import AnyGame
from engine.io.problem_files import read_problems
from engine.registry import get_game_class
from engine.validation import validate_model


def load(env: str, /, **settings: Any) -> AnyGame:
    """Create a game.

    Args:
        env: One of `engine.IDS`.
        **settings: The game's settings, such as `level`, `split` and `seed`.

    Raises:
        InputError: If `env` or a setting is unknown or invalid, or `problems_file` is unreadable.
    """
    game_class = get_game_class(env)
    validated = validate_model(game_class.settings_type, settings, noun="setting")
    if validated.problems_file is None:
        return game_class(validated)
    return game_class(validated, read_problems(validated.problems_file, game_class.id))
