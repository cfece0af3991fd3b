import numpy as np
import pytest

from engine.search.rules import Guess
from engine.views import Heatmap, Table
from tests.engine.search.moves import (
    build_ping,
    build_reply,
    build_tool_calls,
    load_fog,
    play_turns,
)
from tests.engine.search.oracles import compute_dense_posterior

GAME = load_fog(target_range=20)
TASK = GAME.task_from({"target": [12, -17], "d": 5})


def test_the_review_draws_the_pings_over_the_posterior():
    messages = play_turns(
        GAME,
        TASK,
        [build_ping(20, 20, 4), build_tool_calls("{}"), build_ping(-3, 0, 2), build_reply("1 2")],
    )
    dense = compute_dense_posterior(20, 4, 9, GAME.observe(messages).samples).sum(axis=0)
    summary, _, board, close_up, moves = GAME.review(TASK, messages)

    assert "The target was (12, -17), and d was 5." in summary.body
    assert isinstance(board, Heatmap) and board.extent == (-20.5, 20.5, -20.5, 20.5)
    assert np.allclose(board.values, np.rot90(dense)) and "Chance" in board.scale_label
    assert [(point.label, point.shape, point.x, point.y) for point in board.points] == [
        ("ping", "dot", 20, 20),
        ("ping", "dot", -3, 0),
        ("target", "ring", 12, -17),
        ("guess", "cross", 1, 2),
    ]
    assert close_up.extent == (5.5, 18.5, -20.5, -10.5)
    assert [(point.label, point.shape) for point in close_up.points] == [("target", "ring")]
    assert isinstance(moves, Table)
    assert [row[0] for row in moves.rows] == ["1", "2", "3", "4", "4"]
    assert moves.rows[2][5] == str(np.count_nonzero(dense))


@pytest.mark.parametrize(
    "ending", [[build_reply("12 -17")], [build_reply("0 0")], [build_ping(0, 0, 99)], []]
)
def test_regret_and_luck_account_for_the_whole_reward(ending):
    messages = play_turns(GAME, TASK, [build_ping(20, 20, 9), build_ping(20, -20, 9), *ending])
    summary, *_, moves = GAME.review(TASK, messages)
    score = GAME.score(TASK, messages)
    assert summary.body.endswith(f"which leaves {score.reward:.1f}.")
    regret = sum(float(row[moves.columns.index("Regret")]) for row in moves.rows)
    assert regret == pytest.approx(score.metrics["regret"], abs=0.2)


def test_a_guess_without_samples_is_marked_bad_even_if_correct():
    for guess in ("1 2", "12 -17"):
        (mark,) = GAME.review(TASK, [build_reply(guess)])[1].marks
        assert (mark.text, mark.verdict) == ("Turn 1, stop sampling: gave up 550.8", "bad")


def test_a_miss_under_optimal_play_is_attributed_to_luck():
    game = load_fog(correct_reward=100)
    played = (
        (task, game.play(task, game.players["optimal"])) for task in map(game.task, range(99))
    )
    missed = next(episode for episode in played if not game.score(*episode).solved)
    summary, costliest, *_ = game.review(*missed)
    assert "best guess missed" in summary.body and "luck took" in summary.body
    assert [mark.verdict for mark in costliest.marks] == ["good"]


def test_the_costliest_moves_come_first():
    turns = [
        build_ping(20, 20, 30),
        build_ping(20, -20, 30),
        build_ping(0, 0, 40),
        GAME.say(Guess(0, 0)),
    ]
    marks = GAME.review(TASK, turns)[1].marks
    assert [mark.text.split(":")[0] for mark in marks[:2]] == [
        "Turn 4, guess (0, 0)",
        "Turn 3, ping (0, 0), k = 40",
    ]
