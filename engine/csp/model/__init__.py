"""The puzzle's data model: items, clues, constraints and the public JSON format."""
