from statistics import mean

import pytest

import engine
from engine.csp.players import Action, Step
from engine.csp.prompts import render_answer_row
from engine.csp.solvers.exact import get_unique_solution
from engine.messages import assistant
from tests.engine.csp.oracle import PETS, PETS_ANSWER

ANSWER = f"<reasoning>r</reasoning><answer>{PETS_ANSWER}</answer>"


def load_game(**settings):
    return engine.load("logic-puzzle-solver", **settings)


def build_deductions(*lines):
    return "<reasoning>r</reasoning><deductions>{}</deductions>".format("\n".join(lines))


def build_question(question):
    return f"<reasoning>r</reasoning><question>{question}</question>"


def play_replies(*replies, problem=PETS, **settings):
    """Return the feedback after each of `replies` (None once the episode ends), and the score."""
    game = load_game(**settings)
    task = game.task_from(problem)
    messages, feedback = game.prompt(task), []
    for reply in replies:
        messages.append(assistant(reply))
        answers = game.respond(task, messages)
        feedback.append(answers[0]["content"] if answers else None)
        messages += answers
    return feedback, game.score(task, messages)


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_optimal_scores_one_and_shallow_players_score_low(tier):
    game = load_game(difficulty_distribution={tier: 1})
    tasks = [game.task(index) for index in range(20)]

    def get_rewards(player):
        return [game.score(task, game.play(task, player)).reward for task in tasks]

    def claim_every_pair(messages):
        puzzle = game.observe(messages).puzzle
        every_clue = tuple(range(1, len(puzzle.clues) + 1))
        claims = [
            Step(p, item, every_clue) for item in puzzle.cells for p in range(puzzle.person_count)
        ]
        guess = puzzle.to_rows([item % puzzle.person_count for item in range(puzzle.item_count)])
        return game.say(Action(puzzle, "r", claims, answer=guess))

    def answer_without_proof(messages):
        puzzle = game.observe(messages).puzzle
        return game.say(Action(puzzle, "r", answer=engine.solve(puzzle.to_problem())["rows"]))

    assert set(get_rewards(game.players["optimal"])) == {1.0}
    assert max(get_rewards(answer_without_proof)) == pytest.approx(0.8)
    for player in (game.players["shortcut"], game.players["random"], claim_every_pair):
        assert mean(get_rewards(player)) <= 0.45


@pytest.mark.parametrize(
    "settings",
    [
        {"difficulty_distribution": {"expert": 1}},
        {"size": [10, 10]},
        {"size": [2, 1], "min_turns": 5, "max_turns": 5},
        {"min_turns": 1, "max_turns": 1, "max_questions": 0},
        {"feedback": "checked"},
    ],
)
def test_expert_scores_one_under_other_settings(settings):
    game = load_game(**settings)
    task = game.task(0)
    assert game.score(task, game.play(task, game.expert)).reward == 1


@pytest.mark.slow
def test_zebralogic_puzzles_are_solved_by_optimal(shared_data):
    game = load_game(problems_file=shared_data / "zebralogic/puzzles.jsonl")
    assert game.size == 1000
    for task in map(game.task, range(0, 1000, 23)):
        assert game.score(task, game.play(task, game.players["optimal"])).reward == 1


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "10"],
        ["C", "C++", "C#"],
        ["1,000", 'a "b"', "9:00"],
        ["no", "not", "a"],
        ["é", "猫", "{}"],
    ],
)
def test_special_character_values_are_solved_by_optimal(values):
    clues = [{"type": "same", "items": [f"Seat:{n}", f"Tag:{values[n - 1]}"]} for n in (1, 2)]
    game = load_game()
    task = game.task_from({"categories": {"Seat": [1, 2, 3], "Tag": values}, "clues": clues})
    assert game.score(task, game.play(task, game.players["optimal"])).reward == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"clues": PETS["clues"][1:]}, "several solutions"),
        ({"clues": [*PETS["clues"], {"type": "same", "items": ["Bob", "red"]}]}, "conflict: 1, 5"),
        ({"categories": PETS["categories"] | {"Pet": ["cat", "dog", "CAT"]}}, "parsed incorrectly"),
    ],
)
def test_ambiguous_or_unparsable_problem_is_rejected(change, message):
    with pytest.raises(ValueError, match=message):
        load_game().task_from(PETS | change)


def test_early_answer_is_not_graded_and_reveals_nothing():
    right, score = play_replies(ANSWER)
    wrong, _ = play_replies(ANSWER.replace("red", "blue"))
    assert right == wrong and "not graded" in right[0]
    assert (score.metrics["correctness_score"], score.outcome) == (0, "no answer")


def test_first_answer_from_min_turns_ends_episode():
    feedback, score = play_replies(ANSWER, ANSWER, ANSWER.replace("red", "blue"), ANSWER)
    assert feedback[2] is None
    assert (score.metrics["correctness_score"], score.outcome) == (5 / 6, "wrong answer")


def test_last_turn_answer_is_scored_and_placeholder_is_ignored():
    feedback, score = play_replies(*["<answer>Not yet</answer>"] * 9, ANSWER)
    assert "could not be read" in feedback[5] and "the last" in feedback[8]
    assert score.solved and score.metrics["efficiency_score"] == 1 - 7 / 8
    assert score.metrics["format_compliance_score"] == 0.1


def test_questions_are_answered_limited_and_penalized():
    questions = ["Who wins?", "Does Bob have the cat?", "Does Bob wear blue?", "Is Carol green?"]
    feedback, score = play_replies(
        *map(build_question, questions), ANSWER + build_question("Is Carol green?")
    )
    assert "not answered" in feedback[0]
    assert "No. Bob does not have the cat." in feedback[1]
    assert "Yes. Bob wears blue." in feedback[2]
    assert "no questions left" in feedback[3] and "green" not in feedback[3]
    assert score.metrics["questions"] == 2
    assert score.metrics["efficiency_score"] == 1 - (5 - 3 + 2 * 2) / 8


def test_feedback_is_independent_of_solution():
    other = PETS | {"clues": [{"type": "same", "items": ["Carol", "red"]}, *PETS["clues"][1:]]}
    other["clues"][3] = {"type": "same", "items": ["dog", "Alice"]}
    reply = build_deductions(
        "Alice wears red (clue 1)", "Alice wears blue", "Bob has the dog (clue 4)"
    )
    feedback, _ = play_replies(reply)
    assert feedback == play_replies(reply, problem=other)[0]
    assert "Alice: blue, ?" in feedback[0] and "replaces 'Alice wears red'" in feedback[0]


def test_feedback_reports_unclosed_tag_and_ignored_line():
    [feedback], _ = play_replies(
        build_deductions("Bob has no idea") + "<answer>Alice: red", min_turns=1
    )
    assert "<answer> was never closed" in feedback and "'Bob has no idea'" in feedback


def test_tag_inside_reasoning_is_used_only_as_fallback():
    draft = "<reasoning>Later, <answer>Alice: blue</answer>.</reasoning>"
    feedback, _ = play_replies(draft + "<deductions>Alice wears red</deductions>", min_turns=1)
    assert "Next is turn 2" in feedback[0]
    _, score = play_replies(f"<reasoning><answer>{PETS_ANSWER}</answer></reasoning>", min_turns=1)
    assert not score.solved and score.metrics["format_compliance_score"] == 0


def test_mismatched_tags_score_zero():
    _, score = play_replies(
        "<reasoning>x</deductions><answer></answer>",
        "<reasoning>x<question>y</reasoning></question>",
    )
    assert score.reward == 0


def test_review_reports_turn_reason_and_clues_of_invalid_steps():
    game = load_game(min_turns=2)
    replies = [
        build_deductions(
            "Alice wears red (clue 1)", "Bob has the cat (clue 4)", "Bob is a mystery"
        ),
        build_deductions("Alice has the cat (clue 2)", "Carol wears green")
        + ANSWER.replace("dog", "cat"),
    ]
    first, marks, ignored, cells, grid = game.review(
        game.task_from(PETS), [*map(assistant, replies)]
    )
    assert first.body.startswith("Step 2, turn 1: Bob has the cat (clue 4)")
    assert [mark.verdict for mark in marks.marks] == ["good", "bad", "good", "weak"]
    _, false, _, unsupported = marks.marks
    assert false.note == (
        "false: it contradicts clues 1, 2. Replaced in turn 2 by: Alice has the cat (clue 2)"
    )
    assert false.evidence[0] == "Clue 1: Alice wears red." and len(false.evidence) == 3
    assert (
        unsupported.text == "Step 4, turn 2: Carol wears green"
        and "Carol: blue" in unsupported.note
    )
    assert [mark.text for mark in ignored.marks] == ["Turn 1: Bob is a mystery"]
    assert [mark.note for mark in cells.marks] == ["answered cat; it is dog"]
    assert grid.rows[0] == ["Alice", "red", "cat"]


def test_checked_feedback_explains_invalid_steps():
    lines = ["Alice wears red (clues 1, 3)", "Bob has the dog (clue 4)", "Carol has the cat"]
    lines += ["Carol wears green", "Bob wears blue"]
    [feedback], score = play_replies(build_deductions(*lines), feedback="checked")
    assert "follows, even without clue 3" in feedback
    assert "Carol has the cat: false: it contradicts clues 1, 2." in feedback
    assert "which also fit this: Alice: dog; Bob: cat." in feedback
    assert feedback.count("rests on an earlier step that does not follow") == 1
    assert (score.metrics["steps_not_following"], score.metrics["false_steps"]) == (3, 1)


def test_strict_scoring_rewards_only_solved_grid():
    game = load_game(scoring="strict")
    task = game.task_from(PETS)
    assert "deductions" not in game.prompt(task)[0]["content"]
    assert game.observe(game.prompt(task)).rules == task.rules
    assert play_replies(f"<answer>{PETS_ANSWER}</answer>", scoring="strict")[1].reward == 1
    assert play_replies(ANSWER.replace("red", "blue"), scoring="strict")[1].reward == 0
    assert load_game().task_from_json(task.to_json()).rules.scoring == "strict"


def test_prompt_rendering_does_not_build_reply_lexicon(monkeypatch):
    game = load_game(seed=271828)
    task = game.task(0)
    monkeypatch.delattr("engine.csp.reply_parser.lexicon.Lexicon")
    assert "<deductions>" in game.prompt(task)[0]["content"]


def test_house_suffix_from_prompt_is_parsed():
    game = load_game(level=10)
    task = game.task(0)
    assert '(", house 2")' in game.prompt(task)[0]["content"]
    puzzle = task.puzzle
    for shift, reward in [(0, 1), (1, 0)]:
        lines = [
            f"{render_answer_row(puzzle, row)}, house {(index + shift) % puzzle.person_count + 1}"
            for index, row in enumerate(puzzle.to_rows(get_unique_solution(puzzle)))
        ]
        reply = assistant("<answer>" + "\n".join(lines) + "</answer>")
        assert game.score(task, [reply]).reward == reward


@pytest.mark.parametrize(
    ("answer", "violated"),
    [
        ("Ann: dog\nBen: cat\nCy: fish", ["Clue 1"]),
        ("Ann: cat\nBen: fish\nCy: dog", ["Clue 2", "Clue 3"]),
        ("Ann: cat", []),
    ],
)
def test_review_lists_clues_violated_by_answer(answer, violated):
    game = load_game(min_turns=1)
    problem = {
        "categories": {"Name": ["Ann", "Ben", "Cy"], "Pet": ["cat", "dog", "fish"]},
        "clues": [
            {"type": "same", "items": ["Ann", "cat"]},
            {"type": "at", "items": ["Ben"], "house": 1},
            {"type": "at", "items": ["dog"], "house": 1},
            {"type": "at", "items": ["Ann"], "house": 2},
        ],
    }
    views = game.review(game.task_from(problem), [assistant(f"<answer>{answer}</answer>")])
    marks = [mark for view in views if "breaks" in view.title for mark in view.marks]
    assert [line[:6] for mark in marks for line in mark.evidence or [mark.text]] == violated


def test_facet_values_sort_by_tier_or_naturally():
    sort_values = load_game().sort_facet_values
    assert sort_values("difficulty", {"hard", "expert", "easy"}) == ["easy", "hard", "expert"]
    assert sort_values("size", {"10x3", "9x4"}) == ["9x4", "10x3"]
