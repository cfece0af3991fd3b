from collections import Counter
from itertools import product

import numpy as np
import pytest

from engine.search.bound import lagrangian_relaxation
from engine.search.bound.lagrangian_relaxation import Relaxation, compute_upper_bound
from engine.search.bound.windows import GUESS, PROBES, SYMMETRIES, connect_windows
from engine.search.solvers.corner_table import UNBOUNDED, solve_corner_table
from tests.engine.search.moves import create_rules, load_fog
from tests.engine.search.oracles import compute_optimal_value

SMALL_GAMES = [
    (0, 0, 2, 3, 10),
    (1, 0, 0, 4, 10),
    (1, 1, 2, 6, 40),
    (1, 2, 2, 12, 100),
    (2, 1, 1, 3, 30),
    (2, 0, 1, 3, 8),
    (2, 1, 2, 0, 50),
    (3, 0, 1, 2, 100),
    (4, 1, 1, 1, 600),
    (3, 0, 0, 3, 20),
]


@pytest.mark.parametrize("parameters", SMALL_GAMES)
@pytest.mark.slow
def test_the_bound_is_never_below_the_true_optimum(parameters):
    rules = create_rules(*parameters)
    assert (
        compute_optimal_value(rules)
        <= compute_upper_bound(rules, rounds=200)
        <= rules.correct_reward
    )


def test_the_bound_is_close_to_the_true_optimum():
    rules = create_rules(1, 2, 2, 12, 100)
    assert compute_upper_bound(rules) - compute_optimal_value(rules) < 1


@pytest.mark.slow
def test_the_bound_holds_with_a_short_planning_horizon(monkeypatch):
    rules = create_rules(1, 1, 2, 6, 40)
    monkeypatch.setattr(lagrangian_relaxation, "_get_planning_horizon", lambda rules: 3)
    assert compute_upper_bound.__wrapped__(rules) >= compute_optimal_value(rules)


@pytest.mark.parametrize("seed", range(6))
def test_multipliers_cancel_and_window_costs_sum_to_at_most_the_true_cost(seed):
    """Check the two premises of the proof on a full board, without symmetry reduction."""
    rng = np.random.default_rng(seed)
    rules = create_rules(4, 1, 3, 5, 70)
    windows = connect_windows(rules)
    costs = Relaxation(rules, windows, np.float64).costs
    state_of = {tuple(row): state for state, row in enumerate(windows.residuals.tolist())}
    xs, ys = np.indices((9, 9))
    target, board = rng.integers(9, size=2), np.full((9, 9), rules.d_min)

    for n in range(rules.max_pings + 1):
        probe = rng.integers(9, size=2)
        padded = np.pad(board, 2, constant_values=4)
        balance, sample, miss = Counter(), 0, 0
        for x, y in product(range(11), repeat=2):
            window = padded[x : x + 3, y : y + 3].ravel()
            if window.min() == 4:
                continue
            order = next(order for order in SYMMETRIES if tuple(window[order]) in state_of)
            state = state_of[tuple(window[order])]
            row, column = np.clip(probe + 2 - (x, y), 0, 2)
            for move in (order.tolist().index(3 * row + column), GUESS):
                multipliers = windows.multiplier_index[state, move], windows.overlap_min_d[state]
                for *key, sign in zip(*multipliers, windows.sign[state, move], strict=True):
                    balance[tuple(key)] += sign
            sample += costs.sample[state, n] / (2 * window.min() + 1) ** n
            miss += costs.miss[state, n] / (2 * window.min() + 1) ** n

        weights = sum((board <= d) / (2 * d + 1) ** n for d in rules.radii)
        assert balance and not any(balance.values())
        assert sample == pytest.approx(weights.sum())
        assert miss <= rules.correct_reward * (weights.sum() - weights.max()) + 1e-9
        distances = abs(xs - probe[0]) + abs(ys - probe[1])
        reading = distances[tuple(target)] + rng.integers(-2, 3)
        board = np.clip(np.maximum(board, abs(reading - distances)), 1, 4)


def test_the_readings_of_a_probe_conserve_probability():
    rules = create_rules(4, 1, 3, 5, 70)
    windows = connect_windows(rules)
    cells = np.stack([(windows.residuals <= d).sum(axis=1) for d in rules.radii], axis=1)
    for state, probe in product(range(len(cells)), range(PROBES)):
        first, last = windows.first_link[state * PROBES + probe :][:2]
        links = windows.links[first:last]
        assert (links > state).all()
        after = cells[links].sum(axis=0) + windows.repeats[state, probe] * cells[state]
        assert after.tolist() == (cells[state] * [3, 5, 7]).tolist()


@pytest.mark.slow
def test_the_default_policy_is_within_one_of_optimal():
    rules = load_fog().settings.get_rules()
    policy = rules.correct_reward - solve_corner_table(rules, UNBOUNDED).initial_cost
    assert policy < compute_upper_bound(rules, rounds=200) < policy + 1


def test_the_game_bounds_the_unscaled_metric():
    assert 598 <= load_fog(d=0, reward_scale=0.01).bound() < 598.1


def test_settings_too_large_for_the_bound_are_rejected():
    with pytest.raises(ValueError, match="too large for the bound"):
        load_fog(d_min=0, d_max=100).bound()
