from types import SimpleNamespace

import pytest

import engine
from engine.messages import assistant_messages

DP, FOG = "dynamic-programming", "vf-thick-fog"
PATHS = {"problem_types": "path_counting"}


def create_generator(player, **fields):
    """Return a `generate` that plays `player`, and adds `fields` to each reply."""
    return lambda conversations: [player(conversation) | fields for conversation in conversations]


def generate_invalid_answers(conversations):
    return ["?"] * len(conversations)


@pytest.mark.parametrize(
    ("env", "settings"),
    [*((env, {}) for env in engine.IDS), (FOG, {"actions": "text", "reward": "regret"})],
)
def test_rollouts_match_sequential_play(env, settings):
    game = engine.load(env, level=1, **settings)
    generate = create_generator(game.players["shortcut"])
    rollouts = engine.collect_rollouts(game, generate, task_count=2, group_size=2)
    assert [rollout.task for rollout in rollouts] == [game.task(index) for index in (0, 0, 1, 1)]
    for rollout in rollouts:
        messages = game.play(rollout.task, game.players["shortcut"])
        assert (rollout.messages, rollout.truncated) == (messages, False)
        assert rollout.score == game.score(rollout.task, messages)
        assert rollout.turn_rewards == game.turn_rewards(rollout.task, messages)


def test_generate_is_called_once_a_turn_with_the_unfinished_episodes():
    games = [engine.load(FOG), engine.load(DP, **PATHS), engine.load(FOG, actions="text")]
    calls = []

    def generate(conversations):
        calls.append([conversation.rollout_index for conversation in conversations])
        replies = []
        for conversation in conversations:
            game = games[conversation.rollout_index]
            assert (conversation.tools, conversation.remaining_tokens) == (game.tools, None)
            replies.append(game.players["optimal"](conversation))
            conversation[0]["content"] = "overwritten"
            conversation.clear()
        return replies

    rollouts = engine.collect_rollouts([(game, game.task(5)) for game in games], generate)
    turn_counts = [len(assistant_messages(rollout.messages)) for rollout in rollouts]
    assert turn_counts[1] == 1 < turn_counts[0]
    assert calls == [
        [index for index, turn_count in enumerate(turn_counts) if turn < turn_count]
        for turn in range(max(turn_counts))
    ]
    assert rollouts[1].messages[0] == games[1].prompt(rollouts[1].task)[0]


def test_successive_calls_continue_through_a_game_and_wrap_a_fixed_set():
    game = engine.load("transformerpuzzles")
    batches = [
        engine.collect_rollouts(game, generate_invalid_answers, task_count=5) for _ in range(2)
    ]
    task_ids = [rollout.task.id for batch in batches for rollout in batch]
    assert task_ids == [game.task(index % 8).id for index in range(10)]


def test_groups_are_reported_to_the_curriculum():
    curriculum, reference = engine.Curriculum({DP: PATHS}), engine.Curriculum({DP: PATHS})
    player = engine.load(DP).players["optimal"]

    def generate(conversations):
        return [player(one) if one.rollout_index < 4 else "?" for one in conversations]

    engine.collect_rollouts(curriculum, generate, task_count=3, group_size=3)
    outcomes = [True] * 3, [True, False, False], [False] * 3
    for (_, task), group in zip(reference.draw_batch(3), outcomes, strict=True):
        reference.report_group(task, group)
    assert curriculum.to_json() == reference.to_json()


def test_truncated_reply_has_no_reward_and_is_returned_unchanged():
    game = engine.load(DP, level=0, **PATHS)
    generate = create_generator(game.players["optimal"], finish_reason="length", logprobs=[-0.5])
    (rollout,) = engine.collect_rollouts(game, generate, task_count=1)
    assert (rollout.truncated, rollout.score.reward) == (True, 0)
    assert rollout.replies == generate([game.prompt(rollout.task)])


@pytest.mark.parametrize(
    "token_fields",
    [
        {"token_ids": [0] * 10},
        {"usage": {"completion_tokens": 10}},
        {"usage": SimpleNamespace(output_tokens=10)},
    ],
)
@pytest.mark.parametrize(("budget", "is_solved"), [(11, True), (10, True), (9, False)])
def test_reply_over_the_budget_counts_as_truncated(token_fields, budget, is_solved):
    game = engine.load(DP, level=0, **PATHS)
    generate = create_generator(game.players["optimal"], **token_fields)
    (rollout,) = engine.collect_rollouts(game, generate, task_count=1, max_episode_tokens=budget)
    assert (rollout.score.solved, rollout.truncated) == (is_solved, not is_solved)


def test_episode_that_exhausts_its_budget_is_truncated_and_scored():
    game, budgets = engine.load(FOG, actions="text"), []

    def generate(conversations):
        budgets.append(conversations[0].remaining_tokens)
        return [{"content": "<ping>0 0 2</ping>", "token_ids": [0] * 10}]

    (rollout,) = engine.collect_rollouts(game, generate, task_count=1, max_episode_tokens=30)
    assert budgets == [30, 20, 10]
    assert (rollout.truncated, rollout.messages[-1]["role"]) == (True, "assistant")
    assert (rollout.turn_rewards, rollout.score.reward) == ([-2, -2, -2], -6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": DP}, "source has type str"),
        ({"source": [(DP, 0)], "task_count": None}, "source has type list"),
        ({"task_count": None}, "task_count is None"),
        ({"task_count": 10**9}, "task_count is 1000000000"),
        ({"group_size": 0}, "group_size is 0"),
        ({"max_episode_tokens": 0}, "max_episode_tokens is 0"),
        ({"max_episode_tokens": 5}, "reply 0 of generate: max_episode_tokens requires token_ids"),
        ({"generate": None}, "generate has type NoneType"),
        ({"generate": lambda _: ["?"]}, "generate returned 1 replies, expected a list of 2"),
        ({"generate": lambda _: "??"}, "generate returned str"),
        ({"generate": lambda _: ["?", 3]}, "reply 1 of generate: "),
    ],
)
def test_invalid_arguments_raise_input_error_and_report_nothing(arguments, message):
    curriculum = engine.Curriculum({DP: PATHS})
    defaults = {"source": curriculum, "generate": generate_invalid_answers, "task_count": 2}
    with pytest.raises(engine.InputError, match=message):
        engine.collect_rollouts(**defaults | arguments)
    assert curriculum.horizons() == engine.Curriculum({DP: PATHS}).horizons()
