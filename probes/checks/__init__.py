"""All that looks for faults: in a policy and its files, in a copy of it, and in recordings and rollouts."""
