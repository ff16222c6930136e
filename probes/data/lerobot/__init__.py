"""LeRobot datasets, v2.0 to v3.0, read with pyarrow and av alone."""
