"""The puzzles, each with an oracle, a reference program and a generator of hidden tests."""
