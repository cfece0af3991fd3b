"""A reward function for verl 0.9, and a converter of task files to its columns.

python examples/puzzle_reward.py tasks.parquet verl-train.parquet
"""

import sys
from functools import cache

from engine.taskfile import grade_row

MODEL, MAX_REPLY_TOKENS = "Qwen/Qwen3-0.6B", 8192


@cache
def load_tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL)


def build_reply(text):
    """Return `text` as a message. verl and SkyRL pass no finish reason, so count its tokens."""
    threshold = 0.97 * MAX_REPLY_TOKENS  # decoding and encoding again may merge a few tokens
    is_truncated = len(text.encode()) > threshold and len(load_tokenizer().encode(text)) > threshold
    finish_reason = "length" if is_truncated else "stop"
    return {"role": "assistant", "content": text, "finish_reason": finish_reason}


def compute_score(data_source, solution_str, ground_truth, **_):
    row = {"env": data_source, "task": ground_truth, "completion": [build_reply(solution_str)]}
    score = grade_row(row)
    return {"score": score.reward, "acc": float(score.solved)}


def convert_task_file(input_path, output_path):
    from datasets import load_dataset

    dataset = load_dataset("parquet", data_files=input_path, split="train").map(
        lambda row: {"data_source": row["env"], "reward_model": {"ground_truth": row["task"]}}
    )
    dataset.select_columns(["prompt", "data_source", "reward_model"]).to_parquet(output_path)


if __name__ == "__main__":
    convert_task_file(*sys.argv[1:])
