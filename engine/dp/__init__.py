"""Dynamic programming: five problem types, their exact solvers, and task generators.

An *instance* is one problem as typed data. Its *optimum* is an objective value with a *witness*:
the items, the subsequence, the coins, the edits or one path. A *heuristic* is a method that does
less work than an exact solver, such as a greedy pass. The generators produce instances on which
heuristics fail.

Each problem type has a package, whose `spec.py` defines its `ProblemSpec`. To add a type, write
that record and list it in `registry.py`.
"""
