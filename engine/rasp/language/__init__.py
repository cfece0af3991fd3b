"""The RASP language: `expressions` build a `graph`, which `evaluator` runs on a `batch`."""
