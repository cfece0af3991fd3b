"""Warnings about the parts of an evaluation that have no saved episode."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engine.errors import InputError
from engine.evaluation.plan import PLAN_FILE, read_plan
from engine.evaluation.summary import Summary
from engine.loader import load


def list_unstarted_warnings(paths: Sequence[Path], summaries: Sequence[Summary]) -> list[str]:
    """Return a warning for each planned game or variant that was never started.

    Args:
        paths: The directories that the user gave, which are searched for plans.
        summaries: The rows of all runs under `paths`.
    """
    return [*_find_unstarted_games(paths, summaries), *_find_unstarted_variants(summaries)]


def _find_unstarted_games(paths: Sequence[Path], summaries: Sequence[Summary]) -> Iterator[str]:
    started = {summary.path.resolve() for summary in summaries if summary.path}
    plans = {file.parent.resolve(): file.parent for path in paths for file in path.rglob(PLAN_FILE)}
    for resolved, directory in sorted(plans.items()):
        with suppress(InputError):  # another program's plan, or a deleted problems file
            plan = read_plan(directory)
            if missing := [env for env in plan.settings if resolved / env not in started]:
                count = sum(plan.count_episodes(load(env, **plan.settings[env])) for env in missing)
                yield (
                    f"{directory} is incomplete: {plan.policy_name} never started "
                    f"{', '.join(missing)}, which is {count:,} episodes"
                )


def _find_unstarted_variants(summaries: Sequence[Summary]) -> Iterator[str]:
    started = {(summary.path, summary.row["variant"]) for summary in summaries}
    for path, metadata in {summary.path: summary.metadata for summary in summaries}.items():
        variants = filter(None, metadata.adaptive_variants)
        if missing := [variant for variant in variants if (path, variant) not in started]:
            yield f"{path} is incomplete: {metadata.player} never started {', '.join(missing)}"
