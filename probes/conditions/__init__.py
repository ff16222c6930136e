"""Each condition changes one input of a state and keeps the rest."""

from probes.conditions import swaps
from probes.conditions.registry import CONDITIONS, Condition, condition, named

__all__ = ["CONDITIONS", "Condition", "condition", "named", "swaps"]
