"""Statistics of episodes: aggregation, intervals, the horizon fit and comparisons."""
