"""The dynamic program over two corner probes, and the policy and value function built on it."""
