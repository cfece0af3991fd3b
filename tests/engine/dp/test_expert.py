import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.dp.solver_api import SOLVER
from tests.engine.dp import oracles
from tests.engine.dp.oracles import (
    KNAPSACK,
    TYPES,
    build_coin_change,
    build_grid,
    build_knapsack,
    build_strings,
    generate_tasks,
)

GAME = engine.load("dynamic-programming")
SIX_NUMBERS = st.lists(st.integers(0, 9), min_size=6, max_size=6)
LARGE = st.integers(1, 20).map(lambda thousands: 1_000 * thousands)
SIX_LARGE_NUMBERS = st.lists(LARGE, min_size=6, max_size=6)


def get_expert_reply(problem):
    return GAME.expert(GAME.prompt(GAME.task_from(problem)))["content"]


def test_expert_lists_undominated_knapsack_states():
    text = get_expert_reply(KNAPSACK)
    assert "Item 2 (1,10) adds: (1,10) (3,22)\nItem 3 (3,20) adds: (4,30) (5,32)\n" in text
    assert "(5,32) came with item 3, from (2,12).\n(2,12) came with item 1" in text


def test_edit_distance_table_matches_oracle():
    a, b = "kitten", "sitting"
    rows = re.findall(
        r"^i=\d.*: (.*)$", get_expert_reply(build_strings("edit_distance", a, b)), re.MULTILINE
    )
    assert [list(map(int, row.split())) for row in rows] == [
        [oracles.compute_edit_distance(a[:i], b[:j]) for j in range(8)] for i in range(7)
    ]


def test_lcs_thresholds_match_oracle():
    a, b = "ABCBDABQ", "BDCABA"
    rows = re.findall(r"^i=\d.*: (.*)$", get_expert_reply(build_strings("lcs", a, b)), re.MULTILINE)
    assert len(rows) == len(a)
    for i, row in enumerate(rows, 1):
        if row != "no change":
            ends = list(map(int, row.split()))
        lengths = [oracles.compute_lcs_length(a[:i], b[:j]) for j in range(len(b) + 1)]
        assert ends == [lengths.index(k) for k in range(1, lengths[-1] + 1)]


def test_expert_lists_coin_and_path_tables():
    coins = get_expert_reply(build_coin_change([1, 3, 4], 6))
    assert "L = 4.\nBound 2, c=0: 0\nBound 2, c=1: 3\nBound 2, c=2: 6\n" in coins
    assert "Row 2: 1 2 2\nRow 3: 0 2 4\n" in get_expert_reply(build_grid("..#", "...", "#.."))


def test_expert_meets_in_the_middle_on_large_numbers():
    knapsack = get_expert_reply(build_knapsack([20_000, 10_000, 30_000], [12, 10, 20], 50_000))
    assert (
        "lightest first state: 30 32\nThe greatest is 32, from (20000,12) and (30000,20)"
        in knapsack
    )
    coins = get_expert_reply(build_coin_change([10_000, 30_000, 40_000], 60_000))
    assert "S1: 10000 30000 40000\nk=1: no amount" in coins
    assert "k=2: 30000 + 30000 = 60000." in coins


@given(
    st.builds(build_coin_change, st.lists(st.integers(1, 30), max_size=4), st.integers(0, 150))
    | st.builds(build_knapsack, SIX_NUMBERS, SIX_NUMBERS, st.integers(0, 30))
    | st.builds(build_coin_change, st.lists(LARGE, max_size=4), st.integers(0, 60_000))
    | st.builds(build_knapsack, SIX_LARGE_NUMBERS, SIX_NUMBERS, st.integers(0, 60_000))
)
def test_worked_solution_derives_optimum(problem):
    task = GAME.task_from(problem)
    assert GAME.score(task, GAME.play(task, GAME.expert)).solved


@pytest.mark.parametrize("problem_type", TYPES)
def test_expert_solves_default_tasks(problem_type):
    game, tasks = generate_tasks(problem_type)
    assert all(game.score(task, game.play(task, game.expert)).solved for task in tasks)


@pytest.mark.parametrize(
    "problem",
    [
        build_knapsack([2**n for n in range(39)], [2**n for n in range(39)], 10**12),
        build_strings("lcs", "AB" * 5_000, "BA" * 5_000),
        build_coin_change([10**6, 3], 10**8),
        build_grid(*["." * 300] * 300),
        build_strings("edit_distance", "AB" * 5_000, "BA" * 5_000),
    ],
    ids=TYPES,
)
def test_oversized_worked_solution_raises_input_error(problem):
    with pytest.raises(engine.InputError, match=r"60,000 characters; tasks up to level \d+ or"):
        get_expert_reply(problem)
    assert "too large" in SOLVER.explain(problem)[-1].body


@pytest.mark.parametrize(
    ("problem", "expected_suffix"),
    [
        (KNAPSACK, "holds item 1."),
        (build_strings("lcs", "ABCDGH", "AEDFHR"), 'starts with "A".'),
        (build_coin_change([1, 3, 4], 6), "a coin of 3."),
        (build_grid("..#", "...", "#.."), "Row 1 of P is 1 1 0."),
        (build_strings("edit_distance", "kitten", "sitting"), 'put "s" in place of character 1.'),
    ],
)
def test_hint_states_one_element_of_optimum(problem, expected_suffix):
    assert GAME.hint(GAME.prompt(GAME.task_from(problem))).endswith(expected_suffix)
