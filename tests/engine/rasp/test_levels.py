import hashlib
import json
from statistics import mean

import pytest

import engine
from engine.rasp.generator import get_train_puzzle_name
from engine.rasp.levels import LEVELS
from engine.rasp.puzzles.registry import get_puzzle

ID = "transformerpuzzles"
GAME = engine.load(ID)
EVERY_LEVEL = pytest.mark.parametrize("level", range(11))


def test_levels_range_from_one_stage_to_one_attempt_with_a_budget():
    bottom, top = GAME.at_level(0).task(0), GAME.at_level(10).task(0)
    assert GAME.levels == 11 and GAME.at_level(0).size == 100
    assert (bottom.facets["stages"], bottom.max_turns, bottom.budget) == ("1", 8, None)
    assert (top.facets["level"], top.max_turns, top.budget.heads) == ("10", 1, GAME.depth(top))
    assert [level.depth for level in LEVELS] == sorted({level.depth for level in LEVELS})


@EVERY_LEVEL
def test_depths_match_the_level_and_splits_are_disjoint(level):
    games = [engine.load(ID, level=level, split=split) for split in ("eval", "train")]
    evaluated, trained = ([game.task(i) for i in (*range(4), 10**9)] for game in games)
    depths, depth = [GAME.depth(task) for task in evaluated + trained], LEVELS[level].depth
    assert depth / 2 <= min(depths) and max(depths) <= 2 * depth
    assert mean(depths) == pytest.approx(depth, abs=1)
    assert not {task.puzzle for task in evaluated} & {task.puzzle for task in trained}


@EVERY_LEVEL
def test_optimal_solves_a_prompt_without_the_puzzle_name(level):
    game = GAME.at_level(level)
    task = game.task(0)
    game.validate(task)
    rules, question = game.prompt(task)
    question["content"] = question["content"].replace(f"Puzzle: {task.puzzle}", "")
    assert game.observe([question]).puzzle is None
    for player in (game.players["optimal"], game.expert):
        score = game.score(task, [player([rules, question])])
        assert score.solved and score.metrics["heads"] == game.depth(task)
    assert game.hint([question]).count("can be done in") >= 1
    for name in ("shortcut", "random"):
        assert game.score(task, game.play(task, game.players[name])).outcome == "wrong output"


def test_check_game_passes_at_a_level_with_a_budget():
    engine.check_game(GAME.at_level(5))


def test_a_level_conflicts_with_stages_but_not_with_max_turns():
    assert engine.load(ID, level=10, max_turns=3).task(0).max_turns == 3
    with pytest.raises(engine.InputError, match="level cannot be combined with stages"):
        engine.load(ID, level=1, stages=[1])


def test_over_budget_feedback_states_the_program_size():
    task = GAME.task_from({"puzzle": "minimum", "budget": {"layers": 2, "heads": 3}})
    assert GAME.observe(GAME.prompt(task)).budget == (2, 3)
    reference = get_puzzle("minimum").reference + "right = minimum\n"
    copy = "(key(indices) == query(indices)).value"
    for body, size in [
        (f"{copy}(right())", "3 layers and 3 heads"),
        (f"right() + 0 * sum({copy}(1) for _ in range(40))", "2 layers and 42 heads"),
    ]:
        reply = GAME.say(f"{reference}def minimum(): return {body}")
        [feedback] = GAME.respond(task, [reply])
        assert f"has {size}, and the budget is 2 layers and 3 heads" in feedback["content"]
        score = GAME.score(task, [reply])
        assert (score.outcome, score.reward) == ("over budget", 0)
        assert size == "{layers:g} layers and {heads:g} heads".format(**score.metrics)
    assert GAME.score(
        task, [GAME.say(f"{reference}def minimum(): return right() * {copy}(1)")]
    ).solved


@pytest.mark.parametrize(
    ("budget", "pattern"),
    [
        ({"layers": 1, "heads": 2}, "has 2 layers and 2 heads"),
        ({"layers": 2}, "heads is missing"),
        ({"layers": 2, "heads": 25}, "less than or equal to 24"),
    ],
)
def test_invalid_budgets_are_rejected(budget, pattern):
    with pytest.raises(engine.InputError, match=pattern):
        GAME.task_from({"puzzle": "minimum", "budget": budget})


def test_level_prompts_match_their_recorded_digest():
    games = map(GAME.at_level, range(GAME.levels))
    prompts = [game.prompt(game.task(index)) for game in games for index in range(5)]
    assert hashlib.sha256(json.dumps(prompts).encode()).hexdigest()[:16] == "41bd7fedabc85aab"


@pytest.mark.slow
def test_no_train_task_without_a_level_is_an_eval_task_at_any_level():
    eval_games = [engine.load(ID, level=level, seed=seed) for level in range(3) for seed in (1, 42)]
    eval_names = {game.task(index).puzzle for game in eval_games for index in range(60)}
    train_names = {get_train_puzzle_name(7, [1, 2, 3], index) for index in range(32_000)}
    assert len(train_names) > 15_000 and not train_names & eval_names
