"""The 0-1 knapsack problem: its instance type, exact solver, heuristics and generator."""
