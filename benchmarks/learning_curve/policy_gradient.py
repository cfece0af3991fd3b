"""The GRPO loss for 0/1 rewards, with standard or positive-only advantages.

One update a batch keeps the probability ratio at 1, so it is not clipped. There is no KL term.
"""

from collections import defaultdict

import torch
from torch import Tensor

import engine
from benchmarks.learning_curve.model import Transformer

MICRO_BATCH_SIZE = 16


def compute_standard_advantages(rewards: Tensor) -> Tensor:
    return (rewards - rewards.mean()) / rewards.std()


def compute_positive_advantages(rewards: Tensor) -> Tensor:
    """Return 0 for each failure in a group's `rewards`, and the odds of failure for a success.

    The update then equals rejection-sampling fine-tuning, weighted toward the tasks that the policy
    seldom solves. It needs few backward passes, since a group's successes are mostly the same text.
    """
    return (rewards / rewards.mean() - 1).clamp(min=0)


ADVANTAGE_FUNCTIONS = {
    "positive": compute_positive_advantages,
    "standard": compute_standard_advantages,
}


def accumulate_policy_gradient(
    model: Transformer, groups: list[list[engine.Rollout]], advantage: str
) -> None:
    """Backpropagate the loss of `groups`, with one forward pass for each distinct rollout."""
    weights: dict[tuple[tuple[int, ...], tuple[int, ...]], float] = defaultdict(float)
    for group in groups:
        rewards = torch.tensor([rollout.score.reward for rollout in group])
        if rewards.std() == 0:
            continue
        advantages = ADVANTAGE_FUNCTIONS[advantage](rewards).tolist()
        for rollout, value in zip(group, advantages, strict=True):
            if value:
                (reply,) = rollout.replies
                pair = tuple(reply["prompt_ids"]), tuple(reply["token_ids"])
                weights[pair] += value / (len(group) * len(groups))
    pairs = sorted(weights, key=lambda pair: len(pair[1]))
    for start in range(0, len(pairs), MICRO_BATCH_SIZE):
        batch = pairs[start : start + MICRO_BATCH_SIZE]
        log_probabilities = model.compute_log_probabilities(batch)
        batch_weights = log_probabilities.new_tensor([weights[pair] for pair in batch])
        (-log_probabilities @ batch_weights).backward()
