"""Reports on saved runs: an offline HTML page, leaderboard tables and figures, and a CSV file."""
