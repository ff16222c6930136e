"""What a robot is, and which columns of a dataset describe it."""
