"""What a command shows. `run.py` and `sweep.py` build a `Document` from stored results, and `as_*.py` render one."""
