"""The coin change problem: its instance type, exact solvers, heuristics and generators."""
