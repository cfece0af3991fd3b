from pathlib import Path
from statistics import fmean, stdev

import pytest

import engine
from tests.support.cli import run_cli

DP, FOG = "dynamic-programming", "vf-thick-fog"

USER_MODULE = """
import engine

game = engine.load("dynamic-programming")

def play_optimal_turn(messages):
    print("thinking")
    move = game.players["optimal"](messages)
    messages.clear()
    return move

def fail_on_task_one(messages):
    if messages == game.prompt(game.task(1)):
        raise KeyError("odd")
    return play_optimal_turn(messages)

def return_nothing(messages):
    pass

def exit_process(messages):
    raise SystemExit
"""


def test_rows_match_direct_play_for_every_player_and_game():
    rows = run_cli("baseline -n 3 --json").rows
    assert [row["env"] for row in rows[::3]] == list(engine.IDS)
    for row in rows:
        game = engine.load(row["env"])
        tasks = map(game.task, range(3))
        scores = [game.score(task, game.play(task, game.players[row["player"]])) for task in tasks]
        rewards = [score.reward for score in scores]
        assert (row["episodes"], row["errors"]) == (3, 0)
        assert row["reward"] == pytest.approx(fmean(rewards))
        assert row["reward_se"] == pytest.approx(stdev(rewards) / 3**0.5)
        assert row["solved"] == pytest.approx(fmean(score.solved for score in scores))
        assert row["metrics"].keys() == scores[0].metrics.keys()


def test_the_table_marks_the_floor_and_the_ceiling():
    lines = run_cli(f"baseline {DP} -a", '{"max_examples": 20}').stdout.splitlines()
    assert lines[1].split()[:5] == [DP, "optimal", "(ceiling)", "20", "1.000"]
    assert "±" not in lines[1]
    assert sum("(floor)" in line for line in lines) == 1


def test_the_bound_goes_with_the_optimal_player():
    settings = {"target_range": 2, "d": 1, "max_pings": 3}
    rows = run_cli(f"baseline {FOG} -n 2 --bound --json -a", str(settings).replace("'", '"')).rows
    bounds = [row["metrics"].get("upper_bound") for row in rows]
    assert bounds == [engine.load(FOG, **settings).bound(), None, None]
    assert 0 < bounds[0] <= 600


def test_user_players_are_added_and_their_exceptions_are_errors():
    Path("mine.py").write_text(USER_MODULE)
    players = [
        f"--player=mine:{name}"
        for name in ("play_optimal_turn", "fail_on_task_one", "return_nothing", "exit_process")
    ]
    result = run_cli(f"baseline {DP} -n 3 --json", *players)
    own = [(row["errors"], row["reward"], row["gap_closed"]) for row in result.rows[3:]]
    assert own == [(0, 1, 1), (1, 1, 1), (3, None, None), (3, None, None)]
    assert result.exit_code == 1
    assert (
        "your player mine:fail_on_task_one raised KeyError: 'odd' (mine.py, line 14)"
        in result.stderr
    )
    assert "your player mine:return_nothing returned NoneType" in result.stderr
    assert "mine:return_nothing" in run_cli(f"baseline {DP} -n 3", *players).stdout
