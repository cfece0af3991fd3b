"""The longest common subsequence problem: its instance type, solver and generator."""
