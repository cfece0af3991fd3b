"""Labels that distinguish runs, and the conditions under which runs are comparable."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from engine.game import AnyGame
from puzzle_cli.report.runs import ReportRun, Result

Options = dict[str, Any]


def assign_labels(runs: Sequence[ReportRun]) -> None:
    """Set the `qualifier` and `style_index` of each of `runs`.

    A model's first run of each game has one style, its second another, and so on.
    """
    run_counts: Counter[tuple[str, str]] = Counter()
    style_keys = []
    for run in runs:
        peers = [peer for peer in runs if (peer.game.id, peer.model) == (run.game.id, run.model)]
        run.qualifier = build_qualifier(run, peers)
        style_keys.append((run_counts[run.game.id, run.model], run.model))
        run_counts[run.game.id, run.model] += 1
    ordered_keys = sorted(dict.fromkeys(style_keys), key=lambda key: key[0])
    for run, key in zip(runs, style_keys, strict=True):
        run.style_index = ordered_keys.index(key)


def build_qualifier(run: ReportRun, peers: Sequence[ReportRun]) -> str:
    """Return the options in which `run` differs from `peers`, which include it."""
    if len(peers) == 1:
        return ""
    options = _get_options(run)
    names = list_differing_names(map(_get_options, peers))
    terms = [format_option(name, options[name]) for name in names if name in options]
    duplicates = [peer for peer in peers if _get_options(peer) == options]
    if any(len(peer.episodes) != len(run.episodes) for peer in duplicates):
        terms.append(format_option("episodes", len(run.episodes)))
        duplicates = [peer for peer in duplicates if len(peer.episodes) == len(run.episodes)]
    if len(duplicates) > 1:
        terms.append(f"#{duplicates.index(run) + 1}")
    return ", ".join(terms) or "defaults"


def get_conditions(result: Result) -> Options:
    """Return the conditions of `result`, which must be equal within a ranking of one game."""
    run, metadata = result.run, result.run.metadata
    game = run.game.variants.get(result.variant, run.game) if result.has_levels else run.game
    conditions = get_budget_conditions(run) | _get_changed_settings(run, game)
    conditions.pop(game.size_setting or "", None)
    if not metadata.settings:  # the tasks came from a task file, under unknown settings
        conditions["tasks_hash"] = result.summary.row["tasks_hash"]
    return conditions


def get_budget_conditions(run: ReportRun) -> Options:
    """Return the conditions of `run` that apply to every game: the token limits and the version."""
    return {
        "max_episode_tokens": run.metadata.max_episode_tokens,
        "max_tokens": run.metadata.sampling.get("max_tokens"),
        "version": run.metadata.version,
    }


def list_differing_names(option_sets: Iterable[Mapping[str, Any]]) -> list[str]:
    option_sets = list(option_sets)
    return [
        name
        for name in dict.fromkeys(name for options in option_sets for name in options)
        if any(options.get(name) != option_sets[0].get(name) for options in option_sets)
    ]


def format_option(name: str, value: object) -> str:
    if isinstance(value, list):
        value = "+".join(map(str, value))
    return name if value is True else f"{name}={'default' if value is None else value}"


def _get_options(run: ReportRun) -> Options:
    metadata = run.metadata
    options: Options = {metadata.suite: True} if metadata.suite else {}
    if not metadata.suite:
        options |= {"ladder": run.is_adaptive or None}
        options |= {"max_episode_tokens": metadata.max_episode_tokens}
        options |= _get_changed_settings(run, run.game)
    options |= metadata.sampling | {"version": metadata.version}
    return {name: value for name, value in options.items() if value is not None}


def _get_changed_settings(run: ReportRun, game: AnyGame) -> Options:
    settings: Options = game.settings.model_dump(mode="json", exclude_defaults=True)
    return settings | {
        "split": None if game.split == "eval" else game.split,
        "problems_file": run.metadata.settings.get("problems_file"),
    }
