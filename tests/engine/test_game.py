"""Invariants of every game."""

import json
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.messages import assistant


@pytest.fixture(params=engine.IDS, scope="module")
def game(request):
    return engine.load(request.param)


def play_task(game, index, player="optimal"):
    task = game.task(index)
    messages = game.play(task, game.players[player])
    return task, messages, game.score(task, messages)


def test_game_passes_the_checker(game):
    assert engine.check_game(game) is None


def test_a_player_may_return_text(game):
    task = game.task(0)
    assert game.play(task, lambda _: "?") == game.play(task, lambda _: assistant("?"))
    with pytest.raises(engine.InputError, match="text, a dict or an SDK object, got 7"):
        game.play(task, lambda _: 7)


def test_a_number_may_come_as_text_but_never_as_a_bool(game):
    for name in filter(None, ["seed", "level", game.size_setting]):
        assert getattr(engine.load(game.id, **{name: "5"}).settings, name) == 5
        with pytest.raises(engine.InputError, match=f"{name}: must not be a boolean"):
            engine.load(game.id, **{name: True})


def test_level_is_refused_out_of_range_or_with_a_difficulty_setting(game):
    for level in (-1, game.levels):
        with pytest.raises(engine.InputError, match=f"from 0 to {game.levels - 1}"):
            game.at_level(level)
    with pytest.raises(engine.InputError, match="problems_file cannot be combined with level"):
        engine.load(game.id, level=1, problems_file="a.json")


def test_size_follows_the_split_and_settings():
    assert [engine.load(env).size for env in engine.IDS] == [100, 100, 8, 1000]
    assert engine.load("dynamic_programming", split="train").size == 10_000
    assert engine.load("dynamic_programming", split="train", max_examples=7).size == 7
    with pytest.raises(IndexError, match="expected less than 8"):
        engine.load("transformerpuzzles").task(8)


def test_bad_settings_are_named(game):
    with pytest.raises(ValueError, match=r"unknown setting 'sed'; allowed: .*seed"):
        engine.load(game.id, sed=1)
    with pytest.raises(ValueError, match="split: input should be 'eval' or 'train'"):
        engine.load(game.id, split="test")
    with pytest.raises(ValueError, match="problems_file cannot be combined with split"):
        engine.load(game.id, split="eval", problems_file="a.json")
    with pytest.raises(ValueError, match="choose from logic-puzzle-solver"):
        engine.load("sudoku")


def test_a_task_is_frozen_and_round_trips_through_json(game):
    task = game.task(2)
    assert hash(game.task_from_json(task.to_json())) == hash(task)
    with pytest.raises(ValueError, match="frozen"):
        task.id = "other"
    game.validate(task)


def test_a_problems_file_plays_as_the_tasks_it_came_from(game, tmp_path):
    problems = [game.task(index).problem for index in range(3)]
    path = tmp_path / "own.jsonl"
    path.write_text("\n".join(json.dumps(problem | {"id": "mine"}) for problem in problems))
    own = engine.load(game.id, problems_file=path)
    assert (own.size, own.cap_task_count(50), own.task(1).id) == (3, 3, "mine")
    assert own.task(1).problem == problems[1]
    assert own.prompt(own.task(1)) == game.prompt(game.task(1))
    with pytest.raises(IndexError):
        own.task(3)
    path.write_text(json.dumps(problems[0]) + '\n{"nonsense": 1}')
    with pytest.raises(ValueError, match=r"own\.jsonl, line 2"):
        engine.load(game.id, problems_file=path)


def test_a_task_carries_its_rules():
    for env, rules in [
        ("logic-puzzle-solver", {"min_turns": 1}),
        ("dynamic-programming", {"scoring": "strict"}),
        ("transformerpuzzles", {"max_turns": 2}),
        ("vf-thick-fog", {"correct_reward": 100}),
    ]:
        task, messages, score = play_task(engine.load(env, **rules), 0, "shortcut")
        default = engine.load(env)
        assert default.score(default.task_from_json(task.to_json()), messages) == score


def test_no_reply_is_no_answer(game):
    task, _, best = play_task(game, 0)
    for messages in ([], game.prompt(task), [{"role": "assistant", "content": None}]):
        score = game.score(task, messages)
        assert (score.solved, score.outcome, score.reward) == (False, "no answer", 0)
        assert score.metrics.keys() == best.metrics.keys()


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=30),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "id", "function", "name", "arguments"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.fixed_dictionaries({"content": ANY_JSON}, optional={"tool_calls": ANY_JSON}))
def test_any_repeated_message_ends_with_a_score(game, fields):
    task = game.task(0)
    messages = game.play(task, lambda _: {"role": "assistant", **fields})
    score = game.score(task, messages)
    assert math.isfinite(score.reward) and not score.solved
    assert game.review(task, messages)


def test_threaded_play_equals_sequential_play(game):
    game = engine.load(game.id, split="train", seed=77)
    jobs = [(index, player) for index in range(6) for player in game.players]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda job: play_task(game, *job), jobs))
    assert together == [play_task(game, *job) for job in jobs]


@pytest.mark.slow
def test_another_process_generates_the_same_tasks_without_heavy_imports():
    program = (
        "import sys, engine\n"
        "print(sorted({'numba', 'numpy', 'ortools', 'verifiers'} & set(sys.modules)))\n"
        "for env in engine.IDS: print(engine.load(env, split='train').task(999).to_json())\n"
        "print('verifiers' in sys.modules)"
    )
    expected = [engine.load(env, split="train").task(999).to_json() for env in engine.IDS]
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.splitlines() == ["[]", *expected, "False"]
