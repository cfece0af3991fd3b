"""Train a small transformer from scratch, and plot its held-out horizon against GRPO steps."""

import argparse
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import torch

from benchmarks.learning_curve.policy_gradient import ADVANTAGE_FUNCTIONS
from benchmarks.learning_curve.report import DECODINGS, plot_horizons, print_summary
from benchmarks.learning_curve.train import Config, train_grpo, train_supervised

ARMS = ("curriculum", "uniform")
CONFIGS = {
    "path_counting": Config(
        "dynamic-programming",
        {"problem_types": "path_counting"},
        max_supervised_level=2,
        max_level=5,
        max_reply_tokens=200,
    ),
    "logic": Config(
        "logic-puzzle-solver",
        {"max_turns": 1},
        max_supervised_level=2,
        max_level=3,
        max_reply_tokens=300,
        width=192,
        layer_count=4,
        supervised_steps=1000,
        supervised_learning_rate=3e-3,
    ),
}


def configure_worker() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # small probabilities would otherwise slow the CPU


def run_supervised_stage(config: Config, device: str, directory: Path, seed: int) -> None:
    torch.save(train_supervised(config, seed, device), directory / f"supervised-{seed}.pt")


def run_grpo_stage(config: Config, directory: Path, seed: int, arm: str) -> None:
    policy = torch.load(directory / f"supervised-{seed}.pt", weights_only=False)
    with open(directory / f"{arm}-{seed}.jsonl", "w") as file:
        for record in train_grpo(config, policy, arm, seed):
            print(json.dumps(record), file=file, flush=True)
            if "greedy" in record:
                labels = ", ".join(f"{name} {record[name]['label']}" for name in DECODINGS)
                print(f"{arm}, seed {seed}, step {record['step']}: {labels}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.learning_curve", description=__doc__)
    parser.add_argument("game", nargs="?", choices=CONFIGS, default="path_counting")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=Config.grpo_steps, help="of each GRPO run")
    parser.add_argument("--advantage", choices=ADVANTAGE_FUNCTIONS, default=Config.advantage)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=2, help="processes, with one thread each")
    parser.add_argument("--output-directory", type=Path, help="default: outputs/GAME-ADVANTAGE")
    return parser.parse_args()


def main() -> None:
    arguments, start = parse_arguments(), time.perf_counter()
    game, advantage, seeds = arguments.game, arguments.advantage, arguments.seeds
    config = replace(CONFIGS[game], grpo_steps=arguments.steps, advantage=advantage)
    directory = arguments.output_directory or Path("outputs", f"{game}-{advantage}")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.json").write_text(json.dumps(asdict(config)))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(arguments.jobs, context, configure_worker) as pool:
        supervised = {
            seed: pool.submit(run_supervised_stage, config, arguments.device, directory, seed)
            for seed in seeds
        }
        runs = []
        for seed, arm in product(seeds, ARMS):
            supervised[seed].result()
            runs.append(pool.submit(run_grpo_stage, config, directory, seed, arm))
        for run in runs:
            run.result()
    logs = {
        arm: [
            list(map(json.loads, (directory / f"{arm}-{seed}.jsonl").read_text().splitlines()))
            for seed in seeds
        ]
        for arm in ARMS
    }
    print_summary(logs)
    plot_horizons(logs, directory / "learning-curve.svg")
    print(f"Wrote {directory} in {time.perf_counter() - start:.0f} s.")
