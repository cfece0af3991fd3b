"""Supervised training and single-turn GRPO with TRL 1.21, on files from `puzzles generate`.

python examples/trl_from_files.py sft sft.jsonl
python examples/trl_from_files.py grpo tasks.parquet
"""

import argparse
import json

import torch
from datasets import load_dataset
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from engine.taskfile import grade_row


def parse_tool_arguments(row):
    """Convert the arguments of each tool call in `row` to an object, as chat templates expect."""
    for message in row["messages"]:
        for call in message.get("tool_calls") or []:
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return row


def create_reward_function(max_reply_tokens):
    def compute_rewards(completions, completion_ids, env, task, **_):
        """Return each completion's reward. One of `max_reply_tokens` is graded as truncated."""
        reasons = ["length" if len(ids) >= max_reply_tokens else "stop" for ids in completion_ids]
        columns = ("env", "task", "completion", "finish_reason")
        rows = zip(env, task, completions, reasons, strict=True)
        return [grade_row(dict(zip(columns, row, strict=True))).reward for row in rows]

    return compute_rewards


def build_training_options(arguments):
    return {
        "max_steps": arguments.steps,
        "per_device_train_batch_size": 1,  # one sequence may have tens of thousands of tokens
        "gradient_accumulation_steps": 8,
        "use_cpu": not torch.cuda.is_available(),
        "bf16": torch.cuda.is_available(),
    }


def train_sft(arguments):
    dataset = load_dataset("json", data_files=arguments.path, split="train")
    # With a `prompt` column, TRL would treat a row as a prompt-completion pair.
    dataset = dataset.select_columns(["messages", "tools"]).map(parse_tool_arguments)
    # No `max_length`, since the answer comes last. `assistant_only_loss` needs a chat template
    # that marks the assistant's turns.
    options = build_training_options(arguments)
    config = SFTConfig("outputs/sft", max_length=None, assistant_only_loss=True, **options)
    SFTTrainer(arguments.model, config, train_dataset=dataset).train()


def train_grpo(arguments):
    dataset = load_dataset("parquet", data_files=arguments.path, split="train")
    options = build_training_options(arguments)
    config = GRPOConfig(
        "outputs/grpo-single-turn", max_completion_length=arguments.max_reply_tokens, **options
    )
    reward_function = create_reward_function(arguments.max_reply_tokens)
    GRPOTrainer(arguments.model, reward_function, config, train_dataset=dataset).train()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("method", choices=["sft", "grpo"])
    parser.add_argument("path")
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--max-reply-tokens", type=int, default=8192, help="for grpo")
    arguments = parser.parse_args()
    {"sft": train_sft, "grpo": train_grpo}[arguments.method](arguments)


if __name__ == "__main__":
    main()
