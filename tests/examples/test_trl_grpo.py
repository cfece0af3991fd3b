"""examples/trl_grpo.py with a mock of TRL, and a tokenizer whose tokens are characters."""

from types import SimpleNamespace

import pytest

import engine

pytestmark = pytest.mark.slow

COMMAND = "trl_grpo.py --vllm --games vf-thick-fog --worker-count 0 --steps 1 --task-count 1"
END_TOKEN = "\x03"
PING = f"<ping>0 0 1</ping>{END_TOKEN}"


def encode_text(text, **_):
    return list(map(ord, text))


def create_vllm_trainer(context_length):
    """Return a trainer whose vLLM always pings, and refuses a prompt that fills the context."""

    def generate(contexts, images, num_generations):
        assert contexts and max(map(len, contexts)) < context_length
        count = len(contexts)
        return contexts, [encode_text(PING)] * count, [[[-1.0]] * len(PING)] * count, None, None

    tokenizer = SimpleNamespace(
        apply_chat_template=lambda messages, **_: "".join(
            message["content"] + END_TOKEN for message in messages
        ),
        encode=encode_text,
        decode=lambda token_ids: "".join(map(chr, token_ids)),
        pad_token_id=0,
    )
    return SimpleNamespace(
        use_vllm=True,
        vllm_generation=SimpleNamespace(generate=generate),
        processing_class=tokenizer,
        eos_token_ids=encode_text(END_TOKEN),
        num_generations=2,
    )


def test_vllm_weights_each_token_and_reserves_only_an_episodes_context(run_recipe):
    config = run_recipe(COMMAND).config
    assert config.vllm_importance_sampling_mode == "token_truncate"
    assert config.vllm_max_model_length == 8192 + 32768
    assert run_recipe(COMMAND, context_length=2048).config.vllm_max_model_length == 2048


@pytest.mark.parametrize("free_tokens", [-50, 0, 1, len(PING), len(PING) + 5, 500])
def test_episode_ends_when_the_context_is_full(run_recipe, free_tokens):
    recipe = run_recipe(COMMAND).recipe
    game = engine.load("vf-thick-fog", actions="text", level=1)
    task = game.task(0)
    context_length = sum(len(one["content"]) + 1 for one in game.prompt(task)) + free_tokens
    collect = recipe["create_rollout_function"]([(game, task)], 32768, context_length, 0)
    batch = collect(["", ""], create_vllm_trainer(context_length))
    prompt_ids, completion_ids, logprobs, env_mask, _ = (column[0] for column in batch.values())
    assert len(prompt_ids) + len(completion_ids) == context_length
    assert len(completion_ids) == len(env_mask) > 0
    assert logprobs == [-is_sampled for is_sampled in env_mask]
    sampled = [token for token, mask in zip(completion_ids, env_mask, strict=True) if mask]
    assert sampled == encode_text(PING * 100)[: len(sampled)]
    assert bool(sampled) == (free_tokens > 0)


def test_sub_batches_fit_the_cache_and_cover_every_context(run_recipe):
    contexts = [[0] * length for length in (10, 500, 40, 90, 40, 15, 90, 10, 10)]
    batches = list(run_recipe(COMMAND).recipe["split_batch"](contexts, 10, 200))
    assert batches == [[1], [3, 6], [2, 4, 5, 0], [7, 8]]
