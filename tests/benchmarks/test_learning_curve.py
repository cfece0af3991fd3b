import math
from collections import Counter

import pytest

import engine
from benchmarks.learning_curve.tokenizer import END, REPLY, UNKNOWN, Tokenizer

PROMPTS = [[13, 18, 14, REPLY], [17, REPLY], [13, 18, 14, REPLY]]


@pytest.fixture
def model():
    torch = pytest.importorskip("torch")
    from benchmarks.learning_curve.model import Transformer

    torch.manual_seed(0)
    return Transformer(stem_count=5, width=48, layer_count=2).requires_grad_(False)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("dynamic-programming", {"problem_types": "path_counting"}),
        ("logic-puzzle-solver", {"max_turns": 1}),
    ],
)
def test_tokenizer_round_trips_expert_replies(env, settings):
    game = engine.load(env, **settings, level=3)
    transcripts = [game.play(game.task(index), game.expert) for index in range(8)]
    tokenizer = Tokenizer(transcripts)
    for *_, reply in transcripts:
        token_ids = tokenizer.encode_text(reply["content"])
        assert UNKNOWN not in token_ids
        assert tokenizer.decode_reply([*token_ids, END]) == reply["content"]


def test_greedy_replies_equal_decoding_without_a_cache(model):
    from benchmarks.learning_curve.sampling import sample_replies

    for prompt, reply in zip(PROMPTS, sample_replies(model, PROMPTS, 12, True), strict=True):
        tokens = model.pad_sequences([[END, *prompt, *reply[:-1]]], "right")
        logits = model(tokens, model.compute_positions(tokens))
        assert logits[0, len(prompt) :].argmax(-1).tolist() == reply


def test_rollouts_that_share_rows_are_sampled_with_the_model_probabilities(model):
    from benchmarks.learning_curve.sampling import sample_replies

    model.head.weight *= 6  # few likely replies, so that each has a large count
    sample_count = 4000
    replies = sample_replies(model, PROMPTS[:2] * sample_count, 4, False)
    for index, prompt in enumerate(PROMPTS[:2]):
        for reply, count in Counter(map(tuple, replies[index::2])).most_common(5):
            probability = model.compute_log_probabilities([(prompt, reply)]).exp().item()
            expected = sample_count * probability
            assert count == pytest.approx(expected, abs=4 * math.sqrt(expected))
