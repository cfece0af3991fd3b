"""Printing summary rows: as tables of scores and horizons, or as JSON lines."""

from collections.abc import Sequence
from itertools import groupby

from engine.metrics.aggregation import SummaryRow
from engine.metrics.baselines import CEILING_PLAYER
from engine.metrics.episode_result import TOKEN_KINDS
from puzzle_cli.terminal import (
    escape_control_characters,
    get_output_width,
    print_json,
    print_status,
)

Cells = dict[str, str]

_TEXT_COLUMNS = ("environment", "player")
_LABEL_COLUMNS = (*_TEXT_COLUMNS, "level")


def print_results(rows: Sequence[SummaryRow], as_json: bool) -> None:
    """Print an evaluation's `rows` to stdout, and their warnings to stderr."""
    if as_json:
        for row in rows:
            print_json(row)
    else:
        for _, group in groupby(rows, key=lambda row: (row["player"], row["kind"])):
            _print_evaluation(list(group))
    print_warnings(rows)


def print_warnings(rows: Sequence[SummaryRow]) -> None:
    for row in rows:
        for warning in row["warnings"]:
            print_status(f"Warning: {_format_name(row)}: {warning}")


def _print_evaluation(rows: Sequence[SummaryRow]) -> None:
    name, kind = rows[0]["player"], rows[0]["kind"]
    _print_line(f"Model: {name}" if kind == "model" else f"Player: {name} ({kind}, no model)")
    if fixed_rows := [row for row in rows if row.get("design") in ("fixed", "sweep")]:
        _print_table([line for row in fixed_rows for line in _build_score_lines(row)])
    for row in rows:
        if "suite" in row:
            _print_suite(row, [other for other in rows if "by_level" in other])
        elif "by_level" in row:
            _print_levels(row)


def _format_name(row: SummaryRow) -> str:
    if "suite" in row:
        return str(row["suite"])
    has_variant = row["variant"] and row["design"] != "fixed"
    return f"{row['env']}/{row['variant']}" if has_variant else str(row["env"])


def _print_levels(row: SummaryRow) -> None:
    headline = "no episode has a score"
    if row["horizon_label"] is not None:
        headline = f"horizon {row['horizon_label']} (95% interval: {row['horizon_interval']})"
    if row["horizon_status"] in ("range", "no_fit"):
        headline = f"horizon {row['horizon_label']}"
    if row["horizon_depth"] is not None:
        headline += f", at depth {_format_count(row['horizon_depth'])}"
    if row["budget_limited"]:
        headline += "; limited by the token budget"
    _print_line(f"\n{_format_name(row)}: {headline}")
    _print_table([_build_level_line(row, level) for level in row["by_level"]])
    if by_budget := row["horizon_by_budget_label"]:
        entries = (f"{int(tokens):,}: {label}" for tokens, label in by_budget.items())
        _print_line(f"Horizon by token budget: {'; '.join(entries)}")


def _print_suite(suite_row: SummaryRow, rows: Sequence[SummaryRow]) -> None:
    print()
    _print_table(
        [
            {
                "environment": _format_name(row),
                "horizon": row["horizon_label"] or "-",
                "95% interval": row["horizon_interval"] or "-",
                "limited by": "token budget" if row["budget_limited"] else "",
            }
            for row in rows
        ]
    )
    score, low, high = (suite_row[key] for key in ("score", "score_low", "score_high"))
    if low is None:
        result = "no score, as the run is incomplete"
    elif score is None:
        result = f"score from {low:.2f} to {high:.2f}"
    else:
        result = f"score {score:.2f} (95% interval: {low:.2f} to {high:.2f})"
    _print_line(f"\n{suite_row['suite']}: {result}")


def _build_level_line(row: SummaryRow, level: SummaryRow) -> Cells:
    cells = {
        "level": str(level["level"]),
        "depth": _format_count(level["depth"]),
        "episodes": str(level["episodes"]),
        "solved": _format_solved(level, decimals=0),
    }
    if row["gap_metric"] == "reward":
        cells["floor"] = _format_percent(level["floor"], decimals=0)
    else:
        cells["without luck"] = _format_reward(level, level["success"])
        cells |= {name: _format_reward(level, level[name]) for name in ("floor", "ceiling")}
    counts = ("errors", "timeouts", "truncated")
    cells |= {name: str(level[name]) if row[name] else "" for name in counts}
    return cells | {kind.replace("_", " "): _format_count(level[kind]) for kind in TOKEN_KINDS}


def _build_score_lines(row: SummaryRow) -> list[Cells]:
    cells = {
        "environment": _format_name(row),
        "episodes": str(row["episodes"]),
        "reward": _format_mean_reward(row),
        "solved": _format_solved(row),
    }
    if (rollouts := row["rollouts"]) > 1:
        cells[f"pass@{rollouts}"] = _format_percent(row["pass_at_k"][str(rollouts)])
    cells["errors"] = str(row["errors"])
    cells |= {"timeouts": str(row["timeouts"] or ""), "truncated": str(row["truncated"])}
    baselines = {
        "floor": _format_reward(row, row["floor"]),
        "ceiling": _format_reward(row, row["ceiling"]),
        "gap closed": _format_percent(row["gap_closed"]),
    }
    if row["gap_metric"] == "reward":
        return [cells | baselines]
    return [cells, {"environment": "  without luck", "reward": _format_luck_free(row), **baselines}]


def print_baseline_table(rows: Sequence[SummaryRow]) -> None:
    lines = []
    for row in rows:
        bound = row["metrics"].get("upper_bound")
        roles = {CEILING_PLAYER: " (ceiling)", row["floor_player"]: " (floor)"}
        is_user_player = row["kind"] == "own player"
        lines.append(
            {
                "environment": row["env"],
                "player": row["player"] + roles.get(row["player"], ""),
                "episodes": str(row["episodes"]),
                "reward": _format_mean_reward(row),
                "without luck": "" if row["gap_metric"] == "reward" else _format_luck_free(row),
                "bound": "" if bound is None else _format_reward(row, bound),
                "solved": _format_solved(row),
                "errors": str(row["errors"] or ""),
                "gap closed": _format_percent(row["gap_closed"]) if is_user_player else "",
                "CPU ms each": f"{1000 * row['cpu_seconds'] / row['episodes']:.2f}",
            }
        )
    _print_table(lines)


def _print_line(text: str) -> None:
    print(escape_control_characters(text))


def _print_table(lines: Sequence[Cells]) -> None:
    """Print every non-empty column of `lines`. No cell is wrapped or truncated."""
    columns = {}
    for name in dict.fromkeys(name for line in lines for name in line):
        cells = [escape_control_characters(line.get(name, "")) for line in lines]
        if any(cells):
            justify = str.ljust if name in _TEXT_COLUMNS else str.rjust
            width = max(map(len, (name, *cells)))
            columns[name] = [justify(cell, width) for cell in (name, *cells)]
    labels = [columns.pop(name) for name in _LABEL_COLUMNS if name in columns]
    # Columns that do not fit the terminal continue in another block, beside the same labels.
    blocks: list[list[list[str]]] = []
    for column in columns.values():
        if blocks and len(_join_columns([*labels, *blocks[-1], column])[0]) <= get_output_width():
            blocks[-1].append(column)
        else:
            blocks.append([column])
    print("\n\n".join("\n".join(_join_columns([*labels, *block])) for block in blocks))


def _join_columns(columns: Sequence[Sequence[str]]) -> list[str]:
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _format_count(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def _format_solved(row: SummaryRow, decimals: int = 1) -> str:
    if row["solved"] is None and row["solved_low"] is not None:
        ends = (_format_percent(row[key], decimals) for key in ("solved_low", "solved_high"))
        return " to ".join(ends)
    return _format_percent(row["solved"], decimals)


def _format_mean_reward(row: SummaryRow) -> str:
    if row["reward"] is None and row["reward_low"] is not None:
        return " to ".join(_format_reward(row, row[key]) for key in ("reward_low", "reward_high"))
    return _format_reward(row, row["reward"], row["reward_se"])


def _format_luck_free(row: SummaryRow) -> str:
    return _format_reward(row, row["metrics"].get(row["gap_metric"]), row["gap_metric_se"])


def _format_reward(
    row: SummaryRow, value: float | None, standard_error: float | None = None
) -> str:
    """Format `value` with the precision that suits the scale of the row's game."""
    if value is None:
        return "-"
    decimals = 3 if abs(row["ceiling"] or 0) < 10 else 1
    # Equal scores have a standard error of 0, which does not mean that their mean is exact.
    margin = f" ± {standard_error:.{decimals}f}" if round(standard_error or 0, decimals) else ""
    return f"{value:z.{decimals}f}{margin}"


def _format_percent(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:z.{decimals}%}"
