"""An upper bound on the expected reward of any policy, with arbitrary probes."""
