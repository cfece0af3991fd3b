"""Parsers for the deductions, the question and the answer grid of a logic reply."""
