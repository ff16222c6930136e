"""LeRobot's checkpoints as policies. Only loading one imports torch or LeRobot."""
