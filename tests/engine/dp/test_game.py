import json

import pytest

import engine
from engine.dp.settings import DPSettings
from engine.messages import assistant, system, user
from engine.views import Marks, Table, Text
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
EDGE_CASES = [
    build_knapsack([], [], 0),
    build_knapsack([0, 10**12, 5], [0, 10**12, 0], 10**12),
    build_strings("lcs", "", ""),
    build_strings("lcs", "A" * 100, "B" * 100),
    build_strings("edit_distance", "", "AB"),
    build_coin_change([], 5),
    build_coin_change([4, 6], 7),
    build_coin_change([3], 0),
    build_coin_change([2, 5], 1_001),
    build_grid("#"),
    build_grid("..#", "...", "#.."),
]


@pytest.mark.parametrize("problem_type", TYPES)
def test_players_answer_from_prompt_alone(problem_type):
    game, tasks = generate_tasks(problem_type)
    for task in tasks:
        game.validate(task)
        assert game.task_from(task.problem).instance == task.instance
        for name, player in {**game.players, "expert": game.expert}.items():
            score = game.score(task, game.play(task, player))
            assert score.reward == 1 if name in ("optimal", "expert") else score.reward >= 0
            assert score.outcome != "no answer"


@pytest.mark.parametrize("problem", EDGE_CASES, ids=lambda problem: str(problem)[:60])
def test_edge_cases_support_every_player(problem):
    task = GAME.task_from(problem)
    GAME.validate(task)
    assert GAME.task_from_json(task.to_json()) == task
    assert GAME.hint(GAME.prompt(task))
    for name, player in {**GAME.players, "expert": GAME.expert}.items():
        messages = GAME.play(task, player)
        score = GAME.score(task, messages)
        assert score.solved if name in ("optimal", "expert") else score.reward >= 0
        assert GAME.review(task, messages)


def test_observe_ignores_unrelated_messages():
    task = GAME.task_from(KNAPSACK)
    system_message, statement = GAME.prompt(task)
    for before in (
        [],
        [system("Capacity: 9")],
        [system("Be brief."), system_message, user("Hello")],
    ):
        assert GAME.observe([*before, statement]) == task.instance
    with pytest.raises(ValueError, match="must contain a dynamic-programming prompt"):
        GAME.observe([user("Hello")])


def test_prompt_reflects_thinking_and_scoring_settings():
    def format_prompt(**settings):
        game = engine.load("dynamic-programming", **settings)
        return json.dumps(GAME.prompt(game.task_from(KNAPSACK)))

    assert "<think>" in format_prompt() and "<think>" not in format_prompt(use_think=False)
    assert "-0.5" in format_prompt() and "-0.5" not in format_prompt(scoring="strict")


def test_stored_task_round_trips_without_answer():
    stored = (
        '{"id":"k","instance":{"type":"knapsack","weights":[2,1,3],"values":[12,10,20],'
        '"capacity":5},"difficulty":null,"use_think":true,"scoring":"strict"}'
    )
    task = GAME.task_from_json(stored)
    assert GAME.score(task, [GAME.parse_terminal_input("[2, 3], 30")]).reward == 0
    assert (
        GAME.score(task, [GAME.parse_terminal_input("<solution>[1, 3], 32</solution>")]).reward == 1
    )
    assert task.to_json() == stored
    assert hash(task) == hash(GAME.task_from_json(stored))
    with pytest.raises(ValueError, match="weights"):
        GAME.task_from_json(stored.replace("[2,1,3]", "[2,-1,3]"))


def test_answer_over_reply_limit_raises_input_error():
    with pytest.raises(ValueError, match="limit of 1,000,000 characters"):
        GAME.task_from(build_coin_change([1], 400_000))


def test_problems_file_loads_knapsack_text(tmp_path):
    (path := tmp_path / "mine.kp").write_bytes(b"\xef\xbb\xbf3\r\n5\r\n12 2\r\n10 1\r\n20 3\r\n")
    game = engine.load("dynamic-programming", problems_file=path)
    assert (game.size, game.task(0).problem, game.task(0).facets) == (
        1,
        KNAPSACK,
        {"type": "knapsack"},
    )


def test_settings_have_defaults_and_round_trip():
    assert GAME.size == 100 and GAME.task(0).facets["type"] == "knapsack"
    assert engine.load("dynamic_programming", max_examples=7).size == 7
    settings = DPSettings(problem_types="lcs", difficulty_range=(2, 200))
    assert DPSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    "invalid_settings",
    [
        {"problem_types": "tsp"},
        {"problem_types": []},
        {"difficulty_range": [9, 5]},
        {"difficulty_range": [1, 5]},
        {"difficulty_range": [5, 201]},
        {"difficulty_range": [5]},
        {"max_examples": 0},
        {"scoring": "kind"},
    ],
    ids=str,
)
def test_invalid_setting_error_names_setting(invalid_settings):
    with pytest.raises(ValueError, match=next(iter(invalid_settings))):
        engine.load("dynamic-programming", **invalid_settings)


def test_review_shows_violation_and_optimum():
    views = GAME.review(GAME.task_from(KNAPSACK), [assistant("<solution>[1, 2, 3], 42</solution>")])
    given, best = next(view for view in views if isinstance(view, Marks)).marks
    assert (given.verdict, given.note) == (
        "bad",
        "invalid: the items weigh 6, over the capacity of 5",
    )
    assert best.text == "An optimum: [1, 3], 32"


@pytest.mark.parametrize(
    ("answer", "summary", "rows"),
    [
        ("[2, 3], 30", "Value 30, with weight 4 of 5.", ["1 2 12 optimum", "2 1 10 answer"]),
        ("[1, 2, 3, 9], 42", "Value 42, with weight 6 of 5.", ["2 1 10 answer"]),
    ],
)
def test_review_of_lost_knapsack_shows_weight_and_differing_items(answer, summary, rows):
    views = GAME.review(GAME.task_from(KNAPSACK), [assistant(f"<solution>{answer}</solution>")])
    assert Text("Given answer", summary) in views
    columns = ["item", "weight", "value", "only in"]
    assert Table("Items that differ", columns, [row.split() for row in rows]) in views


def test_review_shows_distance_and_edit_positions():
    task = GAME.task_from({"type": "edit_distance", "a": "kitten", "b": "sitting"})
    _, answers, _, edits = GAME.review(task, [assistant("<solution>[], 4</solution>")])
    assert [mark.text for mark in answers.marks] == ["Given: 4", "The answer: 3"]
    assert "position in string 1" in edits.columns
