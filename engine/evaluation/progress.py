"""A snapshot of a running evaluation, for a progress display."""

from dataclasses import dataclass

from engine.evaluation.summary import RunSummarizer


@dataclass(frozen=True)
class JobProgress:
    env: str
    episode_count: int
    planned_count: int
    """The planned number of episodes. An adaptive run may stop earlier."""
    error_count: int
    completion_tokens: int
    headline: str
    """The running reward or horizons, as text. It is empty until an episode has a score."""


def measure_progress(summarizer: RunSummarizer) -> JobProgress:
    totals = summarizer.totals.values()
    return JobProgress(
        env=summarizer.metadata.env,
        episode_count=sum(part.episode_count for part in totals),
        planned_count=summarizer.metadata.planned or 0,
        error_count=sum(part.errors.total() for part in totals),
        completion_tokens=sum(part.token_totals["completion_tokens"] for part in totals),
        headline=_format_headline(summarizer),
    )


def _format_headline(summarizer: RunSummarizer) -> str:
    horizons = [levels.estimate_horizon() for levels in summarizer.levels.values()]
    if labels := [horizon.label for horizon in horizons if horizon is not None]:
        return f"horizon {', '.join(labels)}"
    totals = summarizer.totals.get(None)
    if totals is None or (reward := totals.reward.estimate_range()) is None:
        return ""
    low = f"{reward.low:.3g} to " if reward.is_wide else ""
    return f"reward {low}{reward.high:.3g}"
