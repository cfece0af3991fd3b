"""Multi-turn GRPO on all four games with TRL 1.21, a curriculum and batched rollouts.

    python examples/trl_grpo.py
    torchrun --nproc-per-node 8 examples/trl_grpo.py --vllm

Each rank plays its own tasks for as many turns as they take, so generation must not synchronize
the ranks: use data parallelism, and not FSDP, ZeRO-3, tensor parallelism or a vLLM server.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from datasets import Dataset
from transformers import AutoConfig, TrainerCallback
from trl import GRPOConfig, GRPOTrainer
from trl.models import unwrap_model_for_generation

import engine

SETTINGS = {"vf-thick-fog": {"actions": "text", "reward": "regret"}}
PROMPT_TOKENS = 8192
"""The context holds this many tokens in addition to `--max-episode-tokens`, if the model allows."""


@dataclass
class Trajectory:
    """One episode as tokens. `env_mask` is 1 for the model's tokens and 0 for the game's."""

    prompt_ids: list[int] = field(default_factory=list)
    completion_ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    env_mask: list[int] = field(default_factory=list)

    @property
    def context(self):
        return self.prompt_ids + self.completion_ids

    def append_tokens(self, token_ids, logprobs=None):
        self.completion_ids += token_ids
        self.logprobs += logprobs or [0.0] * len(token_ids)
        self.env_mask += [int(logprobs is not None)] * len(token_ids)

    def truncate(self, context_length, pad_token_id):
        """Keep at most `context_length` tokens. TRL requires at least one in the completion."""
        if not self.completion_ids:
            del self.prompt_ids[context_length - 1 :]
            self.append_tokens([pad_token_id])
        for column in (self.completion_ids, self.logprobs, self.env_mask):
            del column[context_length - len(self.prompt_ids) :]


class Turn(NamedTuple):
    trajectory: Trajectory
    observation_length: int
    max_tokens: int
    """The tokens that the episode's budget and the context leave for the reply."""


def sample_with_vllm(trainer, contexts):
    """Return the token ids and the log-probabilities of a reply to each of `contexts`."""
    _, token_ids, logprobs, *_ = trainer.vllm_generation.generate(contexts, None, num_generations=1)
    return zip(token_ids, ([top[0] for top in row] for row in logprobs), strict=True)


def sample_with_transformers(trainer, contexts):
    """Sample replies to `contexts` as `sample_with_vllm` does, but with transformers.

    A row continues with padding after its end-of-sequence token.
    """
    logprobs = []

    def sample_token(_, logits):  # `output_scores` would keep the whole vocabulary of every step
        distribution = torch.distributions.Categorical(logits=logits / trainer.temperature)
        token = distribution.sample()
        logprobs.append(distribution.log_prob(token))
        return torch.full_like(logits, -torch.inf).scatter(1, token[:, None], 0)

    inputs = trainer.processing_class.pad(
        {"input_ids": contexts}, padding_side="left", return_tensors="pt"
    ).to(trainer.accelerator.device)
    with unwrap_model_for_generation(trainer.model_wrapped, trainer.accelerator) as model:
        output = model.generate(
            **inputs, generation_config=trainer.generation_config, logits_processor=[sample_token]
        )
    return zip(output[:, -len(logprobs) :].tolist(), torch.stack(logprobs, 1).tolist(), strict=True)


def split_batch(contexts, max_reply_tokens, max_cache_tokens):
    """Yield the indices of `contexts` in sub-batches whose padded KV cache fits `max_cache_tokens`.

    A context that alone exceeds `max_cache_tokens` is a sub-batch of one.
    """
    indices = sorted(range(len(contexts)), key=lambda index: -len(contexts[index]))
    while indices:
        row_count = max(1, max_cache_tokens // (len(contexts[indices[0]]) + max_reply_tokens))
        yield indices[:row_count]
        indices = indices[row_count:]


def sample_replies(trainer, contexts, max_cache_tokens):
    """Return a list of (token ids, log-probabilities), with one reply to each of `contexts`."""
    if trainer.use_vllm:  # vLLM schedules requests within its own cache
        return list(sample_with_vllm(trainer, contexts)) if contexts else []
    samples = {}
    for indices in split_batch(contexts, trainer.max_completion_length, max_cache_tokens):
        batch = sample_with_transformers(trainer, [contexts[index] for index in indices])
        samples.update(zip(indices, batch, strict=True))
    return [samples[index] for index in range(len(contexts))]


def append_observation(trainer, trajectory, conversation):
    """Append the messages of `conversation` after the last reply, and return their token count.

    Earlier turns are not rendered again, since a chat template may drop their reasoning blocks.
    """
    tokenizer = trainer.processing_class
    replies = [i for i, message in enumerate(conversation) if message["role"] == "assistant"]
    stub = [{"role": "user", "content": ""}, {"role": "assistant", "content": "§"}]
    messages = stub + conversation[replies[-1] + 1 :] if replies else conversation
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    if not replies:
        trajectory.prompt_ids = tokenizer.encode(text, add_special_tokens=False)
        return 0
    token_ids = tokenizer.encode(text.split("§", 1)[1], add_special_tokens=False)
    if token_ids[0] == trajectory.completion_ids[-1]:  # the model wrote the end-of-turn token
        del token_ids[0]
    trajectory.append_tokens(token_ids)
    return len(token_ids)


def create_rollout_function(curriculum, max_episode_tokens, context_length, max_cache_tokens):
    def collect_trajectories(prompts, trainer):
        trajectories = defaultdict(Trajectory)

        def generate(conversations):
            turns = [start_turn(conversation) for conversation in conversations]
            contexts = [turn.trajectory.context for turn in turns if turn.max_tokens > 0]
            samples = iter(sample_replies(trainer, contexts, max_cache_tokens))
            return [
                build_reply(turn, *next(samples)) if turn.max_tokens > 0 else end_episode(turn)
                for turn in turns
            ]

        def start_turn(conversation):
            trajectory = trajectories[conversation.rollout_index]
            observation_length = append_observation(trainer, trajectory, conversation)
            budget = conversation.remaining_tokens - observation_length
            max_tokens = min(budget, context_length - len(trajectory.context))
            return Turn(trajectory, observation_length, max_tokens)

        def build_reply(turn, token_ids, logprobs):
            token_ids = list(token_ids[: turn.max_tokens])
            ends = [i for i, token in enumerate(token_ids) if token in trainer.eos_token_ids]
            length = ends[0] + 1 if ends else len(token_ids)
            turn.trajectory.append_tokens(token_ids[:length], logprobs[:length])
            return {
                "content": trainer.processing_class.decode(token_ids[: length - bool(ends)]),
                "finish_reason": "stop" if ends else "length",
                # The game's tokens count too, so that the budget bounds the sequence's length.
                "usage": {"completion_tokens": turn.observation_length + length},
            }

        def end_episode(turn):
            """Return an empty, truncated reply that uses up the episode's token budget."""
            turn.trajectory.truncate(context_length, trainer.processing_class.pad_token_id)
            usage = {"completion_tokens": max_episode_tokens}
            return {"content": "", "finish_reason": "length", "usage": usage}

        rollouts = engine.collect_rollouts(
            curriculum,
            generate,
            task_count=len(prompts) // trainer.num_generations,  # TRL repeats each prompt
            group_size=trainer.num_generations,
            max_episode_tokens=max_episode_tokens,
        )
        rows = [
            vars(trajectories[index]) | {"episode_reward": rollout.score.reward}
            for index, rollout in enumerate(rollouts)
        ]
        return {column: [row[column] for row in rows] for column in rows[0]}

    return collect_trajectories


def get_episode_rewards(episode_reward, **_):
    return episode_reward


def get_state_path(checkpoint_directory, config):
    return Path(checkpoint_directory, f"curriculum-{config.process_index}.json")


class CurriculumCheckpoint(TrainerCallback):
    def __init__(self, curriculum):
        self.curriculum = curriculum

    def on_save(self, args, state, control, **_):
        path = get_state_path(f"{args.output_dir}/checkpoint-{state.global_step}", args)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.curriculum.to_json())
        if state.is_world_process_zero:
            print({key: horizon.label for key, horizon in self.curriculum.horizons().items()})


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B")
    parser.add_argument("--games", nargs="+", default=engine.IDS)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--task-count", type=int, default=8, help="tasks a step on each rank")
    parser.add_argument("--group-size", type=int, default=8)
    parser.add_argument("--max-reply-tokens", type=int, default=8192)
    parser.add_argument("--max-episode-tokens", type=int, default=32768)
    parser.add_argument(
        "--max-cache-tokens", type=int, default=131072, help="the KV cache's size without --vllm"
    )
    parser.add_argument("--worker-count", type=int, default=2, help="task generators of each rank")
    parser.add_argument("--vllm", action="store_true", help="generate with vLLM on each GPU")
    parser.add_argument("--output-directory", default="outputs/grpo")
    parser.add_argument("--resume", metavar="CHECKPOINT_DIRECTORY")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    model_config = AutoConfig.from_pretrained(arguments.model).get_text_config()
    context_length = min(
        model_config.max_position_embeddings, PROMPT_TOKENS + arguments.max_episode_tokens
    )
    config = GRPOConfig(
        arguments.output_directory,
        max_steps=arguments.steps,
        max_completion_length=arguments.max_reply_tokens,
        num_generations=arguments.group_size,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=arguments.task_count * arguments.group_size,
        use_vllm=arguments.vllm,
        vllm_mode="colocate",
        vllm_max_model_length=context_length,
        # The default multiplies the ratios of all tokens, which gives a long episode no weight.
        vllm_importance_sampling_mode="token_truncate",
        ddp_timeout=6 * 3600,  # every rank waits for the rank with the longest episodes
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
    )
    if arguments.resume:
        text = get_state_path(arguments.resume, config).read_text()
        curriculum = engine.Curriculum.from_json(text, worker_count=arguments.worker_count)
    else:
        games = {env: SETTINGS.get(env, {}) for env in arguments.games}
        curriculum = engine.Curriculum(
            games, seed=config.process_index, worker_count=arguments.worker_count
        )
    # The curriculum supplies the tasks, so the dataset has only a length.
    row_count = arguments.steps * arguments.task_count * config.world_size
    rollout_function = create_rollout_function(
        curriculum, arguments.max_episode_tokens, context_length, arguments.max_cache_tokens
    )
    with curriculum:
        curriculum.prefetch_batch(arguments.task_count)  # while the model loads
        GRPOTrainer(
            arguments.model,
            get_episode_rewards,
            config,
            Dataset.from_dict({"prompt": [""] * row_count}),
            rollout_func=rollout_function,
            callbacks=[CurriculumCheckpoint(curriculum)],
        ).train(arguments.resume)


if __name__ == "__main__":
    main()
