"""`puzzles baseline`: the built-in players' scores and speed, with your own players beside them."""

from typing import Annotated

import typer

from puzzle_cli.options import AsJson, EnvArgs, EnvIds, load_games, parse_settings
from puzzle_cli.terminal import print_json, print_status


def measure_baselines(
    ids: EnvIds = None,
    task_count: Annotated[
        int | None,
        typer.Option(
            "-n", "--num-examples", min=1, metavar="N", help="Tasks. Default: the whole set."
        ),
    ] = None,
    env_args: EnvArgs = None,
    player_names: Annotated[
        list[str] | None,
        typer.Option(
            "--player", metavar="MODULE:FUNCTION", help="Add your own player. May be repeated."
        ),
    ] = None,
    bound: Annotated[
        bool,
        typer.Option("--bound", help="Add an upper bound on any policy's expected reward."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score and time every built-in player."""
    from engine.evaluation.player_baselines import compare_players
    from engine.evaluation.players import load_player
    from engine.metrics.baselines import CEILING_PLAYER
    from puzzle_cli.progress import show_progress
    from puzzle_cli.score_tables import print_baseline_table, print_warnings

    rows = []
    for game in load_games(parse_settings(ids, env_args)):
        user_players = {name: load_player(game, name) for name in player_names or []}
        upper_bound = game.bound() if bound else None
        if bound and upper_bound is None:
            print_status(f"{game.id} needs no bound: no player can beat its optimal one")
        total = game.cap_task_count(task_count or game.size)
        with show_progress(game.id, total) as advance:
            game_rows = compare_players(game, user_players, total, advance)
        for row in game_rows:
            if upper_bound is not None and row["player"] == CEILING_PLAYER:
                row["metrics"]["upper_bound"] = upper_bound
            if as_json:
                print_json(row)
        print_warnings(game_rows)
        rows += game_rows
    if not as_json:
        print_baseline_table(rows)
    if any(row["errors"] for row in rows):
        raise typer.Exit(1)
