"""Rendering puzzles and proofs as English, and parsing that English back."""
