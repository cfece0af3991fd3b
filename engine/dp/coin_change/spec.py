"""The `ProblemSpec` of coin change."""

import re
from itertools import groupby

from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.worked_solution import WORKED_SOLUTION
from engine.dp.shared.formatting import build_table
from engine.dp.shared.instance import Solution
from engine.dp.shared.numbers import INT_LIST_CODEC, INVALID_NUMBER, extract_ints, parse_int_list
from engine.dp.shared.spec import InstanceGenerator, ProblemSpec, PromptSpec, ReplySpec
from engine.game import Problem
from engine.replies import MAX_REPLY_CHARS
from engine.views import Text, View

_PRODUCT = re.compile(
    r"(?<![0-9.-])([0-9]{1,13})\]? *+\(?(?:[x*\u00d7]|\\times) *+([0-9]{1,13})(?![0-9.])"
)


def _format_data(instance: CoinChange) -> str:
    coins = ", ".join(map(str, instance.coins)) or "none"
    return f"Denominations: {coins}\nTarget: {instance.target}"


def _parse_data(lines: list[str]) -> Problem:
    *coins, target = extract_ints(lines)
    return {"coins": coins, "target": target}


def _parse_coins(list_text: str, instance: CoinChange, claimed: int) -> tuple[int, ...] | None:
    """Parse the coins in `list_text`, where `4 x 25` or `25 x 4` means four coins of 25."""
    singles = parse_int_list(_PRODUCT.sub(" ", list_text))
    if singles is None:
        return None
    products = [(int(a), int(b)) for a, b in _PRODUCT.findall(list_text)]
    coins, max_count = set(instance.coins), MAX_REPLY_CHARS // 2
    interpretations = [
        [pair if pair[1] in coins else pair[::-1] for pair in pairs]
        for pairs in (products, [pair[::-1] for pair in products])
    ]
    # If both factors are denominations, the claimed count selects the interpretation.
    runs = min(interpretations, key=lambda runs: len(singles) + sum(n for n, _ in runs) != claimed)
    if sum(count for count, _ in runs) > max_count:  # more than a reply could list one by one
        return (INVALID_NUMBER,)
    return (*singles, *(coin for count, coin in runs for _ in range(count)))


def _build_views(instance: CoinChange, solution: Solution) -> list[View]:
    if solution.value is None:
        return [Text("Coin change", f"These coins cannot make {instance.target}.")]
    rows = [[coin, len(list(copies))] for coin, copies in groupby(solution.witness)]
    summary = f"The fewest coins that make {instance.target}: {solution.value}."
    return [Text("Coin change", summary), *build_table("Coins", ["coin", "count"], rows)]


def _load_generator() -> InstanceGenerator[CoinChange]:
    from engine.dp.coin_change import generator

    return generator


COIN_CHANGE = ProblemSpec(
    CoinChange,
    PromptSpec(
        goal="Coin change. Make the target exactly, with as few coins as possible. Each "
        "denomination can be used any number of times.",
        format_data=_format_data,
        parse_data=_parse_data,
        answer_format="[every coin used], number of coins",
        example="a target of 7 with coins 2 and 3 is <solution>[2, 2, 3], 3</solution>. If the "
        "target cannot be made, write [], -1 inside the tags",
        partial_credit="when the fewest coins divided by yours is at least {}",
    ),
    ReplySpec(
        value_words="coin coins pieces num n impossible",
        detail_words="sum sums summing totaling totalling target amount make makes making cents",
        parse_list=_parse_coins,
    ),
    WORKED_SOLUTION,
    INT_LIST_CODEC,
    _build_views,
    _load_generator,
)
