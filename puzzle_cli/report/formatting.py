"""Number formats that the page, the charts and the exported tables share."""

from engine.metrics.aggregation import SummaryRow

MISSING = "\u2013"
MINUS = "\u2212"


def format_number(value: float | None, decimals: int = 1, sign: str = "") -> str:
    """Format `value` with a true minus sign. `sign` is the sign option of a format spec."""
    return MISSING if value is None else f"{value:{sign}z,.{decimals}f}".replace("-", MINUS)


def format_range(low: float | None, high: float | None, decimals: int = 1, sign: str = "") -> str:
    if low is None or high is None:
        return MISSING
    return " to ".join(format_number(end, decimals, sign) for end in (low, high))


def select_decimals(scale: float | None) -> int:
    """Return the number of decimals for rewards whose magnitude is about `scale`."""
    return 1 if abs(scale or 0) >= 20 else 3


def format_reward(value: float | None) -> str:
    return format_number(value, select_decimals(value))


def format_percent(fraction: float | None) -> str:
    if fraction is None:
        return MISSING
    # One failure in a thousand must not be rounded to none.
    decimals = 1 if 0 < fraction < 0.01 or 0.99 < fraction < 1 else 0
    return f"{format_number(100 * fraction, decimals)}%"


def format_solved(row: SummaryRow) -> str:
    """Format the fraction solved in `row`, as a range if timeouts prevent a point estimate."""
    if row["solved"] is None and row["solved_low"] is not None:
        return f"{format_percent(row['solved_low'])} to {format_percent(row['solved_high'])}"
    return format_percent(row["solved"])


def format_mean_reward(row: SummaryRow) -> str:
    """Format the mean reward in `row`, as a range if timeouts prevent a point estimate."""
    decimals = select_decimals(row["ceiling"])
    if row["reward"] is None:
        return format_range(row["reward_low"], row["reward_high"], decimals)
    return format_number(row["reward"], decimals)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
