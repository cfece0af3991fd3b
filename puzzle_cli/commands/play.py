"""`puzzles play`: play one episode of any game, reading moves from standard input."""

from typing import Annotated

import typer

from engine.errors import InputError
from puzzle_cli.options import EnvArgs, EnvId, load_games, parse_settings


def play_game(
    env: EnvId,
    env_args: EnvArgs = None,
    index: Annotated[
        int, typer.Option("--task", min=0, metavar="N", help="The task's index, from 0.")
    ] = 0,
    hint: Annotated[
        bool, typer.Option("--hint", help="Show the solver's hint before every turn.")
    ] = False,
) -> None:
    """Play a game in the terminal."""
    from puzzle_cli.interactive import play_episode

    [game] = load_games(parse_settings([env], env_args))
    try:
        task = game.task(index)
    except IndexError as error:
        raise InputError(f"--task: {error}") from None
    play_episode(game, task, always_hint=hint)
