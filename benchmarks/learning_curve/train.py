"""Supervised training on the expert's transcripts of the lowest levels, then GRPO on all levels."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from statistics import fmean
from typing import Any

import torch

import engine
from benchmarks.learning_curve.model import Transformer
from benchmarks.learning_curve.optimizer import Optimizer
from benchmarks.learning_curve.policy_gradient import accumulate_policy_gradient
from benchmarks.learning_curve.sampling import sample_replies
from benchmarks.learning_curve.tokenizer import END, Tokenizer
from engine.metrics.horizon import HorizonPosterior

WARMUP_STEPS = 20
DECAY_FRACTION = 0.5
"""The final fraction of supervised training, over which the learning rate falls to 0."""


@dataclass(frozen=True)
class Config:
    env: str
    settings: dict[str, Any]
    max_supervised_level: int
    max_level: int
    max_reply_tokens: int
    width: int = 96
    layer_count: int = 3
    supervised_steps: int = 400
    supervised_batch_size: int = 24
    supervised_learning_rate: float = 1e-2
    grpo_steps: int = 150
    grpo_learning_rate: float = 1e-3
    advantage: str = "positive"
    """A key of `policy_gradient.ADVANTAGE_FUNCTIONS`."""
    task_count: int = 96
    group_size: int = 8
    eval_interval: int = 50
    eval_tasks_per_level: int = 128

    def load_games(self, split: str, seed: int) -> list[engine.Game]:
        """Return the game at each level from 0 to `max_level`."""
        game = engine.load(self.env, **self.settings, split=split, seed=seed, level=0)
        return [game.at_level(level) for level in range(self.max_level + 1)]


@dataclass
class Policy:
    model: Transformer
    tokenizer: Tokenizer
    max_reply_tokens: int

    def generate_replies(
        self, conversations: Sequence[list[engine.Message]], is_greedy: bool = False
    ) -> list[engine.Message]:
        prompts = [self.tokenizer.encode_prompt(messages) for messages in conversations]
        replies = sample_replies(self.model, prompts, self.max_reply_tokens, is_greedy)
        return [
            {
                "content": self.tokenizer.decode_reply(reply),
                "finish_reason": "stop" if reply[-1] == END else "length",
                "prompt_ids": prompt,
                "token_ids": reply,
            }
            for prompt, reply in zip(prompts, replies, strict=True)
        ]


def train_supervised(config: Config, seed: int, device: str) -> Policy:
    """Return a new model, trained for one epoch on expert transcripts."""
    torch.manual_seed(seed)
    games = config.load_games("train", seed)[: config.max_supervised_level + 1]
    batches = []
    for step in range(config.supervised_steps):
        game, size = games[step % len(games)], config.supervised_batch_size
        indices = range(step * size, (step + 1) * size)
        batches.append([game.play(game.task(index), game.expert) for index in indices])
    tokenizer = Tokenizer([transcript for batch in batches for transcript in batch])
    model = Transformer(tokenizer.stem_count, config.width, config.layer_count).to(device)
    optimizer = Optimizer(model)
    for step, batch in enumerate(batches):
        pairs = [
            (tokenizer.encode_prompt(prompt), [*tokenizer.encode_text(reply["content"]), END])
            for *prompt, reply in batch
        ]
        token_count = sum(len(reply) for _, reply in pairs)
        (-model.compute_log_probabilities(pairs).sum() / token_count).backward()
        schedule = min((step + 1) / WARMUP_STEPS, 1, (1 - step / len(batches)) / DECAY_FRACTION)
        optimizer.apply_gradients(config.supervised_learning_rate * schedule)
    return Policy(model, tokenizer, config.max_reply_tokens)


def train_grpo(config: Config, policy: Policy, arm: str, seed: int) -> Iterator[dict[str, Any]]:
    """Train `policy` in place, and yield a log record for the initial policy and for each step.

    Args:
        arm: "curriculum", or "uniform" for levels drawn uniformly from the same range.
    """
    torch.manual_seed(seed)
    rng, optimizer = random.Random(seed), Optimizer(policy.model)
    games = config.load_games("train", seed)
    indices = count(config.supervised_steps * config.supervised_batch_size)
    curriculum = engine.Curriculum(
        {config.env: config.settings},
        memory=config.task_count * config.group_size,
        seed=seed,
        level_range=(0, config.max_level),
    )
    evaluator, seen_ids = Evaluator(config, seed), set()
    yield {"step": 0} | evaluator.evaluate_policy(policy)
    for step in range(1, config.grpo_steps + 1):
        source = curriculum
        if arm == "uniform":
            chosen = rng.choices(games, k=config.task_count)
            source = [(game, game.task(next(indices))) for game in chosen]
        rollouts = engine.collect_rollouts(
            source,
            policy.generate_replies,
            task_count=config.task_count,
            group_size=config.group_size,
        )
        starts = range(0, len(rollouts), config.group_size)
        groups = [rollouts[start : start + config.group_size] for start in starts]
        accumulate_policy_gradient(policy.model, groups, config.advantage)
        optimizer.apply_gradients(config.grpo_learning_rate * (1 - (step - 1) / config.grpo_steps))
        record = {"step": step, "groups": [summarize_group(group, seen_ids) for group in groups]}
        seen_ids.update(rollout.task.id for rollout in rollouts)
        if step % config.eval_interval == 0 or step == config.grpo_steps:
            record |= evaluator.evaluate_policy(policy)
        yield record


def summarize_group(group: list[engine.Rollout], seen_ids: set[str]) -> dict[str, Any]:
    solved_count = sum(rollout.score.solved for rollout in group)
    return {
        "level": group[0].task.level,
        "is_mixed": 0 < solved_count < len(group),
        "is_repeat": group[0].task.id in seen_ids,
    }


class Evaluator:
    """Measures horizons on the eval split."""

    def __init__(self, config: Config, seed: int) -> None:
        games, indices = config.load_games("eval", seed), range(config.eval_tasks_per_level)
        self._level_count = games[0].levels
        self._tasks_per_level = config.eval_tasks_per_level
        self._pairs_by_level = [[(game, game.task(index)) for index in indices] for game in games]
        guess = games[0].players["random"]
        self._guess_rates = self._measure_solve_rates(lambda batch: list(map(guess, batch)))

    def evaluate_policy(self, policy: Policy) -> dict[str, Any]:
        """Return the horizon and the solve rates of `policy` under sampled and greedy decoding.

        A policy that only lowers its entropy gains under the first, but not under the second.
        """
        return {
            "sampled": self._fit_horizon(policy.generate_replies),
            "greedy": self._fit_horizon(partial(policy.generate_replies, is_greedy=True)),
        }

    def _fit_horizon(self, generate: Callable[..., Any]) -> dict[str, Any]:
        solve_rates = self._measure_solve_rates(generate)
        posterior = HorizonPosterior(self._level_count)
        for level, (solve_rate, floor) in enumerate(
            zip(solve_rates, self._guess_rates, strict=True)
        ):
            for _ in range(self._tasks_per_level):
                posterior.record(level, solve_rate, floor)
        horizon = posterior.estimate_horizon()
        return {"horizon": horizon.level, "label": horizon.label, "solve_rates": solve_rates}

    def _measure_solve_rates(self, generate: Callable[..., Any]) -> list[float]:
        return [
            fmean(rollout.score.solved for rollout in engine.collect_rollouts(pairs, generate))
            for pairs in self._pairs_by_level
        ]
