"""The `puzzles` command: argument parsing and display. The game logic is in `engine`."""
