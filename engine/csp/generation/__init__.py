"""Puzzle generation: sampling entities, clues and distractors."""
