"""Print the best heuristic of each family on DP tasks, with its mean tiered reward."""

import argparse

from benchmarks.difficulty.dp import measure_shortcuts
from engine.dp.registry import PROBLEM_SPECS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.difficulty.dp", description=__doc__)
    parser.add_argument("types", nargs="*", metavar="TYPE", help=", ".join(PROBLEM_SPECS))
    parser.add_argument(
        "--levels", nargs="+", type=int, default=[None], help="else the default set"
    )
    parser.add_argument("--tasks", type=int, default=200, help="the number of test tasks")
    parser.add_argument("--train", type=int, default=400, help="the number of training tasks")
    arguments = parser.parse_args()
    for problem_type in arguments.types or PROBLEM_SPECS:
        for level in arguments.levels:
            row, best = measure_shortcuts(
                problem_type, level, arguments.tasks, arguments.train, True
            )
            print(f"{row.table}, {row.name}")
            details = {each.family: f"  reward {each.reward:.2f}  {each.name}" for each in best}
            for column, percent in row.cells.items():
                print(f"  {column:26}{percent:5.1f}%{details.get(column, '')}", flush=True)


if __name__ == "__main__":
    main()
