"""The table and the chart of a set of GRPO logs."""

from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Logs = dict[str, list[list[dict[str, Any]]]]
"""By arm, the records of each seed's run."""

COLORS = {"curriculum": "#0072b2", "uniform": "#d55e00"}
DECODINGS = ("sampled", "greedy")


def select_evaluations(log: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [record for record in log if "greedy" in record]


def print_summary(logs: Logs) -> None:
    """Print each seed's first and last horizons, and the fractions of groups over all seeds."""
    print("| Arm | Sampled | Greedy | Mixed groups | Mixed, of fresh tasks | Repeats |")
    print("|---|---|---|---|---|---|")
    for arm, runs in logs.items():
        changes = [
            ", ".join(f"{log[0][name]['label']} to {log[-1][name]['label']}" for log in runs)
            for name in DECODINGS
        ]
        groups = [group for log in runs for record in log for group in record.get("groups", [])]
        fractions = [
            fmean(group["is_mixed"] for group in groups),
            fmean(group["is_mixed"] for group in groups if not group["is_repeat"]),
            fmean(group["is_repeat"] for group in groups),
        ]
        print(f"| {' | '.join([arm, *changes, *(f'{value:.0%}' for value in fractions)])} |")


def plot_horizons(logs: Logs, path: Path) -> None:
    """Write an SVG with a thin line for each run and a thick one for each arm's mean."""
    figure = Figure(figsize=(7.2, 3), layout="constrained")
    panels = figure.subplots(1, len(DECODINGS), sharey=True)
    for axes, decoding in zip(panels, DECODINGS, strict=True):
        for arm, runs in logs.items():
            evaluations = list(map(select_evaluations, runs))
            steps = [record["step"] for record in evaluations[0]]
            curves = [[record[decoding]["horizon"] for record in run] for run in evaluations]
            for curve in curves:
                axes.plot(steps, curve, color=COLORS[arm], linewidth=0.8, alpha=0.5)
            means = list(map(fmean, zip(*curves, strict=True)))
            axes.plot(steps, means, color=COLORS[arm], linewidth=2.5, label=arm)
        axes.set(title=f"{decoding.capitalize()} replies", xlabel="GRPO step")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Held-out horizon (level)")
    panels[0].legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(path, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
