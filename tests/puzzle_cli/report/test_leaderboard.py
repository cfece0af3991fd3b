import numpy as np
import pytest

from engine.evaluation.saved_runs.reader import find_runs
from puzzle_cli.report.leaderboard_builder import build_leaderboards
from tests.puzzle_cli.report.helpers import (
    load_leaderboard,
    load_runs,
    save_ladder,
    save_rewards,
    save_suite,
)

WINS, LOSSES = dict.fromkeys(range(6), (1,)), dict.fromkeys(range(6), (0,))


def get_column(board, heading):
    return [cells[heading] for _, cells in board.iter_rows()]


def test_horizons_are_ranked_with_the_interval_of_their_difference():
    board = load_leaderboard(save_ladder("a", "weak", 3.5), save_ladder("b", "strong", 8.5))
    assert get_column(board, "Model") == ["strong", "weak"]
    assert get_column(board, "Rank") == ["1", "2"]
    value, low, high = board.comparisons[0, 1].difference
    assert value == pytest.approx(5, abs=0.2) and 0 < low < 5 < high
    [(verdict, evidence)] = board.verdicts
    assert verdict == "strong is best."
    assert f"(95% interval: {low:+.2f} to {high:+.2f})" in evidence


def test_an_undetermined_horizon_is_listed_last_and_has_no_rank():
    one_failure = save_ladder("a", "a", 0, levels=[12], count=1)
    board = load_leaderboard(one_failure, save_ladder("b", "b", 8.5), save_ladder("c", "c", 3.5))
    assert get_column(board, "Model") == ["b", "c", "a"]
    assert get_column(board, "Horizon")[2] == "undetermined (too few episodes)"
    assert get_column(board, "Rank") == ["1", "2", "\u2013"]


def test_runs_without_a_clear_difference_share_a_range_of_ranks():
    horizons = {"a": 8.5, "b": 8.5, "c": 2.5}
    board = load_leaderboard(*(save_ladder(name, name, one) for name, one in horizons.items()))
    assert get_column(board, "Rank") == ["1\u20132", "1\u20132", "3"]
    assert board.verdicts[0][0] == "No run is clearly best."
    assert board.verdicts[0][1].startswith("There is no clear difference between a and b.")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"max_episode_tokens": 50_000}, "max_episode_tokens"),
        ({"sampling": {"max_tokens": 50_000}}, "max_tokens"),
        ({"version": "0.2.0"}, "version"),
        ({"settings": {"use_think": False}}, "use_think"),
    ],
)
def test_runs_under_different_conditions_are_not_ranked_together(options, name):
    paths = save_ladder("a", "a", 3.5), save_ladder("b", "b", 6.5)
    board = load_leaderboard(*paths, save_ladder("c", "c", 10.5, **options))
    assert get_column(board, "Model") == ["b", "a", "c"]
    assert get_column(board, "Rank") == ["1", "2", "\u2013"]
    assert board.notes[0].startswith(f"These runs differ in {name}.")
    assert board.verdicts[0][0].startswith(f"b is best among the runs with {name}=")
    text = board.comparisons[0, 2].text
    assert (
        text.startswith("c is higher than b. The difference is +") and f"differ in {name}" in text
    )


def test_temperature_and_the_other_variants_of_a_run_do_not_prevent_ranking():
    options = {"sampling": {"temperature": 1}, "settings": {"problem_types": ["knapsack", "lcs"]}}
    board = load_leaderboard(save_ladder("a", "a", 3.5), save_ladder("b", "b", 8.5, **options))
    assert get_column(board, "Rank") == ["1", "2"]


def test_a_bound_is_never_subtracted_as_a_measured_horizon():
    board = load_leaderboard(
        save_ladder("a", "a", 99, range(10)),
        save_ladder("b", "b", 99, range(8)),
        save_ladder("c", "c", 2.5),
    )
    assert get_column(board, "Horizon")[:2] == ["at least 9", "at least 7"]
    assert get_column(board, "Rank") == ["1\u20132", "1\u20132", "3"]
    assert "cannot be compared" in board.comparisons[0, 1].text
    assert board.comparisons[0, 2].difference.value is None


def test_a_curve_that_does_not_fit_is_not_ranked():
    misfit = save_ladder("a", "a", lambda level: level > 5, count=8)
    board = load_leaderboard(misfit, save_ladder("b", "b", 8.5), save_ladder("c", "c", 2.5))
    assert get_column(board, "Horizon")[2].startswith("undetermined")
    assert get_column(board, "Rank") == ["1", "2", "\u2013"]
    assert board.verdicts[0][0] == "b is best among the runs with a result."
    assert board.comparisons[0, 2].text.startswith("b and a cannot be compared.")


def test_a_horizon_that_the_budget_set_is_flagged_and_plotted_only_up_to_that_budget():
    path = save_ladder("a", "a", 6.5, range(10), is_truncated=True, max_episode_tokens=3000)
    [entry] = load_leaderboard(path).entries
    assert entry.notes == ["the token budget set this horizon"]
    assert list(entry.by_budget) == [128, 256, 512, 1024, 2048, 3000]
    # Level 4 takes 400 tokens, and level 5 takes 566.
    assert 4 < entry.by_budget[512].value < 5


def test_a_paired_difference_counts_each_shared_task_once():
    first = {0: [1, 1], 1: [1, 0], 2: [1, None], 3: [1], 4: [0], 5: [1], 6: [1]}
    second = {0: [0], 1: [0], 2: [0], 3: [1], 4: [0.5], 5: [None], 7: [0]}
    board = load_leaderboard(save_rewards("b", "b", second), save_rewards("a", "a", first))
    weights = np.random.default_rng(0).dirichlet([1] * 6, 50_000)
    low = np.quantile(weights @ [1, 0.5, 1, 0, -0.5, -1], 0.025)
    high = np.quantile(weights @ [1, 0.5, 1, 0, -0.5, 1], 0.975)
    comparison = board.comparisons[0, 1]
    assert comparison.difference == pytest.approx((0.4, low, high), abs=0.02)
    assert comparison.text.startswith("There is no clear difference between a and b.")
    assert "On 5 shared tasks, a won 3, tied 1 and lost 1." in comparison.text


@pytest.mark.parametrize(
    ("task_count", "verdict"), [(5, "No run is clearly best."), (6, "a is best.")]
)
def test_winning_every_task_is_significant_only_from_six_tasks(task_count, verdict):
    wins, losses = (dict.fromkeys(range(task_count), (reward,)) for reward in (1, 0))
    board = load_leaderboard(save_rewards("a", "a", wins), save_rewards("b", "b", losses))
    assert board.verdicts[0][0] == verdict
    low = 0.025 ** (1 / task_count)  # Clopper-Pearson
    assert board.entries[0].measurement.span == pytest.approx((low, 1), abs=1e-4)
    assert get_column(board, "Gap closed")[0] == f"100% ({(low - 0.2) / 0.8:.0%} to 100%)"


def test_runs_are_paired_by_problem_and_not_by_index():
    board = load_leaderboard(
        save_rewards("a", "m", WINS),
        save_rewards("b", "m", LOSSES, settings={"use_think": False}),
        save_rewards("c", "m", LOSSES, settings={"seed": 1}),
    )
    entries = {entry.label: entry for entry in board.entries}
    winner = entries["m (defaults)"]
    assert board.get_comparison(winner, entries["m (use_think=False)"]).winner is winner
    assert "no scored task in common" in board.get_comparison(winner, entries["m (seed=1)"]).text


@pytest.mark.parametrize("retry_reward", [1, None])
def test_timeouts_give_a_range_and_cannot_win_a_comparison(retry_reward):
    rewards = {index: [retry_reward if index < 6 else 1] for index in range(10)}
    board = load_leaderboard(
        save_rewards("a", "retried", rewards, timeouts=range(6)),
        save_rewards("b", "steady", {index: [float(index >= 6)] for index in range(10)}),
    )
    assert get_column(board, "Reward") == ["0.400 to 1.000", "0.400"]
    assert get_column(board, "Solved") == ["40% to 100%", "40%"]
    assert get_column(board, "Gap closed")[0] == "\u2013"
    comparison = board.comparisons[0, 1]
    assert (comparison.difference.value, comparison.winner) == (None, None)


def test_runs_of_one_model_are_labelled_by_what_differs():
    paths = [
        save_rewards("1", "a", {0: [1]}, sampling={"temperature": 0}),
        save_rewards("2", "a", {0: [1]}),
        *(save_rewards(name, "b", {0: [1]}) for name in "34"),
        save_rewards("5", "b", WINS),
        save_rewards("6", "c", {0: [1]}),
    ]
    runs = load_runs(*paths)
    assert [run.qualifier for run in runs] == [
        *("temperature=0", "defaults"),
        *("episodes=1, #1", "episodes=1, #2", "episodes=6", ""),
    ]
    assert len({run.style_index for run in runs}) == 6


@pytest.mark.slow
def test_a_suite_has_one_entry_for_each_evaluation_and_a_horizon_for_each_variant():
    paths = [save_suite("a", "m", 4.5), save_suite("b", "m", 7.5)]
    paths.append(save_suite("c", "partial", 9.5, variants=["lcs"]))
    suite, *parts = build_leaderboards(load_runs(*find_runs(paths)))
    assert get_column(suite, "Model") == ["m (#2)", "m (#1)", "partial"]
    scores = [entry.measurement.value for entry in suite.entries]
    assert scores == [pytest.approx(7.5, abs=0.2), pytest.approx(4.5, abs=0.2), None]
    assert "there is no score without dynamic-programming/knapsack" in suite.notes[0]
    assert list(suite.entries[0].by_budget.values())[-1].value == scores[0]
    assert [board.is_primary for board in (suite, *parts)] == [True] + [False] * 6
