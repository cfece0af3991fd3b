"""Every episode of some runs as a row of a CSV file."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from engine.metrics.episode_result import TOKEN_KINDS, EpisodeResult
from puzzle_cli.report.runs import ReportRun
from puzzle_cli.terminal import escape_control_characters

ID_COLUMNS = ("run", "model", "env", "id", "rollout")
SCORE_COLUMNS = ("reward", "solved", "outcome")
TRAILING_COLUMNS = (*TOKEN_KINDS, "variant", "timed_out", "error_code")
FORMULA_PREFIXES = ("=", "+", "-", "@")


def render_csv(runs: Sequence[ReportRun]) -> Iterator[str]:
    """Yield the CSV lines of `runs`.

    A cell is empty where its column does not apply to the episode.
    """
    episodes = [(run, episode) for run in runs for episode in run.episodes]
    facets = dict.fromkeys(
        name for run, episode in episodes for name in run.get_task(episode).facets
    )
    metrics = dict.fromkeys(name for _, episode in episodes for name in _get_metrics(episode))
    fixed = (*ID_COLUMNS, *SCORE_COLUMNS, *TRAILING_COLUMNS)
    yield _format_line(
        [
            *ID_COLUMNS,
            *(f"facet {name}" if name in fixed or name in metrics else name for name in facets),
            *SCORE_COLUMNS,
            *(f"metric {name}" if name in fixed else name for name in metrics),
            *TRAILING_COLUMNS,
        ]
    )
    for run, episode in episodes:
        task = run.get_task(episode)
        yield _format_line(
            [
                *(str(run.path), run.metadata.player, run.game.id, task.id, episode.rollout),
                *map(task.facets.get, facets),
                episode.reward,
                int(episode.solved) if episode.is_scored else None,
                episode.outcome,
                *map(_get_metrics(episode).get, metrics),
                *map(episode.tokens.get, TOKEN_KINDS),
                *(task.variant, int(episode.timed_out), episode.error_code),
            ]
        )


def _get_metrics(episode: EpisodeResult) -> Mapping[str, float]:
    metrics = {name: value for name, value in episode.metrics.items() if name != "solved"}
    if episode.is_scored:
        billed_kinds = ("prompt_tokens", "completion_tokens")
        metrics["token_cost"] = float(sum(episode.tokens.get(kind, 0) for kind in billed_kinds))
    return metrics


def _format_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_escape_csv_formula, cells))
    return line.getvalue()


def _escape_csv_formula(value: object) -> object:
    """Prefix an apostrophe to `value` if a spreadsheet would evaluate that text as a formula."""
    if not isinstance(value, str):
        return value
    text = escape_control_characters(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text
