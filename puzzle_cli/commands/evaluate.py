"""`puzzles eval`: the command line of `engine.run_evaluation`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from puzzle_cli.options import (
    AsJson,
    EnvArgs,
    EnvIds,
    MaxTokens,
    Sampling,
    Temperature,
    parse_json_object,
    parse_level_range,
    parse_settings,
)


def _create_option(flags: str, metavar: str, description: str, **constraints: Any) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=description, **constraints)


def evaluate_policy(
    ids: EnvIds = None,
    model: Annotated[
        str | None, _create_option("-m --model", "NAME", "The model. Without one, a player plays.")
    ] = None,
    suite: Annotated[
        str | None, _create_option("--suite", "NAME", "Run a frozen benchmark: standard-v1.")
    ] = None,
    ladder: Annotated[
        bool,
        typer.Option(
            "--ladder",
            help="Choose levels adaptively to find the horizon: the level at which the "
            "normalized score falls to 50%.",
        ),
    ] = False,
    levels: Annotated[
        str | None, _create_option("--levels", "A-B", "Cycle through these levels: a fixed sweep.")
    ] = None,
    task_count: Annotated[
        int | None,
        _create_option(
            "-n --num-examples",
            "N",
            "Tasks of each game. Default: 10; 60 with --ladder; 5 a level with --levels.",
            min=1,
        ),
    ] = None,
    rollout_count: Annotated[
        int | None,
        _create_option("-r --rollouts-per-example", "N", "Episodes per task. Default: 1.", min=1),
    ] = None,
    max_tokens: MaxTokens = None,
    max_episode_tokens: Annotated[
        int | None,
        _create_option("--max-episode-tokens", "N", "Completion tokens for an episode.", min=1),
    ] = None,
    temperature: Temperature = None,
    sampling: Sampling = None,
    env_args: EnvArgs = None,
    base_url: Annotated[
        str | None,
        _create_option("-b --api-base-url", "URL", "The model's API. Default: $OPENAI_BASE_URL."),
    ] = None,
    key_variable: Annotated[
        str | None,
        _create_option(
            "-k --api-key-var", "VARIABLE", "The API key's variable. Default: OPENAI_API_KEY."
        ),
    ] = None,
    player: Annotated[
        str | None,
        _create_option(
            "--player", "NAME", "optimal (default), shortcut, random or module:function."
        ),
    ] = None,
    concurrency: Annotated[
        int | None,
        _create_option("-c --max-concurrent", "N", "Concurrent episodes. Default: 32.", min=1),
    ] = None,
    timeout: Annotated[
        float | None,
        _create_option("--timeout", "SECONDS", "The read timeout of a request. Default: 1200."),
    ] = None,
    retries: Annotated[
        int | None,
        _create_option("--retries", "N", "Retries of a failed request. Default: 5.", min=0),
    ] = None,
    save: Annotated[
        bool, typer.Option("-s", "--save", help="Save a player's run. A model's is always saved.")
    ] = False,
    output_directory: Annotated[
        Path | None,
        _create_option("-o --output-dir", "DIR", "Save in a new directory under DIR, not outputs."),
    ] = None,
    resume: Annotated[
        Path | None, _create_option("--resume", "DIR", "Finish a saved run, or extend it with -n.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Evaluate a model or a player, beside the heuristic and the optimal baseline."""
    from engine.evaluation.api import list_default_games, run_evaluation
    from engine.evaluation.evaluator import IncompleteRunError
    from engine.evaluation.plan import read_plan
    from puzzle_cli.progress import show_evaluation_progress
    from puzzle_cli.score_tables import print_results

    level_range = parse_level_range(levels)
    if env_args is not None and not ids:
        needs_levels = ladder or level_range is not None
        ids = list(read_plan(resume).settings) if resume else list_default_games(needs_levels)
    try:
        with show_evaluation_progress() as on_progress:
            rows = run_evaluation(
                parse_settings(ids, env_args) if ids else None,
                model=model,
                base_url=base_url,
                player=player,
                task_count=task_count,
                rollout_count=rollout_count,
                ladder=ladder,
                levels=None if level_range is None else (level_range[0], level_range[-1]),
                suite=suite,
                max_tokens=max_tokens,
                max_episode_tokens=max_episode_tokens,
                temperature=temperature,
                sampling=parse_json_object(sampling, "--sampling"),
                key_variable=key_variable,
                concurrency=concurrency,
                timeout=timeout,
                retries=retries,
                save=save,
                output_directory=output_directory,
                resume=resume,
                on_progress=on_progress,
            )
    except IncompleteRunError as error:
        print_results(error.rows, as_json)
        raise
    print_results(rows, as_json)
