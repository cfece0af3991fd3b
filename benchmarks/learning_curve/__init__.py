"""A small transformer learns a game from scratch: supervised training, then GRPO."""
