"""Every published comparison, each with its peer in the same run."""
