"""A process reward model on step labels, with TRL 1.13. TRL 1.14 removed this trainer.

python examples/trl_prm.py steps.parquet
"""

import argparse

import torch
from datasets import load_dataset
from transformers import AutoModelForTokenClassification, AutoTokenizer
from trl.experimental.prm import PRMConfig, PRMTrainer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", help="a Parquet file from `puzzles generate --step-labels`")
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch-size", type=int, default=8)
    arguments = parser.parse_args()
    config = PRMConfig(
        "outputs/prm",
        max_steps=arguments.steps,
        per_device_train_batch_size=arguments.batch_size,
        max_length=None,  # the default of 1,024 would drop the labels of late steps
        bf16=torch.cuda.is_available(),
    )
    PRMTrainer(
        AutoModelForTokenClassification.from_pretrained(
            arguments.model, num_labels=2, dtype="float32"
        ),
        config,
        train_dataset=load_dataset("parquet", data_files=arguments.path, split="train"),
        processing_class=AutoTokenizer.from_pretrained(arguments.model),
    ).train()
