"""Problem builders, and brute-force oracles that share no code with the solvers."""

from functools import cache
from itertools import combinations

import engine

TYPES = ["knapsack", "lcs", "coin_change", "path_counting", "edit_distance"]


def build_knapsack(weights, values, capacity):
    return {"type": "knapsack", "weights": weights, "values": values, "capacity": capacity}


def build_strings(problem_type, a, b):
    return {"type": problem_type, "a": a, "b": b}


def build_coin_change(coins, target):
    return {"type": "coin_change", "coins": coins, "target": target}


def build_grid(*grid):
    return {"type": "path_counting", "grid": list(grid)}


KNAPSACK = build_knapsack([2, 1, 3], [12, 10, 20], 5)


@cache
def generate_tasks(problem_type, count=40):
    """Return a game and its first `count` tasks, cached across tests."""
    game = engine.load("dynamic-programming", problem_types=problem_type)
    return game, [game.task(i) for i in range(count)]


def iterate_subsets(items):
    return (part for size in range(len(items) + 1) for part in combinations(items, size))


def solve_knapsack_by_enumeration(weights, values, capacity):
    parts = iterate_subsets(list(zip(weights, values, strict=True)))
    return max(sum(v for _, v in part) for part in parts if sum(w for w, _ in part) <= capacity)


def solve_knapsack_by_table(weights, values, capacity):
    import numpy as np

    best = np.zeros(capacity + 1, np.int64)
    for weight, value in zip(weights, values, strict=True):
        if weight <= capacity:
            best[weight:] = np.maximum(best[weight:], best[: capacity + 1 - weight] + value)
    return int(best[-1])


def count_min_coins(coins, target):
    """Return the fewest `coins` for `target` by breadth-first search, or None if infeasible."""
    layer, seen, count = {0}, set(), 0
    while layer and target not in layer:
        seen |= layer
        layer = {
            amount + coin for amount in layer for coin in coins if amount + coin <= target
        } - seen
        count += 1
    return count if layer else None


def is_subsequence(part, text):
    for letter in part:
        if letter not in text:
            return False
        text = text[text.index(letter) + 1 :]
    return True


def compute_lcs_length(a, b):
    @cache
    def compute_suffix_length(i, j):
        if i == len(a) or j == len(b):
            return 0
        return (
            1 + compute_suffix_length(i + 1, j + 1)
            if a[i] == b[j]
            else max(compute_suffix_length(i + 1, j), compute_suffix_length(i, j + 1))
        )

    return compute_suffix_length(0, 0)


def compute_edit_distance(a, b):
    @cache
    def compute_suffix_distance(i, j):
        if i == len(a) or j == len(b):
            return len(a) - i + len(b) - j
        return min(
            compute_suffix_distance(i + 1, j) + 1,
            compute_suffix_distance(i, j + 1) + 1,
            compute_suffix_distance(i + 1, j + 1) + (a[i] != b[j]),
        )

    return compute_suffix_distance(0, 0)


def count_paths(grid):
    @cache
    def count_suffix_paths(row, column):
        if row == len(grid) or column == len(grid[0]) or grid[row][column] == "#":
            return 0
        arrived = (row, column) == (len(grid) - 1, len(grid[0]) - 1)
        return arrived + count_suffix_paths(row + 1, column) + count_suffix_paths(row, column + 1)

    return count_suffix_paths(0, 0)


def compute_optimum(problem):
    fields = {name: value for name, value in problem.items() if name != "type"}
    oracles = [
        solve_knapsack_by_table,
        compute_lcs_length,
        count_min_coins,
        count_paths,
        compute_edit_distance,
    ]
    return oracles[TYPES.index(problem["type"])](**fields)


def count_table_states(problem):
    """Return the number of undominated table states of `problem`, from their definitions."""
    fields = {name: value for name, value in problem.items() if name != "type"}
    oracles = [
        _list_pareto_states,
        _list_dominant_matches,
        _list_undominated_amounts,
        _list_path_cells,
        _list_furthest_cells,
    ]
    return len(oracles[TYPES.index(problem["type"])](**fields))


def _list_pareto_states(weights, values, capacity):
    sums, undominated = {(0, 0)}, {(0, 0)}
    for weight, value in zip(weights, values, strict=True):
        sums |= {(w + weight, v + value) for w, v in sums if w + weight <= capacity}
        undominated |= {
            s for s in sums if not any(t != s and t[0] <= s[0] and t[1] >= s[1] for t in sums)
        }
    return undominated


def _list_dominant_matches(a, b):
    table = {
        (i, j): compute_lcs_length(a[:i], b[:j])
        for i in range(len(a) + 1)
        for j in range(len(b) + 1)
    }
    return [
        (i, j)
        for (i, j), length in table.items()
        if length > max(table.get((i - 1, j), -1), table.get((i, j - 1), -1))
    ]


def _list_undominated_amounts(coins, target):
    largest, best = max(c for c in coins if c <= target), count_min_coins(coins, target)
    min_counts = [count_min_coins(coins, amount) for amount in range(target + 1)]
    return [
        amount
        for amount, count in enumerate(min_counts)
        if (best - count) * largest >= target - amount
        and (amount < largest or count < min_counts[amount - largest] + 1)
    ]


def _list_path_cells(grid):
    return [
        (i, j)
        for i in range(len(grid))
        for j in range(len(grid[0]))
        if count_paths([row[: j + 1] for row in grid[: i + 1]])
        and count_paths([row[j:] for row in grid[i:]])
    ]


def _list_furthest_cells(a, b):
    cells = [(i, j) for i in range(len(a) + 1) for j in range(len(b) + 1)]
    table = {(i, j): compute_edit_distance(a[:i], b[:j]) for i, j in cells}
    return [
        (i, j)
        for (i, j), edits in table.items()
        if edits <= table[cells[-1]] and edits != table.get((i + 1, j + 1))
    ]
