"""The entry point. Spawned workers cannot import functions from a package's `__main__`."""

from benchmarks.learning_curve.experiment import main

main()
